"""A world file, read: what is fixed in it, and how the rest is drawn for each episode."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uavel.config.document import Document, KeyPath, read_document
from uavel.config.validation import validate
from uavel.errors import InputError
from uavel.kernels import Array
from uavel.world import generators
from uavel.world.grid import Grid
from uavel.world.ros_map import read_ros_map
from uavel.world.schema import Map, StartPose, StartsFile, WorldFile


@dataclass(frozen=True)
class Scene:
    """One episode's world, for drawing. Tasks and agents never see it."""

    bounds: Array  # [2, 3] low and high corners
    shapes: Array  # rows of `uavel.world.shapes`
    grid: Grid | None
    sensed: Array | None = None  # [points, 3]: all that is known of a level that has no map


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
    goal: StatedPlace | None

    @property
    def is_random(self) -> bool:
        return bool(self.file.scatter or self.file.rooms)

    @property
    def capacity(self) -> int:
        """The most shapes that an episode can hold."""
        walls = generators.SHAPES_PER_ROOM * self.file.rooms.count[1] if self.file.rooms else 0
        return len(self.fixed_shapes) + walls + sum(group.count for group in self.file.scatter)

    def without_random_parts(self) -> "World":
        return replace(self, file=self.file.model_copy(update={"scatter": (), "rooms": None}))

    def draw_shapes(self, random: np.random.Generator, keep_clear: Array) -> Array:
        parts = [self.fixed_shapes]
        try:
            if self.file.rooms:
                walls, doorways = generators.rooms(self.file.rooms, self.bounds, random)
                parts.append(walls)
                keep_clear = np.concatenate([keep_clear, doorways])
            parts += [generators.scatter(group, self.bounds, keep_clear, random) for group in self.file.scatter]
        except InputError as error:
            key, _, message = str(error).partition(": ")
            raise self.document.problem(tuple(key.split(".")), message) from None
        return np.concatenate(parts)

    def fingerprint(self) -> str:
        """Changes when the world does, but not when its file is moved or its comments are edited."""
        digest = hashlib.sha256(self.file.model_dump_json(exclude={"map"}, exclude_defaults=True).encode())
        digest.update(repr([(start.position.tolist(), start.heading) for start in self.starts]).encode())
        if self.grid:
            digest.update(repr(self.grid.pose).encode() + self.grid.cells.tobytes())
        return digest.hexdigest()


def load_world(path: Path, starts_path: Path | None = None) -> World:
    """Reads a world file or a ROS map. A file of start poses takes the place of the world's own."""
    document = read_document(path)
    is_ros_map = bool({"image", "resolution"} & document.data.keys())
    file = WorldFile(map=Map(file=path.name)) if is_ros_map else validate(document, WorldFile)
    ground = file.bounds.min[2] if file.bounds else 0.0
    grid = None
    if file.map:
        map_path = path.parent / file.map.file.replace("\\", "/")
        if not map_path.is_file():
            raise document.problem(("map", "file"), f"there is no file {map_path}. Give a ROS map's YAML.")
        grid = read_ros_map(read_document(map_path), map_path.parent, ground + file.map.height)
    if file.bounds:
        bounds = np.array([file.bounds.min, file.bounds.max])
    else:
        assert grid  # the schema asks for bounds or a map
        corners = grid.corners()
        bounds = np.array([[*corners.min(axis=0), ground], [*corners.max(axis=0), grid.pose[5]]])
    starts = _poses(document, file.starts)
    if starts_path:
        starts = _poses(stored := read_document(starts_path), validate(stored, StartsFile).starts)
    elif file.start:
        starts = [StatedPlace(np.array(file.start), None, document, ("start",))]
    goal = StatedPlace(np.array(file.goal), None, document, ("goal",)) if file.goal else None
    return World(document, file, bounds, generators.listed(file.obstacles, bounds), grid, starts, goal)


def _poses(document: Document, poses: Sequence[StartPose]) -> list[StatedPlace]:
    return [
        StatedPlace(
            np.array(pose.position), pose.heading_deg and math.radians(pose.heading_deg), document, ("starts", n)
        )
        for n, pose in enumerate(poses)
    ]
