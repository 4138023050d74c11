"""AirSim's move commands. Each runs for as long as it yields commands. All values are in our frame."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uavel.kernels import Array
from uavel.server.vehicle import POSITION_GAIN, Move, Vehicle, toward

_YAW_GAIN, _TOP_YAW_RATE = 2.0, 2.5
_TAKEOFF_HEIGHT, _TAKEOFF_SECONDS, _LANDING_SPEED = 1.5, 3.5, 0.6
_PATIENCE = 6.0  # s without getting nearer, after which a move to a place gives up


class Heading(NamedTuple):
    is_rate: bool = True
    value: float = 0.0  # rad/s, or rad
    follows_travel: bool = False  # the angle counts from the direction of travel

    def command(self, vehicle: Vehicle, velocity: Array) -> Array:
        rate = self.value
        if not self.is_rate:
            wanted = self.value
            if self.follows_travel:
                wanted = wanted + math.atan2(velocity[1], velocity[0]) if velocity[:2].any() else vehicle.yaw
            rate = min(max(_YAW_GAIN * math.remainder(wanted - vehicle.yaw, math.tau), -_TOP_YAW_RATE), _TOP_YAW_RATE)
        return np.array([velocity[0], velocity[1], velocity[2], rate])


def for_a_time(vehicle: Vehicle, velocity: Callable[[], Array], heading: Heading, seconds: float) -> Move:
    end = vehicle.clock + seconds
    while vehicle.clock < end:
        yield heading.command(vehicle, velocity())
    return True


def at_height(vehicle: Vehicle, level: Array, height: float) -> Callable[[], Array]:
    return lambda: np.array([level[0], level[1], POSITION_GAIN * (height - vehicle.position[2])])


def along(vehicle: Vehicle, places: Sequence[Array], speed: float, heading: Heading, timeout: float) -> Move:
    """Like AirSim's, it ends while the vehicle is still moving."""
    end = vehicle.clock + timeout
    for place in places:
        nearest, patience = math.inf, vehicle.clock + _PATIENCE
        while (distance := math.dist(vehicle.position, place)) > max(0.1 * speed, 0.1):
            if distance < nearest - 0.01:
                nearest, patience = distance, vehicle.clock + _PATIENCE
            if vehicle.clock > min(end, patience):
                return False
            yield heading.command(vehicle, toward(vehicle.position, place, speed))
    return True


def turn_to(vehicle: Vehicle, yaw: float, margin: float, timeout: float) -> Move:
    end, place = vehicle.clock + min(timeout, 2 * _PATIENCE), vehicle.position.copy()
    while abs(math.remainder(yaw - vehicle.yaw, math.tau)) > margin or abs(vehicle.spin[2]) > 0.1:
        if vehicle.clock > end:
            return False
        yield Heading(False, yaw).command(vehicle, toward(vehicle.position, place, 1.0))
    return True


def take_off(vehicle: Vehicle, timeout: float) -> Move:
    """It answers False even when all went well, as AirSim does."""
    target = vehicle.position + np.array([0, 0, _TAKEOFF_HEIGHT])
    yield from for_a_time(
        vehicle, lambda: toward(vehicle.position, target, 1.0), Heading(), min(timeout, _TAKEOFF_SECONDS)
    )
    return False


def land(vehicle: Vehicle, timeout: float) -> Move:
    end = vehicle.clock + timeout
    while not vehicle.is_landed:
        if vehicle.clock > end or not vehicle.has_api_control:
            return False
        yield np.array([0, 0, -_LANDING_SPEED, 0])
    return True
