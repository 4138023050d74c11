"""Geometry the slow and obvious way, sharing no code with the kernels."""

import numpy as np

from uavel.world.shapes import BOX, CYLINDER


def shape_distances(shapes, points):
    """[points]: to the nearest shape, by its closest point."""
    best = np.full(len(points), np.inf)
    for kind, *row in shapes:
        offset, half = points - row[:3], np.array(row[3:])
        if kind == BOX:
            closest = offset.clip(-half, half)
        else:
            axes = 2 if kind == CYLINDER else 3
            closest = offset.clip(-half, half)
            size = np.linalg.norm(offset[:, :axes], axis=1, keepdims=True)
            closest[:, :axes] = offset[:, :axes] * half[0] / np.maximum(size, half[0])
        best = np.minimum(best, np.linalg.norm(offset - closest, axis=1))
    return best


def grid_distances(solid, origin, yaw, size, top, points):
    """Each solid cell is a box in the map's frame, and so is all that lies around the map."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    local = (points - (*origin, 0)) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    centres = (np.argwhere(solid)[:, ::-1] + 0.5) * size
    level = np.linalg.norm(np.maximum(np.abs(local[:, None, :2] - centres) - size / 2, 0), axis=2).min(
        axis=1, initial=np.inf
    )
    to_edge = np.minimum(local[:, :2], np.array(solid.shape[::-1]) * size - local[:, :2]).min(axis=1).clip(0)
    return np.hypot(np.minimum(level, to_edge), np.maximum(local[:, 2] - top, 0))


def wall_distances(bounds, points):
    return np.minimum(points - bounds[0], bounds[1] - points).min(axis=1).clip(0)
