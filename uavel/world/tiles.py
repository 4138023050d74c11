"""Shapes sorted by the ground tile under their centre, so that a query costs what is in reach of it.

A tiling is (x₀, y₀, size, columns, rows). Shapes wider than a tile share one extra bucket that is always searched.
"""

import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.world.shapes import HALF_X, HALF_Y, WIDTH, X, Y

Tiling = tuple[float, float, float, int, int]


def tiling_for(bounds: Array, shapes: int) -> Tiling:
    """About two shapes to a tile."""
    length, width = (bounds[1] - bounds[0])[:2].tolist()
    size = max(math.sqrt(2 * length * width / max(shapes, 1)), max(length, width) / max(shapes, 1))
    return float(bounds[0, 0]), float(bounds[0, 1]), size, math.ceil(length / size), math.ceil(width / size)


@kernel
def _tile(offset: float, size: float, tiles: int) -> int:
    return int(min(max(offset / size, 0.0), tiles - 1.0))


@kernel
def sort_into_tiles(shapes: Array, tiling: Tiling, ordered: Array, starts: Array) -> None:
    """Bucket b becomes ordered[starts[b]:starts[b + 1]]."""
    x0, y0, size, columns, rows = tiling
    buckets = np.empty(len(shapes), np.int64)
    starts[:] = 0
    for index in range(len(shapes)):
        buckets[index] = columns * rows
        if max(shapes[index, HALF_X], shapes[index, HALF_Y]) <= size / 2:
            row = _tile(shapes[index, Y] - y0, size, rows)
            buckets[index] = row * columns + _tile(shapes[index, X] - x0, size, columns)
        starts[buckets[index]] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for index in range(len(shapes)):
        starts[buckets[index]] -= 1
        for column in range(WIDTH):
            ordered[starts[buckets[index]], column] = shapes[index, column]


@kernel
def gather(shapes: Array, starts: Array, tiling: Tiling, x: float, y: float, reach: float, found: Array) -> int:
    """Lists in `found` the shapes whose footprint comes within `reach` of (x, y), and counts them."""
    x0, y0, size, columns, rows = tiling
    span = reach + size / 2
    west, east = _tile(x - span - x0, size, columns), _tile(x + span - x0, size, columns)
    south, north = _tile(y - span - y0, size, rows), _tile(y + span - y0, size, rows)
    wide, count = columns * rows, 0
    for row in range(south, north + 2):
        first, last = (row * columns + west, row * columns + east) if row <= north else (wide, wide)
        for index in range(starts[first], starts[last + 1]):
            dx = max(abs(x - shapes[index, X]) - shapes[index, HALF_X], 0.0)
            dy = max(abs(y - shapes[index, Y]) - shapes[index, HALF_Y], 0.0)
            found[count] = index
            count += dx * dx + dy * dy <= reach * reach
    return count
