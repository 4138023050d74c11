"""How much time the drone has lately spent in the places around it, so that it leaves a dead end by a new way."""

import math

import numpy as np

from uavel.hal.backend import Platform, Readings
from uavel.kernels import Array, kernel
from uavel.tasks.frame import to_world

COUNT = 96  # one for each step
# The places, in the task's frame and in units of `task.scale`: a ring around the drone, then its own.
PLACES = np.array([*((math.cos(angle), math.sin(angle)) for angle in np.arange(8) * math.pi / 4), (0, 0)])
CROWD, GAIN = 18, 1.5  # a place with n footprints reads GAIN · tanh(n / CROWD)
_UNIT = 2**22  # whole numbers can be summed in any order, so the sum vectorises


class Footprints:
    def __init__(self, platform: Platform, scale: float) -> None:
        self._stride = platform.period / scale
        # Newest first: x and y from the drone, reckoned from its velocity, and 1 if there is a footprint.
        self.marks = np.zeros((platform.drones, 3, COUNT), np.float32)
        self._counts = np.zeros((platform.drones, len(PLACES)), np.float32)

    def begin(self, mask: Array, readings: Readings) -> None:
        self.marks[mask] = 0
        self.note(mask, readings)

    def note(self, mask: Array, readings: Readings) -> None:
        _tread(self.marks, mask, readings.velocity, self._stride)

    def values(self, changed: Array, heading: Array) -> Array:
        """Only the `changed` drones are counted again."""
        _count(changed, self.marks, heading, self._counts)
        return GAIN * np.tanh(self._counts / CROWD)


@kernel
def _tread(marks: Array, mask: Array, velocities: Array, stride: float) -> None:
    older = np.empty(COUNT - 1, np.float32)
    for drone in range(len(marks)):
        for row in range(3 if mask[drone] else 0):
            own, moved = marks[drone, row], np.float32(velocities[drone, row] * stride if row < 2 else 0)
            for mark in range(COUNT - 1):
                older[mark] = own[mark] - moved
            for mark in range(COUNT - 1):
                own[mark + 1] = older[mark]
            own[0] = row == 2


@kernel
def _count(drones: Array, marks: Array, headings: Array, counts: Array) -> None:
    """A footprint at a distance d from a place counts 1 − d², down to 0."""
    single = np.float32
    for drone in drones:
        cos, sin, own = math.cos(headings[drone]), math.sin(headings[drone]), marks[drone]
        for place in range(len(PLACES)):
            x, y = to_world(cos, sin, PLACES[place, 0], PLACES[place, 1])
            total = np.int32(0)
            for mark in range(own.shape[1]):
                dx, dy = own[0, mark] - single(x), own[1, mark] - single(y)
                total = np.int32(total + np.int32(max(own[2, mark] - dx * dx - dy * dy, single(0)) * single(_UNIT)))
            counts[drone, place] = total / _UNIT
