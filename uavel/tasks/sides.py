"""Reduces a lidar scan to how hard the nearest things press on each side of the hull.

Corridors say where the drone could fly. These say what it is about to brush, above and below too.
"""

import itertools
import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.tasks.frame import to_world

# The faces of a cube, then its corners.
SIDES = np.vstack([np.eye(3), -np.eye(3), np.array(list(itertools.product((1, -1), repeat=3))) / math.sqrt(3)])
HALF_ROOM = 2  # margins of room at which a hit reads as half close
CENTRE, GAIN = 0.3, 2  # a network learns sooner from values that spread around 0


@kernel
def pressures(
    drones: Array,
    ranges: Array,
    rays: Array,
    rotations: Array,
    headings: Array,
    radius: float,
    half: float,
    values: Array,
) -> None:
    """Fills values[drone] with the most, over the rays, of closeness times the cosine to each of SIDES.

    Closeness is 1 at the hull, and ½ with `half` of room. SIDES count from `headings`.
    """
    single, closeness = np.float32, np.empty(ranges.shape[1], np.float32)
    for drone in drones:
        cos, sin, turn = math.cos(headings[drone]), math.sin(headings[drone]), rotations[drone]
        for ray in range(len(closeness)):
            closeness[ray] = single(half) / (single(half) + max(ranges[drone, ray] - single(radius), single(0)))
        for side in range(len(SIDES)):
            x, y = to_world(cos, sin, SIDES[side, 0], SIDES[side, 1])
            a = single(x * turn[0, 0] + y * turn[1, 0] + SIDES[side, 2] * turn[2, 0])
            b = single(x * turn[0, 1] + y * turn[1, 1] + SIDES[side, 2] * turn[2, 1])
            c = single(x * turn[0, 2] + y * turn[1, 2] + SIDES[side, 2] * turn[2, 2])
            most = np.int32(0)
            for ray in range(len(closeness)):
                pressure = closeness[ray] * (a * rays[0, ray] + b * rays[1, ray] + c * rays[2, ray])
                most = max(most, single(pressure).view(np.int32))  # floats above 0 order as their bits
            values[drone, side] = np.int32(most).view(single)
