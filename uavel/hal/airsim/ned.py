"""AirSim's frame and structs. Its (x, y, z) is our (x, −y, −z), for the world and for a drone's own axes alike."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from uavel.kernels import Array

FLIP = np.array([1.0, -1.0, -1.0])

Struct = dict[str, Any]


def vector(ours: Array) -> Struct:
    x, y, z = map(float, ours)
    return {"x_val": x, "y_val": 0.0 - y, "z_val": 0.0 - z}


def from_vector(struct: Mapping[str, float]) -> Array:
    return np.array([struct["x_val"], -struct["y_val"], -struct["z_val"]], float)


def quaternion(rotation: Array) -> Struct:
    roll, pitch, yaw = (angle / 2 for angle in angles_of(rotation))
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, (roll, pitch, yaw)), map(math.sin, (roll, pitch, yaw))
    x, y, z = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy
    return {"w_val": cr * cp * cy + sr * sp * sy, "x_val": x, "y_val": 0.0 - y, "z_val": 0.0 - z}


def from_quaternion(struct: Mapping[str, float]) -> Array:
    parts = (struct["w_val"], struct["x_val"], -struct["y_val"], -struct["z_val"])
    size = math.hypot(*parts) or 1
    w, x, y, z = (part / size for part in parts)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )


def pose(position: Array, rotation: Array) -> Struct:
    return {"position": vector(position), "orientation": quaternion(rotation)}


def angles_of(rotation: Array) -> tuple[float, float, float]:
    """Our roll, pitch and yaw."""
    (xx, xy, _), (yx, yy, _), (zx, zy, zz) = rotation.tolist()
    if (level := math.hypot(xx, yx)) < 1e-9:  # pointing straight up or down
        return 0.0, math.atan2(-zx, level), math.atan2(-xy, yy)
    return math.atan2(zy, zz), math.atan2(-zx, level), math.atan2(yx, xx)


def mounting(roll_deg: float, pitch_deg: float, yaw_deg: float) -> Array:
    """The rotation that `Roll`, `Pitch` and `Yaw` mean in settings.json."""
    roll, pitch, yaw = math.radians(roll_deg), -math.radians(pitch_deg), -math.radians(yaw_deg)
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, (roll, pitch, yaw)), map(math.sin, (roll, pitch, yaw))
    about_z, about_y = (
        np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]]),
        np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]]),
    )
    return about_z @ about_y @ np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
