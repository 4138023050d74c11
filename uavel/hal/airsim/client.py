"""AirSim's calls in our own frame and units, for AirSim 1.8.1, Colosseum and Cosys-AirSim.

Positions here are relative to each vehicle's own origin.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from uavel.hal.airsim import ned
from uavel.hal.airsim.rpc import Connection, LinkError
from uavel.hal.backend import SKY_DEPTH
from uavel.kernels import Array

AIRSIM, COLOSSEUM, COSYS = "AirSim", "Colosseum", "Cosys-AirSim"
IMAGE_TYPES = {"color": 0, "depth": 1, "segmentation": 5}
SENT_VOXELS = "uavelGetVoxelGrid"
_COSYS_VERSION, _RAIN = 4, 0
_LARGEST = 1e7  # no position, speed or reading is beyond this


def _fields(*names: str, **nested: Any) -> dict[str, Any]:
    return {name: nested.get(name) for name in names}


# Colosseum sends structs as arrays: these are their fields in order, as far as we read them.
_VECTOR, _QUATERNION = _fields("x_val", "y_val", "z_val"), _fields("w_val", "x_val", "y_val", "z_val")
_POSE = {"position": _VECTOR, "orientation": _QUATERNION}
_KINEMATICS = _POSE | {"linear_velocity": _VECTOR, "angular_velocity": _VECTOR}
_GNSS = _fields(
    "geo_point", "eph", "epv", "velocity", geo_point=_fields("latitude", "longitude", "altitude"), velocity=_VECTOR
)
_IMAGE = _fields(
    *("image_data_uint8", "image_data_float", "camera_position", "camera_name", "camera_orientation", "time_stamp"),
    *("message", "pixels_as_float", "compress", "width", "height"),
)
_REPLIES = {
    "getMultirotorState": _fields(
        "collision", "kinematics_estimated", "gps_location", "timestamp", kinematics_estimated=_KINEMATICS
    ),
    "simGetCollisionInfo": _fields("has_collided"),
    "simGetVehiclePose": _POSE,
    "simGetObjectPose": _POSE,
    "getLidarData": _fields("time_stamp", "point_cloud", "pose", pose=_POSE),
    "getImuData": {
        "time_stamp": None,
        "orientation": None,
        "angular_velocity": _VECTOR,
        "linear_acceleration": _VECTOR,
    },
    "getGpsData": {"time_stamp": None, "gnss": _GNSS},
    "getBarometerData": _fields("time_stamp", "altitude", "pressure"),
    "getMagnetometerData": {"time_stamp": None, "magnetic_field_body": _VECTOR},
}


class Motion(NamedTuple):
    time: int  # ns on the simulator's clock
    position: Array
    rotation: Array
    velocity: Array
    spin: Array  # rad/s about the drone's own axes


class Scan(NamedTuple):
    time: int
    points: Array  # [hits, 3] from the vehicle's origin, along the world's axes
    is_blocked: bool  # the sensor is inside something


def _parsing[**Arguments, Result](method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(method)
    def checked(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            return method(*arguments, **named)
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise LinkError(f"the reply for {method.__name__} was malformed ({error!r})") from None

    return checked


class Client:
    def __init__(self, connection: Connection) -> None:
        self._connection, self.call = connection, connection.call
        self.fork = COSYS if self.call("getServerVersion") == _COSYS_VERSION else AIRSIM
        self._moves: dict[str, int] = {}

    def detect_layout(self, vehicle: str) -> None:
        """Colosseum gives AirSim's version, and shows itself only by how it packs a struct."""
        if isinstance(self.call("getMultirotorState", vehicle), list):
            self.fork = COLOSSEUM

    @_parsing
    def settings_text(self) -> str:
        return _exactly(str, self.call("getSettingsString"))

    def close(self) -> None:
        self._connection.close()

    def move(self, vehicle: str, command: Array, seconds: float) -> None:
        """Starts a move and does not wait for it. More than one outstanding for a vehicle would hang the server."""
        self.stop(vehicle)
        x, y, z = ned.vector(command[:3]).values()
        yaw_mode = self._packed({"is_rate": True, "yaw_or_rate": 0.0 - math.degrees(command[3])})
        self._moves[vehicle] = self._connection.send("moveByVelocity", x, y, z, float(seconds), 0, yaw_mode, vehicle)

    def stop(self, vehicle: str) -> None:
        if vehicle in self._moves:
            cancel = functools.partial(self.call, "cancelLastTask", vehicle)
            cancel()
            self._connection.result(self._moves.pop(vehicle), cancel)  # a cancel can overtake its move

    def place(self, vehicle: str, motion: Motion) -> None:
        """simSetVehiclePose would keep the old velocity."""
        vectors = {"linear_velocity": motion.velocity, "angular_velocity": motion.spin}
        vectors |= dict.fromkeys(("linear_acceleration", "angular_acceleration"), np.zeros(3))
        state = ned.pose(motion.position, motion.rotation) | {
            name: ned.vector(value) for name, value in vectors.items()
        }
        self.call("simSetKinematics", self._packed(state), True, vehicle)

    def set_wind(self, velocity: Array) -> None:
        self.call("simSetWind", self._packed(ned.vector(velocity)))

    def voxel_grid(self, centre: Array, sides: Sequence[int], resolution: float, path: str) -> bytes | None:
        """AirSim writes the file itself. `uavel serve` writes only in its own folder, and sends the content instead."""
        request = (self._packed(ned.vector(centre)), *sides, resolution)
        try:
            self.call("simCreateVoxelGrid", *request, path)
        except LinkError as error:
            if SENT_VOXELS not in str(error):
                raise
            return bytes(self.call(SENT_VOXELS, *request))
        return None

    def set_rain(self, rain: float) -> None:
        self.call("simEnableWeather", rain > 0)
        self.call("simSetWeatherParameter", _RAIN, float(rain))

    @_parsing
    def motion(self, vehicle: str) -> Motion:
        state = self._read("getMultirotorState", vehicle)
        kinematics = state["kinematics_estimated"]
        position, velocity, spin = (
            ned.from_vector(kinematics[key]) for key in ("position", "linear_velocity", "angular_velocity")
        )
        rotation = ned.from_quaternion(kinematics["orientation"])
        _sound(np.vstack([position, velocity, spin, rotation]))
        return Motion(_exactly(int, state["timestamp"]), position, rotation, velocity, spin)

    @_parsing
    def has_collided(self, vehicle: str) -> bool:
        """Since the last call: asking clears it."""
        return _exactly(bool, self._read("simGetCollisionInfo", vehicle)["has_collided"])

    @_parsing
    def origin(self, vehicle: str) -> Array | None:
        """From PlayerStart; None if there is no such object. Both poses are the drawn actor's, so they lag alike."""
        placed = ned.from_vector(self._read("simGetObjectPose", vehicle, *[True] * (self.fork == COSYS))["position"])
        if np.isnan(placed).all():
            return None
        return _sound(placed - ned.from_vector(self._read("simGetVehiclePose", vehicle)["position"]))

    @_parsing
    def scan(self, vehicle: str, lidar: str, in_sensor_frame: bool, now: Motion) -> Scan:
        data = self._read("getLidarData", lidar, vehicle)
        time, cloud = _exactly(int, data["time_stamp"]), _exactly(list, data["point_cloud"])
        count = len(cloud) // 3 * 3  # old releases send one value for no points
        points = _sound(np.fromiter(cloud, float, count)).reshape(-1, 3) * ned.FLIP
        position = _sound(ned.from_vector(data["pose"]["position"]))
        rotation = _sound(ned.from_quaternion(data["pose"]["orientation"]))
        if self.fork == COSYS:  # its pose is only the mounting, and its misses are zeros
            age = (now.time - time) / 1e9
            turned = now.rotation @ ned.mounting(*np.degrees(-age * now.spin) * ned.FLIP)
            position, rotation = now.position - age * now.velocity + turned @ position, turned @ rotation
            return Scan(time, position + points[points.any(axis=1)] @ rotation.T, False)
        offsets = points @ rotation.T if in_sensor_frame else points - position
        return Scan(time, position + offsets, is_blocked=len(points) > 0 and bool(np.abs(offsets[0]).max() < 1e-3))

    @_parsing
    def images(self, vehicle: str, camera: str, kinds: Sequence[str], size: tuple[int, int]) -> dict[str, Array] | None:
        """None if any came back empty, or in another size than (rows, columns)."""
        requests = [
            {
                "camera_name": camera,
                "image_type": IMAGE_TYPES[kind],
                "pixels_as_float": kind == "depth",
                "compress": False,
            }
            | ({"annotation_name": ""} if self.fork == COSYS else {})
            for kind in kinds
        ]
        replies = self.call("simGetImages", [*map(self._packed, requests)], vehicle, *[False] * (self.fork != COSYS))
        images = {}
        for kind, reply in zip(kinds, (_named(reply, _IMAGE) for reply in replies), strict=False):
            values, layers = (reply["image_data_float"], 1) if kind == "depth" else (reply["image_data_uint8"], 3)
            if (reply["height"], reply["width"]) != size or len(values) != math.prod(size) * layers:
                return None
            if kind == "depth":
                depths = np.fmin(np.fromiter(values, float, len(values)), SKY_DEPTH)
                images[kind] = _sound(depths).astype(np.float32).reshape(size)
            else:
                pixels = np.frombuffer(values, np.uint8).reshape(*size, 3)
                images[kind] = pixels if self.fork == COSYS else pixels[..., ::-1]
        return images if len(images) == len(kinds) else None

    @_parsing
    def instrument(self, vehicle: str, kind: str, name: str) -> Array:
        """Laid out as `Readings.sensors` says."""
        data = self._read(f"get{kind.capitalize()}Data", name, vehicle)
        if kind == "imu":
            parts = [ned.from_vector(data["linear_acceleration"]), ned.from_vector(data["angular_velocity"])]
        elif kind == "gps":
            place = [data["gnss"]["geo_point"][key] for key in ("latitude", "longitude", "altitude")]
            parts = [np.fromiter(place, float), ned.from_vector(data["gnss"]["velocity"])]
        elif kind == "barometer":
            parts = [np.fromiter((data["altitude"], data["pressure"]), float)]
        else:
            parts = [ned.from_vector(data["magnetic_field_body"])]
        return _sound(np.concatenate(parts))

    def _read(self, method: str, *arguments: Any) -> Any:
        return _named(self.call(method, *arguments), _REPLIES[method])

    def _packed(self, struct: Any) -> Any:
        if self.fork == COLOSSEUM and isinstance(struct, dict):
            return [self._packed(value) for value in struct.values()]
        return struct


def _exactly[Result](kind: type[Result], value: Any) -> Result:
    if type(value) is not kind:
        raise TypeError(f"not {kind.__name__}")
    return value


def _sound(values: Array) -> Array:
    """One NaN in an observation would spread to every weight of the networks."""
    if not np.abs(values).max(initial=0) < _LARGEST:
        raise ValueError("a number is not finite, or absurd")
    return values


def _named(value: Any, fields: dict[str, Any] | None) -> Any:
    if fields is None or isinstance(value, dict):
        return value
    return {name: _named(item, inner) for (name, inner), item in zip(fields.items(), value, strict=False)}
