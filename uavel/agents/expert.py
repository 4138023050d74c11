"""The MPC-SA expert. It knows what the lidar has lately hit and how the vehicle moves, and nothing of the world."""

import abc
import math

import numpy as np

from uavel.agents.annealing import DRAWS, KNOTS, NOWHERE, Problem, improve_plans, note_hits
from uavel.config.learning import ExpertConfig
from uavel.cores import spread
from uavel.hal.backend import Goals, Platform, Readings
from uavel.hal.vectors import length, turned
from uavel.kernels import Array
from uavel.storage import State

_DETOURS = np.array([0, 1.4, 0, -1.4])  # rad from the goal, tried in turn while it gains no ground
_CLIMB = 0.25  # of the cruising speed: any steeper, a quadrotor would fly where its lidar does not look
_SAVED = ("hits", "motion", "plans", "nearest", "stalled")


class Adviser(abc.ABC):
    """Any expert. One that remembers nothing needs only `plan`."""

    def __init__(self, config: ExpertConfig, platform: Platform) -> None:
        self.config, self.platform = config, platform

    @abc.abstractmethod
    def plan(self, drones: Array, readings: Readings, goals: Goals, random: np.random.Generator) -> Array:
        """[len(drones), 3] commands in the world's frame."""

    def sense(self, readings: Readings, goals: Goals, fresh: Array) -> None:  # noqa: B027
        """Called at every step, whoever flies. `fresh` marks drones at the start of an episode."""

    def forget(self) -> None:  # noqa: B027
        """Called instead of `sense` for a step that it does not watch."""

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:  # noqa: B027
        """Takes up what `state` gave."""


class Expert(Adviser):
    def __init__(self, config: ExpertConfig, platform: Platform) -> None:
        super().__init__(config, platform)
        self._model = np.array([platform.motion.kept, platform.motion.damping, platform.motion.gain])
        self._problem = _problem(config, platform)
        drones = platform.drones
        self._hits = np.full((drones, 3, config.memory * platform.rays.shape[1]), NOWHERE, np.float32)
        self._motion = np.zeros((drones, 6))  # velocity and acceleration
        self._plans = np.zeros((drones, KNOTS, 3))
        self._nearest = np.zeros(drones)  # the least distance to the goal so far
        self._stalled = np.zeros(drones)  # seconds since that fell
        self._scans = 0

    def sense(self, readings: Readings, goals: Goals, fresh: Array) -> None:
        platform, fresh = self.platform, fresh | (self._scans == 0)
        self._hits[fresh], self._plans[fresh] = NOWHERE, 0
        at = self._scans % self.config.memory * platform.rays.shape[1]
        note_hits(
            readings.position, readings.rotation, readings.ranges, platform.rays, platform.lidar_range, self._hits, at
        )
        self._scans += 1
        self._motion[:, 3:] = (readings.velocity - self._motion[:, :3]) * (~fresh[:, None] / platform.period)
        self._motion[:, :3] = readings.velocity
        distance = length(goals.position - readings.position)
        gained = fresh | goals.is_new | (distance < self._nearest - self._problem.safe_distance / 2)
        self._nearest[gained] = distance[gained]
        self._stalled = (self._stalled + platform.period) * ~gained

    def forget(self) -> None:
        self._scans = 0

    def plan(self, drones: Array, readings: Readings, goals: Goals, random: np.random.Generator) -> Array:
        """The first command of each best sequence."""
        # So short a horizon cannot see around a wide obstacle. Ever longer detours, left and right, get it out.
        attempt = np.sqrt(self._stalled / self.platform.motion.braking_time).astype(int)
        aim = turned(goals.position - readings.position, _DETOURS[attempt % len(_DETOURS)])
        nows = np.concatenate([self._motion, aim, goals.radius[:, None]], axis=1)
        draws = random.random((len(drones), self.config.iterations, DRAWS))
        known = (readings.position, nows, self._hits, self._model, self._problem)

        def work(rows: Array) -> None:
            improve_plans(drones[rows], *known, draws[rows], self._plans)

        spread(work, np.arange(len(drones)), 1e-6 * self.config.iterations)
        return self._plans[drones, 0]

    def state(self) -> State:
        return {name: getattr(self, f"_{name}").copy() for name in _SAVED} | {"scans": self._scans}

    def restore(self, state: State) -> None:
        self._scans = state["scans"]
        for name in _SAVED:
            getattr(self, f"_{name}")[:] = state[name]


def _problem(config: ExpertConfig, platform: Platform) -> Problem:
    motion, cruise, hovers = platform.motion, config.speed * platform.max_speed, platform.commands_velocity
    braking_distance = platform.max_speed * motion.braking_time / 2
    # A point mass has few rays and flies on between them, so it keeps far more room.
    usual_room = platform.radius / 2 + (0.075 if hovers else 2.0) * braking_distance
    return Problem(
        steps=max(round((config.horizon or motion.braking_time) / motion.step), 1),
        step=motion.step,
        commands_velocity=hovers,
        command_limit=platform.command_limit,
        vertical_limit=_CLIMB * cruise if hovers else platform.command_limit,
        speed_cap=math.inf if hovers else platform.max_speed,
        cruise=cruise,
        radius=1.2 * platform.radius + 0.027 * braking_distance,
        safe_distance=config.safe_distance or usual_room,
        progress_weight=config.progress_weight,
        obstacle_weight=config.obstacle_weight,
    )
