"""Changing obstacles. Each has a plan: a shape's row, and then how it moves, appears and grows."""

import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.world.schema import Change
from uavel.world.shapes import ABSENT, HALF_X, HALF_Y, HALF_Z, KIND, SPHERE, WIDTH, X

VELOCITY, APPEARS, WITHIN, VANISHES, GROWS_TO, GROWS_FOR, PLAN_WIDTH = WIDTH, *range(WIDTH + 3, WIDTH + 9)
NEVER = 1e18  # s


def is_sudden(change: Change) -> bool:
    return bool(change.appears_within or (change.appears and change.appears[0] > 0))


def level_velocities(speeds: tuple[float, float], count: int, random: np.random.Generator) -> Array:
    headings = random.uniform(-math.pi, math.pi, count)
    return np.column_stack([np.cos(headings), np.sin(headings), np.zeros(count)]) * random.uniform(*speeds, (count, 1))


def planned(shapes: Array, change: Change, random: np.random.Generator) -> Array:
    plans = np.zeros((len(shapes), PLAN_WIDTH))
    plans[:, :WIDTH], plans[:, WITHIN] = shapes, change.appears_within or 0
    velocity = level_velocities(change.speed, len(shapes), random) if change.speed else change.velocity or 0
    plans[:, VELOCITY : VELOCITY + 3] = velocity
    for column, span, unset in (
        (APPEARS, change.appears, NEVER if change.appears_within else 0),
        (VANISHES, change.vanishes, NEVER),
        (GROWS_TO, change.grows_to, 1),
        (GROWS_FOR, change.grows_for, 1),
    ):
        plans[:, column] = random.uniform(*span, len(shapes)) if span else unset
    return plans


@kernel
def bounced(start: Array, travel: Array, low: Array, high: Array) -> Array:
    """Where a point is after `travel` between two walls. One that does not travel stays, even outside them."""
    folded = high - np.abs((start + travel - low) % (2 * (high - low)) - (high - low))
    return start + (travel != 0) * (folded - start)


@kernel
def follow_plans(plans: Array, worlds: Array, clocks: Array, bounds: Array, shapes: Array) -> None:
    """Sets shapes[world, :obstacles] to how they are at clocks[world]."""
    for world in worlds:
        for index in range(plans.shape[1]):
            plan, shape = plans[world, index], shapes[world, index]
            age = max(clocks[world] - plan[APPEARS], 0.0)
            shape[KIND] = plan[KIND] if plan[APPEARS] <= clocks[world] + 1e-9 < plan[VANISHES] else ABSENT
            for axis in range(3):
                shape[X + axis] = bounced(plan[X + axis], plan[VELOCITY + axis] * age, bounds[0, axis], bounds[1, axis])
            factor = 1 + (plan[GROWS_TO] - 1) * min(age / plan[GROWS_FOR], 1.0)
            shape[HALF_X], shape[HALF_Y] = factor * plan[HALF_X], factor * plan[HALF_Y]
            shape[HALF_Z] = (factor if plan[KIND] == SPHERE else 1.0) * plan[HALF_Z]
