"""What a config needs of AirSim's settings: it writes them, and holds a user's own against them."""

import json
import math
from typing import Any, NamedTuple

import numpy as np

from uavel.config.hardware import IMAGES
from uavel.config.schema import Config
from uavel.hal.airsim.client import COSYS, IMAGE_TYPES
from uavel.hal.airsim.settings import SENSOR_FRAME, SENSOR_TYPES, Sensor, Settings, Vehicle
from uavel.hal.platform import lidar_angles

LIDAR, CAMERA = "UavelLidar", "UavelCamera"
SCANS_PER_SECOND = 10
_OVERSAMPLING = 4  # AirSim's sweep starts anywhere, so it takes several points to have one near each of our rays
_SPAWN_GAP = 3.0  # m


class Equipment(NamedTuple):
    """What to ask one vehicle for."""

    vehicle: str
    lidar: str
    lidar_in_sensor_frame: bool
    lidar_step: float  # rad between the points of a channel
    camera: str
    instruments: dict[str, str]


class Verdict(NamedTuple):
    equipment: list[Equipment]
    problems: list[str]  # each says what to add or change
    notes: list[str]


def generate_settings(config: Config) -> dict[str, Any]:
    backend = config.backend
    return {
        "SettingsVersion": 1.2,
        "SimMode": "Multirotor",
        "LocalHostIp": "127.0.0.1",
        "ApiServerPort": backend.port,
        "ClockSpeed": backend.clock_speed,
        "ViewMode": {"follow": "FlyWithMe", "fpv": "Fpv", "none": "NoDisplay"}[backend.view],
        "Vehicles": {f"Drone{index + 1}": _vehicle(config, index) for index in range(config.vehicles)},
    }


def settings_text(config: Config) -> str:
    return json.dumps(generate_settings(config), indent=2) + "\n"


def judge(settings: Settings, config: Config, fork: str = "") -> Verdict:
    """Takes the first vehicles, by name, that have all that is needed."""
    problems, notes = [], []
    if settings.SimMode != "Multirotor":
        now = f"It is {json.dumps(settings.SimMode)}." if settings.SimMode else "Without it, a dialog blocks the start."
        problems.append(f'Set "SimMode": "Multirotor". {now}')
    if not settings.EnableRpc:
        problems.append('Set "EnableRpc": true.')
    if settings.LocalHostIp in ("", "0.0.0.0", "::"):
        notes.append('AirSim listens on every network, with no password. Set "LocalHostIp": "127.0.0.1".')
    drones = {name: each for name, each in settings.Vehicles.items() if each.VehicleType.lower() == "simpleflight"}
    fits = sorted(
        (_equip(settings, name, each, config, fork) for name, each in drones.items()), key=lambda fit: len(fit[1])
    )
    fits = fits[: config.vehicles]
    if not settings.lists_vehicles and (config.vehicles > 1 or any(lacks for _, lacks in fits)):
        fits = []
    problems += [problem for _, lacks in fits for problem in lacks]
    free_names = (name for number in range(1, 999) if (name := f"Drone{number}") not in settings.Vehicles)
    for index in range(len(fits), config.vehicles):
        problems.append(
            _to_add(
                '"Vehicles"',
                next(free_names),
                _vehicle(config, len(settings.Vehicles) * settings.lists_vehicles + index),
            )
        )
    return Verdict([equipment for equipment, _ in fits], problems, notes)


def _vehicle(config: Config, index: int) -> dict[str, Any]:
    sensors = {LIDAR: _lidar(config)} | dict(_instrument(kind) for kind in config.sensed if kind not in IMAGES)
    place = {"X": 0, "Y": _SPAWN_GAP * index, "Z": 0}
    return {"VehicleType": "SimpleFlight", **place, "Sensors": sensors, "Cameras": {CAMERA: _camera(config)}}


def _instrument(kind: str) -> tuple[str, dict[str, Any]]:
    return f"Uavel{kind.capitalize()}", {"SensorType": SENSOR_TYPES[kind], "Enabled": True}


def _lidar(config: Config) -> dict[str, Any]:
    lidar, (_, elevations) = config.lidar, lidar_angles(config.lidar)
    per_turn = round(_OVERSAMPLING * 360 / _azimuth_step(config))
    half = min(lidar.fov_deg / 2 + 360 / per_turn, 180)
    return {
        "SensorType": SENSOR_TYPES["lidar"],
        "Enabled": True,
        "DataFrame": SENSOR_FRAME,
        "Range": lidar.range,
        "NumberOfChannels": lidar.channels,
        "VerticalFOVUpper": round(math.degrees(elevations[-1]), 6),
        "VerticalFOVLower": round(math.degrees(elevations[0]), 6),
        "HorizontalFOVStart": -half,
        "HorizontalFOVEnd": half,
        "RotationsPerSecond": SCANS_PER_SECOND,
        "PointsPerSecond": per_turn * lidar.channels * SCANS_PER_SECOND,
        "MeasurementsPerCycle": per_turn,
    }


