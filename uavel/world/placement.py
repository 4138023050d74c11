"""Where a start and a goal may be, by a world's rules, for a drone of some size."""

import math
from collections.abc import Iterator

import numpy as np

from uavel.errors import InputError
from uavel.kernels import Array
from uavel.world.geometry import Geometry
from uavel.world.queries import CONTACT
from uavel.world.routes import RouteMap
from uavel.world.world import StatedPlace, World

_PAIRS = 64  # drawn at once
_DRAWN_BUDGET, _STATED_BUDGET = 20_000, 300_000  # lattice nodes to search for a way between a pair
_MAP_DISTANCE = (10.0, 20.0)
_START, _GOAL = 0, 1


class Site:
    """What does not depend on where the start is. The geometry's slot 0 must hold the fixed shapes alone."""

    def __init__(self, world: World, geometry: Geometry, radius: float) -> None:
        self.world, self.geometry, self.radius = world, geometry, radius
        self.hull = radius + 2 * CONTACT
        rules, on_map = world.file.mission, world.grid is not None
        usual = 0.2 if on_map else 0.5
        rooms = [usual if room is None else room for room in (rules.start_clearance, rules.goal_clearance)]
        self.room = self.hull + np.array(rooms)  # around the drone's centre, at the start and at the goal
        self.goal_radius = rules.goal_radius or (0.5 if on_map else 1.0)
        size = world.bounds[1] - world.bounds[0]
        self.half_size = size / 2
        self.spacing = max(1.5 * radius, math.sqrt(size[0] * size[1]) / 400, float(size[2]) / 16)
        edge = radius + min(self.goal_radius / 2, float(size[2]) / 8)
        self._fitting_heights = float(world.bounds[0, 2]) + edge, float(world.bounds[1, 2]) - edge
        self.routes = None
        if world.has_floorplan:
            self.routes = RouteMap(geometry, float(self.box(_START, None)[:, 2].mean()), radius, float(self.room.max()))
            self.roomy = np.flatnonzero(self.routes.open & (self.routes.clearance >= self.room.min()))
            if not len(self.roomy):
                message = f"there is no free start for a drone of radius {radius:g} m. Lower drone.radius."
                raise world.document.problem((), message)

    def box(self, end: int, stated: StatedPlace | None) -> Array:
        """The low and high corners of where the start or the goal lies."""
        bounds, name = self.world.bounds, ("start", "goal")[end]
        if stated:
            place = stated.position if end == _START else self.aim(stated.position)
            if (place - self.hull < bounds[0]).any() or (place + self.hull > bounds[1]).any():
                fault = "is outside the bounds, or nearer to them"
            elif self.geometry.clearance(0, place[None], 2 * self.hull)[0] < self.hull:
                fault = "is inside an obstacle, or nearer to one"
            else:
                return np.array([stated.position] * 2)
            raise stated.problem(f"{fault} than drone.radius, {self.radius:g} m. Move it.")
        height, rules = bounds[1, 2] - bounds[0, 2], self.world.file.mission
        low, high = (rules.start_height, rules.goal_height)[end] or (height / 4, height * 2 / 3)
        edge = self.hull if end == _START else max(self.hull - self.goal_radius / 2, 0)
        box = bounds + np.array([[1], [-1]]) * self.room[end]
        box[:, 2] = bounds[0, 2] + max(low, edge), bounds[0, 2] + min(high, height - edge)
        if (box[0] > box[1]).any():
            raise self.world.document.problem(
                ("mission", f"{name}_height") if box[0, 2] > box[1, 2] else ("bounds",),
                f"leaves no free {name} for a drone of radius {self.radius:g} m. Change it, or lower drone.radius.",
            )
        return box

    def aim(self, goal: Array) -> Array:
        """A place inside the goal where the drone fits: a goal may lie on the ground."""
        (lowest, highest), height, most = self._fitting_heights, float(goal[2]), 0.9 * self.goal_radius
        if lowest <= height <= highest:
            return goal
        return goal + np.array([0, 0, min(max(min(max(height, lowest), highest) - height, -most), most)])


