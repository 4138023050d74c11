"""Draws an episode from its seed: the obstacles, then a start and a goal that are free and connected."""

import math
from typing import NamedTuple

import numpy as np

from uavel.kernels import Array
from uavel.world.geometry import Geometry
from uavel.world.placement import Placement, Site
from uavel.world.world import World

_ROUNDS = 300  # of candidate pairs, before a world is called impossible
_ROUNDS_PER_LAYOUT = 10
_FAILED_SEARCHES = 100


class Mission(NamedTuple):
    start: Array
    heading: float  # rad
    speed: float  # m/s, along the heading
    goal: Array
    goal_radius: float
    time_limit: float  # s


class Missions:
    """Owns the geometry of `drones` worlds. A world with nothing random in it is held once."""

    def __init__(self, world: World, drones: int, radius: float) -> None:
        self._world, self._radius = world, radius
        self.slots = np.arange(drones) if world.is_random else np.zeros(drones, np.int64)
        self.geometry = Geometry(world.bounds, int(self.slots[-1]) + 1, world.capacity, world.grid)
        self.geometry.fill(0, world.fixed_shapes)
        site = Site(world, self.geometry, radius)
        self.room, self.aim = site.room, site.aim
        self._placements = [Placement(site, start) for start in world.starts] or [Placement(site, None)]
        self.goal_radius, self.distance = site.goal_radius, max(each.distance for each in self._placements)

    def time_limit(self, length: float) -> float:
        return self._world.file.mission.time_limit or 20 + 2 * length

    def check_reach(self, max_speed: float) -> None:
        limit, shortest = self._world.file.mission.time_limit, self.distance[0]
        if limit and max_speed * limit < shortest - self.goal_radius:
            raise self._world.document.problem(
                ("mission", "time_limit"),
                f"goals are {shortest:,.0f} m away or more, too far at drone.max_speed, {max_speed:g} m/s. "
                "Use a config made for this world (`threats` flies the threats worlds), or raise either key.",
            )

    def draw(self, drone: int, seed: int) -> Mission:
        """Fills the drone's slot. The result depends on the seed alone."""
        random, rules = np.random.default_rng(seed), self._world.file.mission
        placement = self._placements[random.integers(len(self._placements)) if len(self._placements) > 1 else 0]
        slot, failures = int(self.slots[drone]), 0
        for attempt in range(_ROUNDS):
            if self._world.is_random and (placement.is_fixed or attempt % _ROUNDS_PER_LAYOUT == 0):
                self.geometry.fill(slot, self._world.draw_shapes(random, placement.keep_clear))
            for start, goal, length in placement.candidates(slot, random):
                if placement.is_connected(slot, start, goal):
                    heading = random.uniform(-math.pi, math.pi) if placement.heading is None else placement.heading
                    return Mission(start, heading, rules.start_speed, goal, self.goal_radius, self.time_limit(length))
                failures += 1
            if failures > _FAILED_SEARCHES:
                break
        raise placement.problem(
            f"there is {'no reachable goal' if failures else 'no free start and goal'} at least "
            f"{placement.distance[0]:g} m apart for a drone of radius {self._radius:g} m. "
            "Lower drone.radius, or the world's mission.distance or clearances, or remove obstacles."
        )
