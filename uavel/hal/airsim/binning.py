"""Turns AirSim's cloud of hits into the analytic lidar's readings: one range for each of our rays."""

import math

import numpy as np

from uavel.config.hardware import LidarConfig
from uavel.hal.platform import lidar_angles
from uavel.kernels import Array, kernel


class Binning:
    def __init__(self, lidar: LidarConfig, point_step: float) -> None:
        """`point_step` is the angle between the points of one of the simulator's channels."""
        azimuths, elevations = lidar_angles(lidar)
        across = float(azimuths[1] - azimuths[0]) if len(azimuths) > 1 else 2 * math.pi
        between = float(elevations[1] - elevations[0]) if np.ptp(elevations) else math.radians(12)
        self._shape, self._reach = (len(elevations), len(azimuths)), lidar.range
        self._pattern = (float(azimuths[0]), across, float(elevations[0]), between, min(0.8 * point_step, across / 2))

    def ranges(self, points: Array) -> Array:
        """`points` are in the drone's frame."""
        ranges = np.full(self._shape, self._reach, np.float32)
        _bin(points, self._pattern, ranges)
        return ranges.ravel()


@kernel
def _bin(points: Array, pattern: tuple[float, float, float, float, float], ranges: Array) -> None:
    """Each ray takes the hit nearest to its own direction. One with no hit close beside it met nothing."""
    first, across, lowest, between, tolerance = pattern
    channels, azimuths = ranges.shape
    errors, reach = np.full(ranges.shape, 1e9), ranges[0, 0]
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        level = math.sqrt(x * x + y * y)
        turns = (math.atan2(y, x) - first + across / 2) % (2 * math.pi) / across
        aside = abs(turns % 1 - 0.5) * across
        if not (turns < azimuths and aside <= tolerance):
            continue
        rings = (math.atan2(z, level) - lowest) / between + 0.5
        if 0 <= rings < channels:
            error = aside + abs(rings % 1 - 0.5) * between
            if error < errors[int(rings), int(turns)]:
                errors[int(rings), int(turns)] = error
                ranges[int(rings), int(turns)] = min(math.sqrt(level * level + z * z), reach)
