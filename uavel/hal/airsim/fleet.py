"""The vehicles of one connection, in lock-step and in the world's frame. Any call may raise LinkError."""

import contextlib
from collections.abc import Iterator, Mapping

import numpy as np

from uavel.config.hardware import IMAGES
from uavel.config.schema import Config
from uavel.hal.airsim.client import COSYS, Motion, Scan
from uavel.hal.airsim.connector import Attached
from uavel.hal.airsim.rpc import LinkError
from uavel.hal.backend import COMMAND_SIZE
from uavel.kernels import Array

_TICK = 0.003  # s: AirSim's physics step
_MOVE_SECONDS = 3600.0  # a move must outlast its step, or the failsafe takes over
_IDLE_CALLS = 50  # in a row with the clock standing still: the simulator has stalled
_SCAN_WAIT = 0.11  # s: a little over the lidar's period
_SETTLED = 0.12  # m/s
_MOST_WAITS = 25  # Cosys-AirSim's lidar is silent for a second after a reset
_IMAGE_TRIES = 5
_HOVER, _CLIMB = np.zeros(COMMAND_SIZE), np.array([0, 0, 1.0, 0])


class Fleet:
    def __init__(self, attached: Attached, config: Config, drones: int) -> None:
        self.client, self._settings, self._config = attached.client, attached.settings, config
        self.equipment = attached.equipment[:drones]
        self._names = [each.vehicle for each in self.equipment]
        self._target = 0  # ns: where the clock should be. Steps aim at it, so their errors never add up
        self.client.call("simPause", True)
        self.reset()
        self._origins = [np.zeros(3)] * drones
        self.command(dict.fromkeys(range(drones), _HOVER))
        self._wait()  # poses are stale until a frame has been drawn
        self._origins = [self._origin(name) for name in self._names]

    def reset(self) -> None:
        """Of every vehicle. AirSim then drops API control, and a vehicle falls until it gets a move."""
        self._reset_world()
        for name in self._names:
            self.client.call("enableApiControl", True, name)
            self.client.call("armDisarm", True, name)

    def release(self) -> None:
        """Leaves the simulator as it is after a start."""
        self._reset_world()
        self.client.call("simPause", False)

    def motion(self, drone: int) -> Motion:
        motion = self.client.motion(self._names[drone])
        return motion._replace(position=motion.position + self._origins[drone])

    def place(self, drone: int, motion: Motion) -> None:
        self.client.place(self._names[drone], motion._replace(position=motion.position - self._origins[drone]))

    def has_collided(self, drone: int) -> bool:
        return self.client.has_collided(self._names[drone])

    def obeys(self, drone: int) -> bool:
        """Without API control, moves succeed and do nothing."""
        return bool(self.client.call("isApiControlEnabled", self._names[drone]))

    def scan(self, drone: int, now: Motion) -> Scan:
        own, origin = self.equipment[drone], self._origins[drone]
        scan = self.client.scan(
            own.vehicle, own.lidar, own.lidar_in_sensor_frame, now._replace(position=now.position - origin)
        )
        return scan._replace(points=scan.points + origin)

    def sensors(self, drone: int) -> dict[str, Array]:
        own, camera = self.equipment[drone], self._config.camera
        values = {kind: self.client.instrument(own.vehicle, kind, name) for kind, name in own.instruments.items()}
        if not (kinds := [kind for kind in self._config.sensed if kind in IMAGES]):
            return values
        for _ in range(_IMAGE_TRIES):
            if images := self.client.images(own.vehicle, own.camera, kinds, (camera.height, camera.width)):
                return values | images
        raise LinkError(f"the camera gave {_IMAGE_TRIES} empty images in a row")

    def command(self, commands: Mapping[int, Array]) -> None:
        for drone, command in commands.items():
            self.client.move(self._names[drone], command, _MOVE_SECONDS)
        self.client.call("ping")  # gives the moves time to start

    def advance(self, seconds: float, now: int) -> Motion:
        """Runs the paused simulator on from the time `now`, and returns the first vehicle's motion.

        simContinueForTime counts wall-clock time and only roughly, so the simulator's own clock decides when to stop.
        """
        self._target = int(min(max(self._target + seconds * 1e9, now + seconds * 0.5e9), now + seconds * 1.5e9))
        idle = 0
        while True:
            left = (self._target - now) / 1e9
            self.client.call("simContinueForTime", max(left - _TICK, 0.002) / self._settings.clock_speed)
            motion = self.motion(0)
            idle = 0 if motion.time > now else idle + 1
            if motion.time < now or idle >= _IDLE_CALLS:
                raise LinkError("the simulator's clock has stopped, or gone back")
            if self._target - (now := motion.time) <= _TICK / 2 * 1e9:
                return motion

    def restart_clock(self, now: int) -> None:
        self._target = now

    @contextlib.contextmanager
    def holding_all_but(self, moved: int) -> Iterator[None]:
        """Time can only pass for all. The rest hover meanwhile, and then go on from the state that they were in."""
        drones = [drone for drone in range(len(self._names)) if drone != moved]
        motions = {drone: self.motion(drone) for drone in drones}
        for drone, motion in motions.items():
            self.place(drone, at_rest(motion.position, motion.rotation))
        self.command(dict.fromkeys(drones, _HOVER))
        yield
        for drone, motion in motions.items():
            self.place(drone, motion)
            self.has_collided(drone)

    def visit(self, drone: int, place: Motion) -> tuple[Motion, Scan, bool]:
        """Holds a vehicle at a place until its lidar has seen it there, and only then gives it the place's velocity.

        Also says whether it touched anything.
        """
        self.place(drone, at_rest(place.position, place.rotation))
        self.command({drone: _HOVER})
        self.has_collided(drone)  # from before
        seen = self.motion(drone).time
        refreshes = 2 if self.client.fork == COSYS else 1  # its next scan has points from before the move
        for _ in range(_MOST_WAITS):
            self._wait()
            motion = self.motion(drone)
            if (scan := self.scan(drone, motion)).time > seen:
                seen, refreshes = scan.time, refreshes - 1
            if not refreshes:
                if place.velocity.any():
                    self.place(drone, motion := motion._replace(velocity=place.velocity))
                return motion, scan, self.has_collided(drone)
        raise LinkError("the lidar does not refresh")

    def steady(self, drone: int, place: Motion) -> None:
        """Without a reset, a vehicle that has crashed is still stuck to the ground, with its controller wound up."""
        self.place(drone, place)
        for attempt in range(_MOST_WAITS):
            self.command({drone: _HOVER if attempt else _CLIMB})
            self._wait()
            motion = self.motion(drone)
            if attempt and np.linalg.norm(motion.velocity) < _SETTLED:
                return
            self.place(drone, place._replace(velocity=motion.velocity))

    def _reset_world(self) -> None:
        for name in self._names:
            self.client.stop(name)
        self.client.call("reset")

    def _wait(self) -> None:
        self.restart_clock(now := self.motion(0).time)
        self.advance(_SCAN_WAIT, now)

    def _origin(self, name: str) -> Array:
        origin = self.client.origin(name)
        return self._settings.Vehicles[name].offset if origin is None else origin


def at_rest(position: Array, rotation: Array) -> Motion:
    return Motion(0, position, rotation, np.zeros(3), np.zeros(3))
