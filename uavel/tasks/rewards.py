"""The named reward terms. Each is unweighted; `task.reward` holds the weights."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uavel.config.task import RewardConfig
from uavel.hal.backend import Platform, Readings
from uavel.hal.vectors import direction_angles, length, wrapped
from uavel.kernels import Array


class Move(NamedTuple):
    """One step, as the reward terms see it."""

    platform: Platform
    margin: float
    after: Readings
    to_goal: Array  # [drones, 3], after the step
    gained: Array  # [drones] D_pre − D_cur


def _closeness(move: Move) -> Array:
    room = move.after.ranges.min(axis=1) - move.platform.radius
    return -np.square(np.maximum(1 - np.maximum(room, 0) / move.margin, 0))


def _heading(move: Move) -> Array:
    (yaw, pitch), (goal_yaw, goal_pitch) = (direction_angles(move.after.velocity), direction_angles(move.to_goal))
    return -(np.abs(wrapped(yaw - goal_yaw)) + np.abs(pitch - goal_pitch)) / 8


def _low(move: Move) -> Array:
    ground, ceiling = move.platform.bounds[:, 2]
    return (ceiling - move.after.position[:, 2]) / (ceiling - ground)


_EVERY_STEP: dict[str, Callable[[Move], Array | float]] = {
    "progress": lambda move: move.gained / (move.platform.max_speed * move.platform.period),
    "time": lambda move: -1.0,
    "closeness": _closeness,
    "heading": _heading,
    "low": _low,
    "openness": lambda move: move.after.ranges.sum(axis=1) / (move.after.ranges.shape[1] * move.platform.lidar_range),
    "speed": lambda move: length(move.after.velocity) / move.platform.max_speed,
}
TERMS = ("arrival", "collision", *_EVERY_STEP)


def reward_terms(move: Move, arrived: Array, collided: Array) -> Array:
    """[drones, TERMS]. As in equation 15, a step that ends the flight earns its ending alone."""
    terms = np.empty((len(arrived), len(TERMS)), np.float32)
    for column, term in enumerate(_EVERY_STEP.values(), 2):
        terms[:, column] = term(move)
    terms[arrived | collided] = 0
    terms[:, 0], terms[:, 1] = arrived, 0.0 - collided
    return terms


def reward_weights(reward: RewardConfig) -> Array:
    return np.array([getattr(reward, term) for term in TERMS], np.float32)
