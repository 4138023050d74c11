"""What a config says of the drone, in the form that every backend offers it."""

import math

import numpy as np

from uavel.config.hardware import DroneConfig, LidarConfig
from uavel.config.schema import Config
from uavel.hal.backend import COMMAND_SIZE, GRAVITY, YAW_RATE, MotionModel, Platform
from uavel.kernels import Array, kernel

POINT_MASS_STEP = 1.0  # s: the paper's Δt
_INSTRUMENT_VALUES = {"imu": 6, "gps": 6, "barometer": 2, "magnetometer": 3}

# AirSim's quadrotor follows a horizontal command as a second-order system, and a vertical one as a short lag.
_FREQUENCY, _DAMPING_RATIO, _VERTICAL_LAG = 2.6, 1.09, 0.3


def platform_for(config: Config, drones: int, bounds: Array, is_exclusive: bool = False) -> Platform:
    drone = config.drone
    is_quadrotor = drone.type == "quadrotor"
    return Platform(
        drones=drones,
        team=config.team,
        commands_velocity=is_quadrotor,
        command_limit=drone.max_speed if is_quadrotor else drone.load_factor * GRAVITY,
        max_yaw_rate=math.radians(drone.max_yaw_rate_deg),
        max_speed=drone.max_speed,
        radius=drone.radius,
        period=drone.control_period,
        rays=unit_rays(*lidar_angles(config.lidar)),
        lidar_range=config.lidar.range,
        bounds=bounds,
        motion=_quadrotor_motion() if is_quadrotor else _point_mass_motion(drone),
        is_exclusive=is_exclusive,
    )


def lidar_angles(lidar: LidarConfig) -> tuple[Array, Array]:
    """Azimuths from right to left, and elevations from the lowest. AirSim's lidar sweeps such rings."""
    half = math.radians(lidar.fov_deg) / 2
    azimuths = np.linspace(-half, half, lidar.azimuths, endpoint=lidar.fov_deg < 360) * (lidar.azimuths > 1)
    low, high = np.radians(lidar.elevation_deg)
    return azimuths, np.linspace(low, high, lidar.channels) if lidar.channels > 1 else np.array([(low + high) / 2])


def unit_rays(azimuths: Array, elevations: Array) -> Array:
    """[3, rays], channel by channel."""
    level = np.cos(elevations)[:, None]
    rays = np.empty((3, len(elevations), len(azimuths)), np.float32)
    rays[0], rays[1], rays[2] = (level * np.cos(azimuths), level * np.sin(azimuths), np.sin(elevations)[:, None])
    return rays.reshape(3, -1)


def blank_sensors(config: Config, drones: int) -> dict[str, Array]:
    """`Readings.sensors`, before anything is read."""
    size = (config.camera.height, config.camera.width)
    layouts: dict[str, tuple[tuple[int, ...], str]]
    layouts = {"depth": (size, "f4"), "color": ((*size, 3), "u1"), "segmentation": ((*size, 3), "u1")}
    layouts |= {name: ((values,), "f8") for name, values in _INSTRUMENT_VALUES.items()}
    return {name: np.zeros((drones, *layouts[name][0]), layouts[name][1]) for name in config.sensed}


def limited(commands: Array, platform: Platform) -> Array:
    """The commands that a backend flies."""
    if commands.shape != (platform.drones, COMMAND_SIZE) or not math.isfinite(commands.sum()):
        raise ValueError(f"commands must be finite, and of shape ({platform.drones}, {COMMAND_SIZE})")
    result = np.array(commands, float, order="C")
    _hold_within(result, platform.commands_velocity, platform.command_limit, platform.max_yaw_rate)
    return result


@kernel
def _hold_within(commands: Array, is_velocity: bool, limit: float, yaw_limit: float) -> None:
    for command in commands:
        share = limit / max(math.sqrt(command[0] ** 2 + command[1] ** 2 + command[2] ** 2), limit)
        for axis in range(YAW_RATE):
            command[axis] = command[axis] * share if is_velocity else min(max(command[axis], -limit), limit)
        command[YAW_RATE] = min(max(command[YAW_RATE], -yaw_limit), yaw_limit)


def _quadrotor_motion() -> MotionModel:
    step = 0.2
    # Implicit in the acceleration, which keeps so long a step stable.
    kept = 1 / (1 + 2 * _DAMPING_RATIO * _FREQUENCY * step)
    gain = np.array([_FREQUENCY**2 * step * kept] * 2 + [1 / _VERTICAL_LAG])
    return MotionModel(step, np.array([kept, kept, 0.0]), -gain, gain, braking_time=2.0)


def _point_mass_motion(drone: DroneConfig) -> MotionModel:
    step = min(POINT_MASS_STEP, drone.control_period)
    braking_time = drone.max_speed / (drone.load_factor * GRAVITY)
    return MotionModel(step, np.zeros(3), np.zeros(3), np.ones(3), braking_time)
