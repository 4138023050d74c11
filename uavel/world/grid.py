"""Occupancy grids: voxels, or a floorplan, which is one tall layer.

Each cell holds how many cells away the nearest solid one is (the chessboard distance; 0 if it is solid itself),
so rays and distance queries leap over empty space and stay exact. Beside a floorplan all is unknown, and so solid.
Around voxels there is nothing.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from uavel.kernels import Array, kernel

Pose = tuple[float, float, float, float, float, float]  # x₀, y₀, cos yaw, sin yaw, cell size, top
MAX_CELLS = 64_000_000

_WALKERS = 256  # rays that walk together
_ALONG, _END, _STEP, _PER_STEP = 0, 1, 2, 5  # rows for each: m so far, m at most, cells in a metre, and 1 over that


@dataclass(frozen=True)
class Grid:
    cells: Array  # [layers, rows, columns] uint8; the first is at the origin, and rows run along the grid's y
    pose: Pose

    @staticmethod
    def from_solid(solid: Array, origin: tuple[float, float], yaw: float, size: float, top: float) -> Grid:
        """A floorplan whose walls rise to `top`. It crops to the free cells, and rings them with solid ones."""
        rows, columns = np.flatnonzero(~solid.all(axis=1)), np.flatnonzero(~solid.all(axis=0))
        free = np.pad(~solid[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
        corner = (float(columns[0] - 1) * size, float(rows[0] - 1) * size)
        return Grid(_leaps(free)[None], (*corner, 1.0, 0.0, size, top)).placed((*origin, 0.0), yaw)

    @staticmethod
    def from_voxels(solid: Array, corner: Array, size: float) -> Grid:
        """`solid` is [z, y, x], with two layers or more."""
        x, y, z = corner.tolist()
        return Grid(_leaps(~solid), (x, y, 1.0, 0.0, size, z + len(solid) * size))

    @property
    def is_plan(self) -> bool:
        return len(self.cells) == 1

    @property
    def bottom(self) -> float:
        return -math.inf if self.is_plan else self.pose[5] - len(self.cells) * self.pose[4]

    def placed(self, position: tuple[float, float, float], yaw: float) -> Grid:
        """Turned about the origin, and then moved."""
        x, y, was_cos, was_sin, size, top = self.pose
        cos, sin = math.cos(yaw), math.sin(yaw)
        corner = (position[0] + cos * x - sin * y, position[1] + sin * x + cos * y)
        turn = (cos * was_cos - sin * was_sin, sin * was_cos + cos * was_sin)
        return replace(self, pose=(*corner, *turn, size, top + position[2]))

    def to_world(self, places: Array) -> Array:
        """(column, row), in cells, to (x, y)."""
        x, y, cos, sin, size, _ = self.pose
        return places @ np.array([[cos, sin], [-sin, cos]]) * size + (x, y)

    def corners(self) -> Array:
        _, rows, columns = self.cells.shape
        return self.to_world(np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]]))

    def between(self, ground: float, ceiling: float) -> tuple[Array, float]:
        """Which cells are solid in the layers between two heights, and the height of the lowest one's underside."""
        if self.is_plan:
            return self.cells == 0, ground
        low, high = ((height - self.bottom) / self.pose[4] for height in (ground, ceiling))
        first = max(math.floor(low + 1e-6), 0)
        return self.cells[first : max(math.ceil(high - 1e-6), 0)] == 0, self.bottom + first * self.pose[4]


NO_GRID = Grid(np.zeros((0, 0, 0), np.uint8), (0.0, 0.0, 1.0, 0.0, 1.0, 0.0))


def _leaps(free: Array) -> Array:
    from scipy import ndimage  # slow to import, and only maps need it

    if free.all():
        return np.full(free.shape, 255, np.uint8)
    return np.ascontiguousarray(np.minimum(ndimage.distance_transform_cdt(free, "chessboard"), 255), np.uint8)


@kernel
def _to_cells(cells: Array, pose: Pose, x: float, y: float, z: float) -> tuple[float, float, float]:
    x0, y0, cos, sin, size, top = pose
    u, v = (cos * (x - x0) + sin * (y - y0)) / size, (cos * (y - y0) - sin * (x - x0)) / size
    return u, v, len(cells) + (z - top) / size


