"""A pinhole camera in the analytic world: depth, simple shaded colour, and segmentation."""

from typing import NamedTuple

import numpy as np

from uavel.hal.backend import SKY_DEPTH
from uavel.hal.optics import focal_length
from uavel.kernels import Array
from uavel.world.geometry import Geometry, Moving
from uavel.world.imaging import NOTHING, trace_image
from uavel.world.shapes import KIND

SKY, GROUND, WALL, FIRST_SHAPE = range(4)  # what a pixel shows; shapes count on from FIRST_SHAPE

_COLOURS = np.array([(120, 180, 235), (95, 125, 85), (200, 200, 205), (245, 245, 245), (150, 110, 75), (190, 70, 60)])
_SUN = np.array([-0.35, -0.5, 0.79])
_ONE = np.zeros(1, np.int64)


class Exposure(NamedTuple):
    ranges: Array  # [rows, columns] along each ray; the top row is first
    depth: Array  # along the camera's axis, as AirSim's DepthPlanar
    labels: Array  # SKY, GROUND, WALL, or FIRST_SHAPE + the shape's index
    shapes: Array
    rotation: Array


class Lens:
    def __init__(self, width: int, height: int, fov_deg: float) -> None:
        self._focal = focal_length(width, fov_deg)
        down, across = np.indices((height, width)) + 0.5 - np.array([height, width])[:, None, None] / 2
        rays = np.stack([np.full((height, width), self._focal), -across, -down])
        self._rays = (rays / np.linalg.norm(rays, axis=0)).astype(np.float32)
        self._columns = np.ascontiguousarray(self._rays.transpose(0, 2, 1)).reshape(3, -1)

    def measure(
        self, geometry: Geometry, moving: Moving, slots: Array, drones: Array, poses: tuple[Array, Array], depths: Array
    ) -> None:
        """Depth alone, for a batch of cameras at `poses`: positions and rotations."""
        geometry.photograph(slots, drones, *poses, self._columns, self._focal, depths, moving)

    def expose(self, backdrop: Geometry, shapes: Array, position: Array, rotation: Array) -> Exposure:
        """`backdrop` holds the walls and the grid, and no shapes."""
        ahead, rays, rotation = self._rays[0], self._rays.reshape(3, -1), np.ascontiguousarray(rotation)
        ranges = np.empty(ahead.shape, np.float32)
        backdrop.cast(_ONE, _ONE, position[None], rotation[None], rays, 2 * SKY_DEPTH, ranges.reshape(1, -1))
        heights = position[2] + ranges * (rotation[2].astype(np.float32) @ rays).reshape(ahead.shape)
        behind = np.where(heights - backdrop.bounds[0, 2] < 1e-4 * (1 + ranges), GROUND, WALL)
        seen = np.full(ahead.shape, NOTHING, np.int32)
        trace_image(shapes, position, rotation, self._focal, ranges, seen)
        depth = ranges * ahead
        is_sky = (depth >= SKY_DEPTH) | (ranges >= 2 * SKY_DEPTH)
        labels = np.where(is_sky, SKY, np.where(seen == NOTHING, behind, FIRST_SHAPE + seen))
        depth[is_sky] = SKY_DEPTH
        return Exposure(depth / ahead, depth, labels, shapes, rotation)

    def colour(self, exposure: Exposure) -> Array:
        """[rows, columns, 3] RGB, lit by a fixed sun. Surface directions come from the depth image itself."""
        points = self._rays * exposure.ranges
        down, across = np.gradient(points, axis=(1, 2))
        normals = np.cross(down, across, axis=0)
        facing = np.tensordot(_SUN @ exposure.rotation, normals, 1) / np.maximum(np.linalg.norm(normals, axis=0), 1e-12)
        light = np.where(exposure.labels == SKY, 1, 0.65 + 0.35 * facing)
        kinds = np.concatenate([np.arange(FIRST_SHAPE), FIRST_SHAPE + exposure.shapes[:, KIND].astype(int)])
        return (_COLOURS[kinds[exposure.labels]] * light[..., None]).astype(np.uint8)


def segmentation(exposure: Exposure) -> Array:
    """[rows, columns, 3]: one flat colour for each object. The sky is black."""
    codes = exposure.labels * 0x9E3779 & 0xFFFFFF  # an odd factor, so no two objects share a code
    return np.stack([codes >> 16, codes >> 8 & 255, codes & 255], axis=-1).astype(np.uint8)
