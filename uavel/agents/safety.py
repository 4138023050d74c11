"""The safety filter: it lets a command through if, by the expert's prediction, the drone could still stop after it."""

import math

import numpy as np

from uavel.agents.annealing import Problem, accelerated, near_points, nearest
from uavel.agents.expert import Expert
from uavel.config.learning import ExpertConfig
from uavel.hal.backend import YAW_RATE, Goals, Platform, Readings
from uavel.kernels import Array, kernel

_MEMORY = 12  # scans; a box above or below shows only from afar
_ALLOWANCE = 1.15  # on the hull's radius
# Changes to try, smallest first, as shares of the command limit.
_WAYS = [(math.cos(a), math.sin(a), 0.0) for a in np.arange(8) * math.pi / 4] + [(0, 0, 0.5), (0, 0, -0.5)]
_CHANGES = np.array([np.multiply(way, size) for size in (0.15, 0.3, 0.5, 0.8, 1.2, 2) for way in _WAYS])


class SafetyFilter(Expert):
    def __init__(self, platform: Platform) -> None:
        super().__init__(ExpertConfig(memory=_MEMORY), platform)
        motion = platform.motion
        self._held = max(round(platform.period / motion.step), 1)
        radius = _ALLOWANCE * platform.radius if platform.commands_velocity else self._problem.radius
        self._problem = self._problem._replace(radius=radius, steps=self._held + self._problem.steps, safe_distance=0.0)

    def __call__(self, commands: Array, readings: Readings, goals: Goals, fresh: Array, active: Array) -> Array:
        """Changes in place the commands that would hit something, and says which."""
        self.sense(readings, goals, fresh)
        known = (readings.position, self._motion, self._hits, self._model, self._problem, self._held)
        return _override(np.flatnonzero(active), *known, commands[:, :YAW_RATE])


@kernel
def _least_room(
    command: Array, motion: Array, points: Array, count: int, model: Array, problem: Problem, held: int
) -> float:
    """From the drone's centre, up to the problem's radius, while it holds the command and then brakes."""
    place, state, least = np.zeros(3), motion.copy(), problem.radius
    for step in range(problem.steps):
        for axis in range(3):
            braking = 0.0 if problem.commands_velocity else -state[axis] / problem.step
            wanted = command[axis] if step < held else min(max(braking, -problem.command_limit), problem.command_limit)
            state[3 + axis] = accelerated(model, axis, state[3 + axis], state[axis], wanted)
            state[axis] += state[3 + axis] * problem.step
        for _ in range(2):  # in halves, or a thin pole could fall between two places
            for axis in range(3):
                place[axis] += state[axis] * problem.step / 2
            least = min(least, nearest(points, count, place[0], place[1], place[2], 2 * problem.radius))
    return least


@kernel
def _within_limit(command: Array, problem: Problem) -> Array:
    if problem.commands_velocity:
        return command * (problem.command_limit / max(math.sqrt(np.square(command).sum()), problem.command_limit))
    return np.minimum(np.maximum(command, -problem.command_limit), problem.command_limit)


@kernel
def _override(
    drones: Array,
    positions: Array,
    motions: Array,
    hits: Array,
    model: Array,
    problem: Problem,
    held: int,
    commands: Array,
) -> Array:
    overridden, points = np.zeros(len(commands), np.bool_), np.empty((3, hits.shape[2] + 1), np.float32)
    for drone in drones:
        motion, wanted = motions[drone], _within_limit(commands[drone], problem)
        count = near_points(hits[drone], positions[drone], motion, problem, points)
        needed = min(problem.radius, 0.99 * nearest(points, count, 0.0, 0.0, 0.0, 2 * problem.radius))
        best = _least_room(wanted, motion, points, count, model, problem, held)
        for change in _CHANGES:
            if best >= needed:
                break
            trial = _within_limit(wanted + change * problem.command_limit, problem)
            room = _least_room(trial, motion, points, count, model, problem, held)
            if room > best:
                best, overridden[drone] = room, True
                commands[drone] = trial
    return overridden