class Placement:
    """Proposes pairs of places for one stated start, or for drawn ones."""

    def __init__(self, site: Site, start: StatedPlace | None) -> None:
        world = site.world
        self._site, self._stated = site, (start, world.goal)
        self.heading = start.heading if start else None
        self._low, self._high = np.stack([site.box(end, place) for end, place in enumerate(self._stated)], axis=1)
        self._corners, self._sides = (np.tile(each.ravel(), _PAIRS) for each in (self._low, self._high - self._low))
        self._needed = np.where([place is None for place in self._stated], site.room, site.hull)
        places = [(*place.position, room) for place, room in zip(self._stated, site.room, strict=True) if place]
        self.keep_clear = np.array(places).reshape(-1, 4)
        self.is_fixed = len(places) == 2
        self._anchors = [self._anchor(site.routes, place) for place in self.keep_clear] if site.routes else []
        # The route map proves a way between its own nodes, where every wall stands from floor to ceiling.
        self._is_proven = not world.is_random and (self.is_fixed or (world.is_flat and not places))
        self.distance = self._distance()

    def problem(self, message: str) -> InputError:
        start = self._stated[_START]
        return start.problem(message) if start else self._site.world.document.problem((), message)

    def is_connected(self, slot: int, start: Array, goal: Array) -> bool:
        return self._is_proven or self.has_way(slot, start, goal)

    def candidates(self, slot: int, random: np.random.Generator) -> Iterator[tuple[Array, Array, float]]:
        """Pairs that are free and the right distance apart, with that distance."""
        site, routes, (shortest, longest) = self._site, self._site.routes, self.distance
        if self.is_fixed:
            yield self._low[_START].copy(), self._low[_GOAL].copy(), shortest
            return
        pairs = (self._corners + self._sides * random.random(len(self._sides))).reshape(_PAIRS, 2, 3)
        if routes:
            pairs, nodes = self._on_the_plan(routes, pairs, random)
        index, apart = -1, (0.0 if routes else shortest, longest)
        while (index := site.geometry.next_pair(slot, pairs, index + 1, apart, self._needed)) >= 0:
            start, goal = pairs[index, _START], pairs[index, _GOAL]
            if routes:
                length = routes.length(int(nodes[index, _START]), int(nodes[index, _GOAL]), longest)
            else:
                length = math.dist(start.tolist(), goal.tolist())
            if shortest <= length <= longest:
                yield start, goal, length

    def beside(self, slot: int, start: Array, goal: Array, spread: float, random: np.random.Generator) -> Array | None:
        """A free place up to `spread` from a start that is taken, with a way to the goal."""
        site = self._site
        place = start + spread * random.uniform(-1, 1, 3) * (1, 1, 0.3)
        is_inside = (np.abs(place - site.world.bounds.mean(axis=0)) + site.room[_START] <= site.half_size).all()
        is_free = is_inside and site.geometry.clearance(slot, place[None], site.room[_START])[0] >= site.room[_START]
        return place if is_free and self.has_way(slot, place, goal) else None

    def next_goal(self, slot: int, last: Array, random: np.random.Generator) -> Array | None:
        site, (shortest, longest) = self._site, self.distance
        places = random.uniform(self._low[_GOAL], self._high[_GOAL], (_PAIRS, 3))
        lengths = np.linalg.norm(places - last, axis=1)
        is_free = site.geometry.clearance(slot, places, site.room[_GOAL]) >= site.room[_GOAL]
        suited = places[is_free & (lengths >= shortest / 2) & (lengths <= longest)][:3]
        return next((place for place in suited if self.has_way(slot, site.aim(last), place)), None)

    def has_way(self, slot: int, start: Array, goal: Array) -> bool:
        return self._search(slot, start, goal, self._site.spacing, _DRAWN_BUDGET)

    def _anchor(self, routes: RouteMap, place: Array) -> int:
        """A stated place may be where no node is, such as above a low wall: then it is the nearest in any direction."""
        if (node := routes.nearest_open(place, self._site.geometry, self._site.radius)) >= 0:
            return node
        nodes = np.flatnonzero(routes.open)
        return int(nodes[np.square(routes.places(nodes) - place[:2]).sum(axis=1).argmin()])

    def _search(self, slot: int, start: Array, goal: Array, spacing: float, budget: int) -> bool:
        site = self._site
        return site.geometry.is_connected(slot, start, site.aim(goal), site.radius, spacing, budget)

    def _distance(self) -> tuple[float, float]:
        site, routes, bounds = self._site, self._site.routes, self._site.world.bounds
        if self.is_fixed:
            return (self._stated_length(),) * 2
        stated = site.world.file.mission.distance
        if routes and not stated:
            regions = routes.region[site.roomy]
            in_largest = int(site.roomy[np.argmax(regions == np.bincount(regions).argmax())])
            limit = math.inf if site.world.is_routed else 2 * _MAP_DISTANCE[1]  # no need to search a large map whole
            end = self._anchors[0] if self._anchors else routes.farthest(in_largest, limit)[0]
            _, longest = routes.farthest(end, limit)
            return (longest / 2, longest) if longest < _MAP_DISTANCE[1] or site.world.is_routed else _MAP_DISTANCE
        if routes and stated:  # no path in a region is over twice the longest from any one of its nodes
            firsts = site.roomy[np.unique(routes.region[site.roomy], return_index=True)[1]].tolist()
            if all(2 * routes.farthest(node, stated[0])[1] < stated[0] for node in firsts):
                raise site.world.document.problem(("mission", "distance"), "no path here is that long. Lower it.")
        shortest, longest = stated or (
            float((bounds[1] - bounds[0])[:2].max()) / (3 if site.world.grid else 2),
            math.inf,
        )
        if len(self.keep_clear):  # a stated end in the middle has no place that far from it
            farthest = float(np.linalg.norm(np.abs(bounds - self.keep_clear[0, :3]).max(axis=0)[:2]))
            shortest = min(shortest, 0.7 * farthest)
        return shortest, longest

    def _stated_length(self) -> float:
        """Between a stated start and a stated goal, which must be connected."""
        site, (start, goal), stated_goal = self._site, self._low, self._stated[_GOAL]
        spacings = [site.spacing / split for split in (1, 3, 9)]  # finer lattices find narrower gaps
        if stated_goal and not any(self._search(0, start, goal, spacing, _STATED_BUDGET) for spacing in spacings):
            raise stated_goal.problem(
                f"no way to it from {start.tolist()} was found for a drone of radius {site.radius:g} m. "
                "Open a gap, move either end, or lower drone.radius."
            )
        length = site.routes.length(self._anchors[0], self._anchors[1], math.inf) if site.routes else math.inf
        return length if length < math.inf else math.dist(start, goal)

    def _on_the_plan(self, routes: RouteMap, pairs: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Moves drawn ends onto nodes of one free region, one within reach of the other. Returns the nodes too."""
        anchor, other = (_GOAL, _START) if self._stated[_GOAL] else (_START, _GOAL)
        nodes = np.empty((_PAIRS, 2), np.int64)
        if self._anchors:
            nodes[:, anchor] = self._anchors[0]
        else:
            nodes[:, anchor] = self._site.roomy[random.integers(len(self._site.roomy), size=_PAIRS)]
            pairs[:, anchor, :2] = routes.places(nodes[:, anchor])
        reach = np.minimum(self.distance[1], (self._high - self._low)[other, :2])
        nodes[:, other] = routes.nodes(pairs[:, anchor, :2] + reach * random.uniform(-1, 1, (_PAIRS, 2)))
        pairs[:, other, :2] = routes.places(nodes[:, other])
        keep = routes.region[nodes[:, other]] == routes.region[nodes[:, anchor]]
        return pairs[keep], nodes[keep]
