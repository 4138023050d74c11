"""A world seen from above, as a picture."""

import numpy as np
from PIL import Image, ImageDraw

from uavel.hal.backend import Scene
from uavel.kernels import Array
from uavel.world import shapes
from uavel.world.grid import Grid

OPEN, PARTIAL, SOLID = 0, 110, 255


def floorplan(scene: Scene, width: int, height: int, sensed: Array | None = None) -> Image.Image:
    """A grey picture of the bounds, north up. PARTIAL marks obstacles that a drone may pass over or under."""
    low, high = scene.bounds
    scale = np.array([width, height]) / (high - low)[:2]
    picture = Image.new("L", (width, height), OPEN)
    pen = ImageDraw.Draw(picture)
    rows = scene.shapes
    solid = (rows[:, shapes.KIND] == shapes.SPHERE) | (2 * rows[:, shapes.HALF_Z] >= 0.99 * (high - low)[2])
    for index in np.argsort(solid, kind="stable"):
        centre, half = rows[index, shapes.CENTRE][:2], rows[index, shapes.HALF][:2]
        (left, bottom), (right, top) = (centre - half - low[:2]) * scale, (centre + half - low[:2]) * scale
        draw = pen.rectangle if rows[index, shapes.KIND] == shapes.BOX else pen.ellipse
        draw((left, height - top, right, height - bottom), SOLID if solid[index] else PARTIAL)
    if scene.grid:
        layers, _ = scene.grid.between(low[2], high[2])
        heights = layers.sum(axis=0) * (1 if scene.grid.is_plan else scene.grid.pose[4] / (high - low)[2])
        for shade, cells in ((PARTIAL, heights > 0), (SOLID, heights > 0.9)):
            view = ((low[0], high[1]), (1 / scale[0], 1 / scale[1]), picture.size)
            picture.paste(shade, mask=_walls(scene.grid, cells, *view))
    if sensed is not None and len(sensed):
        columns, rows = ((sensed[:, :2] - low[:2]) * scale).astype(int).clip(0, (width - 1, height - 1)).T
        hit = np.zeros((height, width), bool)
        hit[height - 1 - rows, columns] = True
        for axis in (0, 1) * (max(width, height) // 400 + 1):  # grow each point into a dot
            hit |= np.roll(hit, 1, axis) | np.roll(hit, -1, axis)
        picture.paste(SOLID, mask=Image.fromarray(hit))
    return picture


def _walls(
    grid: Grid, cells: Array, corner: tuple[float, float], pixel: tuple[float, float], size: tuple[int, int]
) -> Image.Image:
    """Some of the grid's `cells`, for a picture whose top left is at `corner` and whose pixels are `pixel` metres."""
    x0, y0, cos, sin, cell, _ = grid.pose
    walls = Image.fromarray(cells.astype(np.uint8) * 255)
    if (factor := int(pixel[0] / cell)) > 1:  # pool first, or thin walls would fall between the samples
        walls, cell = walls.reduce(factor).point(lambda value: 255 * (value > 0)), cell * factor
    dx, dy = corner[0] - x0, corner[1] - y0
    to_cells = np.array(
        [
            [cos * pixel[0], -sin * pixel[1], cos * dx + sin * dy],
            [-sin * pixel[0], -cos * pixel[1], cos * dy - sin * dx],
        ]
    )
    return walls.transform(size, Image.Transform.AFFINE, tuple((to_cells / cell).flat), fillcolor=255 * grid.is_plan)
