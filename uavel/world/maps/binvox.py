"""Voxel files: standard binvox, and AirSim's, whose header and order differ."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uavel.kernels import Array
from uavel.world.grid import MAX_CELLS

_FARTHEST = 1e15  # in any unit
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?#binvox[^\n]*\n(.{0,4000}?)^data\r?\n", re.DOTALL | re.MULTILINE)


class Voxels(NamedTuple):
    solid: Array  # [x, y, z]
    corner: Array  # the lowest
    size: float
    is_in_world_frame: bool  # so that it has no units or up axis to ask about


def read_binvox(path: Path, resolution: float | None) -> Voxels:
    with path.open("rb") as file:
        content = file.read(2 * MAX_CELLS + 5000)
    if not (header := _HEADER.match(content)):
        raise ValueError("it has no binvox header")
    fields = {words[0]: words[1:] for line in header[1].splitlines() if (words := line.lower().split())}
    dims = [int(word) for word in fields.get(b"dim", ())]
    shift = [float(word) for word in fields.get(b"translate", (0, 0, 0))]
    scale = float(next(iter(fields.get(b"scale", ())), 1))
    is_finite = all(abs(value) < _FARTHEST for value in (*shift, scale))
    if len(dims) != 3 or min(dims) < 1 or len(shift) != 3 or scale <= 0 or not is_finite:
        raise ValueError("its header needs three sizes in `dim`, three numbers in `translate`, and a `scale` above 0")
    if (count := math.prod(dims)) > MAX_CELLS:
        raise ValueError(f"it has over {MAX_CELLS:,} voxels, which is the limit")
    runs = np.frombuffer(content, np.uint8, offset=header.end())
    values, lengths = runs[: len(runs) // 2 * 2].reshape(-1, 2).T
    if (total := int(lengths.sum(dtype=np.int64))) != count:
        raise ValueError(f"its runs hold {total:,} voxels, and its header says {count:,}")
    flat, (nx, nz, ny) = np.repeat(values != 0, lengths), dims
    if not _is_airsims(shift, scale):  # y runs fastest, then z. `scale` is the longest side
        return Voxels(
            flat.reshape(nx, nz, ny).transpose(0, 2, 1), np.array(shift), resolution or scale / max(dims), False
        )
    # x runs fastest, then z upward, then AirSim's y, which is our −y. Voxel n // 2 is centred on the place asked for.
    size, middle = resolution or -2 * shift[0] / nx, np.array([nx // 2, ny - 1 - ny // 2, nz // 2])
    return Voxels(flat.reshape(ny, nz, nx).transpose(2, 0, 1)[:, ::-1], -(middle + 0.5) * size, size, True)


def _is_airsims(shift: list[float], scale: float) -> bool:
    """It writes minus half of three whole sizes, and one over the first."""
    sides = [-2 * value for value in shift]
    return all(side >= 1 and side.is_integer() for side in sides) and sides[0] > 1 and abs(sides[0] * scale - 1) < 1e-4
