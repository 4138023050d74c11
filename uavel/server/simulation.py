"""The served world in time: its vehicles, its clock and its weather."""

import itertools
import math
import time

import numpy as np

from uavel.config.schema import Config
from uavel.errors import InputError
from uavel.hal.airsim.settings import Settings
from uavel.hal.airsim.settings import Vehicle as VehicleSettings
from uavel.hal.analytic.weather import blow
from uavel.kernels import Array
from uavel.server.level import Level, Touch
from uavel.server.vehicle import Vehicle
from uavel.world import shapes
from uavel.world.world import World

TICK = 3_000_000  # ns, as AirSim's
_STRIDE = 7  # ticks between looks at the moves, which AirSim checks every 20 ms
_DROP = 0.1  # m: a vehicle appears this far above the ground
_SPAWN_ROOM = 1.5  # m, kept free of random obstacles around a spawn, and above it for the take-off


class Simulation:
    def __init__(self, config: Config, world: World, settings: Settings) -> None:
        self.settings, self._world, self._radius = settings, world, config.drone.radius
        self.random = np.random.default_rng([config.seed, 8])
        self.now, self.is_paused = time.time_ns(), False
        weather = world.file.weather
        self.wind, self._gusts = (np.array(weather.wind) if weather.wind else settings.Wind.offset, np.zeros((1, 3)))
        self.rain, self.has_weather = weather.rain, weather.rain > 0
        self._owed = 0  # ns, less than a tick

        spawns = [self._lifted(each.offset) for each in settings.Vehicles.values()]
        keep_clear = np.array(
            [(x, y, z + up * _SPAWN_ROOM, _SPAWN_ROOM) for x, y, z in spawns for up in range(3)]
        ).reshape(-1, 4)
        self.level = Level(world, config.seed, config.serve.walls, keep_clear)
        self.vehicles: dict[str, Vehicle] = {}
        for name, each in settings.Vehicles.items():
            self.add(name, each)

    def add(self, name: str, settings: VehicleSettings) -> None:
        """A vehicle whose place is taken appears at the nearest free one."""
        wanted, (low, high) = self._lifted(settings.offset), self._world.bounds[:, :2]
        x, y = np.meshgrid(*(np.linspace(a, b, 100) for a, b in zip(low, high, strict=True)))
        places = np.vstack([wanted, np.column_stack([x.ravel(), y.ravel(), np.full(x.size, wanted[2])])])
        room = self.level.room(places, 3 * self._radius + _DROP)
        raised = self.level.room(places + np.array([0, 0, self._radius]), 3 * self._radius)
        is_free = (room > self._radius) & ((raised >= 2 * self._radius) | (np.arange(len(places)) == 0))
        for other in self.vehicles.values():
            is_free &= np.linalg.norm(places - other.position, axis=1) > 2 * self._radius + _DROP
        if not is_free.any():
            raise InputError(f"{self._world.document.source}: there is no free place for {name}. Lower drone.radius.")
        spawn = places[is_free][np.linalg.norm(places[is_free] - wanted, axis=1).argmin()]
        self.vehicles[name] = Vehicle(name, settings, spawn, self._radius, self.now)
        self.vehicles = dict(sorted(self.vehicles.items()))

    def reset(self) -> None:
        """The pause, the wind and the clock carry on."""
        for vehicle in self.vehicles.values():
            vehicle.reset(self.now)

    def advance(self, seconds: float) -> None:
        ticks, self._owed = divmod(self._owed + round(seconds * 1e9), TICK)
        while ticks > 0:
            stride = min(ticks, _STRIDE)
            ticks, self.now = ticks - stride, self.now + stride * TICK
            if gusts := self._world.file.weather.gusts:
                blow(self._gusts, gusts, stride * TICK / 1e9, self.random)
            for vehicle in self.vehicles.values():
                vehicle.tick(stride * TICK / 1e9, self.now, self.wind + self._gusts[0], self.level)
            for one, other in itertools.combinations(self.vehicles.values(), 2):
                self._keep_apart(one, other)
        for vehicle in self.vehicles.values():
            vehicle.show()

    def others(self, vehicle: Vehicle) -> Array:
        """The other vehicles, as spheres."""
        rows = [
            (shapes.SPHERE, *each.position, *[each.radius] * 3)
            for each in self.vehicles.values()
            if each is not vehicle
        ]
        return np.array(rows, float).reshape(-1, shapes.WIDTH)

    def _keep_apart(self, one: Vehicle, other: Vehicle) -> None:
        if 0 < (distance := math.dist(one.position, other.position)) < 2 * self._radius:
            normal = (one.position - other.position) / distance
            for vehicle, hit, side in ((one, other, normal), (other, one, -normal)):
                vehicle.bump(
                    Touch(vehicle.position + side * (self._radius - distance / 2), side, hit.name, -1), self.now
                )

    def _lifted(self, place: Array) -> Array:
        return np.array([place[0], place[1], max(place[2], self._world.bounds[0, 2] + self._radius + _DROP)])
