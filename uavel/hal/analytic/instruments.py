"""IMU, GPS, barometer and magnetometer from a vehicle's true state. x is north and y is west, as in AirSim."""

import math

import numpy as np

from uavel.hal.analytic import body
from uavel.hal.analytic.quadrotor import GRAVITY
from uavel.kernels import Array

HOME = (47.641468, -122.140165, 122.0)  # AirSim's default origin: latitude, longitude, metres above the sea
_EARTH_RADIUS = 6_378_137.0
_FIELD = np.array([0.256, -0.028, -0.371])  # gauss at HOME, as AirSim reports it

# One standard deviation of each value at `sensors.noise: 1`; usual for hobby parts.
NOISE = {
    "imu": np.array([0.04] * 3 + [0.002] * 3),
    "gps": np.array([3e-6, 4e-6, 0.5] + [0.05] * 3),
    "barometer": np.array([0.2, 2.4]),
    "magnetometer": np.array([0.005] * 3),
}


def geo_points(positions: Array, home: tuple[float, float, float] = HOME) -> Array:
    """Flat-earth: good to a metre over a few kilometres."""
    degrees = math.degrees(1 / _EARTH_RADIUS)
    return home + positions * (degrees, -degrees / math.cos(math.radians(home[0])), 1)


def air(altitudes: Array) -> tuple[Array, Array]:
    """Pressure in pascals and temperature in kelvins, in the standard atmosphere."""
    temperature = np.maximum(288.15 - 0.0065 * altitudes, 1)
    return 101_325 * (temperature / 288.15) ** 5.2559, temperature


def measure(
    name: str,
    bodies: Array,
    rotations: Array,
    accelerations: Array,
    noise: float,
    random: np.random.Generator,
    home: tuple[float, float, float] = HOME,
) -> Array:
    """[drones, values], laid out as `Readings.sensors` says."""
    places = geo_points(bodies[:, body.POSITION], home)
    if name == "imu":
        felt = np.einsum("dij,di->dj", rotations, accelerations + np.array([0, 0, GRAVITY]))
        values = np.column_stack([felt, bodies[:, body.ROLL_RATE : body.YAW_RATE + 1]])
    elif name == "gps":
        values = np.column_stack([places, bodies[:, body.VELOCITY]])
    elif name == "barometer":
        values = np.column_stack([places[:, 2], air(places[:, 2])[0]])
    else:
        values = _FIELD @ rotations
    return values + noise * NOISE[name] * random.standard_normal(values.shape) if noise else values
