"""Worlds and maps whose ground is `times` the usual area, at the usual density. Each returns its overrides."""

import math
from pathlib import Path

import numpy as np
import yaml
from PIL import Image


def forest(folder: Path, times: int) -> list[str]:
    world = yaml.safe_load(Path("environments/forest.yaml").read_text())
    half = 20 * math.sqrt(times)
    world["bounds"] = {"min": [-half, -half, 0], "max": [half, half, 8]}
    world["mission"]["distance"] = [25, 40]
    for group in world["scatter"]:
        group["count"] *= times
    (path := folder / f"forest_{times}.yaml").write_text(yaml.safe_dump(world))
    return [f"environment={path}"]


def image(folder: Path, times: int) -> list[str]:
    """Rooms of 10 m, with a door in each wall. At ten times, it has 4,000 × 4,000 pixels."""
    along = np.arange(round(4000 * math.sqrt(times / 10))) % 200
    wall, door = along < 4, abs(along - 100) < 16
    Image.fromarray(~((wall[:, None] & ~door) | (wall & ~door[:, None]))).save(path := folder / f"plan_{times}.png")
    return [f"environment={path}", "map.resolution=0.05"]


def ros_map(folder: Path, times: int) -> list[str]:
    image(folder, times)
    keys = {"resolution": 0.05, "origin": [0, 0, 0], "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    (path := folder / f"plan_{times}.yaml").write_text(yaml.safe_dump({"image": f"plan_{times}.png", **keys}))
    return [f"environment={path}"]


def binvox(folder: Path, times: int) -> list[str]:
    """At ten times, it has 500 × 500 × 100 voxels of 0.2 m."""
    side, blocks = _blocks(times)
    solid = np.zeros((side, 100, side), bool)
    solid[:, 0] = True
    for x, y, width, height in blocks:
        solid[x : x + width, :height, y : y + width] = True
    flat = solid.ravel()
    starts = np.union1d(np.flatnonzero(np.diff(flat)) + 1, np.arange(0, len(flat), 255))
    runs = np.column_stack([flat[starts], np.diff(starts, append=len(flat))]).astype(np.uint8)
    header = f"#binvox 1\ndim {side} 100 {side}\ntranslate 0 0 0\nscale {side / 5}\ndata\n"
    (path := folder / f"voxels_{times}.binvox").write_bytes(header.encode() + runs.tobytes())
    return [f"environment={path}"]


def mesh(folder: Path, times: int) -> list[str]:
    """The same blocks as `binvox`."""
    import trimesh

    side, blocks = _blocks(times)
    corners = [[(0, 0, -1), (side, side, 0)], *([(x, y, 0), (x + w, y + w, h)] for x, y, w, h in blocks)]
    boxes = [trimesh.creation.box(bounds=np.divide(each, 5)) for each in corners]
    trimesh.util.concatenate(boxes).export(path := folder / f"mesh_{times}.stl")
    return [f"environment={path}", "map.resolution=0.2"]


def _blocks(times: int) -> tuple[int, np.ndarray]:
    side = round(500 * math.sqrt(times / 10))
    return side, np.random.default_rng(0).integers((0, 0, 2, 5), (side, side, 7, 100), (200 * times, 4))
