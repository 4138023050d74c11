"""A backend and a task, joined: observations out, actions in, and the record of each episode."""

import enum
from typing import NamedTuple

import numpy as np

from uavel.hal.backend import Backend
from uavel.hal.vectors import length
from uavel.kernels import Array
from uavel.storage import State
from uavel.tasks.reach import Reach
from uavel.tasks.rewards import TERMS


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
    straight: float  # m from start to goal
    altitude: float  # mean m above the ground
    terms: Array  # [TERMS] unweighted sums


class Step(NamedTuple):
    observation: Array  # where the step ended, before any reset
    terms: Array  # [drones, TERMS]
    terminal: Array  # crashed or arrived: nothing follows. A time limit is not terminal
    ended: Array  # for any reason; these need a reset
    lost: Array  # the step itself is void
    episodes: list[Episode]


_NUMBER, _STEPS, _SECONDS, _DISTANCE, _STRAIGHT, _ALTITUDE, _TERMS = range(7)
_EPISODE_BITS = 30


class Env:
    """Nothing resets by itself, so no transition ever spans two episodes."""

    def __init__(self, backend: Backend, task: Reach, seed: int, worlds: Worlds, timed: bool = True) -> None:
        self.backend, self.task, self.platform = backend, task, backend.platform
        self.drones = backend.platform.drones
        self._overtime = -1e-6 if timed else np.inf  # seconds past the time limit
        self._first_seed = (worlds << 32 | seed) << _EPISODE_BITS
        self._tally = np.zeros((self.drones, _TERMS + len(TERMS)))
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

    def episode_number(self, drone: int) -> int:
        return int(self._tally[drone, _NUMBER])

    def reset(self, mask: Array) -> None:
        numbers = self.started + np.arange(np.count_nonzero(mask))
        if not len(numbers):
            return
        self.started += len(numbers)
        seeds = np.zeros(self.drones, np.uint64)
        seeds[mask] = np.uint64(self._first_seed) + (numbers % 2**_EPISODE_BITS).astype(np.uint64)
        self.readings, self.goals = self.backend.reset(mask, seeds)
        self.active = self.active | mask
        self._tally[mask] = 0
        self._tally[mask, _NUMBER] = numbers
        self._tally[mask, _STRAIGHT] = length(self.goals.position[mask] - self.readings.position[mask])
        self.observation = self.task.observe(self.readings, self.goals)

    def step(self, actions: Array) -> Step:
        return self.fly(self.task.commands(actions, self.readings, self.goals))

    def fly(self, commands: Array) -> Step:
        """A step by HAL commands, for a pilot that steers the nose too."""
        before, active = self.readings, self.active
        self.readings = after = self.backend.step(commands, active)
        terms, arrived = self.task.judge(before, after, self.goals)
        self.observation = self.task.observe(after, self.goals)

        tally, flown = self._tally, active & ~after.lost
        elapsed = after.elapsed * flown
        tally[:, _STEPS] += flown
        tally[:, _SECONDS] += elapsed
        tally[:, _DISTANCE] += length(after.position - before.position) * flown
        tally[:, _ALTITUDE] += (after.position[:, 2] - self.platform.bounds[0, 2]) * elapsed
        tally[:, _TERMS:] += terms * flown[:, None]

        terminal = (arrived | after.collided) & flown
        ended = terminal | (active & (after.lost | (tally[:, _SECONDS] >= self.goals.time_limit + self._overtime)))
        self.active = active & ~ended
        episodes = [self._episode(drone, arrived[drone]) for drone in ended.nonzero()[0].tolist()]
        return Step(self.observation, terms, terminal, ended, after.lost, episodes)

    def state(self) -> State:
        return {"backend": self.backend.state(), "started": self.started, "tally": self._tally.copy()}

    def restore(self, state: State) -> bool:
        """Whether the flights under way go on. If the backend cannot take them up, new ones start."""
        moment = self.backend.restore(state["backend"])
        if moment is None:
            self.restart(state["started"])
            return False
        self.readings, self.goals = moment
        self.started, self._tally[:] = state["started"], state["tally"]
        self.active = np.ones(self.drones, bool)
        self.observation = self.task.observe(self.readings, self.goals)
        return True

    def _episode(self, drone: int, arrived: bool) -> Episode:
        number, steps, seconds, distance, straight, altitude = self._tally[drone, :_TERMS].tolist()
        if self.readings.lost[drone]:
            outcome = "lost"
        else:
            outcome = "collision" if self.readings.collided[drone] else "success" if arrived else "timeout"
        terms = self._tally[drone, _TERMS:].copy()
        mean_altitude = altitude / max(seconds, 1e-9)
        return Episode(int(number), drone, outcome, int(steps), seconds, distance, straight, mean_altitude, terms)
