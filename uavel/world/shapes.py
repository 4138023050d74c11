"""Spheres, upright cylinders and axis-aligned boxes, each a row: kind, centre, half extents."""

import math

import numpy as np

from uavel.kernels import Array, kernel

SPHERE, CYLINDER, BOX = 0, 1, 2
ABSENT = -1  # the kind of a changing shape while it is not there
KINDS = {"sphere": SPHERE, "cylinder": CYLINDER, "box": BOX}
KIND, X, Y, Z, HALF_X, HALF_Y, HALF_Z = range(7)
WIDTH = 7
CENTRE, HALF = slice(X, Z + 1), slice(HALF_X, HALF_Z + 1)

# Rows of a ray bundle: unit direction, its reciprocal, and 1 / (dx² + dy²).
DX, DY, DZ, PER_DX, PER_DY, PER_DZ, PER_LEVEL = range(7)


def box(low: Array, high: Array) -> list[float]:
    return [BOX, *(low + high) / 2, *(high - low) / 2]


@kernel
def shape_distance(shapes: Array, index: int, x: float, y: float, z: float) -> float:
    """From a point to one shape; 0 inside it."""
    dx, dy, dz = abs(x - shapes[index, X]), abs(y - shapes[index, Y]), abs(z - shapes[index, Z])
    if shapes[index, KIND] == SPHERE:
        return max(math.sqrt(dx * dx + dy * dy + dz * dz) - shapes[index, HALF_X], 0.0)
    up = max(dz - shapes[index, HALF_Z], 0.0)
    if shapes[index, KIND] == CYLINDER:
        out = max(math.sqrt(dx * dx + dy * dy) - shapes[index, HALF_X], 0.0)
        return math.sqrt(out * out + up * up)
    dx, dy = max(dx - shapes[index, HALF_X], 0.0), max(dy - shapes[index, HALF_Y], 0.0)
    return math.sqrt(dx * dx + dy * dy + up * up)


@kernel
def crowding(shapes: Array, places: Array) -> Array:
    """Which shapes come nearer to a place (x, y, z, room) than its room."""
    crowds = np.zeros(len(shapes), np.bool_)
    for index in range(len(shapes)):
        for place in range(len(places)):
            distance = shape_distance(shapes, index, places[place, 0], places[place, 1], places[place, 2])
            crowds[index] |= distance < places[place, 3]
    return crowds


@kernel
def shorten_rays(
    shapes: Array, index: int, x: float, y: float, z: float, rays: Array, ranges: Array, first: int, end: int
) -> None:
    """Cuts rays first:end from (x, y, z) short where they enter one shape. The loops are branch-free SIMD."""
    span = range(np.uint64(first), np.uint64(end))  # unsigned, so that no index is tested for wrapping
    single, zero = np.float32, np.float32(0)
    x, y, z = shapes[index, X] - x, shapes[index, Y] - y, shapes[index, Z] - z
    half_x, half_y, half_z = shapes[index, HALF_X], shapes[index, HALF_Y], shapes[index, HALF_Z]
    to_x, to_y, to_z = single(x), single(y), single(z)
    below, above = single(z - half_z), single(z + half_z)
    if shapes[index, KIND] == SPHERE:
        outside = single(x * x + y * y + z * z - half_x * half_x)
        for ray in span:
            middle = rays[DX, ray] * to_x + rays[DY, ray] * to_y + rays[DZ, ray] * to_z
            square = middle * middle - outside
            chord = np.sqrt(max(square, zero))
            enter = max(middle - chord, zero)
            ranges[ray] = min(ranges[ray], enter) if (square >= 0) & (middle + chord >= 0) else ranges[ray]
    elif shapes[index, KIND] == CYLINDER:
        outside = single(x * x + y * y - half_x * half_x)
        for ray in span:
            middle = (rays[DX, ray] * to_x + rays[DY, ray] * to_y) * rays[PER_LEVEL, ray]
            square = middle * middle - outside * rays[PER_LEVEL, ray]
            chord = np.sqrt(max(square, zero))
            z0, z1 = below * rays[PER_DZ, ray], above * rays[PER_DZ, ray]
            enter, leave = max(middle - chord, min(z0, z1), zero), min(middle + chord, max(z0, z1))
            ranges[ray] = min(ranges[ray], enter) if (square >= 0) & (enter <= leave) else ranges[ray]
    else:
        west, east, south, north = (single(x - half_x), single(x + half_x), single(y - half_y), single(y + half_y))
        for ray in span:
            x0, x1 = west * rays[PER_DX, ray], east * rays[PER_DX, ray]
            y0, y1 = south * rays[PER_DY, ray], north * rays[PER_DY, ray]
            z0, z1 = below * rays[PER_DZ, ray], above * rays[PER_DZ, ray]
            enter = max(min(x0, x1), min(y0, y1), min(z0, z1), zero)
            leave = min(max(x0, x1), max(y0, y1), max(z0, z1))
            ranges[ray] = min(ranges[ray], enter) if enter <= leave else ranges[ray]
