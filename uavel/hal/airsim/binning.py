"""Turns AirSim's cloud of hits into the analytic lidar's readings: one range for each of our rays."""

import math

import numpy as np

from uavel.config.hardware import LidarConfig
from uavel.hal.platform import lidar_angles
from uavel.kernels import Array, kernel


def spacing(lidar: LidarConfig) -> tuple[float, float]:
    """Radians between azimuths, and between channels. A lone channel takes hits within 6° of it."""
    azimuths, elevations = lidar_angles(lidar)
    across = float(azimuths[1] - azimuths[0]) if len(azimuths) > 1 else 2 * math.pi
    return across, float(elevations[1] - elevations[0]) if np.ptp(elevations) else math.radians(12)


class Binning:
    def __init__(self, lidar: LidarConfig, point_step: float) -> None:
        """`point_step` is the angle between the points of one of the simulator's channels."""
        (azimuths, elevations), (across, between) = lidar_angles(lidar), spacing(lidar)
        self._shape, self._lidar = (len(np.unique(elevations)), len(azimuths)), lidar
        self._pattern = (float(azimuths[0]), across, float(elevations[0]), between, min(0.8 * point_step, across / 2))

    def ranges(self, points: Array) -> Array:
        """`points` are in the drone's frame."""
        ranges = np.full(self._shape, self._lidar.range, np.float32)
        _bin(points, self._pattern, ranges)
        return np.resize(ranges, self._lidar.rays)  # channels that share one elevation read the same


@kernel
def _bin(points: Array, pattern: tuple[float, float, float, float, float], ranges: Array) -> None:
    """Each ray takes the hit nearest to its own direction. One with no hit close beside it met nothing."""
    first, across, lowest, between, tolerance = pattern
    channels, azimuths = ranges.shape
    errors, reach = np.full(ranges.shape, 1e9), ranges[0, 0]
    behind = math.pi - across * (azimuths - 1) / 2  # from the first ray to the middle of the gap after the last
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        level = math.sqrt(x * x + y * y)
        turns = ((math.atan2(y, x) - first + behind) % (2 * math.pi) - behind) / across + 0.5
        aside = abs(turns % 1 - 0.5) * across
        if not (0 <= turns < azimuths and aside <= tolerance):
            continue
        rings = (math.atan2(z, level) - lowest) / between + 0.5
        if 0 <= rings < channels:
            error = aside + abs(rings % 1 - 0.5) * between
            if error < errors[int(rings), int(turns)]:
                errors[int(rings), int(turns)] = error
                ranges[int(rings), int(turns)] = min(math.sqrt(level * level + z * z), reach)
