"""The time and peak memory of loading a large floorplan and a large voxel grid, with 256 drones in each.

Run from the repository's root, on an idle Linux machine: python -m benchmarks.large_maps
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image


def write_floorplan(path: Path) -> None:
    """4,000 × 4,000 pixels: rooms of 10 m, with a door in each wall."""
    along = np.arange(4000) % 200
    wall, door = along < 4, abs(along - 100) < 16
    Image.fromarray(~((wall[:, None] & ~door) | (wall & ~door[:, None]))).save(path)


def write_voxels(path: Path) -> None:
    """500 × 500 × 100 voxels of 0.2 m: a floor, and 2,000 blocks."""
    random, solid = np.random.default_rng(0), np.zeros((500, 100, 500), bool)
    solid[:, 0] = True
    for x, y, side, height in random.integers((0, 0, 2, 5), (500, 500, 7, 100), (2000, 4)):
        solid[x : x + side, :height, y : y + side] = True
    flat = solid.ravel()
    starts = np.union1d(np.flatnonzero(np.diff(flat)) + 1, np.arange(0, len(flat), 255))
    runs = np.column_stack([flat[starts], np.diff(starts, append=len(flat))]).astype(np.uint8)
    path.write_bytes(b"#binvox 1\ndim 500 100 500\ntranslate 0 0 0\nscale 100\ndata\n" + runs.tobytes())


def measure(*overrides: str) -> None:
    program = f"import gymnasium; gymnasium.make_vec('uavel:Uavel-v0', 256, overrides={overrides!r}).reset(seed=0)"
    began, process = time.perf_counter(), subprocess.Popen([sys.executable, "-c", program])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"it failed: {overrides}")
    seconds = f"{time.perf_counter() - began:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of processor)"
    print(f"{Path(overrides[0]).name}: {seconds}, {usage.ru_maxrss * 1024 / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_floorplan(plan := Path(scratch, "floorplan.png"))
        write_voxels(voxels := Path(scratch, "voxels.binvox"))
        measure(f"environment={plan}", "map.resolution=0.05")
        measure(f"environment={voxels}")
