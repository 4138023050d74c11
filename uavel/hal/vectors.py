"""Arithmetic on batches of vectors, [drones, 3]."""

import numpy as np

from uavel.kernels import Array, kernel


def length(vectors: Array) -> Array:
    return np.sqrt(np.vecdot(vectors, vectors))


def direction_angles(vectors: Array) -> tuple[Array, Array]:
    """Yaw, and pitch above the level (the paper's equations 4 and 5)."""
    x, y, z = vectors.T + 0.0  # or a vector of −0 would point backwards
    return np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))


def wrapped(angles: Array) -> Array:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def turned(vectors: Array, angles: Array) -> Array:
    """Anticlockwise about the vertical."""
    return _turned(np.ascontiguousarray(vectors, float), angles)


@kernel
def _turned(vectors: Array, angles: Array) -> Array:
    result = vectors.copy()
    for row in range(len(vectors)):
        cos, sin, x, y = np.cos(angles[row]), np.sin(angles[row]), vectors[row, 0], vectors[row, 1]
        result[row, 0], result[row, 1] = cos * x - sin * y, sin * x + cos * y
    return result
