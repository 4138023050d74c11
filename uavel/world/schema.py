"""Every key of a world file. The tables in docs/worlds.md are generated from this file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from uavel.config.mission import MAX_GOALS, MapOptions
from uavel.config.section import (
    SPAN,
    Coordinate,
    Count,
    Fraction,
    KeyProblem,
    Length,
    LengthSpan,
    Margin,
    Point,
    Section,
    Span,
    Text,
    Whole,
)

MAX_OBSTACLES = 100_000
MAX_CHANGING = 1000
MAX_STARTS = 1000
SMALLEST_ROOM = 1.6  # times the widest door

Shape = Literal["sphere", "cylinder", "box"]
WindSpeed = Annotated[float, Field(ge=-40, le=40)]
Factor = Annotated[float, Field(ge=1e-3, le=1e3)]
MarginSpan = Annotated[tuple[Margin, Margin], *SPAN]
RoomCount = Annotated[Whole, Field(ge=1, le=400)]


def _check_keys(section: Section, shape: str, needed: set[str], optional: set[str]) -> None:
    stated = {key for key in section.model_fields_set if getattr(section, key) is not None} - {"shape", "change"}
    takes = f"A {shape} takes {', '.join(sorted(needed))}."
    if stray := sorted(stated - needed - optional):
        raise KeyProblem(stray[0], f"does not apply here. {takes}")
    if missing := sorted(needed - stated):
        raise KeyProblem(missing[0], f"missing. {takes}")


def _check_corners(low: Point, high: Point) -> None:
    if any(a >= b for a, b in zip(low, high, strict=True)):
        raise KeyProblem("max", "must be greater than min on every axis.")


class Bounds(Section):
    min: Point
    """The lowest corner, [x, y, z] in metres. Its z is the ground."""
    max: Point
    """The highest corner."""

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        _check_corners(self.min, self.max)
        return self


class Change(Section):
    """Each value is a number, or [low, high] to draw it for each obstacle and episode."""

    velocity: Point | None = None
    """[x, y, z] in m/s. Its centre bounces off the bounds, and it passes through other obstacles."""
    speed: MarginSpan | None = None
    """Instead of a velocity: this fast, level, on a drawn heading."""
    appears: MarginSpan | None = None
    """It is not there until this many seconds into the episode. It moves and grows from then on."""
    appears_within: Length | None = None
    """It appears, or appears early, when a drone comes this near to where its surface will be."""
    vanishes: MarginSpan | None = None
    """It is gone from this many seconds into the episode."""
    grows_to: Annotated[tuple[Factor, Factor], *SPAN] | None = None
    """Its radius or width ends at this many times its own. Under 1, it shrinks."""
    grows_for: LengthSpan | None = None
    """The seconds which that takes."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.velocity and self.speed:
            raise KeyProblem("speed", "cannot stand beside `velocity`. Keep one of them.")
        if bool(self.grows_to) != bool(self.grows_for):
            raise KeyProblem("grows_for" if self.grows_to else "grows_to", "missing. Give both grows_to and grows_for.")
        if self.vanishes and self.vanishes[1] <= (self.appears or (0,))[0]:
            raise KeyProblem("vanishes", "it would never be there. Make it later than `appears`.")
        return self


class Obstacle(Section):
    shape: Shape
    """Its kind."""
    center: tuple[Coordinate, ...] | None = Field(None, min_length=2, max_length=3)
    """A sphere's centre, or the middle of a cylinder's base. [x, y] puts it on the ground."""
    radius: Length | None = None
    """Of a sphere or a cylinder."""
    height: Length | None = None
    """Of a cylinder. Unset, it reaches the ceiling."""
    min: Point | None = None
    """A box's lowest corner."""
    max: Point | None = None
    """A box's highest corner."""
    change: Change | None = None
    """How it moves, appears, grows or shrinks."""

    @model_validator(mode="after")
    def _fits_its_shape(self) -> Self:
        needed = {"min", "max"} if self.shape == "box" else {"center", "radius"}
        _check_keys(self, self.shape, needed, {"height"} if self.shape == "cylinder" else set())
        if self.min and self.max:
            _check_corners(self.min, self.max)
        return self


class Scatter(Section):
    shape: Shape
    """Their kind. Centres are uniform over the ground."""
    count: Whole = Field(ge=0, le=MAX_OBSTACLES)
    """How many."""
    radius: LengthSpan | None = None
    """Of spheres or cylinders."""
    width: LengthSpan | None = None
    """Of boxes, drawn apart for x and for y."""
    height: LengthSpan | None = None
    """Of cylinders or boxes. Unset, they reach the ceiling."""
    floating: bool = False
    """Centre them at any height. Otherwise they stand on the ground, and spheres are hemispheres."""
    change: Change | None = None
    """How they move, appear, grow or shrink, with the same keys as an obstacle's."""

    @model_validator(mode="after")
    def _fits_its_shape(self) -> Self:
        needed = {"count", "width" if self.shape == "box" else "radius"}
        _check_keys(self, self.shape, needed, {"floating"} if self.shape == "sphere" else {"floating", "height"})
        return self


class Rooms(Section):
    count: Annotated[tuple[RoomCount, RoomCount], *SPAN] = (9, 16)
    """How many rooms the bounds are split into. Doorways connect them all."""
    door_width: LengthSpan = (1.6, 2.4)
    """Width of the doorways, which reach the ceiling."""
    wall_thickness: Length = 0.2
    """Thickness of the walls."""


class Map(MapOptions):
    file: Text
    """A ROS map's YAML, an image, a binvox file or a mesh, from this file's folder."""


