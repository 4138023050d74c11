"""The named reward terms. Each is unweighted; `task.reward` holds the weights."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uavel.config.task import TaskConfig
from uavel.hal.backend import Platform, Readings
from uavel.hal.vectors import direction_angles, length, wrapped
from uavel.kernels import Array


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


def _closeness(move: Move) -> Array:
    return -np.square(np.maximum(1 - np.maximum(move.room, 0) / move.margin, 0))


def _heading(move: Move) -> Array:
    (yaw, pitch), (goal_yaw, goal_pitch) = (direction_angles(move.after.velocity), direction_angles(move.to_goal))
    return -(np.abs(wrapped(yaw - goal_yaw)) + np.abs(pitch - goal_pitch)) / 8


def _low(move: Move) -> Array:
    ground, ceiling = move.platform.bounds[:, 2]
    return (ceiling - move.after.position[:, 2]) / (ceiling - ground)


_EVERY_STEP: dict[str, Term] = {
    "progress": lambda move: move.gained / (move.platform.max_speed * move.platform.period),
    "time": lambda move: -1.0,
    "closeness": _closeness,
    "heading": _heading,
    "low": _low,
    "openness": lambda move: move.after.ranges.sum(axis=1) / (move.after.ranges.shape[1] * move.platform.lidar_range),
    "speed": lambda move: length(move.after.velocity) / move.platform.max_speed,
}
TERMS = ("arrival", "collision", *_EVERY_STEP)


def term_names(task: TaskConfig) -> tuple[str, ...]:
    return (*TERMS, *task.terms)


def reward_terms(move: Move, arrived: Array, own: Sequence[Term] = ()) -> Array:
    """[drones, terms]. As in equation 15, a step that ends the flight earns its ending alone."""
    terms, collided = np.empty((len(arrived), len(TERMS) + len(own)), np.float32), move.after.collided
    for column, term in enumerate((*_EVERY_STEP.values(), *own), 2):
        terms[:, column] = term(move)
    terms[arrived | collided] = 0
    terms[:, 0], terms[:, 1] = arrived, 0.0 - collided
    return terms


def reward_weights(task: TaskConfig) -> Array:
    own = (term.weight for term in task.terms.values())
    return np.array([*(getattr(task.reward, term) for term in TERMS), *own], np.float32)
