"""A world file, read: what is fixed in it, and how the rest is drawn for each episode."""

import contextlib
import functools
import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uavel.config.document import Document, KeyPath, read_document
from uavel.config.mission import MapOptions, MissionConfig
from uavel.config.section import LONGEST
from uavel.config.validation import validate
from uavel.errors import InputError
from uavel.kernels import Array
from uavel.world import generators, motion
from uavel.world.grid import Grid
from uavel.world.maps.reading import MAP_ENDINGS, bounds_of, read_map
from uavel.world.schema import Goal, Map, Obstacle, Scatter, StartPose, StartsFile, WorldFile

_EXPLORING_SECONDS = 120.0


@dataclass(frozen=True)
class Scene:
    """One episode's world, for drawing. Tasks and agents never see it."""

    bounds: Array  # [2, 3] low and high corners
    shapes: Array  # rows of `uavel.world.shapes`
    grid: Grid | None
    sensed: Array | None = None  # [points, 3]: all that is known of a level that has no map
    sudden: tuple[bool, ...] = ()  # for each changing obstacle, whether it appears during the episode


@dataclass(frozen=True)
class StatedPlace:
    """A start or a goal that a file gives."""

    position: Array
    heading: float | None  # rad
    document: Document
    key: KeyPath

    def problem(self, message: str) -> InputError:
        return self.document.problem(self.key, message)


