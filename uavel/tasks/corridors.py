"""Reduces a lidar scan to how far the hull could fly in each of some directions before it touched a hit.

That is the question that a pilot needs answered, and the answer does not change as the drone tilts or turns.
"""

import math

import numpy as np

from uavel.kernels import Array, kernel

_SLOPE = math.radians(20)  # of the climbing and the sinking corridors
SQUASH = 0.7  # heights count for less, or a corridor would slip through a wall between two channels of the lidar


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
    return (directions / np.linalg.norm(directions, axis=0)).astype(np.float32)


@kernel
def free_lengths(
    ranges: Array,
    rays: Array,
    rotations: Array,
    velocities: Array,
    headings: Array,
    directions: Array,
    reach: float,
    radius: float,
) -> Array:
    """[drones, corridor_count], up to `reach`. `directions` count from `headings`; the last follows the velocity."""
    single, count = np.float32, directions.shape[1] + 1
    lengths = np.empty((len(ranges), count), single)
    lanes = -(-count // 16) * 16  # whole vectors
    east, north, up = np.zeros(lanes, single), np.zeros(lanes, single), np.zeros(lanes, single)
    free = np.empty(lanes, single)
    for drone in range(len(ranges)):
        cos, sin, turn = math.cos(headings[drone]), math.sin(headings[drone]), rotations[drone]
        for index in range(count - 1):
            east[index] = cos * directions[0, index] - sin * directions[1, index]
            north[index], up[index] = (sin * directions[0, index] + cos * directions[1, index], directions[2, index])
        vx, vy, vz = velocities[drone, 0], velocities[drone, 1], SQUASH * velocities[drone, 2]
        speed = max(math.sqrt(vx * vx + vy * vy + vz * vz), 1e-9)
        east[count - 1], north[count - 1], up[count - 1] = vx / speed, vy / speed, vz / speed
        free[:] = reach
        for ray in range(ranges.shape[1]):
            distance = ranges[drone, ray]
            if distance >= single(reach):
                continue
            a, b, c = rays[0, ray] * distance, rays[1, ray] * distance, rays[2, ray] * distance
            x = single(turn[0, 0] * a + turn[0, 1] * b + turn[0, 2] * c)
            y = single(turn[1, 0] * a + turn[1, 1] * b + turn[1, 2] * c)
            z = single(SQUASH * (turn[2, 0] * a + turn[2, 1] * b + turn[2, 2] * c))
            for index in range(lanes):
                e, n, u = east[index], north[index], up[index]
                along, aside_x, aside_y, aside_z = x * e + y * n + z * u, y * u - z * n, z * e - x * u, x * n - y * e
                # By the cross product: the hit's squared length less `along`² would lose digits where it is grazed.
                square = single(radius * radius) - (aside_x * aside_x + aside_y * aside_y + aside_z * aside_z)
                touch = max(along - np.sqrt(max(square, single(0))), single(0))
                free[index] = min(free[index], touch) if (square > 0) & (along > 0) else free[index]
        for index in range(count):
            lengths[drone, index] = free[index]
    return lengths
