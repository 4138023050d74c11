"""The named reward terms. Each is unweighted; `task.reward` holds the weights."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uavel.config.task import TaskConfig
from uavel.hal.backend import Platform, Readings
from uavel.kernels import Array, kernel


class Move(NamedTuple):
    """One step, as the reward terms see it."""

    platform: Platform
    margin: float
    room: Array  # [drones] m around the hull, after the step
    before: Readings
    after: Readings
    to_goal: Array  # [drones, 3], after the step; with no goal, the velocity
    gained: Array  # [drones] D_pre − D_cur; with no goal, the side of a new cell


Term = Callable[[Move], Array | float]


TERMS = ("arrival", "collision", "progress", "time", "closeness", "heading", "low", "openness", "speed")
_ARRIVAL, _COLLISION, _PROGRESS, _TIME, _CLOSENESS, _HEADING, _LOW, _OPENNESS, _SPEED = range(len(TERMS))


def term_names(task: TaskConfig) -> tuple[str, ...]:
    return (*TERMS, *task.terms)


def reward_terms(move: Move, arrived: Array, own: Sequence[Term] = ()) -> Array:
    """[drones, terms]. As in equation 15, a step that ends the flight earns its ending alone."""
    terms, after, platform = np.empty((len(arrived), len(TERMS) + len(own)), np.float32), move.after, move.platform
    if not (np.shape(move.gained) == arrived.shape == move.room.shape == move.to_goal.shape[:1] == (platform.drones,)):
        raise ValueError("a task's `progress` and `room` must give a row for each drone")  # a kernel would not check
    for column, term in enumerate(own, len(TERMS)):
        terms[:, column] = term(move)
    flight = (after.position, after.velocity, after.ranges, move.to_goal, move.gained, move.room)
    scales = (platform.bounds, platform.max_speed, platform.period, platform.lidar_range, move.margin)
    _fill(terms, arrived, after.collided, *flight, *scales)
    return terms


@kernel
def _angle_between(one: Array, other: Array) -> float:
    """Δyaw + Δpitch (equations 4 and 5)."""
    level, other_level = math.sqrt(one[0] ** 2 + one[1] ** 2), math.sqrt(other[0] ** 2 + other[1] ** 2)
    x, other_x = one[0] if level else 1.0, other[0] if other_level else 1.0  # straight up or at rest, yaw is 0
    yaw = math.atan2(x * other[1] - one[1] * other_x, x * other_x + one[1] * other[1])
    return abs(yaw) + abs(math.atan2(one[2], level) - math.atan2(other[2], other_level))


@kernel
def _fill(
    terms: Array,
    arrived: Array,
    collided: Array,
    positions: Array,
    velocities: Array,
    ranges: Array,
    to_goal: Array,
    gained: Array,
    room: Array,
    bounds: Array,
    max_speed: float,
    period: float,
    reach: float,
    margin: float,
) -> None:
    ground, ceiling = bounds[0, 2], bounds[1, 2]
    for drone in range(len(terms)):
        row, velocity, seen = terms[drone], velocities[drone], 0.0
        for ray in range(ranges.shape[1]):
            seen += ranges[drone, ray]
        row[_PROGRESS] = gained[drone] / (max_speed * period)
        row[_TIME] = -1.0
        row[_CLOSENESS] = -(max(1 - max(room[drone], 0.0) / margin, 0.0) ** 2)
        row[_HEADING] = -_angle_between(velocity, to_goal[drone]) / 8
        row[_LOW] = (ceiling - positions[drone, 2]) / (ceiling - ground)
        row[_OPENNESS] = seen / (ranges.shape[1] * reach)
        row[_SPEED] = math.sqrt(velocity[0] ** 2 + velocity[1] ** 2 + velocity[2] ** 2) / max_speed
        if arrived[drone] or collided[drone]:
            row[:] = 0
        row[_ARRIVAL], row[_COLLISION] = arrived[drone], -1.0 if collided[drone] else 0.0


def reward_weights(task: TaskConfig, caution: float = 1.0) -> Array:
    own = (term.weight for term in task.terms.values())
    weights = np.array([*(getattr(task.reward, term) for term in TERMS), *own], np.float32)
    weights[[_COLLISION, _CLOSENESS]] *= caution
    return weights
