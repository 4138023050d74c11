"""A backend and a task, joined: observations out, actions in, and the record of each episode."""

import enum
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uavel.hal.backend import Backend, Goals, Readings
from uavel.hal.course import Course
from uavel.hal.vectors import length
from uavel.kernels import Array, kernel
from uavel.storage import State
from uavel.tasks.task import Task


class Worlds(enum.IntEnum):
    """Three sets of episodes that share no world."""

    TRAINING = 0
    VALIDATION = 1  # picks the best policy
    TEST = 2  # `evaluate` and `infer`


class Episode(NamedTuple):
    number: int  # in order of starting; with the seed, it fixes the world
    drone: int
    outcome: str  # success, collision, timeout or lost
    steps: int
    seconds: float
    distance: float  # m flown
    straight: float  # m from the start to each goal in turn; with no goal, to where it ended
    altitude: float  # mean m above the ground
    terms: Array  # [terms] unweighted sums
    cells: int  # distinct ground cells
    closest: float  # m from the hull to the nearest hit of the lidar, and 0 after a crash
    end: Array  # where
    planned: float  # m along the route or through the waypoints; 0 with neither
    cross_track: float  # mean m from that line
    overrides: int | None  # steps in which a safety filter changed the command


class Step(NamedTuple):
    observation: Array  # where the step ended, before any reset
    image: Array | None
    terms: Array  # [drones, terms]
    terminal: Array  # crashed or arrived: nothing follows. A time limit is not terminal
    ended: Array  # for any reason; once their team is done, these need a reset
    lost: Array  # the step itself is void, or the drone was not flying
    episodes: list[Episode]


# Given commands, readings, goals, and who is fresh and who active, it changes some commands and says which.
Guard = Callable[[Array, Readings, Goals, Array, Array], Array]

_NUMBER, _STEPS, _SECONDS, _DISTANCE, _STRAIGHT, _ALTITUDE, _TERMS = range(7)
_EPISODE_BITS = 30


