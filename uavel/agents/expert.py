"""The MPC-SA expert. It knows what the lidar has lately hit and how the vehicle moves, and nothing of the world."""

import math

import numpy as np

from uavel.agents.annealing import DRAWS, NOWHERE, Problem, note_hits, plan_commands
from uavel.config.schema import ExpertConfig
from uavel.hal.backend import Goals, Platform, Readings
from uavel.kernels import Array
from uavel.storage import State


class Expert:
    def __init__(self, config: ExpertConfig, platform: Platform) -> None:
        self._platform, self._iterations, self._memory = platform, config.iterations, config.memory
        motion, cruise = platform.motion, config.speed * platform.max_speed
        braking_distance = platform.max_speed * motion.braking_time / 2
        usual_room = (0.2 if platform.commands_velocity else 2.0) * braking_distance
        self._model = np.array([motion.kept, motion.damping, motion.gain])
        self._problem = Problem(
            steps=max(round((config.horizon or motion.braking_time) / motion.step), 1),
            step=motion.step,
            commands_velocity=platform.commands_velocity,
            command_limit=platform.command_limit,
            speed_cap=math.inf if platform.commands_velocity else platform.max_speed,
            cruise=cruise,
            radius=platform.radius,
            safe_distance=config.safe_distance or usual_room,
            progress_weight=config.progress_weight,
            obstacle_weight=config.obstacle_weight,
        )
        self._hits = np.full((platform.drones, 3, config.memory * platform.rays.shape[1]), NOWHERE, np.float32)
        self._motion = np.zeros((platform.drones, 6))  # velocity and acceleration
        self._scans = 0

    def sense(self, readings: Readings, fresh: Array) -> None:
        """Call it at every step, whoever flies. `fresh` marks drones at the start of an episode."""
        platform = self._platform
        fresh = fresh | (self._scans == 0)
        self._hits[fresh] = NOWHERE
        at = self._scans % self._memory * platform.rays.shape[1]
        note_hits(readings.position, readings.rotation, readings.ranges, platform.rays, platform.lidar_range, self._hits, at)
        self._scans += 1
        self._motion[:, 3:] = (readings.velocity - self._motion[:, :3]) * (~fresh[:, None] / platform.period)
        self._motion[:, :3] = readings.velocity

    def plan(self, drones: Array, readings: Readings, goals: Goals, random: np.random.Generator) -> Array:
        """[len(drones), 3] commands in the world's frame."""
        nows = np.concatenate([self._motion, goals.position - readings.position, goals.radius[:, None]], axis=1)
        draws = random.random((len(drones), self._iterations, DRAWS))
        return plan_commands(drones, readings.position, nows, self._hits, self._model, self._problem, draws)

    def forget(self) -> None:
        """Call it instead of `sense` for a step that it does not watch."""
        self._scans = 0

    def state(self) -> State:
        return {"hits": self._hits.copy(), "motion": self._motion.copy(), "scans": self._scans}

    def restore(self, state: State) -> None:
        self._hits[:], self._motion[:], self._scans = state["hits"], state["motion"], state["scans"]
