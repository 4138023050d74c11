"""What a config needs of AirSim's settings: it writes them, and holds a user's own against them."""

import json
import math
from typing import Any, NamedTuple

from uavel.config.hardware import IMAGES
from uavel.config.schema import Config
from uavel.hal.airsim.client import IMAGE_TYPES
from uavel.hal.airsim.lidar import lidar_fault, lidar_settings, point_step
from uavel.hal.airsim.settings import SENSOR_FRAME, SENSOR_TYPES, Camera, Sensor, Settings, Vehicle

LIDAR, CAMERA = "UavelLidar", "UavelCamera"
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
    if not settings.has_steppable_clock:
        problems.append('Set "ClockType": "SteppableClock". Any other clock runs on while the world is paused.')
    if settings.PhysicsEngineName not in ("", "FastPhysicsEngine"):
        problems.append('Set "PhysicsEngineName": "FastPhysicsEngine". With any other, AirSim does not fly the drone.')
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
        vehicle = _vehicle(config, len(settings.Vehicles) * settings.lists_vehicles + index)
        problems.append(_to_add('"Vehicles"', next(free_names), vehicle))
    return Verdict([equipment for equipment, _ in fits], problems, notes)


def _vehicle(config: Config, index: int) -> dict[str, Any]:
    sensors = {LIDAR: lidar_settings(config.lidar)} | dict(
        _instrument(kind) for kind in config.sensed if kind not in IMAGES
    )
    place = {"X": 0, "Y": _SPAWN_GAP * index, "Z": 0}
    return {"VehicleType": "SimpleFlight", **place, "Sensors": sensors, "Cameras": {CAMERA: _camera(config)}}


def _instrument(kind: str) -> tuple[str, dict[str, Any]]:
    return f"Uavel{kind.capitalize()}", {"SensorType": SENSOR_TYPES[kind], "Enabled": True}


def _camera(config: Config) -> dict[str, Any]:
    camera, (x, y, z) = config.camera, config.camera.position
    size = {"Width": camera.width, "Height": camera.height, "FOV_Degrees": camera.fov_deg}
    place = {"X": x, "Y": 0.0 - y, "Z": 0.0 - z, "Pitch": camera.pitch_deg, "Roll": 0, "Yaw": 0}
    return place | {"CaptureSettings": [{"ImageType": number, **size} for number in IMAGE_TYPES.values()]}


def _equip(settings: Settings, name: str, vehicle: Vehicle, config: Config, fork: str) -> tuple[Equipment, list[str]]:
    place, lacks = f'"Vehicles" > {json.dumps(name)}', []
    if not vehicle.EnableCollisions:
        lacks.append(f'In {place}, set "EnableCollisions": true.')
    lidars = {each: sensor for each, sensor in vehicle.Sensors.items() if sensor.SensorType == SENSOR_TYPES["lidar"]}
    faults = {each: lidar_fault(sensor, config.lidar, fork) for each, sensor in lidars.items()}
    lidar = next((each for each, fault in faults.items() if not fault), "")
    if not lidar:
        why = (
            "".join(f" Its lidar {json.dumps(each)} {fault}." for each, fault in faults.items()) or " It has no lidar."
        )
        lacks.append(
            f"{json.dumps(name)} needs a lidar that covers the config's.{why} "
            + _to_add(f'{place} > "Sensors"', LIDAR, lidar_settings(config.lidar))
        )
    instruments: dict[str, str] = {
        kind: next(iter(vehicle.enabled(kind)), "") for kind in config.sensed if kind not in IMAGES
    }
    lacks += [_to_add(f'{place} > "Sensors"', *_instrument(kind)) for kind, found in instruments.items() if not found]
    cameras = settings.cameras(vehicle)
    camera = next((each for each in cameras if _camera_fits(settings, cameras[each], config)), "")
    if not camera and set(config.sensed) & IMAGES:
        lacks.append(_to_add(f'{place} > "Cameras"', CAMERA, _camera(config)))
    sensor = lidars.get(lidar, Sensor(SensorType=SENSOR_TYPES["lidar"]))
    step = math.radians(point_step(sensor, fork))
    return Equipment(name, lidar, sensor.DataFrame == SENSOR_FRAME, step, camera, instruments), lacks


def _camera_fits(settings: Settings, camera: Camera, config: Config) -> bool:
    wanted = config.camera
    captures = [settings.capture(camera, IMAGE_TYPES[kind]) for kind in config.sensed if kind in IMAGES]
    return (
        all(
            (each.Width, each.Height, each.FOV_Degrees) == (wanted.width, wanted.height, wanted.fov_deg)
            and each.ProjectionMode.lower() != "orthographic"
            for each in captures
        )
        and camera.is_fixed
        and (camera.Pitch, camera.Roll, camera.Yaw) == (wanted.pitch_deg, 0, 0)
        and math.dist(camera.offset, wanted.position) < 0.05
    )


def _to_add(place: str, name: str, value: Any) -> str:
    return f'Add to {place}:\n    "{name}": {json.dumps(value)}'
