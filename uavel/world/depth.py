"""Depth images for a batch of cameras.

Rays are held column by column, so those that can meet an upright obstacle are one run of the bundle. Shapes are taken
nearest first, in ever wider rings, and one that is behind all that its columns show already is passed over.
"""

import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.world.grid import shorten_rays_on_grid
from uavel.world.imaging import footprint
from uavel.world.queries import Solids, aim_rays, meets
from uavel.world.shapes import HALF_X, HALF_Y, X, Y, shape_distance, shorten_rays
from uavel.world.tiles import gather

FAR = 16_000.0  # m: the depth of a pixel that shows nothing
_FIRST_RING = 2.0  # tiles


@kernel
def _note_farthest(ranges: Array, first: int, end: int, farthest: Array) -> None:
    """Non-negative floats order as their bits do, and a maximum over integers vectorises."""
    height = np.uint64(len(ranges) // len(farthest))
    for column in range(np.uint64(first), np.uint64(end)):
        most = np.int32(0)
        for ray in range(column * height, column * height + height):
            most = max(most, np.float32(ranges[ray]).view(np.int32))
        farthest[column] = np.int32(most).view(np.float32)


@kernel
def _add_shape(
    shapes: Array,
    index: int,
    origin: Array,
    rotation: Array,
    focal: float,
    scratch: Array,
    rays: Array,
    ranges: Array,
    farthest: Array,
) -> None:
    nearness = shape_distance(shapes, index, origin[0], origin[1], origin[2])
    width, box = len(farthest), scratch[8]
    footprint(shapes, index, origin, rotation, focal, scratch, box)
    first, end = int(min(max(box[0] + width / 2, 0), width)), int(min(max(box[1] + width / 2 + 1, 0), width))
    while first < end and farthest[first] <= nearness:
        first += 1
    while first < end and farthest[end - 1] <= nearness:
        end -= 1
    if first < end and nearness > 0:
        height = len(ranges) // width
        shorten_rays(shapes, index, origin[0], origin[1], origin[2], rays, ranges, first * height, end * height)
        _note_farthest(ranges, first, end, farthest)


@kernel
def photograph(
    solids: Solids,
    moving: Array,
    team: int,
    slots: Array,
    drones: Array,
    origins: Array,
    rotations: Array,
    directions: Array,
    focal: float,
    depths: Array,
) -> None:
    """Fills depths[drone] [rows, columns], along each camera's axis. `directions` [3, pixels] go column by column."""
    bounds, all_shapes, all_starts, tiling, cells, pose = solids
    _, height, width = depths.shape
    found, scratch = np.empty(all_shapes.shape[1] + 1, np.int64), np.empty((9, 4))
    rays, ranges = np.empty((7, height * width), np.float32), np.empty(height * width, np.float32)
    farthest = np.empty(width, np.float32)
    for drone in drones:
        shapes, origin, rotation = all_shapes[slots[drone]], origins[drone], rotations[drone]
        ranges[:] = FAR / directions[0, 0]  # the corner's ray is the longest
        aim_rays(bounds, origin, rotation, directions, rays, ranges)
        if cells.size:
            shorten_rays_on_grid(cells, pose, origin[0], origin[1], origin[2], rays, ranges)
        _note_farthest(ranges, 0, width, farthest)
        for index in range(moving.shape[1]):
            if meets(moving, team, drone, index):
                _add_shape(moving[drone // team], index, origin, rotation, focal, scratch, rays, ranges, farthest)
        # Unless the camera looks steeply up or down, it sees nothing that is wholly behind it on the ground.
        ahead_x, ahead_y = rotation[0, 0], rotation[1, 0]
        is_level = math.hypot(ahead_x, ahead_y) * focal > abs(rotation[2, 0]) * math.hypot(width, height)
        inner, outer, left = -1.0, _FIRST_RING * tiling[2], all_starts[slots[drone], -1]
        while left > 0 and inner < farthest.max():
            for index in found[: gather(shapes, all_starts[slots[drone]], tiling, origin[0], origin[1], outer, found)]:
                x, y = shapes[index, X] - origin[0], shapes[index, Y] - origin[1]
                half_x, half_y = shapes[index, HALF_X], shapes[index, HALF_Y]
                dx, dy = max(abs(x) - half_x, 0.0), max(abs(y) - half_y, 0.0)
                if inner < 0 or dx * dx + dy * dy > inner * inner:
                    left -= 1
                    if not is_level or x * ahead_x + y * ahead_y + half_x + half_y > 0:
                        _add_shape(shapes, index, origin, rotation, focal, scratch, rays, ranges, farthest)
            inner, outer = outer, 2 * outer
        for ray in range(len(ranges)):
            ranges[ray] = min(ranges[ray] * directions[0, ray], np.float32(FAR))
        image = depths[drone]
        for row in range(np.uint64(height)):
            for column in range(np.uint64(width)):
                image[row, column] = ranges[column * np.uint64(height) + row]