class Weather(Section):
    wind: tuple[WindSpeed, WindSpeed, WindSpeed] | None = None
    """Its steady velocity, [x, y, z] in m/s. It acts on the quadrotor."""
    gusts: float = Field(0.0, ge=0, le=20)
    """Standard deviation of the gusts, m/s. Each lasts about 2 s."""
    rain: Fraction = 0.0
    """At 1, lidar and depth ranges are 2 % off, and a tenth of the returns are lost."""


class StartPose(Section):
    position: Point
    """Where the drone starts."""
    heading_deg: float | None = Field(None, ge=-360, le=360)
    """Where its nose points, anticlockwise from x. Unset, it is drawn."""


class StartsFile(Section):
    starts: tuple[StartPose, ...] = Field(min_length=1, max_length=MAX_STARTS)
    """A list of `{position: [x, y, z], heading_deg: 0}`."""


class Goal(Section):
    """A plain [x, y, z] in its place is its position."""

    position: Point
    """Where it is when its turn comes."""
    velocity: Point = (0.0, 0.0, 0.0)
    """It moves from there at [x, y, z] m/s, and bounces off the bounds."""
    jumps_at: Length | None = None
    """Seconds into the episode at which the next goal takes over, reached or not."""
    jumps_within: Margin = 0.0
    """The next goal also takes over when the drone is this near to arriving, m."""

    @model_validator(mode="before")
    @classmethod
    def _placed(cls, stated: Any) -> Any:
        return {"position": stated} if isinstance(stated, list) else stated


class MissionRules(Section):
    start_height: Span | None = None
    """Height of drawn starts above the ground. Unset: from a quarter to two thirds of the world's."""
    goal_height: Span | None = None
    """The same for drawn goals."""
    start_clearance: Margin | None = None
    """Room between the hull and any obstacle or side wall at a drawn start. Unset: 0.5 m, or 0.2 m on a map."""
    goal_clearance: Margin | None = None
    """The same at a drawn goal."""
    start_speed: Margin = 0.0
    """Speed at the start, along a random heading, m/s."""
    goal_radius: Length | None = None
    """The drone has arrived when its centre is this near the goal. Unset: 1 m, or 0.5 m on a map."""
    distance: MarginSpan | None = None
    """From start to goal: in a straight line or, on a floorplan, along the shortest path. Unset: at least half the
    world's length, or a third among voxels. On a floorplan 10 to 20 m; or, with a route or if its longest path is
    shorter than 20 m, at least half of that path."""
    goals: Count = Field(1, le=MAX_GOALS)
    """How many goals are drawn, to be reached in turn. Each later one is at least half `distance` from the last."""
    goal_speed: MarginSpan | None = None
    """Drawn goals move this fast, level, on a drawn heading."""
    time_limit: float | None = Field(None, gt=0, le=1e6)
    """Seconds for an episode. Unset: 20 s plus 2 s for each metre of that distance; 120 s in `explore`."""


class WorldFile(Section):
    bounds: Bounds | None = None
    """Leaving them is a crash, and sensors see them as walls. A `map` gives them if they are unset."""
    obstacles: tuple[Obstacle, ...] = Field((), max_length=MAX_OBSTACLES, fail_fast=True)
    """Obstacles that are there in every episode."""
    scatter: tuple[Scatter, ...] = Field((), max_length=100)
    """Groups of obstacles, drawn anew for each episode."""
    rooms: Rooms | None = None
    """Walls and doorways, drawn anew for each episode."""
    map: Map | None = None
    """A floorplan, voxels or a mesh."""
    start: Point | None = None
    """Where every episode starts. Unset, a free place is drawn."""
    starts: tuple[StartPose, ...] = Field((), max_length=MAX_STARTS)
    """Several starts instead: each episode takes one at random."""
    goal: Point | None = None
    """Where every episode ends. Unset, a place that can be reached is drawn."""
    goals: tuple[Goal, ...] = Field((), max_length=MAX_GOALS)
    """Several goals instead, in turn, or one that moves. Only reaching the last is a success."""
    mission: MissionRules = MissionRules()
    weather: Weather = Weather()

    @property
    def changing(self) -> int:
        listed = sum(obstacle.change is not None for obstacle in self.obstacles)
        return listed + sum(group.count for group in self.scatter if group.change)

    @model_validator(mode="after")
    def _is_a_world(self) -> Self:
        if self.bounds is None and self.map is None:
            raise KeyProblem("bounds", "missing. Add `bounds: {min: [-20, -20, 0], max: [20, 20, 8]}`, or a map.")
        if self.start and self.starts:
            raise KeyProblem("starts", "cannot stand beside `start`. Keep one of them.")
        if self.goal and self.goals:
            raise KeyProblem("goals", "cannot stand beside `goal`. Keep one of them.")
        if (self.goal or self.goals) and (self.mission.goals > 1 or self.mission.goal_speed):
            key = "mission.goal_speed" if self.mission.goal_speed else "mission.goals"
            raise KeyProblem(key, "is for drawn goals, and this world states its own. List them under `goals`.")
        if self.goals and (self.goals[-1].jumps_at or self.goals[-1].jumps_within):
            raise KeyProblem("goals", "the last one has no next to jump to. Add one, or remove its `jumps_` keys.")
        if self.changing > MAX_CHANGING:
            key = "scatter" if any(group.change for group in self.scatter) else "obstacles"
            raise KeyProblem(key, f"at most {MAX_CHANGING:,} obstacles may change. Use fewer.")
        if len(self.obstacles) + sum(group.count for group in self.scatter) > MAX_OBSTACLES:
            raise KeyProblem("scatter", f"a world may hold at most {MAX_OBSTACLES:,} obstacles. Lower a count.")
        return self
