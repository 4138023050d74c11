"""Where the 3D view looks from."""

import math
from typing import NamedTuple

import numpy as np

from uavel.engine.flight import Flight, Pose
from uavel.kernels import Array

VIEWS = ("Chase", "First person", "Orbit")


class Camera(NamedTuple):
    position: Array
    rotation: Array  # columns: ahead, left, up
    fov: float  # vertical, rad


def looking(yaw: float, down: float) -> Array:
    cy, sy, cd, sd = math.cos(yaw), math.sin(yaw), math.cos(down), math.sin(down)
    return np.array([[cy * cd, -sy, cy * sd], [sy * cd, cy, sy * sd], [-sd, 0, cd]])


def drawn_size(flight: Flight) -> float:
    """The radius at which the drone is drawn: its own, unless that would be too small to see."""
    bounds = flight.scene.bounds
    return flight.platform.radius or float((bounds[1] - bounds[0]).max()) / 150


class CameraRig:
    """The three cameras, and what the user has done to them with the mouse."""

    def __init__(self) -> None:
        self.view = VIEWS[0]
        self._chase_yaw: float | None = None
        self._orbit_yaw, self._orbit_down = math.radians(65), math.radians(42)
        self._pan = np.zeros(3)  # in shares of the world's length
        self._zoom = dict.fromkeys(VIEWS, 1.0)

    def next_view(self) -> None:
        self.view = VIEWS[(VIEWS.index(self.view) + 1) % len(VIEWS)]

    def jump(self) -> None:
        """For a new flight: do not swing round from the last one."""
        self._chase_yaw = None

    def turn(self, right: float, down: float) -> None:
        self.view = "Orbit"
        self._orbit_yaw -= right
        self._orbit_down = min(max(self._orbit_down + down, 0.03), math.pi / 2)

    def pan(self, right: float, down: float) -> None:
        self.view = "Orbit"
        self._pan = (self._pan + looking(self._orbit_yaw, 0) @ (down, right, 0) * self._zoom["Orbit"]).clip(-0.6, 0.6)

    def zoom(self, notches: float) -> None:
        self._zoom[self.view] = min(max(self._zoom[self.view] * 0.87**notches, 0.05), 8)

    def camera(self, flight: Flight, pose: Pose, elapsed: float) -> Camera:
        """`elapsed` is the seconds since the last frame."""
        bounds = flight.scene.bounds
        if self.view == "First person":
            return Camera(pose.position, np.ascontiguousarray(pose.rotation), math.radians(70))
        if self.view == "Orbit":
            length = float(np.linalg.norm((bounds[1] - bounds[0])[:2]))
            centre = np.array([*bounds.mean(axis=0)[:2], bounds[0, 2]]) + self._pan * length
            rotation = looking(self._orbit_yaw, self._orbit_down)
            return Camera(centre - rotation[:, 0] * 1.2 * length * self._zoom["Orbit"], rotation, math.radians(45))
        yaw = pose.yaw if self._chase_yaw is None else self._chase_yaw
        self._chase_yaw = yaw + (1 - math.exp(-3 * elapsed)) * math.remainder(pose.yaw - yaw, math.tau)
        is_indoors = bounds[1, 2] - bounds[0, 2] < 18 * flight.platform.radius  # then look down over the walls
        down, distance = (0.8, 22) if is_indoors else (0.42, 13)
        back = looking(self._chase_yaw, down)[:, 0] * distance * drawn_size(flight) * self._zoom["Chase"]
        return Camera(pose.position - back, looking(self._chase_yaw, down - 0.14), math.radians(58))
