"""The calls that fly a vehicle. Their names and the order of their arguments are AirSim's."""

import math

import numpy as np

from uavel.hal.airsim import ned
from uavel.kernels import Array
from uavel.server import moves
from uavel.server.arguments import RefusalError, Vector, YawMode, sane
from uavel.server.dispatch import Calls, Later
from uavel.server.moves import Heading
from uavel.server.vehicle import toward

_FORWARD_ONLY = 1
_STILL = 0.05  # m/s


class FlightCalls(Calls):
    def enableApiControl(self, is_enabled: bool, name: str) -> None:
        self._vehicle(name).has_api_control = is_enabled

    def isApiControlEnabled(self, name: str) -> bool:
        return self._vehicle(name).has_api_control

    def armDisarm(self, arm: bool, name: str) -> bool:
        if (vehicle := self._vehicle(name)).has_api_control:
            vehicle.arm(arm)
        return vehicle.has_api_control

    def cancelLastTask(self, name: str) -> None:
        self._vehicle(name).cancel()

    def hover(self, name: str) -> bool:
        self._vehicle(name).cancel()
        return False

    def takeoff(self, timeout: float, name: str) -> Later:
        vehicle = self._vehicle(name)
        is_dropping = vehicle.contact is None and vehicle.clock < 1  # just after a reset, which a script cannot help
        if (speed := float(np.linalg.norm(vehicle.velocity))) > _STILL and not is_dropping:
            raise RefusalError(f"Cannot perform takeoff because vehicle is already moving with velocity {speed:f} m/s")
        return Later(vehicle, moves.take_off(vehicle, _seconds(timeout)))

    def land(self, timeout: float, name: str) -> Later:
        return Later(vehicle := self._vehicle(name), moves.land(vehicle, _seconds(timeout)))

    def goHome(self, timeout: float, name: str) -> Later:
        vehicle = self._vehicle(name)
        home = vehicle.origin + np.array([0, 0, vehicle.radius])
        return Later(vehicle, moves.along(vehicle, [home], 0.5, Heading(), _seconds(timeout)))

    def moveByVelocity(
        self, x: float, y: float, z: float, seconds: float, drivetrain: int, yaw: YawMode, name: str
    ) -> Later:
        vehicle, velocity = self._vehicle(name), Vector(x, y, z).ours
        return Later(vehicle, moves.for_a_time(vehicle, lambda: velocity, _heading(yaw, drivetrain), _seconds(seconds)))

    def moveByVelocityZ(
        self, x: float, y: float, z: float, seconds: float, drivetrain: int, yaw: YawMode, name: str
    ) -> Later:
        vehicle, wanted = self._vehicle(name), Vector(x, y, z).ours
        velocity = moves.at_height(vehicle, wanted, vehicle.origin[2] + wanted[2])
        return Later(vehicle, moves.for_a_time(vehicle, velocity, _heading(yaw, drivetrain), _seconds(seconds)))

    def moveByVelocityBodyFrame(
        self, x: float, y: float, z: float, seconds: float, drivetrain: int, yaw: YawMode, name: str
    ) -> Later:
        return self.moveByVelocity(*self._from_body(x, y, name), z, seconds, drivetrain, yaw, name)

    def moveByVelocityZBodyFrame(
        self, x: float, y: float, z: float, seconds: float, drivetrain: int, yaw: YawMode, name: str
    ) -> Later:
        return self.moveByVelocityZ(*self._from_body(x, y, name), z, seconds, drivetrain, yaw, name)

    def moveOnPath(
        self,
        path: list[Vector],
        speed: float,
        timeout: float,
        drivetrain: int,
        yaw: YawMode,
        lookahead: float,
        adaptive: float,
        name: str,
    ) -> Later:
        vehicle = self._vehicle(name)
        if drivetrain == _FORWARD_ONLY and yaw.is_rate:
            raise RefusalError("Yaw cannot be specified as rate if drivetrain is ForwardOnly")
        places = [vehicle.origin + place.ours for place in path]
        return Later(
            vehicle, moves.along(vehicle, places, abs(sane(speed)[0]), _heading(yaw, drivetrain), _seconds(timeout))
        )

    def moveToPosition(
        self,
        x: float,
        y: float,
        z: float,
        speed: float,
        timeout: float,
        drivetrain: int,
        yaw: YawMode,
        lookahead: float,
        adaptive: float,
        name: str,
    ) -> Later:
        return self.moveOnPath([Vector(x, y, z)], speed, timeout, drivetrain, yaw, lookahead, adaptive, name)

    def moveToZ(
        self, z: float, speed: float, timeout: float, yaw: YawMode, lookahead: float, adaptive: float, name: str
    ) -> Later:
        vehicle = self._vehicle(name)
        x, y, _ = ned.vector(vehicle.position - vehicle.origin).values()
        return self.moveToPosition(x, y, z, speed, timeout, 0, yaw, lookahead, adaptive, name)

    def rotateByYawRate(self, rate: float, seconds: float, name: str) -> Later:
        vehicle = self._vehicle(name)
        place: Array = vehicle.position.copy()
        heading = _heading(YawMode(True, rate), 0)
        return Later(
            vehicle, moves.for_a_time(vehicle, lambda: toward(vehicle.position, place, 1), heading, _seconds(seconds))
        )

    def rotateToYaw(self, yaw: float, timeout: float, margin: float, name: str) -> Later:
        vehicle, (angle, slack) = self._vehicle(name), np.radians(sane(-yaw, margin))
        return Later(vehicle, moves.turn_to(vehicle, angle, slack, _seconds(timeout)))

    def _from_body(self, x: float, y: float, name: str) -> tuple[float, float]:
        """By the yaw at the time of the call: such a move does not follow a turn."""
        yaw = -self._vehicle(name).yaw
        return x * math.cos(yaw) - y * math.sin(yaw), x * math.sin(yaw) + y * math.cos(yaw)


def _heading(yaw: YawMode, drivetrain: int) -> Heading:
    return Heading(yaw.is_rate, -math.radians(sane(yaw.yaw_or_rate)[0]), drivetrain == _FORWARD_ONLY)


def _seconds(value: float) -> float:
    return value if value > 0 else 0.0  # a NaN too
