"""One served quadrotor, with the habits of AirSim's that scripts must cope with."""

import math
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from uavel.hal.airsim import ned
from uavel.hal.airsim.settings import Vehicle as VehicleSettings
from uavel.hal.analytic import body, quadrotor
from uavel.kernels import Array
from uavel.server.level import Level, Touch
from uavel.world.queries import CONTACT

Move = Generator[Array, None, bool]  # yields a HAL command for each tick, and returns the call's result

POSITION_GAIN = 1.5  # 1/s, as simple_flight's
_FAILSAFE = 0.06  # s without a command, after which it holds its place
_TOP_SPEED, _TOP_SPIN = 300.0, 30.0  # m/s and rad/s on an axis: far beyond these, the integration diverges
_SCAN_PERIOD = 100_000_000  # ns
_ONE, _FIT = np.zeros(1, np.int64), quadrotor.Fit()


class Sweep(NamedTuple):
    """When and where the lidars last refreshed."""

    time: int
    seconds: float  # since the refresh before; 0 after a reset
    position: Array
    rotation: Array


class Vehicle:
    def __init__(self, name: str, settings: VehicleSettings, spawn: Array, radius: float, now: int) -> None:
        self.name, self.settings, self.radius, self._spawn = name, settings, radius, spawn
        self.origin = spawn - (0, 0, radius)  # AirSim's is the underside of the hull at spawn
        self.bodies, self._traits = np.zeros((1, body.SIZE)), np.array([body.NOMINAL])
        self._path = np.zeros((1, 2, 3))
        self._move: tuple[Move, Callable[[bool], None]] | None = None
        self.reset(now)
        self.show()

    @property
    def position(self) -> Array:
        return self.bodies[0, body.POSITION]

    @property
    def velocity(self) -> Array:
        return self.bodies[0, body.VELOCITY]

    @property
    def spin(self) -> Array:
        return self.bodies[0, body.ROLL_RATE : body.YAW_RATE + 1]

    @property
    def yaw(self) -> float:
        return float(self.bodies[0, body.YAW])

    @property
    def rotation(self) -> Array:
        rotations = np.empty((1, 3, 3))
        body.fill_rotations(self.bodies, _ONE, rotations)
        return rotations[0]

    def reset(self, now: int) -> None:
        self.cancel()
        self.bodies[:] = 0
        self.place(self._spawn, self.settings.rotation)
        self.acceleration, self.spin_up, self.clock = np.zeros(3), np.zeros(3), 0.0
        self.has_api_control, self.is_armed = False, self.settings.DefaultVehicleState.lower() != "disarmed"
        self.has_collided = False
        self.contact: tuple[int, Touch] | None = None
        self._command: Array | None = None  # None until the first move: the motors are idle
        self.sweep = Sweep(now, 0.0, self.position.copy(), self.rotation)

    def place(self, position: Array, rotation: Array) -> None:
        self.position[:], self.bodies[0, body.ROLL : body.YAW + 1] = position, ned.angles_of(rotation)
        self.is_landed = False

    def show(self) -> None:
        """Poses and cameras follow the drawn vehicle, which moves only when a frame is drawn."""
        self.shown = (self.position.copy(), self.rotation)

    def start(self, move: Move, done: Callable[[bool], None]) -> None:
        self.cancel()
        self._move = (move, done)

    def cancel(self) -> None:
        if self._move:
            (_, done), self._move = self._move, None
            done(False)

    def arm(self, is_armed: bool) -> None:
        self.is_armed, self._command = is_armed, self._command if is_armed else None

    def tick(self, seconds: float, now: int, wind: Array, level: Level) -> None:
        """`now` is the time at the end of the tick."""
        command = self._next_command(seconds)
        before, spin = self.velocity.copy(), self.spin.copy()
        if math.hypot(*before) > _TOP_SPEED or math.hypot(*spin) > _TOP_SPIN:
            self.velocity[:], self.spin[:] = before.clip(-_TOP_SPEED, _TOP_SPEED), spin.clip(-_TOP_SPIN, _TOP_SPIN)
        self.clock += seconds
        if not self.is_landed or (command is not None and command[2] > 0):
            self._path[0, 0], self.is_landed = self.position, False
            if command is None:
                self.velocity[2] -= quadrotor.GRAVITY * seconds
                self._path[0, 1] = self.position + self.velocity * seconds
            else:
                self._traits[0, body.WIND] = wind
                held = command[None]
                quadrotor.fly_quadrotors(self.bodies, self._traits, _ONE, held, held, seconds, _FIT, self._path)
            touch = level.sweep(self._path, self.radius) if self.settings.EnableCollisions else None
            self.position[:] = self._path[0, 1]
            if touch:
                self.bump(touch, now)
        self.acceleration, self.spin_up = (self.velocity - before) / seconds, (self.spin - spin) / seconds
        if now - self.sweep.time >= _SCAN_PERIOD:
            self.sweep = Sweep(now, (now - self.sweep.time) / 1e9, self.position.copy(), self.rotation)

    def bump(self, touch: Touch, now: int) -> None:
        """It slides along what it hits, and comes to rest on what is level."""
        self.has_collided, self.contact = True, (now, touch)
        self.position[:] = touch.position + 3 * CONTACT * touch.normal
        self.velocity[:] -= min(float(self.velocity @ touch.normal), 0) * touch.normal
        if touch.normal[2] > 0.9 or not touch.normal.any():
            self.is_landed = bool(touch.normal.any())
            self.velocity[:] = self.spin[:] = self.bodies[0, body.ROLL : body.PITCH + 1] = 0

    def _next_command(self, seconds: float) -> Array | None:
        if self._move:
            try:
                command = next(self._move[0])
            except StopIteration as end:
                (_, done), self._move = self._move, None
                done(end.value)
            else:
                if self.has_api_control and self.is_armed:
                    self._command, self._idle, self._hold = command, 0.0, self.position.copy()
                    return command
        if self._command is None or self.is_landed:
            return None
        self._idle += seconds
        if self._idle <= _FAILSAFE:
            self._hold = self.position.copy()
            return self._command
        return np.append(toward(self.position, self._hold, 6.0), 0)


def toward(position: Array, target: Array, speed: float, gain: float = POSITION_GAIN) -> Array:
    """A velocity that slows as it nears the target."""
    return (target - position) * min(gain, speed / max(math.dist(position, target), 1e-9))
