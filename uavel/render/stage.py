"""A flight's world, made ready for the 3D view: everything as coloured shapes, and soft shadows for the ground."""

import numpy as np
from PIL import ImageFilter

from uavel.engine.flight import Flight, Pose
from uavel.kernels import Array
from uavel.render import palette
from uavel.render.floorplan import floorplan
from uavel.world import shapes
from uavel.world.grid import Grid

_COLOURS = {shapes.SPHERE: (250, 250, 252), shapes.CYLINDER: (158, 124, 92), shapes.BOX: (150, 170, 200)}
_MOST_WALLS, _MOST_CELLS = 2500, 4_000_000
_SHADOW_PIXELS = 384


class Stage:
    """`walls` are in the floorplan's, which may be turned."""

    def __init__(self, flight: Flight) -> None:
        scene = flight.scene
        self.scene = scene
        self._shapes, self._goal_radius = scene.shapes, flight.goal_radius
        colours = np.array([_COLOURS[kind] for kind in sorted(_COLOURS)])[scene.shapes[:, shapes.KIND].astype(int)]
        own = [palette.GOAL] * (flight.goal_radius is not None) + palette.of_changing(flight)
        self._colours = np.vstack([*map(palette.rgb, own), colours]).astype(np.float32)
        self.walls = wall_boxes(scene.grid, scene.bounds) if scene.grid else np.zeros((0, shapes.WIDTH))
        self.wall_colours = np.full((len(self.walls), 3), (205, 212, 224), np.float32)
        size = (scene.bounds[1] - scene.bounds[0])[:2]
        plan = floorplan(scene, *np.ceil(size / size.max() * _SHADOW_PIXELS).astype(int).tolist())
        self.light = 1 - np.asarray(plan.filter(ImageFilter.GaussianBlur(3)), np.float32) * np.float32(0.62 / 255)
        self.grid_step = float(next(s * 10**e for e in range(-2, 9) for s in (1, 2, 5) if s * 10**e >= size.max() / 25))

    def shapes_at(self, pose: Pose) -> tuple[Array, Array]:
        """The goal and the obstacles in the world's frame, and their colours."""
        goals = [] if pose.goal is None else [[shapes.SPHERE, *pose.goal, *[self._goal_radius] * 3]]
        rows = np.vstack([np.array(goals).reshape(-1, shapes.WIDTH), pose.changing, self._shapes])
        is_there = rows[:, shapes.KIND] != shapes.ABSENT
        return rows[is_there], self._colours[is_there]


def wall_boxes(grid: Grid, bounds: Array) -> Array:
    """The solid cells as few boxes, in the grid's own frame. A busy map is made coarser until they are few enough."""
    solid, bottom = grid.between(*bounds[:, 2])
    cell = np.array([grid.pose[4], grid.pose[4], grid.pose[5] - bottom if grid.is_plan else grid.pose[4]])
    top = bottom + len(solid) * cell[2]
    while solid.size > _MOST_CELLS or len(boxes := _boxes(solid)) > _MOST_WALLS:
        padded = np.pad(solid, [(0, side % 2) for side in solid.shape])
        padded = padded[::2] | padded[1::2]
        padded = padded[:, ::2] | padded[:, 1::2]
        solid, cell = padded[..., ::2] | padded[..., 1::2], 2 * cell
    low, high = (corners * cell + (0, 0, bottom) for corners in (boxes[:, :3], boxes[:, 3:]))
    high[:, 2] = np.minimum(high[:, 2], top)
    return np.column_stack([np.full(len(boxes), shapes.BOX), (low + high) / 2, (high - low) / 2])


def _boxes(solid: Array) -> Array:
    """Rows of first and end (column, row, layer): runs along a row, merged with equal ones beside and above them."""
    edges = np.diff(np.pad(solid, [(0, 0), (0, 0), (1, 1)]).astype(np.int8), axis=2)
    firsts = np.argwhere(edges == 1)[:, ::-1]
    boxes = np.hstack([firsts, np.argwhere(edges == -1)[:, ::-1] + (0, 1, 1)])
    for axis in (1, 2) if len(boxes) else ():
        others = [column for column in range(6) if column % 3 != axis]
        boxes = boxes[np.lexsort(boxes[:, [axis, *others]].T)]
        is_new = np.r_[True, np.diff(boxes[:, others], axis=0).any(axis=1) | (np.diff(boxes[:, axis]) != 1)]
        boxes = np.hstack([boxes[is_new, :3], boxes[np.r_[is_new[1:], True], 3:]])
    return boxes
