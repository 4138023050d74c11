"""The readings that `sensors.read` asks for, beyond the lidar."""

import math

import numpy as np

from uavel.config.schema import IMAGES, Config
from uavel.hal.analytic import body, instruments
from uavel.hal.analytic.camera import Lens, segmentation
from uavel.hal.analytic.weather import rained_on
from uavel.hal.backend import SKY_DEPTH
from uavel.hal.platform import blank_sensors
from uavel.kernels import Array
from uavel.world.geometry import Geometry
from uavel.world.missions import Missions
from uavel.world.world import World


class Sensors:
    def __init__(self, config: Config, world: World, missions: Missions, drones: int) -> None:
        camera = config.camera
        self.values = blank_sensors(config, drones)
        self._noise, self._rain, self._missions = config.sensors.noise, world.file.weather.rain, missions
        self._lens = Lens(camera.width, camera.height, camera.fov_deg)
        self._backdrop = Geometry(world.bounds, 1, 0, world.grid)
        self._offset = np.array(camera.position)
        cos, sin = math.cos(math.radians(camera.pitch_deg)), math.sin(math.radians(camera.pitch_deg))
        self._mount = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])

    def read(
        self, drones: Array, bodies: Array, rotations: Array, accelerations: Array, random: np.random.Generator
    ) -> None:
        for name in self.values:
            if name not in IMAGES:
                state = (bodies[drones], rotations[drones], accelerations[drones])
                self.values[name][drones] = instruments.measure(name, *state, self._noise, random)
        for drone in drones if self.values.keys() & IMAGES else ():
            position = bodies[drone, body.POSITION] + rotations[drone] @ self._offset
            shapes = self._missions.geometry.shapes(self._missions.slots[drone])
            exposure = self._lens.expose(self._backdrop, shapes, position, rotations[drone] @ self._mount)
            if "depth" in self.values:
                self.values["depth"][drone] = rained_on(exposure.depth, self._rain, SKY_DEPTH, random)
            if "color" in self.values:
                self.values["color"][drone] = self._lens.colour(exposure)
            if "segmentation" in self.values:
                self.values["segmentation"][drone] = segmentation(exposure)