def _camera(config: Config) -> dict[str, Any]:
    camera, (x, y, z) = config.camera, config.camera.position
    size = {"Width": camera.width, "Height": camera.height, "FOV_Degrees": camera.fov_deg}
    place = {"X": x, "Y": 0.0 - y, "Z": 0.0 - z, "Pitch": camera.pitch_deg, "Roll": 0, "Yaw": 0}
    return place | {"CaptureSettings": [{"ImageType": number, **size} for number in IMAGE_TYPES.values()]}


def _azimuth_step(config: Config) -> float:
    lidar = config.lidar
    return lidar.fov_deg / (lidar.azimuths if lidar.fov_deg == 360 else max(lidar.azimuths - 1, 1))


def _equip(settings: Settings, name: str, vehicle: Vehicle, config: Config, fork: str) -> tuple[Equipment, list[str]]:
    place, lacks = f'"Vehicles" > {json.dumps(name)}', []
    if not vehicle.EnableCollisions:
        lacks.append(f'In {place}, set "EnableCollisions": true.')
    faults = {
        each: _lidar_fault(sensor, config, fork) for each, sensor in vehicle.Sensors.items() if sensor.SensorType == 6
    }
    lidar = next((each for each, fault in faults.items() if not fault), "")
    if not lidar:
        why = (
            "".join(f" Its lidar {json.dumps(each)} {fault}." for each, fault in faults.items()) or " It has no lidar."
        )
        lacks.append(
            f"{json.dumps(name)} needs a lidar that covers the config's.{why} "
            + _to_add(f'{place} > "Sensors"', LIDAR, _lidar(config))
        )
    instruments: dict[str, str] = {
        kind: next(iter(vehicle.enabled(kind)), "") for kind in config.sensed if kind not in IMAGES
    }
    lacks += [_to_add(f'{place} > "Sensors"', *_instrument(kind)) for kind, found in instruments.items() if not found]
    camera = next((each for each in settings.cameras(vehicle) if _camera_fits(settings, vehicle, each, config)), "")
    if not camera and set(config.sensed) & IMAGES:
        lacks.append(_to_add(f'{place} > "Cameras"', CAMERA, _camera(config)))
    sensor = vehicle.Sensors.get(lidar, Sensor())
    step = math.radians(_point_step(sensor, fork))
    return Equipment(name, lidar, sensor.DataFrame == SENSOR_FRAME, step, camera, instruments), lacks


def _point_step(sensor: Sensor, fork: str) -> float:
    """Degrees between the points of one channel."""
    if fork == COSYS:
        return abs(sensor.HorizontalFOVEnd - sensor.HorizontalFOVStart) / max(sensor.MeasurementsPerCycle - 1, 1)
    return 360 * sensor.RotationsPerSecond * sensor.NumberOfChannels / max(sensor.PointsPerSecond, 1e-9)


def _lidar_fault(sensor: Sensor, config: Config, fork: str) -> str | None:
    azimuths, elevations = map(np.degrees, lidar_angles(config.lidar))
    slack = max(float(np.diff(elevations).min(initial=12)) / 2, 0.5)
    swept = sensor.sweeps(-azimuths - sensor.Yaw) | sensor.sweeps(-azimuths - sensor.Yaw + 1)
    checks = (
        (not sensor.Enabled, 'is not "Enabled"'),
        (sensor.Range < config.lidar.range, f"reaches {sensor.Range:g} m, not {config.lidar.range:g}"),
        (abs(sensor.Pitch) + abs(sensor.Roll) > 1, "is tilted"),
        (np.linalg.norm(sensor.offset) > 0.5, "is over 0.5 m from the drone's centre"),
        (
            np.abs(elevations[:, None] - sensor.elevations).min(axis=1).max() > slack,
            f"has no channel near each of {', '.join(f'{angle:.3g}' for angle in elevations[:9])} degrees",
        ),
        (not swept.all(), f"does not sweep all of {config.lidar.fov_deg:g} degrees"),
        (sensor.RotationsPerSecond < SCANS_PER_SECOND, f"turns under {SCANS_PER_SECOND} times a second"),
        (_point_step(sensor, fork) > 1.01 * _azimuth_step(config), "has too few points"),
    )
    return next((fault for is_so, fault in checks if is_so), None)


def _camera_fits(settings: Settings, vehicle: Vehicle, name: str, config: Config) -> bool:
    camera, wanted = settings.cameras(vehicle)[name], config.camera
    captures = [settings.capture(camera, IMAGE_TYPES[kind]) for kind in config.sensed if kind in IMAGES]
    return (
        all(
            (each.Width, each.Height, each.FOV_Degrees) == (wanted.width, wanted.height, wanted.fov_deg)
            for each in captures
        )
        and (camera.Pitch, camera.Roll, camera.Yaw) == (wanted.pitch_deg, 0, 0)
        and math.dist(camera.offset, wanted.position) < 0.05
    )


def _to_add(place: str, name: str, value: Any) -> str:
    return f'Add to {place}:\n    "{name}": {json.dumps(value)}'
