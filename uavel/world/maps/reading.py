"""Reads any map by its file's ending, and puts it in its place."""

import math
from pathlib import Path

import numpy as np

from uavel.config.document import read_document
from uavel.config.mission import MapOptions
from uavel.config.section import LONGEST
from uavel.errors import InputError
from uavel.kernels import Array
from uavel.world.grid import Grid
from uavel.world.maps.binvox import Voxels, read_binvox
from uavel.world.maps.image import read_floorplan
from uavel.world.maps.mesh import GLTF, read_triangles, voxelised
from uavel.world.maps.ros import read_ros_map

_IMAGES, _MESHES = (".png", ".pgm", ".bmp", ".jpg", ".jpeg"), (".obj", ".stl", ".ply", *GLTF)
MAP_ENDINGS = (*_IMAGES, *_MESHES, ".binvox")
_METRES = {"auto": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_LIKELY = (2.0, 1000.0)  # m, for the longest side of a world
_FLOOR = 0.9  # the share of a layer that is solid, if it is a floor or a roof


def read_map(path: Path, options: MapOptions, ground: float) -> Grid:
    ending = path.suffix.lower()
    try:
        if ending in _IMAGES:
            if options.resolution is None:
                raise InputError(f"{path}: an image needs a scale. Set map.resolution to its metres per pixel.")
            grid = read_floorplan(path, options.resolution, ground + options.wall_height)
        elif ending in MAP_ENDINGS:
            solid, corner, size, _ = _mesh(path, options) if ending in _MESHES else _binvox(path, options)
            layers = np.pad(solid, [(0, 0), (0, 0), (0, solid.shape[2] == 1)]).T  # one layer would be a floorplan
            grid = Grid.from_voxels(np.ascontiguousarray(layers), corner, size)
        else:
            grid = read_ros_map(read_document(path), path.parent, ground + options.wall_height)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be used as a map: {getattr(error, 'strerror', None) or error}.") from None
    grid = grid.placed(options.position or (0.0, 0.0, 0.0), math.radians(options.yaw_deg or 0))
    if max(np.abs(grid.corners()).max(), abs(grid.pose[5])) > LONGEST:
        raise InputError(
            f"{path}: it reaches over {LONGEST / 1000:,.0f} km from the origin, which is the limit. "
            "Check its scale and its position."
        )
    return grid


def bounds_of(grid: Grid, height: float) -> Array:
    """For voxels, the box around the free space of one storey: the one with the most in it, of those between floors."""
    corners, (ground, ceiling) = grid.corners(), (grid.pose[5] - height, grid.pose[5])
    if not grid.is_plan:
        free = grid.cells > 0
        outer = [np.flatnonzero(free.any(axis=other)) for other in ((0, 2), (0, 1))]
        if not len(outer[0]):
            return np.zeros((2, 3))
        (south, north), (west, east) = ((each[0], each[-1] + 1) for each in outer)
        shares = 1 - free[:, south:north, west:east].mean(axis=(1, 2))
        edges = np.flatnonzero(np.diff(np.r_[0, shares < _FLOOR, 0])).reshape(-1, 2).tolist() or [[0, len(shares)]]
        first, end = max(edges, key=lambda storey: (shares[slice(*storey)].sum(), storey))
        ground, ceiling = grid.bottom + first * grid.pose[4], grid.bottom + end * grid.pose[4]
        corners = grid.to_world(np.array([(x, y) for x in (west, east) for y in (south, north)]))
    return np.array([[*corners.min(axis=0), ground], [*corners.max(axis=0), ceiling]])


def _binvox(path: Path, options: MapOptions) -> Voxels:
    if options.resolution and options.units != "auto":
        raise InputError(f"{path}: map.resolution and map.units both give its scale. Keep one.")
    solid, corner, size, is_in_world_frame = voxels = read_binvox(path, options.resolution)
    if is_in_world_frame:
        return voxels
    metres = 1.0 if options.resolution else _metres(path, options, max(solid.shape) * size)
    if options.up == "y":
        solid, corner = solid.transpose(0, 2, 1)[:, ::-1], _z_up(corner + np.array([0, 0, solid.shape[2] * size]))
    return Voxels(solid, corner * metres, size * metres, True)


def _mesh(path: Path, options: MapOptions) -> Voxels:
    triangles, is_gltf = read_triangles(path), path.suffix.lower() in GLTF
    triangles *= _metres(path, options, float(np.ptp(triangles, axis=(0, 1)).max()))
    is_y_up = is_gltf if options.up == "auto" else options.up == "y"
    return Voxels(*voxelised(_z_up(triangles) if is_y_up else triangles, options.resolution), True)


def _z_up(points: Array) -> Array:
    return points[..., [0, 2, 1]] * (1, -1, 1)


def _metres(path: Path, options: MapOptions, longest: float) -> float:
    if options.units == "auto" and not _LIKELY[0] <= longest <= _LIKELY[1]:
        other = " Or set map.resolution to the side of a voxel." * (path.suffix.lower() == ".binvox")
        raise InputError(
            f"{path}: in metres it would be {longest:,.4g} m long. Set map.units, to m if that is so.{other}"
        )
    return _METRES[options.units]
