"""Occupancy grids. Everything outside a grid's footprint is unknown, and so solid.

Each cell holds how many cells away the nearest solid one is (the chessboard distance; 0 if it is solid itself),
so rays and distance queries leap over empty space and stay exact.
"""

import math
from dataclasses import dataclass

import numpy as np

from uavel.kernels import Array, kernel

Pose = tuple[float, float, float, float, float, float]  # x₀, y₀, cos yaw, sin yaw, cell size, top


@dataclass(frozen=True)
class Grid:
    """A floorplan whose solid cells rise from the ground to `top`."""

    cells: Array  # [rows, columns] uint8; row 0 is at the origin, and rows run along the grid's y
    pose: Pose

    @staticmethod
    def from_solid(solid: Array, origin: tuple[float, float], yaw: float, size: float, top: float) -> "Grid":
        """Crops to the free cells, and rings them with solid ones."""
        from scipy import ndimage  # slow to import, and only maps need it

        rows, columns = np.flatnonzero(~solid.all(axis=1)), np.flatnonzero(~solid.all(axis=0))
        free = np.pad(~solid[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
        cells = np.minimum(ndimage.distance_transform_cdt(free, "chessboard"), 255).astype(np.uint8)
        cos, sin = math.cos(yaw), math.sin(yaw)
        along, across = float(columns[0] - 1) * size, float(rows[0] - 1) * size
        x, y = origin[0] + cos * along - sin * across, origin[1] + sin * along + cos * across
        return Grid(cells, (x, y, cos, sin, size, top))

    def to_world(self, places: Array) -> Array:
        """(column, row), in cells, to (x, y)."""
        x, y, cos, sin, size, _ = self.pose
        return places @ np.array([[cos, sin], [-sin, cos]]) * size + (x, y)

    def corners(self) -> Array:
        rows, columns = self.cells.shape
        return self.to_world(np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]]))


NO_GRID = Grid(np.zeros((0, 0), np.uint8), (0.0, 0.0, 1.0, 0.0, 1.0, 0.0))


@kernel
def _to_cells(pose: Pose, x: float, y: float) -> tuple[float, float]:
    x0, y0, cos, sin, size, _ = pose
    return (cos * (x - x0) + sin * (y - y0)) / size, (cos * (y - y0) - sin * (x - x0)) / size


@kernel
def grid_distance(cells: Array, pose: Pose, x: float, y: float, z: float, cap: float) -> float:
    """From a point to the nearest solid cell, or `cap` if that is nearer."""
    rows, columns = cells.shape
    size, above = pose[4], max(z - pose[5], 0.0)
    u, v = _to_cells(pose, x, y)
    if not (0 <= u < columns and 0 <= v < rows) or cells[int(v), int(u)] == 0:
        return min(above, cap)
    if (cells[int(v), int(u)] - 1) * size >= cap:
        return cap
    best = (cap / size) ** 2
    for turn in range(2 * rows):  # rows outward from the point's own, to either side in turn
        if turn // 2 > math.sqrt(best) + 1:
            break
        row = int(v) + (turn // 2 if turn % 2 == 0 else -1 - turn // 2)
        dv = max(row - v, v - row - 1, 0.0)
        if not 0 <= row < rows or dv * dv >= best:
            continue
        half = math.sqrt(best - dv * dv)
        column, last = int(max(u - half, 0.0)), int(min(u + half, columns - 1.0))
        while column <= last:
            if cells[row, column] == 0:
                du = max(column - u, u - column - 1, 0.0)
                best = min(best, du * du + dv * dv)
            column += int(cells[row, column]) or 1
    return min(math.sqrt(best * size * size + above * above), cap)


@kernel
def shorten_rays_on_grid(cells: Array, pose: Pose, x: float, y: float, z: float, rays: Array, ranges: Array) -> None:
    """Cuts every ray from (x, y, z) short where it enters a solid cell."""
    rows, columns = cells.shape
    _, _, cos, sin, size, top = pose
    u, v = _to_cells(pose, x, y)
    for ray in range(len(ranges)):
        du = (cos * rays[0, ray] + sin * rays[1, ray]) / size
        dv = (cos * rays[1, ray] - sin * rays[0, ray]) / size
        per_du, per_dv = 1 / max(abs(du), 1e-12), 1 / max(abs(dv), 1e-12)
        level = (top - z) / rays[2, ray]  # where the ray passes the top of the walls
        along, end = 0.0, np.float64(ranges[ray])
        if rays[2, ray] > 0:
            end = min(end, level)
        else:
            along = max(level, 0.0)
        nudge = 1e-6 * size
        while along < end:
            here_u, here_v = u + du * along, v + dv * along
            if not (0 <= here_u < columns and 0 <= here_v < rows) or cells[int(here_v), int(here_u)] == 0:
                ranges[ray] = along
                break
            column, row = int(here_u), int(here_v)
            empty = np.int64(cells[row, column])  # leap to the edge of the empty square around this cell
            ahead_u = column + empty - here_u if du > 0 else here_u - (column + 1 - empty)
            ahead_v = row + empty - here_v if dv > 0 else here_v - (row + 1 - empty)
            along += min((ahead_u + 1e-9) * per_du, (ahead_v + 1e-9) * per_dv) + nudge
