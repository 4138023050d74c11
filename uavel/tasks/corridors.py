"""Reduces a lidar scan to how far the hull could fly in each of some directions before it touched a hit.

That is the question that a pilot needs answered, and the answer does not change as the drone tilts or turns.
"""

import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.tasks.frame import to_world

_SLOPE = math.radians(20)  # of the climbing and the sinking corridors
SQUASH = 0.7  # heights count for less, or a corridor would slip through a wall between two channels of the lidar
_LANES = 16  # hits in a vector
_NOWHERE = np.float32(1e12)


def corridor_count(level: int) -> int:
    return level + 2 * (level // 4) + 1


def corridor_directions(level: int) -> Array:
    """[3, corridor_count − 1]: the level ring, then climbing, then sinking. Each is densest straight ahead."""
    rings = []
    for count, slope in ((level, 0.0), (level // 4, _SLOPE), (level // 4, -_SLOPE)):
        even = np.arange(count) * 2 / count - 1
        bearings = np.pi * (0.6 * even + 0.4 * even**3)
        rings.append([np.cos(bearings), np.sin(bearings), np.full(count, SQUASH * math.tan(slope))])
    directions = np.concatenate(rings, axis=1)
    return (directions / np.hypot(1, directions[2])).astype(np.float32)


@kernel
def _shorten(hits: Array, chosen: Array, near: Array, ways: Array, first: int, end: int, radius: np.float32) -> None:
    """Sets the free length of ways[:, first:end]. They share a slope, so only the hits near that cone matter."""
    single, zero, count = np.float32, np.float32(0), np.uint64(0)
    rise, run = ways[2, first], np.sqrt(ways[0, first] ** 2 + ways[1, first] ** 2)
    for hit in range(len(chosen)):
        chosen[hit] = abs(hits[2, hit] * run - hits[3, hit] * rise) < radius * single(1.001)
    for hit in range(np.uint64(len(chosen))):
        is_near, chosen[count] = chosen[hit], hit
        count += is_near
    for hit in range(count):
        near[0, hit], near[1, hit], near[2, hit] = hits[0, chosen[hit]], hits[1, chosen[hit]], hits[2, chosen[hit]]
    padded = (count + np.uint64(_LANES - 1)) // np.uint64(_LANES) * np.uint64(_LANES)
    for hit in range(count, padded):
        near[2, hit] = _NOWHERE
    for way in range(first, end):
        e, n, u, least = ways[0, way], ways[1, way], ways[2, way], single(ways[3, way]).view(np.int32)
        for hit in range(padded):
            x, y, z = near[0, hit], near[1, hit], near[2, hit]
            along, aside_x, aside_y, aside_z = x * e + y * n + z * u, y * u - z * n, z * e - x * u, x * n - y * e
            # By the cross product: the hit's squared length less `along`² would lose digits where it is grazed.
            square = radius * radius - (aside_x * aside_x + aside_y * aside_y + aside_z * aside_z)
            touch = max(along - np.sqrt(max(square, zero)), zero) if (square > 0) & (along > 0) else _NOWHERE
            least = min(least, single(touch).view(np.int32))  # floats above 0 order as their bits, which vectorises
        ways[3, way] = np.int32(least).view(single)


@kernel
def free_lengths(
    drones: Array,
    ranges: Array,
    rays: Array,
    rotations: Array,
    velocities: Array,
    headings: Array,
    directions: Array,
    reach: float,
    radius: float,
    lengths: Array,
) -> None:
    """Fills lengths[drone], up to `reach`. `directions` count from `headings`; one more follows the velocity."""
    single, count = np.float32, directions.shape[1] + 1
    ways = np.empty((4, count), single)  # x, y, z and the free length
    hits = np.empty((4, ranges.shape[1]), single)  # x, y, z and the level distance
    chosen, near = np.empty(ranges.shape[1], np.uint32), np.zeros((3, ranges.shape[1] + _LANES), single)
    for drone in drones:
        cos, sin = math.cos(headings[drone]), math.sin(headings[drone])
        for way in range(count - 1):
            ways[0, way], ways[1, way] = to_world(cos, sin, directions[0, way], directions[1, way])
            ways[2, way] = directions[2, way]
        vx, vy, vz = velocities[drone, 0], velocities[drone, 1], SQUASH * velocities[drone, 2]
        speed = max(math.sqrt(vx * vx + vy * vy + vz * vz), 1e-9)
        ways[0, count - 1], ways[1, count - 1], ways[2, count - 1] = vx / speed, vy / speed, vz / speed
        for axis in range(3):
            turn, weight = rotations[drone, axis], SQUASH if axis == 2 else 1.0
            a, b, c = single(weight * turn[0]), single(weight * turn[1]), single(weight * turn[2])
            for ray in range(hits.shape[1]):
                hits[axis, ray] = (a * rays[0, ray] + b * rays[1, ray] + c * rays[2, ray]) * ranges[drone, ray]
        for ray in range(hits.shape[1]):
            hits[2, ray] = hits[2, ray] if ranges[drone, ray] < single(reach) else _NOWHERE
            hits[3, ray] = np.sqrt(hits[0, ray] * hits[0, ray] + hits[1, ray] * hits[1, ray])
        first = 0
        for way in range(count):
            ways[3, way] = reach
            if way >= count - 2 or ways[2, way + 1] != ways[2, first]:
                _shorten(hits, chosen, near, ways, first, way + 1, single(radius))
                first = way + 1
        for way in range(count):
            lengths[drone, way] = ways[3, way]
