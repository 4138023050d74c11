"""The readings that a config asks for, beyond the lidar."""

import numpy as np

from uavel.config.hardware import IMAGES
from uavel.config.schema import Config
from uavel.hal.analytic import body, instruments
from uavel.hal.analytic.camera import Lens, segmentation
from uavel.hal.analytic.weather import rained_on
from uavel.hal.backend import SKY_DEPTH
from uavel.hal.optics import Mount
from uavel.hal.platform import blank_sensors
from uavel.kernels import Array
from uavel.world.geometry import Geometry
from uavel.world.missions import Missions
from uavel.world.traffic import Traffic
from uavel.world.world import World


class Sensors:
    def __init__(self, config: Config, world: World, missions: Missions, traffic: Traffic, drones: int) -> None:
        camera = config.camera
        self.values = blank_sensors(config, drones)
        self._noise, self._rain, self._missions = config.sensors.noise, world.file.weather.rain, missions
        self._lens = Lens(camera.width, camera.height, camera.fov_deg)
        self._backdrop = Geometry(world.bounds, 1, 0, world.grid)
        self._mount, self._traffic = Mount(camera), traffic

    def read(
        self, drones: Array, bodies: Array, rotations: Array, accelerations: Array, random: np.random.Generator
    ) -> None:
        for name in self.values:
            if name not in IMAGES:
                state = (bodies[drones], rotations[drones], accelerations[drones])
                self.values[name][drones] = instruments.measure(name, *state, self._noise, random)
        if not self.values.keys() & IMAGES:
            return
        geometry, slots = self._missions.geometry, self._missions.slots
        positions, turns = self._mount.poses(bodies[:, body.POSITION], rotations)
        if (depths := self.values.get("depth")) is not None:
            self._lens.measure(geometry, self._traffic.moving, slots, drones, (positions, turns), depths)
            for drone in drones if self._rain else ():
                depths[drone] = rained_on(depths[drone], self._rain, SKY_DEPTH, random)
        for drone in drones if self.values.keys() & {"color", "segmentation"} else ():
            shapes = np.vstack([geometry.shapes(slots[drone]), self._traffic.met_by(drone)])
            exposure = self._lens.expose(self._backdrop, shapes, positions[drone], turns[drone])
            if "color" in self.values:
                self.values["color"][drone] = self._lens.colour(exposure)
            if "segmentation" in self.values:
                self.values["segmentation"][drone] = segmentation(exposure)
