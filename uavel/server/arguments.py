"""The types that AirSim's calls take, checked as strictly as its own server checks them."""

import math
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from uavel.hal.airsim import ned
from uavel.kernels import Array

MAX_ITEMS = 10_000
_LARGEST = 1e7  # m, m/s


class RefusalError(Exception):
    """Its text goes to the client as the text of AirSim's exception would."""


class Vector(NamedTuple):
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @property
    def ours(self) -> Array:
        return sane(self.x_val, -self.y_val, -self.z_val)


class Quaternion(NamedTuple):
    w_val: float = 1.0
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @property
    def ours(self) -> Array:
        sane(*self)
        return ned.from_quaternion(self._asdict())


class Pose(NamedTuple):
    position: Vector = Vector()
    orientation: Quaternion = Quaternion()


class Kinematics(NamedTuple):
    position: Vector = Vector()
    orientation: Quaternion = Quaternion()
    linear_velocity: Vector = Vector()
    angular_velocity: Vector = Vector()


class YawMode(NamedTuple):
    is_rate: bool = True
    yaw_or_rate: float = 0.0


class ImageRequest(NamedTuple):
    camera_name: str = ""
    image_type: int = 0
    pixels_as_float: bool = False
    compress: bool = False


def sane(*values: float, largest: float = _LARGEST) -> Array:
    """AirSim would take a NaN, and send the vehicle away at speed."""
    if not all(math.isfinite(value) and abs(value) <= largest for value in values):
        raise RefusalError(f"A value is not finite, or is beyond {largest:g}")
    return np.array(values)


def converted(value: Any, kind: Any) -> Any:
    """An integer passes as a float, and nothing else as anything else. A struct's unknown keys are dropped."""
    if get_origin(kind) is list and type(value) is list and len(value) <= MAX_ITEMS:
        return [converted(item, get_args(kind)[0]) for item in value]
    if hasattr(kind, "_fields") and type(value) is dict:
        fields = _FIELDS[kind]
        return kind(**{key: converted(item, fields[key]) for key, item in value.items() if key in fields})
    if type(value) is kind or (kind is float and type(value) is int):
        return kind(value)
    raise RefusalError("std::bad_cast")


_FIELDS = {kind: get_type_hints(kind) for kind in (Vector, Quaternion, Pose, Kinematics, YawMode, ImageRequest)}
