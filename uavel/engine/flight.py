"""One drone's episode, frame by frame, for plots and for the window. The rest of its team fly beside it."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from uavel.hal.backend import Platform, Scene
from uavel.kernels import Array
from uavel.world.shapes import CENTRE, HALF, WIDTH

# A team-mate's row. Its state is an index into STATES.
MATE = np.dtype([("position", float, 3), ("rotation", float, (3, 3)), ("state", np.int8)])
STATES = (None, "success", "collision", "timeout", "lost")


class Pose(NamedTuple):
    """A moment of a flight, between two frames."""

    frame: int  # the last one passed
    seconds: float
    flown: float
    position: Array
    velocity: Array
    rotation: Array
    goal: Array | None
    mates: Array  # rows of MATE
    changing: Array  # shapes, absent ones too
    scan: Any  # the nearest frame, for what its sensors read and where
    outcome: str | None  # once the end is reached

    @property
    def yaw(self) -> float:
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])

    @property
    def ranges(self) -> Array:
        return self.scan["ranges"]


@dataclass(frozen=True)
class Flight:
    number: int  # of the episode
    platform: Platform
    scene: Scene
    goal_radius: float | None  # None with no goal
    frames: Array  # [steps + 1] of the records that `Frames` makes; never written to again
    outcome: str | None  # None while it, or a team-mate's, lasts
    choices: Array | None = None  # the actions that the frames' `q_values` are of
    route: Array | None = None  # [points, 3] of the line that it is meant to follow

    @property
    def positions(self) -> Array:
        return self.frames["position"]

    @property
    def heights(self) -> Array:
        return self.positions[:, 2] - self.scene.bounds[0, 2]

    @property
    def seconds(self) -> float:
        return float(self.frames["time"][-1])

    def pose_at(self, seconds: float) -> Pose:
        frames, last = self.frames, len(self.frames) - 1
        index = max(int(np.searchsorted(frames["time"], seconds, "right")) - 1, 0)
        before, after = frames[index], frames[min(index + 1, last)]
        share = (seconds - before["time"]) / (after["time"] - before["time"]) if index < last else 0.0

        def between(name: str) -> Any:
            return before[name] + share * (after[name] - before[name])

        left, _, right = np.linalg.svd(between("rotation"))  # the nearest true rotation
        mates, changing = before["mates"].copy(), before["changing"].astype(float)
        mates["position"] += share * (after["mates"]["position"] - mates["position"])
        for part in (CENTRE, HALF):
            changing[:, part] = between("changing")[:, part]
        motion = (between("time"), between("flown"), between("position"), between("velocity"), left @ right)
        goal = None if self.goal_radius is None else before["goal"]
        scan, outcome = after if share > 0.5 else before, self.outcome if index == last else None
        return Pose(index, *motion, goal, mates, changing, scan, outcome)

    def sensed(self, first: int, last: int) -> Array:
        """[points, 3]: the lidar's hits in frames `first` to `last`, less those on the ground and the bounds."""
        frames, (low, high) = self.frames[first : last + 1], self.scene.bounds
        rays = frames["rotation"] @ self.platform.rays * frames["ranges"][:, None]
        points = (frames["position"][..., None] + rays).transpose(0, 2, 1)
        points = points[frames["ranges"] < np.float32(self.platform.lidar_range)]
        return points[((points > low + 0.15) & (points < high - 0.15)).all(axis=1)]

    def until(self, pose: Pose) -> Flight:
        return replace(self, frames=self.frames[: pose.frame + 1], outcome=pose.outcome)


class Frames:
    """Records that only grow, so that a view of them never changes."""

    def __init__(
        self,
        platform: Platform,
        mates: int = 0,
        changing: int = 0,
        picture: tuple[int, ...] = (0, 0, 3),
        choices: int = 0,
    ) -> None:
        fields: list[Any] = [("time", float), ("flown", float), ("rotation", float, (3, 3))]
        fields += [(name, float, 3) for name in ("position", "velocity", "goal")]
        fields += [("ranges", np.float32, (platform.rays.shape[1],)), ("q_values", np.float32, (choices,))]
        fields += [
            ("changing", np.float32, (changing, WIDTH)),
            ("mates", MATE, (mates,)),
            ("picture", np.uint8, picture),
        ]
        self._buffer = np.zeros(64, np.dtype(fields, align=True))
        self.rows = self._buffer[:0]

    @property
    def seconds(self) -> float:
        return float(self.rows["time"][-1])

    @property
    def position(self) -> Array:
        return self.rows["position"][-1]

    def add(self, **values: Any) -> None:
        if (count := len(self.rows)) == len(self._buffer):
            self._buffer = np.concatenate([self._buffer, np.zeros_like(self._buffer)])
        values["flown"] = self.rows["flown"][-1] + math.dist(values["position"], self.position) if count else 0
        for name, value in values.items():
            self._buffer[name][count] = value
        self.rows = self._buffer[: count + 1]
