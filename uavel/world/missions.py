"""Draws an episode from its seed: the obstacles, then a start and a goal that are free and connected."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uavel.kernels import Array
from uavel.world import generators
from uavel.world.geometry import Geometry
from uavel.world.motion import NEVER, is_sudden, level_velocities
from uavel.world.placement import Placement, Site
from uavel.world.planning import Planner
from uavel.world.schema import Goal
from uavel.world.shapes import crowding
from uavel.world.world import World

_ROUNDS = 300  # of candidate pairs, before a world is called impossible
_ROUNDS_PER_LAYOUT = 10
_FAILED_SEARCHES = 100
APART = 4  # hull radii between a start and any other drone

# A row of a course: where it begins, its velocity, the time and the nearness at which it gives way, and its role.
PLACE, DRIFT, JUMPS_AT, JUMPS_WITHIN, ROLE, COURSE_WIDTH = slice(0, 3), slice(3, 6), 6, 7, 8, 9
ON_THE_WAY, GOAL, LAST_GOAL = range(3)


class Mission(NamedTuple):
    start: Array
    heading: float  # rad
    speed: float  # m/s, along the heading
    course: Array  # [rows, COURSE_WIDTH]
    goal_radius: float
    time_limit: float  # s

    @property
    def goals(self) -> Array:
        """The course without its route."""
        return self.course[self.course[:, ROLE] != ON_THE_WAY]

    @property
    def goal(self) -> Array:
        return self.goals[0, PLACE]


class Missions:
    """Owns the geometry for `drones`, of which each `team` share a world. One with nothing random is held once."""

    def __init__(self, world: World, drones: int, radius: float, team: int = 1) -> None:
        self._world, self._radius = world, radius
        self.slots = np.arange(drones) // team if world.is_random else np.zeros(drones, np.int64)
        self.geometry = Geometry(world.bounds, int(self.slots[-1]) + 1, world.capacity, world.grid)
        self.geometry.fill(0, world.fixed_shapes)
        site = Site(world, self.geometry, radius)
        self.room, self.aim = site.room, site.aim
        self._placements = [Placement(site, start) for start in world.starts] or [Placement(site, None)]
        self.goal_radius, self.distance = site.goal_radius, max(each.distance for each in self._placements)
        self._planner = Planner(world, radius) if world.is_routed else None
        self._goal_count = len(world.goals) or world.file.mission.goals
        self._blank_course = _blank_course(self._goal_count, world.file.goals)
        later = [(*site.box(1, goal)[0], site.room[1]) for goal in world.goals[1:]]
        self._later_goals = np.array(later).reshape(-1, 4)
        at_once = [each for each in world.changing_obstacles if each.change and not is_sudden(each.change)]
        self._changing_at_first = generators.listed(at_once, world.bounds)

    def check_reach(self, max_speed: float) -> None:
        limit, shortest = self._world.file.mission.time_limit, self.distance[0]
        if limit and max_speed * limit < shortest - self.goal_radius and not self._world.explores:
            raise self._world.document.problem(
                ("mission", "time_limit"),
                f"goals are {shortest:,.0f} m away or more, too far at drone.max_speed, {max_speed:g} m/s. "
                "Use a config made for this world (`threats` flies the threats worlds), or raise either key.",
            )

    def draw(self, drone: int, seed: int, team: Sequence[Mission] = ()) -> Mission:
        """The first of a team fills its slot, and the rest join it. The result depends on the arguments alone."""
        random = np.random.default_rng(seed)
        placement = self._placements[random.integers(len(self._placements)) if len(self._placements) > 1 else 0]
        slot, failures = int(self.slots[drone]), 0
        for attempt in range(_ROUNDS):
            if self._world.is_random and not team and (placement.is_fixed or attempt % _ROUNDS_PER_LAYOUT == 0):
                keep_clear = np.concatenate([placement.keep_clear, self._later_goals])
                self.geometry.fill(slot, self._world.draw_shapes(random, keep_clear))
            for start, goal, length in placement.candidates(slot, random):
                if team and self._world.starts and (attempt or self._is_taken(start, team)):
                    spread = APART * self._radius * (1.5 + attempt / 30)
                    if (beside := placement.beside(slot, start, goal, spread, random)) is None:
                        break
                    start = beside
                if self._is_taken(start, team):
                    continue
                if placement.is_connected(slot, start, goal) and (goals := self._goals(placement, slot, goal, random)):
                    heading = random.uniform(-math.pi, math.pi) if placement.heading is None else placement.heading
                    if mission := self._mission(start, heading, goals, length, random):
                        return mission
                failures += 1
            if failures > _FAILED_SEARCHES:
                break
        if team:
            raise placement.problem(f"there is no room to start {len(team) + 1} drones here. Lower drone.count.")
        raise placement.problem(
            f"there is {'no reachable goal' if failures else 'no free start and goal'} at least "
            f"{placement.distance[0]:g} m apart for a drone of radius {self._radius:g} m. "
            "Lower drone.radius, or the world's mission.distance or clearances, or remove obstacles."
        )

    def _mission(
        self, start: Array, heading: float, goals: Sequence[Array], length: float, random: np.random.Generator
    ) -> Mission | None:
        rules, course = self._world.file.mission, self._blank_course.copy()
        course[:, PLACE] = goals
        if rules.goal_speed:
            course[:, DRIFT] = level_velocities(rules.goal_speed, len(course), random)
        mission = Mission(start, heading, rules.start_speed, course, self.goal_radius, rules.time_limit or 0)
        return mission if rules.time_limit and not self._planner else self.remade(mission, course, length)

    def remade(self, mission: Mission, goals: Array, length: float) -> Mission | None:
        """With these goals, any route to them, and the time that it needs. `length` is that of the way to the first."""
        legs = list(itertools.pairwise([mission.start, *map(self.aim, goals[:, PLACE])]))
        lengths, parts = [length, *itertools.starmap(math.dist, legs[1:])], []
        for index, (start, end) in enumerate(legs):
            if self._planner:
                if (points := self._planner.route(start, end)) is None:
                    return None
                parts.append(rows := np.zeros((len(points), COURSE_WIDTH)))
                rows[:, PLACE], rows[:, JUMPS_AT] = points, goals[index, JUMPS_AT]
                if index or not self._world.has_floorplan:
                    lengths[index] = float(np.linalg.norm(np.diff([start, *points, end], axis=0), axis=1).sum())
            parts.append(goals[index, None])
        time_limit = self._world.file.mission.time_limit or 20 + 2 * sum(lengths)
        return mission._replace(course=np.concatenate(parts), time_limit=time_limit)

    def plans(self, seed: int, team: Sequence[Mission]) -> Array:
        """The changing obstacles of a team's episode. Drawn ones begin clear of its starts and goals."""
        places = [(*each.start, self.room[0]) for each in team]
        places += [(*goal, self.room[1]) for each in team for goal in each.goals[:, PLACE]]
        return self._world.draw_plans(np.random.default_rng([seed, 1]), np.array(places))

    def _is_taken(self, start: Array, team: Sequence[Mission]) -> bool:
        if len(self._changing_at_first):
            room = self._radius if self._world.starts else self.room[0]
            if crowding(self._changing_at_first, np.array([[*start, room + 1e-3]])).any():
                return True
        return any(math.dist(start, other.start) < APART * self._radius for other in team)

    def _goals(self, placement: Placement, slot: int, first: Array, random: np.random.Generator) -> list[Array]:
        """Each with a way from the one before it, or none."""
        goals = [first]
        if self._goal_count == 1:
            return goals
        for stated in self._later_goals[:, :3]:
            if not placement.has_way(slot, self.aim(goals[-1]), stated):
                return []
            goals.append(stated)
        for _ in range(10 * (self._goal_count - len(goals))):
            if len(goals) < self._goal_count and (goal := placement.next_goal(slot, goals[-1], random)) is not None:
                goals.append(goal)
        return goals if len(goals) == self._goal_count else []


def _blank_course(count: int, stated: Sequence[Goal]) -> Array:
    """All but the goals' places."""
    course = np.zeros((count, COURSE_WIDTH))
    course[:, JUMPS_AT], course[:, ROLE], course[-1, ROLE] = NEVER, GOAL, LAST_GOAL
    for row, goal in zip(course, stated, strict=False):
        row[DRIFT], row[JUMPS_AT], row[JUMPS_WITHIN] = goal.velocity, goal.jumps_at or NEVER, goal.jumps_within
    return course
