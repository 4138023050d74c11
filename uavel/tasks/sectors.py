"""Reduces a lidar scan to the nearest hit in each sector around the drone, whichever way the drone is tilted."""

import math

import numpy as np

from uavel.kernels import Array, kernel

_WIDENING = (
    0.1  # the level band thickens with distance, so that it always holds one channel of a tilted lidar
)


def sector_count(level_sectors: int) -> int:
    return level_sectors + 2 * (level_sectors // 4)


@kernel
def nearest_by_sector(
    ranges: Array, rays: Array, rotations: Array, headings: Array, reach: float, band: float, sectors: int
) -> Array:
    """[drones, sector_count]: hits within `band` of the drone's height, then those above, then those below.

    Each ring starts behind the drone and runs anticlockwise, with `headings` in the middle. Empty ones read `reach`.
    """
    single = np.float32
    coarse = sectors // 4
    nearest = np.full((len(ranges), sectors + 2 * coarse), single(reach))
    bins = np.empty(ranges.shape[1], np.int32)
    for drone in range(len(ranges)):
        cos, sin, turn = math.cos(headings[drone]), math.sin(headings[drone]), rotations[drone]
        xa, xb = single(cos * turn[0, 0] + sin * turn[1, 0]), single(cos * turn[0, 1] + sin * turn[1, 1])
        ya, yb = single(cos * turn[1, 0] - sin * turn[0, 0]), single(cos * turn[1, 1] - sin * turn[0, 1])
        xc, yc = single(cos * turn[0, 2] + sin * turn[1, 2]), single(cos * turn[1, 2] - sin * turn[0, 2])
        za, zb, zc = single(turn[2, 0]), single(turn[2, 1]), single(turn[2, 2])
        own = ranges[drone]
        for ray in range(len(own)):
            a, b, c = rays[0, ray], rays[1, ray], rays[2, ray]
            around = _turns(xa * a + xb * b + xc * c, ya * a + yb * b + yc * c)
            height = (za * a + zb * b + zc * c) * own[ray]
            is_level = abs(height) < single(band) + single(_WIDENING) * own[ray]
            first = single(0) if is_level else single(sectors) if height > 0 else single(sectors + coarse)
            bins[ray] = np.int32(first + around * (single(sectors) if is_level else single(coarse)))
        for ray in range(len(own)):
            nearest[drone, bins[ray]] = min(nearest[drone, bins[ray]], own[ray])
    return nearest


@kernel
def _turns(x: np.float32, y: np.float32) -> np.float32:
    """(atan2(y, x) + π) / 2π, in [0, 1), to a quarter of a degree. Unlike atan2, it vectorises."""
    single = np.float32
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), single(1e-12))
    turns = ratio * (single(0.125) + single(0.0435) * (single(1) - ratio))
    turns = single(0.25) - turns if abs(y) > abs(x) else turns
    turns = single(0.5) - turns if x < 0 else turns
    return min(single(0.5) + (turns if y >= 0 else -turns), single(0.9999))
