"""Which way the drone has lately been going. Without it, a policy cannot tell that it is pacing before a dead end."""

import math

import numpy as np

from uavel.hal.backend import Platform, Readings
from uavel.kernels import Array, kernel
from uavel.tasks.frame import to_frame

KEPT = np.array([0.9, 0.975])  # of each of two sums of its velocity, from one step to the next
WEIGHTS = np.array([0.3, 0.15])  # of each step's velocity, over the top speed
SIZE = 3 * len(KEPT)


class Trail:
    def __init__(self, platform: Platform) -> None:
        self._max_speed, self.sums = platform.max_speed, np.zeros((platform.drones, len(KEPT), 3))

    def begin(self, mask: Array, readings: Readings) -> None:
        self.sums[mask] = 0
        self.note(mask, readings)

    def note(self, mask: Array, readings: Readings) -> None:
        _add(self.sums, mask, readings.velocity, self._max_speed)

    def values(self, heading: Array) -> Array:
        return np.tanh(_in_frame(self.sums, heading))


@kernel
def _add(sums: Array, mask: Array, velocities: Array, max_speed: float) -> None:
    for drone in range(len(sums)):
        for row in range(len(KEPT) if mask[drone] else 0):
            for axis in range(3):
                step = WEIGHTS[row] * velocities[drone, axis] / max_speed
                sums[drone, row, axis] = KEPT[row] * (sums[drone, row, axis] + step)


@kernel
def _in_frame(sums: Array, headings: Array) -> Array:
    values = np.empty((len(sums), SIZE), np.float32)
    for drone in range(len(sums)):
        cos, sin = math.cos(headings[drone]), math.sin(headings[drone])
        for row in range(len(KEPT)):
            ahead, left = to_frame(cos, sin, sums[drone, row, 0], sums[drone, row, 1])
            for axis, value in enumerate((ahead, left, sums[drone, row, 2])):
                values[drone, 3 * row + axis] = value
    return values