@kernel
def _outward(turn: int, place: float, count: int) -> tuple[int, float]:
    """Indices outward from the one nearest to a place, to either side in turn, and how far each is. Some are −1."""
    index = int(min(max(place, 0.0), count - 1.0)) + (turn // 2 if turn % 2 == 0 else -1 - turn // 2)
    return index if 0 <= index < count else -1, max(index - place, place - index - 1, 0.0)


@kernel
def _nearest_in_layer(layer: Array, u: float, v: float, best: float) -> float:
    """The squared distance in cells to a solid one, or `best` if that is less."""
    rows, columns = layer.shape
    for turn in range(2 * rows):
        if turn // 2 > math.sqrt(best) + 1:
            break
        row, dv = _outward(turn, v, rows)
        if row < 0 or dv * dv >= best:
            continue
        half = math.sqrt(best - dv * dv)
        column, last = int(max(u - half, 0.0)), int(min(u + half, columns - 1.0))
        while column <= last:
            if layer[row, column] == 0:
                du = max(column - u, u - column - 1, 0.0)
                best = min(best, du * du + dv * dv)
            column += int(layer[row, column]) or 1
    return best


@kernel
def grid_distance(cells: Array, pose: Pose, x: float, y: float, z: float, cap: float) -> float:
    """From a point to the nearest solid cell, or `cap` if that is nearer."""
    (layers, rows, columns), size = cells.shape, pose[4]
    u, v, w = _to_cells(cells, pose, x, y, z)
    own = cells[_outward(0, w, layers)[0], _outward(0, v, rows)[0], _outward(0, u, columns)[0]]
    if (own - 1.0) * size >= cap:
        return cap
    best = (cap / size) ** 2
    if layers == 1:  # beside a floorplan, the nearest cell is one of its solid ring
        above = max(z - pose[5], 0.0)
        level = _nearest_in_layer(cells[0], u, v, best) if own else 0.0
        return min(math.sqrt(level * size * size + above * above), cap)
    for turn in range(2 * layers):
        if turn // 2 > math.sqrt(best) + 1:
            break
        layer, dw = _outward(turn, w, layers)
        if layer >= 0 and dw * dw < best:
            best = min(best, _nearest_in_layer(cells[layer], u, v, best - dw * dw) + dw * dw)
    return min(math.sqrt(best) * size, cap)


@kernel
def _within(along: float, end: float, place: float, per_step: float, low: float, high: float) -> tuple[float, float]:
    """Narrows a stretch of a ray to where one of its coordinates is between two values."""
    one, other = (low - place) * per_step, (high - place) * per_step
    return max(along, min(one, other)), min(end, max(one, other))


@kernel
def _leaving(place: float, step: float, per_step: float, index: np.int64, empty: float) -> float:
    """How far along a ray it leaves the empty cube around a cell, on one axis."""
    return (index + 0.5 + math.copysign(empty - 0.5 + 1e-7, step) - place) * per_step


@kernel
def _walk(cells: Array, u: float, v: float, w: float, walks: Array, going: Array) -> None:
    """The rays leap in turn, and nothing here branches on one, so the processor overlaps many of them."""
    (layers, rows, columns), flat, count = cells.shape, cells.ravel(), np.uint64(len(going))
    while count:
        still = np.uint64(0)
        for turn in range(count):
            ray = going[turn]
            along, du, dv, dw = walks[_ALONG, ray], walks[_STEP, ray], walks[_STEP + 1, ray], walks[_STEP + 2, ray]
            column, row, layer = np.int64(u + du * along), np.int64(v + dv * along), np.int64(0)
            if layers > 1:
                layer = np.int64(w + dw * along)
            empty = float(flat[min(np.uint64((layer * rows + row) * columns + column), np.uint64(len(flat) - 1))])
            ahead = min(
                _leaving(u, du, walks[_PER_STEP, ray], column, empty),
                _leaving(v, dv, walks[_PER_STEP + 1, ray], row, empty),
            )
            if layers > 1:
                ahead = min(ahead, _leaving(w, dw, walks[_PER_STEP + 2, ray], layer, empty))
            walks[_ALONG, ray], going[still] = max(ahead, along * (1 + 1e-12)) if empty else along, ray
            still += np.uint64((empty > 0) & (ahead < walks[_END, ray]))
        count = still


@kernel
def shorten_rays_on_grid(cells: Array, pose: Pose, x: float, y: float, z: float, rays: Array, ranges: Array) -> None:
    """Cuts every ray from (x, y, z) short where it enters a solid cell."""
    (layers, rows, columns), (_, _, cos, sin, size, _) = cells.shape, pose
    u, v, w = _to_cells(cells, pose, x, y, z)
    walks, going = np.empty((8, _WALKERS)), np.empty(_WALKERS, np.uint32)
    for first in range(0, len(ranges), _WALKERS):
        own, count = ranges[first : first + _WALKERS], 0
        east, north, up = rays[0, first:], rays[1, first:], rays[2, first:]
        for ray in range(len(own)):
            du, dv = (cos * east[ray] + sin * north[ray]) / size, (cos * north[ray] - sin * east[ray]) / size
            du, dv, dw = du if abs(du) > 1e-12 else 1e-12, dv if abs(dv) > 1e-12 else 1e-12, up[ray] / size
            walks[_STEP, ray], walks[_STEP + 1, ray], walks[_STEP + 2, ray] = du, dv, dw
        for axis in range(3):
            for ray in range(len(own)):
                walks[_PER_STEP + axis, ray] = 1 / walks[_STEP + axis, ray]
        for ray in range(len(own)):
            low = -1e18 if layers == 1 else 1e-6
            along, end = _within(0.0, np.float64(own[ray]), w, walks[_PER_STEP + 2, ray], low, layers - 1e-6)
            if layers > 1:
                along, end = _within(along, end, u, walks[_PER_STEP, ray], 1e-6, columns - 1e-6)
                along, end = _within(along, end, v, walks[_PER_STEP + 1, ray], 1e-6, rows - 1e-6)
            walks[_ALONG, ray], walks[_END, ray] = along, end
        for ray in range(len(own)):
            along, going[count] = walks[_ALONG, ray], ray
            here_u, here_v = u + walks[_STEP, ray] * along, v + walks[_STEP + 1, ray] * along
            count += (along < walks[_END, ray]) & (0 <= here_u < columns) & (0 <= here_v < rows)
        _walk(cells, u, v, w, walks, going[:count])
        for ray in range(len(own)):
            own[ray] = walks[_ALONG, ray] if walks[_ALONG, ray] < walks[_END, ray] else own[ray]
