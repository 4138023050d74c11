"""A flight's world on Matplotlib's 3D axes, where it can be saved as a vector drawing."""

from typing import Any

import numpy as np
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from uavel.engine.flight import Flight
from uavel.kernels import Array
from uavel.render import palette
from uavel.render.stage import wall_boxes
from uavel.world import shapes

_MOST_SHAPES = 1200  # those nearest to the middle of the flight


def _faces(radii: Array, heights: Array, sides: int) -> Array:
    """[faces, 4, 3] of a solid that is turned about the vertical, and spans −1 to 1 on each axis."""
    angles = (np.arange(sides + 1) + 0.5) * 2 * np.pi / sides
    ring = np.array([np.cos(angles), np.sin(angles)]) / np.abs(np.cos(angles)).max()
    points = np.dstack([np.outer(radii, ring[0]), np.outer(radii, ring[1]), np.outer(heights, np.ones(sides + 1))])
    return np.stack([points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]], axis=2).reshape(-1, 4, 3)


_LATITUDES = np.linspace(-np.pi / 2, np.pi / 2, 9)
_UNIT = {
    shapes.SPHERE: _faces(np.cos(_LATITUDES), np.sin(_LATITUDES), 14),
    shapes.CYLINDER: _faces(np.ones(2), np.array([-1, 1]), 6),
    shapes.BOX: _faces(np.array([1, 1, 0]), np.array([-1, 1, 1]), 4),
}


def draw_solids(axes: Any, flight: Flight) -> None:
    """Obstacles are faint, so that a flight behind them shows."""
    scene, last, (unit, metres) = flight.scene, flight.frames[-1], palette.length_unit(flight.scene.bounds)
    nearest = np.argsort(np.square(scene.shapes[:, shapes.CENTRE] - flight.positions.mean(axis=0)).sum(axis=1))
    parts = [(_polygons(scene.shapes[nearest[:_MOST_SHAPES]]), "#64748b", 0.09)]
    for colour in (palette.MOVING, palette.SUDDEN):
        parts.append(
            (_polygons(last["changing"][[each == colour for each in palette.of_changing(flight)]]), colour, 0.3)
        )
    if flight.goal_radius is not None:
        parts.append(
            (_polygons(np.array([[shapes.SPHERE, *last["goal"], *[flight.goal_radius] * 3]])), palette.GOAL, 0.5)
        )
    if scene.grid:
        walls = _polygons(wall_boxes(scene.grid, scene.bounds))
        walls[..., :2] = scene.grid.to_world(walls[..., :2] / scene.grid.pose[4])
        parts.append((walls, "#64748b", 0.09))
    for polygons, colour, alpha in parts:
        if len(polygons):
            inside = polygons.clip(*scene.bounds) / metres
            axes.add_collection3d(Poly3DCollection(inside, facecolor=colour, alpha=alpha, linewidth=0, zorder=1))
    limits, size = scene.bounds.T / metres, scene.bounds[1] - scene.bounds[0]
    axes.set(xlim=limits[0], ylim=limits[1], zlim=limits[2], xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    axes.set_zticks(limits[2])
    axes.set_box_aspect((size[0], size[1], max(size[2], size.max() / 5)))
    axes.tick_params(labelsize=7, pad=0)


def _polygons(rows: Array) -> Array:
    groups = [(rows[rows[:, shapes.KIND] == kind, None, None], faces) for kind, faces in _UNIT.items()]
    return np.concatenate(
        [(own[..., shapes.CENTRE] + own[..., shapes.HALF] * faces).reshape(-1, 4, 3) for own, faces in groups]
    )