class Env:
    """Nothing resets by itself, so no transition ever spans two episodes."""

    def __init__(self, backend: Backend, task: Task, seed: int, worlds: Worlds, timed: bool = True) -> None:
        self.backend, self.task, self.platform = backend, task, backend.platform
        self.drones = backend.platform.drones
        self._overtime = -1e-6 if timed else np.inf  # seconds past the time limit
        self._first_seed = (worlds << 32 | seed) << _EPISODE_BITS
        self._tally = np.zeros((self.drones, _TERMS + task.term_count))
        self.course = Course(self.platform)
        self._marks = np.zeros((self.drones, 3))  # where the way to the present goal began
        self._closest = np.zeros(self.drones)
        self.guard: Guard | None = None
        self._overrides = np.zeros(self.drones, np.int64)
        self.restart()

    def restart(self, started: int = 0) -> None:
        """Begins again from the set's first episodes, or from those after `started`."""
        self.started = started
        self.active = np.zeros(self.drones, bool)
        self.reset(~self.active)

    @property
    def fresh(self) -> Array:
        """Drones that have yet to take a step in their episode."""
        return self._tally[:, _STEPS] == 0

    @property
    def idle(self) -> Array:
        """Drones whose whole team is done. Only these may be reset."""
        team = self.platform.team
        return ~self.active if team == 1 else np.repeat(~self.active.reshape(-1, team).any(axis=1), team)

    def episode_number(self, drone: int) -> int:
        return int(self._tally[drone, _NUMBER])

    def reset(self, mask: Array) -> None:
        if not (count := int(np.count_nonzero(mask))):
            return
        numbers = self.started + np.arange(count)
        self.started += count
        seeds = np.zeros(self.drones, np.uint64)
        seeds[mask] = np.uint64(self._first_seed) + (numbers % 2**_EPISODE_BITS).astype(np.uint64)
        self.readings, self.goals = self.backend.reset(mask, seeds)
        self.active = self.active | mask
        self._tally[mask] = self._overrides[mask] = 0
        self._tally[mask, _NUMBER] = numbers
        self._marks[mask], self._closest[mask] = self.readings.position[mask], self.readings.nearest[mask]
        self.course.begin(mask, self.goals, self.readings.position)
        self.task.visits.begin(mask, self.readings.position)
        self.task.senses.begin(mask, self.readings)
        self._observe()

    def step(self, actions: Array) -> Step:
        return self.fly(self.task.commands(actions, self.readings, self.goals))

    def fly(self, commands: Array) -> Step:
        """A step by HAL commands, for a pilot that steers the nose too."""
        before, active = self.readings, self.active
        if self.guard:
            commands = commands.copy()
            self._overrides += self.guard(commands, before, self.goals, self.fresh, active)
        self.readings = after = self.backend.step(commands, active)
        tally, flown = self._tally, active & ~after.lost
        tally[:, _SECONDS] += after.elapsed * flown
        goals = self.course.now(self.goals, tally[:, _SECONDS])
        terms, arrived = self.task.judge(before, after, goals, self.task.visits.visit(flown, after.position))
        _count(tally, flown, before.position, after.position, after.elapsed, terms, self.platform.bounds[0, 2])
        np.minimum(self._closest, after.nearest, out=self._closest)
        self.task.senses.note(flown, after)
        if goals.course is not None:
            passed = self.course.pass_on(goals, tally[:, _SECONDS], after.position, flown)
            tally[:, _STRAIGHT] += length(after.position - self._marks) * passed
            self._marks[passed] = after.position[passed]
        self._observe()

        terminal = (arrived | after.collided) & flown
        ended = terminal | (active & (after.lost | (tally[:, _SECONDS] >= self.goals.time_limit + self._overtime)))
        self.active = active & ~ended
        episodes = [self._episode(drone, arrived[drone]) for drone in ended.nonzero()[0].tolist()]
        return Step(self.observation, self.image, terms, terminal, ended, ~flown, episodes)

    def state(self) -> State:
        return {
            "backend": self.backend.state(),
            "started": self.started,
            "tally": self._tally.copy(),
            "active": self.active.copy(),
            "marks": self._marks.copy(),
            "closest": self._closest.copy(),
            "course": self.course.state(),
            "visits": self.task.visits.state(),
            "senses": self.task.senses.state(),
        }

    def restore(self, state: State) -> bool:
        """Whether the flights under way go on. If the backend cannot take them up, new ones start."""
        moment = self.backend.restore(state["backend"])
        if moment is None:
            self.restart(state["started"])
            return False
        self.readings, self.goals = moment
        self.started, self._tally[:], self.active = state["started"], state["tally"], state["active"].copy()
        self._marks[:] = self.goals.position if state["marks"] is None else state["marks"]  # format 1 tallied it all
        self._closest[:] = state["closest"]
        self.course.restore(state["course"])
        self.task.visits.restore(state["visits"])
        self.task.senses.restore(state["senses"])
        self._observe()
        return True

    def _observe(self) -> None:
        self.goals = self.course.now(self.goals, self._tally[:, _SECONDS])
        self.observation, self.image = (
            self.task.observe(self.readings, self.goals),
            self.task.senses.image(self.readings),
        )

    def _episode(self, drone: int, arrived: bool) -> Episode:
        number, steps, seconds, distance, straight, altitude = self._tally[drone, :_TERMS].tolist()
        has_goal, crashed, end = self.task.has_goal, self.readings.collided[drone], self.readings.position[drone].copy()
        outcome = "collision" if crashed else "success" if arrived or not has_goal else "timeout"
        straight += math.dist(self._marks[drone], self.course.next_goal(self.goals, drone) if has_goal else end)
        planned, cross_track = self.course.fidelity(self.goals, drone, int(steps))
        return Episode(
            number=int(number),
            drone=drone,
            outcome="lost" if self.readings.lost[drone] else outcome,
            steps=int(steps),
            seconds=seconds,
            distance=distance,
            straight=straight,
            altitude=altitude / max(seconds, 1e-9),
            terms=self._tally[drone, _TERMS:].copy(),
            cells=int(self.task.visits.counts[drone]),
            closest=0.0 if crashed else max(float(self._closest[drone]) - self.platform.radius, 0.0),
            end=end,
            planned=planned,
            cross_track=cross_track,
            overrides=int(self._overrides[drone]) if self.guard else None,
        )


@kernel
def _count(
    tally: Array, flown: Array, before: Array, after: Array, elapsed: Array, terms: Array, ground: float
) -> None:
    for drone in range(len(tally)):
        if flown[drone]:
            row, start, end = tally[drone], before[drone], after[drone]
            row[_STEPS] += 1
            row[_DISTANCE] += math.sqrt((end[0] - start[0]) ** 2 + (end[1] - start[1]) ** 2 + (end[2] - start[2]) ** 2)
            row[_ALTITUDE] += (end[2] - ground) * elapsed[drone]
            for term in range(terms.shape[1]):
                row[_TERMS + term] += terms[drone, term]
