"""Where the camera is on the drone, and where each of its pixels looks."""

import math

import numpy as np

from uavel.config.hardware import CameraConfig
from uavel.kernels import Array


def focal_length(width: int, fov_deg: float) -> float:
    """In pixels. The field of view is horizontal, as in AirSim."""
    return width / 2 / math.tan(math.radians(fov_deg) / 2)


class Mount:
    def __init__(self, camera: CameraConfig) -> None:
        cos, sin = math.cos(math.radians(camera.pitch_deg)), math.sin(math.radians(camera.pitch_deg))
        self.offset, self.turn = np.array(camera.position), np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])

    def poses(self, positions: Array, rotations: Array) -> tuple[Array, Array]:
        """The cameras', from the drones'. A camera looks along its first axis; the others are its left and its up."""
        return positions + rotations @ self.offset, rotations @ self.turn
