"""What the depth camera has lately seen around the drone.

A hull is wider than the view just ahead of it, so a door frame leaves the picture well before it is passed. Each
sector around the drone therefore keeps the nearest point that has been seen at about the drone's height.
"""

import math

import numpy as np

from uavel.config.schema import Config
from uavel.hal.backend import SKY_DEPTH, Platform, Readings
from uavel.hal.optics import Mount, focal_length
from uavel.kernels import Array, kernel

SECTORS = 24
_SAMPLES = (24, 32)  # rows and columns of the image that are looked at, at least
_AGE = 3  # a point is x, y, z and its age in seconds
UNSEEN = 1e9
MOMENT = 1e-3  # s; so that rounding does not decide in which step a point is forgotten


class Recall:
    def __init__(self, config: Config, platform: Platform) -> None:
        self._mount, self._focal = Mount(config.camera), focal_length(config.camera.width, config.camera.fov_deg)
        self._band, self._seconds = platform.radius + config.task.margin, config.task.memory
        self.points = np.full((platform.drones, SECTORS, 4), UNSEEN)

    def begin(self, mask: Array, readings: Readings) -> None:
        self.points[mask] = UNSEEN
        self.note(mask, readings)

    def note(self, mask: Array, readings: Readings) -> None:
        self.points[mask, :, _AGE] += readings.elapsed[mask, None]
        cameras = (readings.sensors["depth"], *self._mount.poses(readings.position, readings.rotation), self._focal)
        _note(self.points, np.flatnonzero(mask), readings.position, readings.yaw, *cameras, self._band, self._seconds)

    def distances(self, readings: Readings) -> Array:
        """[drones, SECTORS], anticlockwise from the tail."""
        return np.linalg.norm(self.points[..., :_AGE] - readings.position[:, None], axis=2)


@kernel
def strides(height: int, width: int) -> tuple[int, int]:
    return max(height // _SAMPLES[0], 1), max(width // _SAMPLES[1], 1)


@kernel
def _keep(kept: Array, squares: Array, centre: Array, yaw: float, x: float, y: float, z: float, age: float) -> None:
    dx, dy, dz = x - centre[0], y - centre[1], z - centre[2]
    sector = int((math.atan2(dy, dx) - yaw + 3 * math.pi) * SECTORS / (2 * math.pi) + 0.5) % SECTORS
    square = dx * dx + dy * dy + dz * dz
    if square < squares[sector]:
        squares[sector] = square
        kept[sector, 0], kept[sector, 1], kept[sector, 2], kept[sector, _AGE] = x, y, z, age


@kernel
def _note(
    points: Array,
    drones: Array,
    positions: Array,
    yaws: Array,
    depths: Array,
    eyes: Array,
    turns: Array,
    focal: float,
    band: float,
    seconds: float,
) -> None:
    _, height, width = depths.shape
    row_step, column_step = strides(height, width)
    squares = np.empty(SECTORS)
    for drone in drones:
        old, kept, centre, eye, turn = points[drone].copy(), points[drone], positions[drone], eyes[drone], turns[drone]
        kept[:], squares[:] = UNSEEN, UNSEEN**2
        for column in range(0, width, column_step):
            left, nearest, its_up = (width / 2 - column - 0.5) / focal, SKY_DEPTH, 0.0
            for row in range(0, height, row_step):
                up, depth = (height / 2 - row - 0.5) / focal, depths[drone, row, column]
                above = eye[2] - centre[2] + depth * (turn[2, 0] + left * turn[2, 1] + up * turn[2, 2])
                if depth < nearest and abs(above) < band:
                    nearest, its_up = depth, up
            if nearest < SKY_DEPTH:
                x = eye[0] + nearest * (turn[0, 0] + left * turn[0, 1] + its_up * turn[0, 2])
                y = eye[1] + nearest * (turn[1, 0] + left * turn[1, 1] + its_up * turn[1, 2])
                z = eye[2] + nearest * (turn[2, 0] + left * turn[2, 1] + its_up * turn[2, 2])
                _keep(kept, squares, centre, yaws[drone], x, y, z, 0.0)
        for sector in range(SECTORS):
            if old[sector, _AGE] < seconds - MOMENT:
                x, y, z, age = old[sector, 0], old[sector, 1], old[sector, 2], old[sector, _AGE]
                _keep(kept, squares, centre, yaws[drone], x, y, z, age)
