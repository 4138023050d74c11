"""The lines of the 3D view: the drone, its trail, its lidar, and the bounds."""

import itertools
import math

import numpy as np

from uavel.engine.flight import STATES, Flight, Pose
from uavel.kernels import Array
from uavel.render import palette
from uavel.render.camera import drawn_size

Lines = tuple[Array, tuple[float, ...]]  # ends [lines, 2, 3], and a style as `paint_lines` takes it

_MOST_RAYS, _MOST_TRAIL, _MOST_POINTS = 256, 1500, 5000
_DASH = np.array([0, 0, 0.1])
_RING = np.array([(np.cos(a), np.sin(a), 0) for a in np.linspace(0, 2 * np.pi, 15)])
_HUBS = 0.46 * np.array([(1, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0)])
_DART = np.array([(1, 0, 0), (-0.8, 0.75, 0), (-0.4, 0, 0), (-0.8, -0.75, 0), (1, 0, 0), (-0.4, 0, 0), (-0.8, 0, 0.4)])


def _style(colour: str, width: float, opacity: float, hidden: float) -> tuple[float, ...]:
    return (*palette.rgb(colour), width, opacity, hidden)


def _joined(points: Array) -> Array:
    return np.stack([points[:-1], points[1:]], axis=1)


def _spokes(centre: Array, tips: Array) -> Array:
    return np.stack(np.broadcast_arrays(centre, tips), axis=1)


def world_lines(flight: Flight, pose: Pose) -> list[Lines]:
    corners = np.array(list(itertools.product(*flight.scene.bounds.T)))
    edges = np.array([(corners[a], corners[a | bit]) for a in range(8) for bit in (1, 2, 4) if not a & bit])
    lines = [(edges, _style(palette.MUTED, 1, 0.4, 0))]
    if flight.route is not None:
        lines.append((_joined(flight.route), _style(palette.GOAL, 1.5, 0.8, 0.25)))
    if pose.goal is not None:
        beacon = np.array([[(*pose.goal[:2], height) for height in flight.scene.bounds[:, 2]]])
        lines.append((beacon, _style(palette.GOAL, 2.5, 0.9, 0.55)))
    return lines


def sensed_lines(points: Array, pose: Pose) -> list[Lines]:
    """A level with no map is drawn as the points that have been hit in it; the nearest, if there are many."""
    if len(points) > _MOST_POINTS:
        points = points[np.argpartition(np.square(points - pose.position).sum(axis=1), _MOST_POINTS)[:_MOST_POINTS]]
    return [(np.stack([points - _DASH, points + _DASH], axis=1), _style(palette.TEXT, 2, 0.55, 0))]


def trail_lines(flight: Flight, pose: Pose) -> list[Lines]:
    flown = flight.frames[: pose.frame + 1 : pose.frame * (1 + len(pose.mates)) // _MOST_TRAIL + 1]
    lines = [(_joined(np.vstack([flown["position"], pose.position])), _style(palette.TRAIL, 2.5, 1, 0.35))]
    for index, mate in enumerate(pose.mates):
        points = np.vstack([flown["mates"]["position"][:, index], mate["position"]])
        lines.append((_joined(points), _style(palette.of_mate(index), 2, 1, 0.35)))
    return lines


def mate_lines(flight: Flight, pose: Pose, eye: Array, focal: float) -> list[Lines]:
    lines = []
    for index, mate in enumerate(pose.mates):
        own, state = pose._replace(position=mate["position"], rotation=mate["rotation"]), STATES[mate["state"]]
        metres_per_pixel = max(math.dist(eye, own.position), 1e-6) / focal
        lines += drone_lines(flight, own, metres_per_pixel, palette.of_mate(index))
        lines += crash_lines(own, metres_per_pixel / 2) if state == "collision" else []
    return lines


def lidar_lines(flight: Flight, pose: Pose, from_inside: bool) -> list[Lines]:
    """Blue where a ray finds nothing, red where it hits. From inside the drone, only the hits show."""
    every, platform = slice(None, None, (len(pose.ranges) - 1) // _MOST_RAYS + 1), flight.platform
    ranges = pose.ranges[every]
    tips = pose.scan["position"] + (pose.scan["rotation"] @ platform.rays[:, every] * ranges).T
    hit = ranges < np.float32(platform.lidar_range)
    dots = np.stack([tips[hit] - (lift := ranges[hit, None] * (0, 0, 0.005)), tips[hit] + lift], axis=1)
    opacity = min(5 / len(ranges) ** 0.55, 0.7)
    rays = [
        (_spokes(pose.position, tips[~hit]), _style(palette.RAY, 1, 1.4 * opacity, 0)),
        (_spokes(pose.position, tips[hit]), _style(palette.RAY_HIT, 1, opacity, 0)),
    ]
    return [*([] if from_inside else rays), (dots, _style(palette.RAY_HIT, 4, 1, 0))]


def drone_lines(flight: Flight, pose: Pose, metres_per_pixel: float, nose: str = palette.TRAIL) -> list[Lines]:
    """Never under a dozen pixels in radius, and never hidden."""
    size = max(drawn_size(flight), 12 * metres_per_pixel)
    width = min(max(size / metres_per_pixel / 12, 1.6), 5)

    def placed(ends: Array) -> Array:
        return pose.position + size * ends @ pose.rotation.T

    foot = np.array([*pose.position[:2], flight.scene.bounds[0, 2]])
    lines = [
        (_spokes(pose.position, foot[None]), _style(palette.TEXT, 1, 0.35, 0.1)),
        (_joined(foot + 0.6 * size * _RING), _style(palette.TEXT, 1.2, 0.45, 0.1)),
    ]
    if flight.platform.commands_velocity:
        arms, rotors = _spokes(np.zeros(3), _HUBS), [_joined(hub + 0.35 * _RING) for hub in _HUBS]
        parts = [(np.concatenate(rotors[2:]), palette.TEXT, 0.8), (np.concatenate(rotors[:2]), nose, 0.8)]
        parts.append((arms, palette.TEXT, 1.3))
    else:
        parts = [(_joined(_DART), palette.TEXT, 0.8)]
    lines += [(placed(ends), _style(palette.PAGE, weight * width + 2, 0.8, 0.8)) for ends, _, weight in parts]
    return lines + [(placed(ends), _style(colour, weight * width, 1, 1)) for ends, colour, weight in parts]


def crash_lines(pose: Pose, metres_per_pixel: float) -> list[Lines]:
    rays = np.array([tip for tip in itertools.product((-1, 0, 1), repeat=3) if np.count_nonzero(tip) == 2])
    ends = pose.position + metres_per_pixel * np.stack([26 * rays, 44 * rays], axis=1)
    return [(ends, _style(palette.CRASH, 3, 1, 1))]
