"""A level as the binvox file that AirSim writes, whose header is not the standard one."""

import numpy as np

from uavel.hal.airsim.ned import FLIP
from uavel.kernels import Array
from uavel.server.arguments import RefusalError
from uavel.server.level import Level

MAX_CELLS = 32_000_000
_LONGEST_SIDE = 2048
_PARTS = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) / 3  # the centres of a cell's 27 parts


def airsim_binvox(level: Level, centre: Array, size: tuple[int, int, int], cell: float) -> bytes:
    """x varies fastest, then z upward, then AirSim's y. A solid cell has something in it."""
    counts = [int(np.float32(side) / np.float32(cell)) for side in size] if 1e-3 <= cell <= 1e6 else [0]
    if not (min(counts) > 0 and max(counts) <= _LONGEST_SIDE and np.prod(counts, dtype=float) <= MAX_CELLS):
        raise RefusalError(f"The grid must have from 1 to {MAX_CELLS} cells, and at most {_LONGEST_SIDE} on a side")
    xs, ys, zs = ((np.arange(count) - count // 2) * cell for count in counts)
    up, along = (axis.ravel() for axis in np.meshgrid(zs, xs, indexing="ij"))
    slices = (np.column_stack([along, np.full(len(up), y * FLIP[1]), up]) + centre for y in ys)
    solid = np.concatenate([_overlaps(level, points, cell) for points in slices])
    edges = np.flatnonzero(np.r_[True, solid[1:] != solid[:-1], True])
    lengths, pieces = np.diff(edges), -(-np.diff(edges) // 255)
    runs = np.full((pieces.sum(), 2), 255, np.uint8)
    runs[:, 0], runs[np.cumsum(pieces) - 1, 1] = np.repeat(solid[edges[:-1]], pieces), (lengths - 1) % 255 + 1
    header = f"#binvox 1\ndim {counts[0]} {counts[2]} {counts[1]}\n"
    header += f"translate {-size[0] / 2:g} {-size[1] / 2:g} {-size[2] / 2:g}\nscale {1 / size[0]:g}\ndata\n"
    return header.encode() + runs.tobytes()


def _overlaps(level: Level, centres: Array, cell: float) -> Array:
    """To touch a cell's side is not to be in it. A cell that something may reach by a corner is tested in parts."""
    room = level.room(centres, cell)
    solid = room < 0.499 * cell
    unsure = np.flatnonzero(~solid & (room < 0.867 * cell))
    parts = level.room((centres[unsure, None] + cell * _PARTS).reshape(-1, 3), cell).reshape(-1, len(_PARTS))
    solid[unsure] = (parts < 0.499 * cell / 3).any(axis=1)
    return solid
