"""What a pinhole camera sees of some shapes: for each pixel, how far away and which one."""

import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.world.shapes import DX, DY, HALF_X, HALF_Y, HALF_Z, PER_DX, PER_LEVEL, X, Y, Z, shape_distance, shorten_rays

NOTHING = -1
_TILE_WIDTH, _TILE_HEIGHT = 16, 32  # pixels; obstacles are mostly upright
_NEAR = 1e-3


@kernel
def footprint(
    shapes: Array, index: int, origin: Array, rotation: Array, focal: float, corners: Array, box: Array
) -> None:
    """Sets `box` to (left, right, top, bottom), in pixels from the picture's centre, around the shape's image.

    `corners` [8, 3] is scratch.
    """
    box[0], box[1], box[2], box[3] = 1e12, -1e12, 1e12, -1e12
    for corner in range(8):
        x = shapes[index, X] + shapes[index, HALF_X] * (1 if corner & 1 else -1) - origin[0]
        y = shapes[index, Y] + shapes[index, HALF_Y] * (1 if corner & 2 else -1) - origin[1]
        z = shapes[index, Z] + shapes[index, HALF_Z] * (1 if corner & 4 else -1) - origin[2]
        for axis in range(3):
            corners[corner, axis] = x * rotation[0, axis] + y * rotation[1, axis] + z * rotation[2, axis]
    for corner in range(8):
        if corners[corner, 0] < _NEAR:
            continue
        for edge in (0, 1, 2, 4):  # the corner itself, and where its edges pass behind the camera
            other = corner ^ edge
            if edge and corners[other, 0] >= _NEAR:
                continue
            share = (corners[corner, 0] - _NEAR) / (corners[corner, 0] - corners[other, 0]) if edge else 0.0
            ahead = corners[corner, 0] + share * (corners[other, 0] - corners[corner, 0])
            across = -focal * (corners[corner, 1] + share * (corners[other, 1] - corners[corner, 1])) / ahead
            down = -focal * (corners[corner, 2] + share * (corners[other, 2] - corners[corner, 2])) / ahead
            box[0], box[1] = min(box[0], across), max(box[1], across)
            box[2], box[3] = min(box[2], down), max(box[3], down)


@kernel
def _fill_rays(rotation: Array, focal: float, left: float, top: float, rays: Array) -> None:
    single, tiny, lens = np.float32, np.float32(1e-9), np.float32(focal)
    for axis in range(3):
        ahead, aside, above = single(rotation[axis, 0]), single(rotation[axis, 1]), single(rotation[axis, 2])
        for ray in range(rays.shape[1]):
            across = single(left) + single(ray & (_TILE_WIDTH - 1))
            down = single(top) + single(ray // _TILE_WIDTH)
            step = (ahead * lens - aside * across - above * down) / np.sqrt(lens * lens + across * across + down * down)
            rays[DX + axis, ray] = step if abs(step) > tiny else tiny
        for ray in range(rays.shape[1]):
            rays[PER_DX + axis, ray] = single(1) / rays[DX + axis, ray]
    for ray in range(rays.shape[1]):
        rays[PER_LEVEL, ray] = single(1) / (rays[DX, ray] * rays[DX, ray] + rays[DY, ray] * rays[DY, ray])


@kernel
def trace_image(shapes: Array, origin: Array, rotation: Array, focal: float, ranges: Array, seen: Array) -> None:
    """Where a shape is nearer than `ranges` [rows, columns], along the ray, sets that and puts its index in `seen`.

    The camera looks along the first column of `rotation`; the others are its left and its up.
    """
    height, width = ranges.shape
    boxes, nearness, corners = np.empty((len(shapes), 4)), np.empty(len(shapes)), np.empty((8, 3))
    for index in range(len(shapes)):
        footprint(shapes, index, origin, rotation, focal, corners, boxes[index])
        nearness[index] = shape_distance(shapes, index, origin[0], origin[1], origin[2])
    size = _TILE_WIDTH * _TILE_HEIGHT
    rays, tile = np.empty((7, size), np.float32), np.empty(size, np.float32)
    before, which = np.empty(size, np.float32), np.empty(size, np.int32)
    in_column = np.empty(len(shapes) + 1, np.int64)
    for first_column in range(0, width, _TILE_WIDTH):
        left, columns, count = first_column + 0.5 - width / 2, min(_TILE_WIDTH, width - first_column), 0
        for index in range(len(shapes)):
            in_column[count] = index
            count += boxes[index, 0] < left + _TILE_WIDTH and boxes[index, 1] > left - 1 and nearness[index] > 0
        for first_row in range(0, height, _TILE_HEIGHT):
            top, rows, farthest = first_row + 0.5 - height / 2, min(_TILE_HEIGHT, height - first_row), -1.0
            for index in in_column[:count]:
                if boxes[index, 2] >= top + _TILE_HEIGHT or boxes[index, 3] <= top - 1:
                    continue
                if farthest < 0:  # the tile's first shape
                    _fill_rays(rotation, focal, left, top, rays)
                    tile[:], which[:], farthest = 0, NOTHING, math.inf
                    for row in range(rows):
                        for column in range(columns):
                            tile[row * _TILE_WIDTH + column] = ranges[first_row + row, first_column + column]
                if nearness[index] < farthest:
                    for ray in range(size):
                        before[ray] = tile[ray]
                    shorten_rays(shapes, index, origin[0], origin[1], origin[2], rays, tile, 0, size)
                    most = np.int32(0)
                    for ray in range(size):
                        which[ray] = np.int32(index) if tile[ray] < before[ray] else which[ray]
                        most = max(most, np.float32(tile[ray]).view(np.int32))
                    farthest = float(np.int32(most).view(np.float32))
            for row in range(rows if farthest >= 0 else 0):
                for column in range(columns):
                    if which[row * _TILE_WIDTH + column] != NOTHING:
                        ranges[first_row + row, first_column + column] = tile[row * _TILE_WIDTH + column]
                        seen[first_row + row, first_column + column] = which[row * _TILE_WIDTH + column]
