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

MAX_BYTES, MAX_VEHICLES = 2**20, 64
SENSOR_TYPES = {"barometer": 1, "imu": 2, "gps": 3, "magnetometer": 4, "distance": 5, "lidar": 6}
SENSOR_FRAME = "SensorLocalFrame"

# Where AirSim's quadrotor carries its five cameras, roughly: X, Y, Z, Pitch, Yaw. Their numbers are other names.
BUILT_IN_CAMERAS = {
    "front_center": (0.25, 0, 0, 0, 0),
    "front_right": (0.25, 0.125, 0, 0, 0),
    "front_left": (0.25, -0.125, 0, 0, 0),
    "bottom_center": (0, 0, 0.1, -90, 0),
    "back_center": (-0.25, 0, 0, 0, 180),
}

Whole = Annotated[int, BeforeValidator(lambda value: int(value) if type(value) is float else value)]
Metres = Annotated[float, Field(ge=-1e7, le=1e7)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="ignore", strict=True, allow_inf_nan=False, defer_build=True)


class Mounted(_Part):
    X: Metres | None = None
    Y: Metres | None = None
    Z: Metres | None = None
    Roll: float = 0
    Pitch: float = 0
    Yaw: float = 0

    @property
    def offset(self) -> Array:
        return np.array([self.X or 0, self.Y or 0, self.Z or 0]) * ned.FLIP

    @property
    def rotation(self) -> Array:
        return ned.mounting(self.Roll, self.Pitch, self.Yaw)


class Capture(_Part):
    ImageType: Whole = 0
    Width: Whole = Field(256, ge=2, le=4096)
    Height: Whole = Field(144, ge=2, le=4096)
    FOV_Degrees: float = Field(90, gt=0, lt=180)


class Camera(Mounted):
    CaptureSettings: list[Capture] = []


class Sensor(Mounted):
    SensorType: Whole = 0
    Enabled: bool = False
    # A lidar's.
    NumberOfChannels: Whole = Field(16, ge=1, le=4096)
    Range: float = Field(100, gt=0, le=1e7)
    PointsPerSecond: float = Field(100_000, ge=0)
    MeasurementsPerCycle: Whole = Field(512, ge=1)  # Cosys-AirSim's word for it
    RotationsPerSecond: float = Field(10, ge=0)
    VerticalFOVUpper: float = -15
    VerticalFOVLower: float = -45
    HorizontalFOVStart: float = 0
    HorizontalFOVEnd: float = 359
    DataFrame: str = "VehicleInertialFrame"
    # A distance sensor's.
    MinDistance: float = 0.2
    MaxDistance: float = Field(40, gt=0, le=1e7)

    @property
    def elevations(self) -> Array:
        """Degrees. One channel lies at the upper limit."""
        return np.linspace(self.VerticalFOVUpper, self.VerticalFOVLower, self.NumberOfChannels)

    def sweeps(self, azimuths: Array) -> Array:
        """Which of these, in degrees to the right of the sensor's x, lie in its field of view."""
        width = (self.HorizontalFOVEnd - self.HorizontalFOVStart) % 360 or 360
        return (azimuths - self.HorizontalFOVStart) % 360 <= width


class Vehicle(Mounted):
    VehicleType: str = ""
    AutoCreate: bool = True
    EnableCollisions: bool = True
    DefaultVehicleState: str = "Armed"
    Cameras: dict[str, Camera] = {}
    Sensors: dict[str, Sensor] = {}

    def enabled(self, kind: str) -> dict[str, Sensor]:
        return {name: s for name, s in sorted(self.Sensors.items()) if s.Enabled and s.SensorType == SENSOR_TYPES[kind]}


class GeoPoint(_Part):
    Latitude: float = Field(47.641468, gt=-90, lt=90)
    Longitude: float = -122.140165
    Altitude: Metres = 122


class Settings(_Part):
    SimMode: str = ""
    ClockSpeed: float = Field(1, gt=0, le=1000)
    LocalHostIp: str = ""
    ApiServerPort: Whole = 41451
    EnableRpc: bool = True
    OriginGeopoint: GeoPoint = Field(default_factory=GeoPoint)
    Wind: Mounted = Field(default_factory=Mounted)
    CameraDefaults: Camera = Field(default_factory=Camera)
    DefaultSensors: dict[str, Sensor] | None = None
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
            vehicle.Sensors = {name: s for name, s in defaults.items() if s.SensorType not in listed} | vehicle.Sensors
        return self

    @property
    def clock_speed(self) -> float:
        """AirSim rounds a speed above 1 down."""
        return self.ClockSpeed if self.ClockSpeed < 1 else float(int(self.ClockSpeed))

    @property
    def home(self) -> tuple[float, float, float]:
        return self.OriginGeopoint.Latitude, self.OriginGeopoint.Longitude, self.OriginGeopoint.Altitude

    def capture(self, camera: Camera, image_type: int) -> Capture:
        """Each image type has a size of its own."""
        stated = reversed([*self.CameraDefaults.CaptureSettings, *camera.CaptureSettings])
        return next((capture for capture in stated if capture.ImageType == image_type), Capture())

    def cameras(self, vehicle: Vehicle) -> dict[str, Camera]:
        cameras = dict(vehicle.Cameras)
        for name, place in BUILT_IN_CAMERAS.items():
            usual = dict(zip(("X", "Y", "Z", "Pitch", "Yaw"), place, strict=True))
            stated = vehicle.Cameras[name].model_dump(exclude_unset=True) if name in vehicle.Cameras else {}
            cameras[name] = Camera.model_validate(usual | stated)
        return cameras


def read_settings_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1).decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"backend.settings: {path} cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text, so AirSim cannot read it. Save it as UTF-8.") from None


def parse_settings(text: str, source: str) -> Settings:
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise InputError(f"{source}: larger than 1 MB, the limit for AirSim settings.")

    def refuse(constant: str) -> Any:
        raise json.JSONDecodeError(f"{constant} is not a number", text, text.find(constant))

    try:
        return Settings.model_validate(json.loads(text.removeprefix("\ufeff").rstrip() or "{}", parse_constant=refuse))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source}, line {error.lineno}: not valid JSON ({error.msg}), so AirSim will not start with it. "
            "Remove any comment, NaN, and comma before a closing bracket."
        ) from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{source}: {dotted(fault['loc']) or 'the file'}: {fault['msg']}.") from None
    except (RecursionError, ValueError, OverflowError):
        raise InputError(f"{source}: nested too deeply, or a number in it is too long.") from None
