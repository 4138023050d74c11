"""What a world file has and a level cannot: walls at the bounds, and changing obstacles."""

import numpy as np

from uavel.config.schema import Config
from uavel.hal.analytic.camera import Lens
from uavel.hal.backend import Platform
from uavel.hal.optics import Mount
from uavel.kernels import Array
from uavel.world.geometry import Geometry
from uavel.world.traffic import Traffic
from uavel.world.world import World


class Overlay:
    def __init__(self, config: Config, world: World, platform: Platform) -> None:
        self._platform, camera = platform, config.camera
        self._walls, self._slots = Geometry(world.bounds, 1, 0), np.zeros(platform.drones, np.int64)
        self._lens, self._mount = Lens(camera.width, camera.height, camera.fov_deg), Mount(camera)
        self.traffic = Traffic(world, platform.drones, platform.team, platform.radius, has_drones=False)

    def sweep(self, drones: Array, paths: Array, seconds: float) -> Array:
        """Who touched any of it. Their paths end there."""
        touched = np.zeros(len(paths), bool)
        bumped = False if self.traffic.is_empty else self.traffic.fly(drones, paths, seconds)
        self._walls.sweep(self._slots, drones, paths, self._platform.radius, touched)
        return touched | bumped

    def cover(
        self, drones: Array, positions: Array, rotations: Array, ranges: Array, sensors: dict[str, Array]
    ) -> None:
        """Lays it over the lidar's ranges and the depth image. Colour and segmentation stay the level's own."""
        platform, moving, own = self._platform, self.traffic.moving, ranges.copy()
        self._walls.cast(self._slots, drones, positions, rotations, platform.rays, platform.lidar_range, own, moving)
        np.minimum(ranges, own, out=ranges)
        if (depths := sensors.get("depth")) is not None:
            own = depths.copy()
            self._lens.measure(self._walls, moving, self._slots, drones, self._mount.poses(positions, rotations), own)
            np.minimum(depths, own, out=depths)