@dataclass(frozen=True)
class World:
    document: Document
    file: WorldFile
    bounds: Array
    fixed_shapes: Array
    grid: Grid | None
    starts: list[StatedPlace]
    goals: list[StatedPlace]
    explores: bool = False
    is_routed: bool = False  # a route is planned to each goal

    @property
    def goal(self) -> StatedPlace | None:
        return self.goals[0] if self.goals else None

    @property
    def has_floorplan(self) -> bool:
        return self.grid is not None and self.grid.is_plan

    @property
    def is_flat(self) -> bool:
        """Whether all that is fixed is a floorplan whose walls reach the ceiling."""
        is_walled = self.grid is not None and self.grid.is_plan and self.grid.pose[5] >= self.bounds[1, 2]
        return is_walled and not len(self.fixed_shapes)

    @functools.cached_property
    def still_groups(self) -> list[Scatter]:
        return [group for group in self.file.scatter if not group.change]

    @property
    def is_random(self) -> bool:
        return bool(self.still_groups or self.file.rooms)

    @property
    def capacity(self) -> int:
        """The most shapes that an episode can hold, less those that change."""
        walls = generators.SHAPES_PER_ROOM * self.file.rooms.count[1] if self.file.rooms else 0
        return len(self.fixed_shapes) + walls + sum(group.count for group in self.still_groups)

    def without_random_parts(self) -> World:
        changing = tuple(group for group in self.file.scatter if group.change)
        return replace(self, file=self.file.model_copy(update={"scatter": changing, "rooms": None}))

    def for_exploring(self) -> World:
        """A goal is still drawn, and never shown: it proves that the start is not shut in."""
        rules, length = self.file.mission, float((self.bounds[1] - self.bounds[0])[:2].max())
        changes: dict[str, object] = {
            "goals": 1,
            "goal_speed": None,
            "time_limit": rules.time_limit or _EXPLORING_SECONDS,
        }
        changes |= {"goal_height": rules.start_height, "goal_clearance": rules.start_clearance}
        changes |= {"distance": None if self.has_floorplan else (length / 8, LONGEST)}
        file = self.file.model_copy(update={"goal": None, "goals": (), "mission": rules.model_copy(update=changes)})
        return replace(self, file=file, goals=[], explores=True)

    def on_mission(self, mission: MissionConfig) -> World:
        world = replace(self, is_routed=mission.route)
        if not mission.waypoints:
            return world
        rules, config = self.file.mission.model_copy(update={"goals": 1, "goal_speed": None}), Document("", {})
        stated = tuple(Goal(position=place) for place in mission.waypoints)
        goals = [
            StatedPlace(np.array(place), None, config, ("mission", "waypoints", n))
            for n, place in enumerate(mission.waypoints)
        ]
        return replace(
            world, file=self.file.model_copy(update={"goal": None, "goals": stated, "mission": rules}), goals=goals
        )

    def draw_shapes(self, random: np.random.Generator, keep_clear: Array) -> Array:
        parts = [self.fixed_shapes]
        with self._naming_its_file():
            if self.file.rooms:
                walls, doorways = generators.rooms(self.file.rooms, self.bounds, random)
                parts.append(walls)
                keep_clear = np.concatenate([keep_clear, doorways])
            parts += [generators.scatter(group, self.bounds, keep_clear, random) for group in self.still_groups]
        return np.concatenate(parts)

    def draw_plans(self, random: np.random.Generator, keep_clear: Array) -> Array:
        """The changing obstacles of an episode, as rows of `uavel.world.motion`."""
        groups = [(generators.listed([each], self.bounds), each.change) for each in self.changing_obstacles]
        with self._naming_its_file():
            drawn = (group for group in self.file.scatter if group.change)
            groups += [(generators.scatter(group, self.bounds, keep_clear, random), group.change) for group in drawn]
        return np.concatenate([motion.planned(rows, change, random) for rows, change in groups if change])

    @functools.cached_property
    def changing_obstacles(self) -> list[Obstacle]:
        return [obstacle for obstacle in self.file.obstacles if obstacle.change]

    def fingerprint(self) -> str:
        """Changes when the world does, but not when its file is moved or its comments are edited."""
        digest = hashlib.sha256(self.file.model_dump_json(exclude={"map"}, exclude_defaults=True).encode())
        digest.update(repr([(start.position.tolist(), start.heading) for start in self.starts]).encode())
        if self.grid:
            digest.update(repr(self.grid.pose).encode() + self.grid.cells.tobytes())
        digest.update(b"routed" * self.is_routed)
        return digest.hexdigest()

    @contextlib.contextmanager
    def _naming_its_file(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            key, _, message = str(error).partition(": ")
            raise self.document.problem(tuple(key.split(".")), message) from None


def load_world(path: Path, starts_path: Path | None = None, options: MapOptions | None = None) -> World:
    """Reads a world file or a map. A file of start poses takes the place of the world's own, and the `options` that
    are set take the place of its map's."""
    is_map = path.suffix.lower() in MAP_ENDINGS
    document = Document(str(path), {}) if is_map else read_document(path)
    is_map |= bool({"image", "resolution"} & document.data.keys())
    file = WorldFile(map=Map(file=path.name)) if is_map else validate(document, WorldFile)
    changes, grid = options.model_dump(exclude_defaults=True) if options else {}, None
    bounds = np.array([file.bounds.min, file.bounds.max]) if file.bounds else np.zeros((2, 3))
    if file.map:
        stated, map_path = file.map.model_copy(update=changes), path.parent / file.map.file.replace("\\", "/")
        if not map_path.is_file():
            raise document.problem(("map", "file"), f"there is no file {map_path}. Give the path of a map.")
        grid = read_map(map_path, stated, float(bounds[0, 2]))
        bounds = bounds if file.bounds else bounds_of(grid, stated.wall_height)
        if not (bounds[1] > bounds[0]).all():
            raise InputError(f"{map_path}: every voxel is solid. Give a map with room to fly in.")
    elif changes:
        raise InputError(f"map.{next(iter(changes))}: {path} has no map for it to apply to. Remove the key.")
    starts = _poses(document, file.starts)
    if starts_path:
        starts = _poses(stored := read_document(starts_path), validate(stored, StartsFile).starts)
    elif file.start:
        starts = [StatedPlace(np.array(file.start), None, document, ("start",))]
    goals = [StatedPlace(np.array(goal.position), None, document, ("goals", n)) for n, goal in enumerate(file.goals)]
    goals += [StatedPlace(np.array(file.goal), None, document, ("goal",))] if file.goal else []
    still = [obstacle for obstacle in file.obstacles if not obstacle.change]
    return World(document, file, bounds, generators.listed(still, bounds), grid, starts, goals)


def _poses(document: Document, poses: Sequence[StartPose]) -> list[StatedPlace]:
    return [
        StatedPlace(
            np.array(pose.position), pose.heading_deg and math.radians(pose.heading_deg), document, ("starts", n)
        )
        for n, pose in enumerate(poses)
    ]
