"""Draws an episode from its seed: the obstacles, then a start and a goal that are free and connected."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uavel.kernels import Array
from uavel.world.geometry import Geometry
from uavel.world.queries import CONTACT
from uavel.world.routes import RouteMap
from uavel.world.world import World

_PAIRS = 64  # drawn at once
_ROUNDS = 300  # of pairs, before a world is called impossible
_ROUNDS_PER_LAYOUT = 10
_SEARCH_BUDGET = 20_000  # lattice nodes for one drawn pair
_TOTAL_BUDGET = 600_000  # for one episode
_MAP_DISTANCE = (10.0, 20.0)
_START, _GOAL = 0, 1
_NAMES = ("start", "goal")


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

        rules, on_map = world.file.mission, world.grid is not None
        usual = 0.2 if on_map else 0.5
        rooms = [usual if room is None else room for room in (rules.start_clearance, rules.goal_clearance)]
        self._room = radius + np.array(rooms) + 2 * CONTACT  # from the drone's centre, at start and goal
        self.goal_radius = rules.goal_radius or (0.5 if on_map else 1.0)
        self._fixed = [
            None if place is None else np.array(place) for place in (world.file.start, world.file.goal)
        ]
        self._low, self._high = np.stack([self._box(_START), self._box(_GOAL)], axis=1)
        self._keep_clear = np.array(
            [(*place, room) for place, room in zip(self._fixed, self._room, strict=True) if place is not None]
        ).reshape(-1, 4)

        size = world.bounds[1] - world.bounds[0]
        self._spacing = max(1.5 * radius, float(np.sqrt(size[0] * size[1])) / 400, float(size[2]) / 16)
        self._is_fixed = len(self._keep_clear) == 2
        # The route map proves a way between its own nodes, where all walls stand from floor to ceiling.
        routed = on_map and not len(world.fixed_shapes) and not len(self._keep_clear)
        flat = world.grid is not None and world.grid.pose[5] >= world.bounds[1, 2]
        self._is_proven = not world.is_random and (self._is_fixed or (routed and flat))
        self._routes: RouteMap | None = None
        self.distance = rules.distance or (float(size[:2].max()) / 2, math.inf)
        if on_map:
            self._plan_routes()
        elif len(self._keep_clear) and not rules.distance:
            self.distance = (self.distance[0] / 2, math.inf)  # a fixed end may be in the middle
        if self._is_fixed:
            length = self._check_fixed_pair()
            self.distance = (length, length)

    def draw(self, drone: int, seed: int) -> Mission:
        """Fills the drone's slot. The result depends on the seed alone."""
        random = np.random.default_rng(seed)
        slot, spent = int(self.slots[drone]), 0
        for attempt in range(_ROUNDS):
            if self._world.is_random and (self._is_fixed or attempt % _ROUNDS_PER_LAYOUT == 0):
                self.geometry.fill(slot, self._world.draw_shapes(random, self._keep_clear))
            for start, goal, length in self._candidates(slot, random):
                if self._is_proven or self._is_connected(slot, start, goal, self._spacing, _SEARCH_BUDGET):
                    rules = self._world.file.mission
                    limit = rules.time_limit or 20 + 2 * length
                    heading = random.uniform(-math.pi, math.pi)
                    return Mission(start, heading, rules.start_speed, goal, self.goal_radius, limit)
                spent += _SEARCH_BUDGET // 10
            if spent > _TOTAL_BUDGET:
                break
        found = "no reachable goal" if spent else "no free start and goal"
        raise self._world.document.problem(
            (),
            f"there is {found} at least {self.distance[0]:g} m apart for a drone of radius {self._radius:g} m. "
            "Lower drone.radius, or the world's mission.distance or clearances, or remove obstacles.",
        )

    def _box(self, end: int) -> Array:
        """The low and high corners of where the start or the goal is drawn."""
        bounds, name, fixed = self._world.bounds, _NAMES[end], self._fixed[end]
        hull = self._radius + 2 * CONTACT
        if fixed is not None:
            place = fixed if end == _START else self._aim(fixed)
            if (place - hull < bounds[0]).any() or (place + hull > bounds[1]).any():
                fault = "is outside the bounds, or nearer to them"
            elif self.geometry.clearance(0, place[None], 2 * hull)[0] < hull:
                fault = "is inside an obstacle, or nearer to one"
            else:
                return np.array([fixed, fixed])
            raise self._world.document.problem(
                (name,), f"{fault} than drone.radius, {self._radius:g} m. Move it."
            )
        height = bounds[1, 2] - bounds[0, 2]
        low, high = getattr(self._world.file.mission, f"{name}_height") or (height / 4, height * 2 / 3)
        edge = hull if end == _START else max(hull - self.goal_radius / 2, 0)
        box = bounds + np.array([[1], [-1]]) * self._room[end]
        box[:, 2] = bounds[0, 2] + max(low, edge), bounds[0, 2] + min(high, height - edge)
        if (box[0] > box[1]).any():
            raise self._world.document.problem(
                ("mission", f"{name}_height") if box[0, 2] > box[1, 2] else ("bounds",),
                f"leaves no free {name} for a drone of radius {self._radius:g} m. Change it, or lower drone.radius.",
            )
        return box

    def _aim(self, goal: Array) -> Array:
        """A place inside the goal where the drone fits: a goal may lie on the ground."""
        ground, ceiling = self._world.bounds[:, 2].tolist()
        edge = self._radius + min(self.goal_radius / 2, (ceiling - ground) / 8)
        lift = min(max(goal[2], ground + edge), ceiling - edge) - goal[2]
        return goal + np.array([0, 0, min(max(lift, -0.9 * self.goal_radius), 0.9 * self.goal_radius)])

    def _is_connected(self, slot: int, start: Array, goal: Array, spacing: float, budget: int) -> bool:
        return self.geometry.is_connected(slot, start, self._aim(goal), self._radius, spacing, budget)

    def _check_fixed_pair(self) -> float:
        """The distance between a stated start and goal, which must be connected."""
        start, goal = self._low
        spacings = [self._spacing / split for split in (1, 3, 9)]  # finer lattices find narrower gaps
        if not any(self._is_connected(0, start, goal, spacing, _TOTAL_BUDGET // 2) for spacing in spacings):
            raise self._world.document.problem(
                ("goal",),
                f"no way to it from the start was found for a drone of radius {self._radius:g} m. "
                "Open a gap, move either end, or lower drone.radius.",
            )
        if self._routes and math.isfinite(
            length := self._routes.length(self._anchors[0], self._anchors[1], math.inf)
        ):
            return length
        return math.dist(start, goal)

    def _plan_routes(self) -> None:
        height = float(self._low[_START, 2] + self._high[_START, 2]) / 2
        self._routes = routes = RouteMap(self.geometry, height, self._radius, float(self._room.max()))
        self._roomy = np.flatnonzero(routes.open & (routes.clearance >= self._room.min()))
        if not len(self._roomy):
            raise self._world.document.problem(
                (), f"there is no free start for a drone of radius {self._radius:g} m. Lower drone.radius."
            )
        self._anchors = [routes.nearest_open(place) for place in self._keep_clear]
        if not self._world.file.mission.distance:
            regions = routes.region[self._roomy]
            in_largest = int(self._roomy[np.argmax(regions == np.bincount(regions).argmax())])
            _, longest = routes.farthest(
                self._anchors[0] if self._anchors else routes.farthest(in_largest)[0]
            )
            self.distance = (longest / 2, longest) if longest < _MAP_DISTANCE[1] else _MAP_DISTANCE

    def _candidates(self, slot: int, random: np.random.Generator) -> Iterator[tuple[Array, Array, float]]:
        """Pairs that are free and the right distance apart, with that distance."""
        shortest, longest = self.distance
        if self._is_fixed:
            yield self._low[_START].copy(), self._low[_GOAL].copy(), shortest
            return
        pairs = self._low + (self._high - self._low) * random.random((_PAIRS, 2, 3))
        if self._routes:
            pairs, nodes = self._on_the_plan(self._routes, pairs, random)
        lengths = np.linalg.norm(pairs[:, _GOAL] - pairs[:, _START], axis=1)
        near = np.flatnonzero((lengths <= longest) & (lengths >= (0 if self._routes else shortest)))
        room = self.geometry.clearance(slot, pairs[near].reshape(-1, 3), self._room.max()).reshape(-1, 2)
        needed = [
            self._room[end] if self._fixed[end] is None else self._radius + CONTACT for end in (_START, _GOAL)
        ]
        for index in near[(room >= needed).all(axis=1)]:
            length = float(lengths[index])
            if self._routes:
                length = self._routes.length(int(nodes[index, _START]), int(nodes[index, _GOAL]), longest)
            if shortest <= length <= longest:
                yield pairs[index, _START], pairs[index, _GOAL], length

    def _on_the_plan(
        self, routes: RouteMap, pairs: Array, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """Moves drawn ends onto nodes of one free region, one within reach of the other. Returns the nodes too."""
        anchor, other = (_GOAL, _START) if self._fixed[_GOAL] is not None else (_START, _GOAL)
        nodes = np.empty((_PAIRS, 2), np.int64)
        if self._anchors:
            nodes[:, anchor] = self._anchors[0]
        else:
            nodes[:, anchor] = self._roomy[random.integers(len(self._roomy), size=_PAIRS)]
            pairs[:, anchor, :2] = routes.places(nodes[:, anchor])
        reach = np.minimum(self.distance[1], (self._high - self._low)[other, :2])
        nodes[:, other] = routes.nodes(pairs[:, anchor, :2] + reach * random.uniform(-1, 1, (_PAIRS, 2)))
        pairs[:, other, :2] = routes.places(nodes[:, other])
        keep = routes.region[nodes[:, other]] == routes.region[nodes[:, anchor]]
        return pairs[keep], nodes[keep]
