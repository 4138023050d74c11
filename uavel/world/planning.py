"""Plans routes on what a world file fixes: its map and its listed obstacles."""

import itertools
import math

import numpy as np

from uavel.kernels import Array
from uavel.world.geometry import Geometry
from uavel.world.routes import RouteMap
from uavel.world.world import World

_COMFORT = 0.6  # m around the hull, or two radii if that is more: with less room, a way counts as longer
_MOST_POINTS = 400  # on one leg
_SPACING = 0.25  # m between them, at least


class Planner:
    def __init__(self, world: World, radius: float) -> None:
        self._known = Geometry(world.bounds, 1, len(world.fixed_shapes), world.grid)
        self._known.fill(0, world.fixed_shapes)
        self._radius, self._comfort, self._is_flat = radius, radius + max(_COMFORT, 2 * radius), world.is_flat
        height = float(world.bounds[:, 2].mean()) if world.is_flat else None
        is_empty = world.grid is None and not len(world.fixed_shapes)
        self._routes = None if is_empty else RouteMap(self._known, height, radius, self._comfort)

    def route(self, start: Array, goal: Array) -> Array | None:
        """Evenly spaced points from `start` to `goal`, without either. None if no way is found."""
        corners = np.array([start, goal])
        if routes := self._routes:
            ends = [routes.nearest_open(place, self._known, self._radius) for place in corners]
            if min(ends) < 0 or not len(nodes := routes.roomy_path(ends[0], ends[1], self._radius, self._comfort)):
                return None
            corners = np.vstack([start, routes.points(nodes), goal])
            if self._is_flat:  # so any height will do, and it changes evenly
                flown = _lengths(corners[:, :2])
                corners[:, 2] = np.interp(flown, (0, max(flown[-1], 1e-9)), (start[2], goal[2]))
            rooms = np.minimum(routes.clearance[nodes], self._comfort)
            corners = self._known.straightened(corners, np.r_[rooms[0], rooms, rooms[-1]], self._radius)
        flown = _lengths(corners)
        places = np.linspace(0, flown[-1], min(math.ceil(flown[-1] / _SPACING), _MOST_POINTS) + 1)[1:-1]
        return np.column_stack([np.interp(places, flown, axis) for axis in corners.T])


def _lengths(points: Array) -> Array:
    """Along a line, to each of its points."""
    return np.r_[0, np.cumsum(list(itertools.starmap(math.dist, itertools.pairwise(points))))]
