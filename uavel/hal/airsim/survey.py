"""What is known of a level: where a drone fits, found by going there, and the points that its lidar has hit."""

import math
from collections.abc import Callable

import numpy as np

from uavel.kernels import Array
from uavel.world.missions import PLACE, Mission, Missions
from uavel.world.world import Scene, World

_MOST_PROBES = 400  # for one episode
_CELLS = 160  # along the longest side of the sensed map
_PAIRS = 200  # drawn in search of a start that suits a goal already found


class Survey:
    def __init__(self, world: World, radius: float) -> None:
        """Obstacles that a world file draws at random say nothing of a level, and are left out."""
        self._world, self._radius = world.without_random_parts(), radius
        self.missions = Missions(self._world, 1, radius)
        self._is_mapped = world.grid is not None or (len(world.fixed_shapes) > 0 and not world.is_random)
        self._cell = float((world.bounds[1] - world.bounds[0]).max()) / _CELLS
        self._sensed = np.zeros(np.ceil((world.bounds[1] - world.bounds[0]) / self._cell).astype(int) + 1, bool)

    def mission(self, seed: int, is_clear: Callable[[Array, float], bool]) -> Mission:
        """`is_clear(place, room)` probes the level. Stated places are taken on trust."""
        world, rooms = self._world, self.missions.room
        goals, probes = None, 0  # those that were found to be clear
        for attempt in range(_MOST_PROBES * _PAIRS):
            mission, kept = self.missions.draw(0, seed + (attempt << 64)), None
            if goals is not None and not self._is_mapped:  # on open ground, a clear goal is worth keeping
                shortest, longest = self.missions.distance
                if shortest <= (length := math.dist(mission.start, goals[0, PLACE])) <= longest:
                    kept = self.missions.remade(mission, goals, length)
                elif attempt % _PAIRS:
                    continue
            if not kept:
                probes += 1
                places = () if world.goal or world.explores else mission.goals[:, PLACE]
                goals = mission.goals if all(is_clear(self.missions.aim(each), rooms[1]) for each in places) else None
            if goals is not None:
                probes += 1
                if world.starts or is_clear(mission.start, rooms[0]):
                    return kept or mission
            if probes > _MOST_PROBES:
                break
        raise world.document.problem(
            ("bounds",),
            f"{_MOST_PROBES} probes found no free start and goal for a drone of radius {self._radius:g} m. "
            "Move the bounds over open space, or state `start` and `goal`.",
        )

    def room_around(self, place: Array, points: Array) -> float:
        """To the nearest hit, leaving out the ground and the ceiling: heights have rules of their own."""
        points = points[self._above_ground(points)]
        return float(np.linalg.norm(points - place, axis=1).min(initial=math.inf))

    def note(self, points: Array) -> None:
        if not self._is_mapped:
            low, high = self._world.bounds
            inside = points[self._above_ground(points) & ((points > low) & (points < high)).all(axis=1)]
            self._sensed[tuple(((inside - low) / self._cell).astype(int).T)] = True

    def scene(self) -> Scene:
        world = self._world
        sensed = None if self._is_mapped else world.bounds[0] + (np.argwhere(self._sensed) + 0.5) * self._cell
        return Scene(world.bounds, world.fixed_shapes, world.grid, sensed)

    def _above_ground(self, points: Array) -> Array:
        ground, ceiling = self._world.bounds[:, 2]
        return (points[:, 2] > ground + 0.1) & (points[:, 2] < ceiling - 0.1)
