"""AirSim's settings.json, read as AirSim reads it: unknown keys are ignored, and each key has AirSim's default."""

import json
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from uavel.config.document import dotted
from uavel.errors import InputError
from uavel.hal.airsim import ned
from uavel.kernels import Array

MAX_BYTES, MAX_VEHICLES, MAX_CHANNELS = 2**20, 64, 1024
MAX_POINTS = 100_000  # in a scan: AirSim's own cap
MAX_WIND = 100.0  # m/s along an axis
_MAX_PARTS = 32  # sensors or cameras of a vehicle, and captures of a camera
SENSOR_TYPES = {"barometer": 1, "imu": 2, "gps": 3, "magnetometer": 4, "distance": 5, "lidar": 6}
SENSOR_FRAME, SPAWN_FRAME = DATA_FRAMES = "SensorLocalFrame", "VehicleInertialFrame"

# The poses of the quadrotor's five cameras, roughly. Their numbers are other names for them.
BUILT_IN_CAMERAS = {
    "front_center": (0.25, 0, 0, 0, 0, 0),
    "front_right": (0.25, 0.125, 0, 0, 0, 0),
    "front_left": (0.25, -0.125, 0, 0, 0, 0),
    "bottom_center": (0, 0, 0.1, 0, -90, 0),
    "back_center": (-0.25, 0, 0, 0, 0, 180),
}

Whole = Annotated[int, BeforeValidator(lambda value: int(value) if type(value) is float else value)]
Number = Annotated[float, Field(ge=-1e7, le=1e7)]
Speed = Annotated[float, Field(ge=-MAX_WIND, le=MAX_WIND)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="ignore", strict=True, allow_inf_nan=False, defer_build=True)


class Mounted(_Part):
    X: Number = 0
    Y: Number = 0
    Z: Number = 0
    Roll: Number = 0
    Pitch: Number = 0
    Yaw: Number = 0

    @property
    def offset(self) -> Array:
        return np.array([self.X, self.Y, self.Z]) * ned.FLIP

    @property
    def rotation(self) -> Array:
        return ned.mounting(self.Roll, self.Pitch, self.Yaw)


class Capture(_Part):
    ImageType: Whole = 0
    Width: Whole = Field(256, ge=2, le=4096)
    Height: Whole = Field(144, ge=2, le=4096)
    FOV_Degrees: float = Field(90, ge=0.01, lt=180)
    ProjectionMode: str = ""


class Stabiliser(_Part):
    Stabilization: float = 0


class Camera(Mounted):
    CaptureSettings: list[Capture] = Field([], max_length=_MAX_PARTS)
    Gimbal: Stabiliser = Field(default_factory=Stabiliser)
    External: bool = False  # Cosys-AirSim's

    @property
    def is_fixed(self) -> bool:
        """To the hull, at a known place: AirSim takes NaN for each part of the pose that is left out."""
        return self.model_fields_set >= set(Mounted.model_fields) and not (self.External or self.Gimbal.Stabilization)


class Sensor(Mounted):
    SensorType: Whole = Field(ge=1)
    Enabled: bool = False
    # A lidar's.
    NumberOfChannels: Whole = Field(16, ge=1, le=MAX_CHANNELS)
    Range: float = Field(100, gt=0, le=1e7)
    PointsPerSecond: Whole = Field(100_000, ge=0, lt=2**31)
    RotationsPerSecond: Whole = Field(10, ge=0, le=10_000)
    VerticalFOVUpper: Number = -15
    VerticalFOVLower: Number = -45
    HorizontalFOVStart: Number = 0
    HorizontalFOVEnd: Number = 359
    DataFrame: str = SPAWN_FRAME
    # A lidar's, in Cosys-AirSim alone.
    MeasurementsPerCycle: Whole = Field(512, ge=1, lt=2**31)
    UpdateFrequency: float = 10
    LimitPoints: bool = True
    External: bool = False
    # A distance sensor's.
    MinDistance: float = 0.2
    MaxDistance: float = Field(40, gt=0, le=1e7)

    @property
    def elevations(self) -> Array:
        """Degrees. One channel lies at the upper limit."""
        return np.linspace(self.VerticalFOVUpper, self.VerticalFOVLower, self.NumberOfChannels)

    def points_in_a_channel(self, seconds: float) -> int:
        """Over a scan that long, counting those outside the field of view."""
        return round(min(self.PointsPerSecond * seconds, MAX_POINTS) / self.NumberOfChannels)

    def sweeps(self, azimuths: Array, slack: float = 0) -> Array:
        """Which of these, in degrees to the right of the sensor's x, lie in its field of view."""
        width = (self.HorizontalFOVEnd - self.HorizontalFOVStart) % 360 or 360
        return (azimuths - self.HorizontalFOVStart + slack) % 360 <= width + 2 * slack


