"""The one layout that a server stands on, with named objects and, if asked, no walls at its bounds."""

from typing import NamedTuple

import numpy as np

from uavel.kernels import Array
from uavel.world import shapes
from uavel.world.geometry import Geometry
from uavel.world.world import Scene, World

_FAR = 1e7  # m: where the walls go when there are none
_ONE = np.zeros(1, np.int64)
_NUDGES = np.concatenate([np.eye(3), -np.eye(3)])
_KIND_NAMES = {number: name.capitalize() for name, number in shapes.KINDS.items()}
GROUND_ID, WALL_ID, FIRST_SHAPE_ID = 1, 2, 3


class Touch(NamedTuple):
    position: Array  # of the vehicle's centre
    normal: Array
    name: str
    object_id: int


class Level:
    def __init__(self, world: World, seed: int, has_walls: bool, keep_clear: Array) -> None:
        self.shapes = world.draw_shapes(np.random.default_rng([seed, 9]), keep_clear)
        self.scene = Scene(world.bounds, self.shapes, world.grid)
        self.ground = float(world.bounds[0, 2])
        self._walls = world.bounds if has_walls else np.array([[-_FAR, -_FAR, self.ground], [_FAR] * 3])
        self.geometry = Geometry(world.bounds, 1, len(self.shapes), world.grid, self._walls)
        self.geometry.fill(0, self.shapes)
        self.backdrop = Geometry(world.bounds, 1, 0, world.grid, self._walls)
        self.names = [f"{_KIND_NAMES[kind]}_{n + 1}" for n, kind in enumerate(self.shapes[:, shapes.KIND].astype(int))]

    def room(self, points: Array, cap: float) -> Array:
        """To the nearest surface; negative outside the walls."""
        to_walls = np.minimum(points - self._walls[0], self._walls[1] - points).min(axis=1)
        return np.minimum(self.geometry.clearance(0, points, cap), to_walls)

    def sweep(self, path: Array, radius: float) -> Touch | None:
        """`path` is [1, 2, 3]."""
        touched = np.zeros(1, bool)
        self.geometry.sweep(_ONE, _ONE, path, radius, touched)
        if not touched[0]:
            return None
        position = path[0, 1].copy()
        rooms = self.room(position + _NUDGES * 1e-3, 2 * radius + 1)
        slope = rooms[:3] - rooms[3:]
        normal = slope / np.linalg.norm(slope) if slope.any() else np.zeros(3)  # none, deep inside something
        near = np.flatnonzero(shapes.crowding(self.shapes, np.array([[*position, radius + 0.01]])))
        if len(near):
            return Touch(position, normal, self.names[near[0]], FIRST_SHAPE_ID + int(near[0]))
        if position[2] < self.ground + radius + 0.01:
            return Touch(position, normal, "Ground", GROUND_ID)
        return Touch(position, normal, "Wall", WALL_ID)

    def cast(self, position: Array, rotation: Array, rays: Array, reach: float, others: Array) -> Array:
        """Ranges along `rays` [3, n]. `others` are further shapes: the other vehicles."""
        ranges, bundle = np.empty((1, rays.shape[1]), np.float32), (position[None].copy(), rotation[None].copy(), rays)
        self.geometry.cast(_ONE, _ONE, *bundle, float(reach), ranges, (others[None], 1))
        return ranges[0]
