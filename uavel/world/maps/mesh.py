"""Meshes, through trimesh. Their surfaces become voxels, so a building's rooms stay hollow."""

import json
import logging
import math
from pathlib import Path

import numpy as np

from uavel.errors import missing_extra
from uavel.kernels import Array, kernel
from uavel.world.grid import MAX_CELLS

GLTF = (".gltf", ".glb")
MAX_BYTES = 512 * 2**20
MAX_TRIANGLES = 12_000_000  # counting each copy of a part: a small scene can place one many times
_USUAL_SIZE, _USUAL_CELLS = 0.1, 25_000_000
_SAMPLES = 3  # along a voxel's side, which leaves no hole in a surface
_MOST_SAMPLES = 4e9
_FARTHEST = 1e15  # in any unit; squares of it cannot overflow


def read_triangles(path: Path) -> Array:
    """[triangles, 3, 3], with every part of a scene in its place."""
    try:
        import trimesh
    except ImportError:
        raise missing_extra("meshes", f"{path}: a mesh") from None
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # it logs tracebacks for parts that we do not read
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB, which is the limit")
    if path.suffix.lower() in GLTF and _values_without_data(path) > MAX_TRIANGLES:
        raise ValueError(f"it names over {MAX_TRIANGLES:,} values that it does not hold, which is the limit")
    try:
        scene = trimesh.load_scene(path, process=False, skip_materials=True)
        placed = [(scene.geometry[name], turn) for turn, name in map(scene.graph.get, scene.graph.nodes_geometry)]
        parts = [(part, turn) for part, turn in placed if isinstance(part, trimesh.Trimesh) and len(part.faces)]
    except Exception as error:  # each of its parsers fails in its own way
        raise ValueError(f"trimesh found no surface in it: {error}") from None
    if not 0 < (count := sum(len(part.faces) for part, _ in parts)) <= MAX_TRIANGLES:
        raise ValueError(f"it has {count:,} triangles, and needs from 1 to {MAX_TRIANGLES:,}")
    try:
        with np.errstate(all="ignore"):
            triangles = np.concatenate(
                [part.vertices[part.faces] @ turn[:3, :3].T + turn[:3, 3] for part, turn in parts]
            )
    except IndexError:
        raise ValueError("a face names a vertex that is not there") from None
    if triangles.shape[1:] != (3, 3) or not -_FARTHEST <= triangles.min() <= triangles.max() <= _FARTHEST:
        raise ValueError("some of its vertices are not finite places")
    return np.asarray(triangles)


def _values_without_data(path: Path) -> int:
    """A glTF accessor needs no data behind it: trimesh makes as many zeros as it asks for."""
    header = path.read_bytes()
    if path.suffix.lower() == ".glb":
        header = header[20 : 20 + int.from_bytes(header[12:16], "little")]
    try:
        return sum(abs(each["count"]) for each in json.loads(header).get("accessors", ()) if "bufferView" not in each)
    except ValueError, TypeError, LookupError, AttributeError, RecursionError:
        return 0  # trimesh will say what is wrong


def voxelised(triangles: Array, resolution: float | None) -> tuple[Array, Array, float]:
    """Solid [x, y, z], its lowest corner, and the voxels' size. Surfaces at round places fall in mid-voxel."""
    low, extent = triangles.min(axis=(0, 1)), np.ptp(triangles, axis=(0, 1))
    size = resolution or _USUAL_SIZE
    while not resolution and (extent / size + 2).prod() > _USUAL_CELLS:
        size *= 1.25
    if (extent / size + 2).prod() > MAX_CELLS:
        raise ValueError(f"it makes over {MAX_CELLS:,} voxels, which is the limit: raise `resolution`")
    places = (triangles - low) / size + 0.5
    areas = np.linalg.norm(np.cross(places[:, 1] - places[:, 0], places[:, 2] - places[:, 0]), axis=1)
    if areas.sum() * _SAMPLES**2 + 2 * _SAMPLES * np.ptp(places, axis=1).sum() > _MOST_SAMPLES:
        raise ValueError("its surfaces are too large for voxels this small: raise `resolution`")
    solid = np.zeros((extent / size + 0.5 + 1e-6).astype(int) + 1, bool)
    _mark(places, solid)
    return solid, low - size / 2, size


@kernel
def _mark(triangles: Array, solid: Array) -> None:
    """Samples each triangle in lines that run beside its longest edge."""
    for corners in triangles:
        sides = np.array([np.square(corners[(n + 1) % 3] - corners[(n + 2) % 3]).sum() for n in range(3)])
        tip = sides.argmax()
        apex, one, other, base = corners[tip], corners[(tip + 1) % 3], corners[(tip + 2) % 3], math.sqrt(sides[tip])
        height = math.sqrt(np.square(np.cross(one - apex, other - apex)).sum()) / max(base, 1e-12)
        lines = int(height * _SAMPLES) + 1
        for line in range(lines + 1):
            steps = int(base * line / lines * _SAMPLES) + 1
            for step in range(steps + 1):
                b = line / lines * step / steps
                a, c = line / lines - b, 1 - line / lines
                x, y = a * one[0] + b * other[0] + c * apex[0], a * one[1] + b * other[1] + c * apex[1]
                solid[int(x), int(y), int(a * one[2] + b * other[2] + c * apex[2])] = True