class Vehicle(Mounted):
    VehicleType: str = ""
    AutoCreate: bool = True
    EnableCollisions: bool = True
    DefaultVehicleState: str = "Armed"
    Cameras: dict[str, Camera] = Field({}, max_length=_MAX_PARTS)
    Sensors: dict[str, Sensor] = Field({}, max_length=_MAX_PARTS)

    @property
    def offset(self) -> Array:
        """AirSim ignores a place that lacks any of the three."""
        return super().offset * (self.model_fields_set >= {"X", "Y", "Z"})

    def enabled(self, kind: str) -> dict[str, Sensor]:
        return {name: s for name, s in sorted(self.Sensors.items()) if s.Enabled and s.SensorType == SENSOR_TYPES[kind]}


class GeoPoint(_Part):
    Latitude: float = Field(47.641468, gt=-90, lt=90)
    Longitude: Number = -122.140165
    Altitude: Number = 122


class Airflow(Mounted):
    X: Speed = 0
    Y: Speed = 0
    Z: Speed = 0


class Settings(_Part):
    SimMode: str = ""
    ClockSpeed: float = Field(1, ge=0.001, le=1000)
    ClockType: str = ""
    PhysicsEngineName: str = ""
    LocalHostIp: str = ""
    ApiServerPort: Whole = 41451
    EnableRpc: bool = True
    OriginGeopoint: GeoPoint = Field(default_factory=GeoPoint)
    Wind: Airflow = Field(default_factory=Airflow)
    CameraDefaults: Camera = Field(default_factory=Camera)
    DefaultSensors: dict[str, Sensor] | None = Field(None, max_length=_MAX_PARTS)
    Vehicles: dict[str, Vehicle] = Field({}, max_length=MAX_VEHICLES)

    lists_vehicles: bool = Field(False, exclude=True)  # else there is a default one, until any is listed

    @model_validator(mode="after")
    def _with_defaults(self) -> Self:
        """A vehicle gets each default sensor of a type that it does not list itself."""
        self.lists_vehicles = bool(self.Vehicles)
        vehicles = self.Vehicles or {"SimpleFlight": Vehicle(VehicleType="SimpleFlight")}
        self.Vehicles = {name: vehicles[name] for name in sorted(vehicles) if vehicles[name].AutoCreate}
        usual = {kind: Sensor(SensorType=number, Enabled=True) for kind, number in SENSOR_TYPES.items() if number <= 4}
        for vehicle in self.Vehicles.values():
            listed = {sensor.SensorType for sensor in vehicle.Sensors.values()}
            defaults = usual if self.DefaultSensors is None else self.DefaultSensors
            vehicle.Sensors = vehicle.Sensors | {name: s for name, s in defaults.items() if s.SensorType not in listed}
        return self

    @property
    def clock_speed(self) -> float:
        """AirSim rounds a speed above 1 down."""
        return self.ClockSpeed if self.ClockSpeed < 1 else float(int(self.ClockSpeed))

    @property
    def has_steppable_clock(self) -> bool:
        has_px4 = any(vehicle.VehicleType.lower() == "px4multirotor" for vehicle in self.Vehicles.values())
        return self.ClockType == "SteppableClock" or not (self.ClockType or has_px4)

    @property
    def home(self) -> tuple[float, float, float]:
        return self.OriginGeopoint.Latitude, self.OriginGeopoint.Longitude, self.OriginGeopoint.Altitude

    def capture(self, camera: Camera, image_type: int) -> Capture:
        """Each image type has a size of its own."""
        stated = reversed([*self.CameraDefaults.CaptureSettings, *camera.CaptureSettings])
        return next((capture for capture in stated if capture.ImageType == image_type), Capture())

    def cameras(self, vehicle: Vehicle) -> dict[str, Camera]:
        """One that is listed starts from CameraDefaults, even where it replaces a built-in one."""
        inherited = self.CameraDefaults.model_dump(exclude_unset=True, exclude={"CaptureSettings"})
        cameras = {name: inherited | each.model_dump(exclude_unset=True) for name, each in vehicle.Cameras.items()}
        for name, place in BUILT_IN_CAMERAS.items():
            pose = dict(zip(Mounted.model_fields, place, strict=True))
            cameras.setdefault(name, inherited | pose)
        return {name: Camera.model_validate(stated) for name, stated in cameras.items()}


def read_settings_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        _check_size(content, str(path))
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"backend.settings: {path} cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def _check_size(content: bytes, source: str) -> None:
    if len(content) > MAX_BYTES:
        raise InputError(f"{source}: larger than {MAX_BYTES >> 20} MB, the limit for AirSim settings.")


def parse_settings(text: str, source: str) -> Settings:
    _check_size(text.encode(errors="replace"), source)

    def refuse(constant: str) -> Any:
        raise json.JSONDecodeError(f"{constant} is not a number", text, text.find(constant))

    try:
        document = json.loads(text.removeprefix("\ufeff").rstrip() or "{}", parse_constant=refuse)
        json.dumps(document, ensure_ascii=False).encode()  # an escape can spell half a character
        return Settings.model_validate(document)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source}, line {error.lineno}: not valid JSON ({error.msg}), so AirSim will not start with it. "
            "Remove any comment, NaN, and comma before a closing bracket."
        ) from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{source}: {dotted(fault['loc']) or 'the file'}: {fault['msg']}.") from None
    except RecursionError, ValueError, OverflowError:
        raise InputError(f"{source}: nested too deeply, or has a number too long or a broken \\u escape.") from None
