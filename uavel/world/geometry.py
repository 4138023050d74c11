"""The solid matter of a batch of worlds, which share their bounds and their grid."""

import numpy as np

from uavel.cores import spread
from uavel.kernels import Array
from uavel.world import connectivity, depth, queries, tiles
from uavel.world.grid import NO_GRID, Grid
from uavel.world.shapes import WIDTH

Moving = tuple[Array, int]  # shapes [worlds, n, WIDTH] that are not sorted into tiles, and the drones in each world
STILL: Moving = (np.zeros((0, 0, WIDTH)), 1)


class Geometry:
    """Holds `slots` sets of up to `capacity` shapes. Drones that fly in the same world share a slot."""

    def __init__(
        self, bounds: Array, slots: int, capacity: int, grid: Grid | None = None, walls: Array | None = None
    ) -> None:
        """`walls` are the solid bounds, if those lie beyond the `bounds` that hold the shapes."""
        self.bounds = bounds
        self._tiling = tiles.tiling_for(bounds, capacity)
        self._shapes = np.zeros((slots, capacity, WIDTH))
        self._starts = np.zeros((slots, self._tiling[3] * self._tiling[4] + 2), np.int64)
        self._ray_seconds, grid = 4e-8 if grid else 1e-8, grid or NO_GRID
        self._solids = (
            bounds if walls is None else walls,
            self._shapes,
            self._starts,
            self._tiling,
            grid.cells,
            grid.pose,
        )

    def fill(self, slot: int, shapes: Array) -> None:
        if len(shapes) > self._shapes.shape[1]:
            raise ValueError(f"{len(shapes)} shapes do not fit a slot of {self._shapes.shape[1]}")
        tiles.sort_into_tiles(shapes, self._tiling, self._shapes[slot], self._starts[slot])

    def shapes(self, slot: int) -> Array:
        return self._shapes[slot, : self._starts[slot, -1]].copy()

    def clearance(self, slot: int, points: Array, cap: float) -> Array:
        """From each of `points` [n, 3] to the nearest obstacle, up to `cap`. The bounds do not count."""
        return queries.clearances(self._solids, slot, np.ascontiguousarray(points, float), float(cap))

    def next_pair(self, slot: int, pairs: Array, first: int, apart: tuple[float, float], rooms: Array) -> int:
        return queries.next_pair(self._solids, slot, pairs, first, apart, rooms)

    def sweep(self, slots: Array, drones: Array, paths: Array, radius: float, touched: Array) -> None:
        queries.sweep_paths(self._solids, slots, drones, paths, radius, touched)

    def cast(
        self,
        slots: Array,
        drones: Array,
        origins: Array,
        rotations: Array,
        rays: Array,
        reach: float,
        ranges: Array,
        moving: Moving = STILL,
    ) -> None:
        def work(part: Array) -> None:
            queries.cast(self._solids, *moving, slots, part, origins, rotations, rays, reach, ranges)

        spread(work, drones, self._ray_seconds * rays.shape[1])

    def photograph(
        self,
        slots: Array,
        drones: Array,
        origins: Array,
        rotations: Array,
        rays: Array,
        focal: float,
        depths: Array,
        moving: Moving = STILL,
    ) -> None:
        def work(part: Array) -> None:
            depth.photograph(self._solids, *moving, slots, part, origins, rotations, rays, focal, depths)

        spread(work, drones, self._ray_seconds * rays.shape[1])

    def is_free(self, slot: int, start: Array, end: Array, radius: float) -> bool:
        return connectivity.is_free(self._solids, slot, start, end, float(radius))

    def straightened(self, points: Array, rooms: Array, radius: float) -> Array:
        return connectivity.straightened(self._solids, points, rooms, float(radius))

    def is_connected(self, slot: int, start: Array, goal: Array, radius: float, spacing: float, budget: int) -> bool:
        return connectivity.is_connected(self._solids, slot, start, goal, radius, spacing, budget)
