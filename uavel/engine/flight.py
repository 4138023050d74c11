"""One drone's episode, frame by frame, for plots and for the window."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from uavel.hal.backend import Platform, Scene
from uavel.kernels import Array
from uavel.tasks.env import Env, Step

# Columns of a frame.
TIME, FLOWN = 0, 1
POSITION, VELOCITY, ROTATION, RANGES = slice(2, 5), slice(5, 8), slice(8, 17), slice(17, None)


class Pose(NamedTuple):
    """A moment of a flight, between two frames."""

    frame: int  # the last one passed
    seconds: float
    flown: float
    position: Array
    velocity: Array
    rotation: Array
    ranges: Array  # the nearest frame's scan, and where that was taken
    scan_position: Array
    scan_rotation: Array
    outcome: str | None  # once the end is reached

    @property
    def yaw(self) -> float:
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])


@dataclass(frozen=True)
class Flight:
    number: int  # of the episode
    platform: Platform
    scene: Scene
    goal: Array | None  # a served vehicle has none
    goal_radius: float
    frames: Array  # [steps + 1, columns]; never written to again
    outcome: str | None  # None while it lasts

    @property
    def positions(self) -> Array:
        return self.frames[:, POSITION]

    @property
    def heights(self) -> Array:
        return self.positions[:, 2] - self.scene.bounds[0, 2]

    def pose_at(self, seconds: float) -> Pose:
        frames, last = self.frames, len(self.frames) - 1
        index = max(int(np.searchsorted(frames[:, TIME], seconds, "right")) - 1, 0)
        before, after = frames[index], frames[min(index + 1, last)]
        share = (seconds - before[TIME]) / (after[TIME] - before[TIME]) if index < last else 0.0
        now, scan = before + share * (after - before), after if share > 0.5 else before
        left, _, right = np.linalg.svd(now[ROTATION].reshape(3, 3))  # the nearest true rotation
        motion = (now[TIME], now[FLOWN], now[POSITION], now[VELOCITY], left @ right)
        lidar = (scan[RANGES], scan[POSITION], scan[ROTATION].reshape(3, 3))
        return Pose(index, *motion, *lidar, self.outcome if index == last else None)

    def sensed(self, first: int, last: int) -> Array:
        """[points, 3]: the lidar's hits in frames `first` to `last`, less those on the ground and the bounds."""
        frames, (low, high) = self.frames[first : last + 1], self.scene.bounds
        rays = frames[:, ROTATION].reshape(-1, 3, 3) @ self.platform.rays * frames[:, None, RANGES]
        points = (frames[:, POSITION, None] + rays).transpose(0, 2, 1)[
            frames[:, RANGES] < np.float32(self.platform.lidar_range)
        ]
        return points[((points > low + 0.15) & (points < high - 0.15)).all(axis=1)]

    def until(self, pose: Pose) -> "Flight":
        return replace(self, frames=self.frames[: pose.frame + 1], outcome=pose.outcome)


class Frames:
    """Rows that only grow, so that a view of them never changes."""

    def __init__(self, platform: Platform) -> None:
        self._buffer = np.empty((64, RANGES.start + platform.rays.shape[1]))
        self.rows = self._buffer[:0]

    @property
    def seconds(self) -> float:
        return float(self.rows[-1, TIME])

    @property
    def position(self) -> Array:
        return self.rows[-1, POSITION]

    def add(self, seconds: float, position: Array, velocity: Array, rotation: Array, ranges: Array) -> None:
        if (count := len(self.rows)) == len(self._buffer):
            self._buffer = np.concatenate([self._buffer, np.empty_like(self._buffer)])
        frame = self._buffer[count]
        frame[TIME], frame[FLOWN] = (seconds, self.rows[-1, FLOWN] + math.dist(position, self.position) if count else 0)
        frame[POSITION], frame[VELOCITY], frame[ROTATION], frame[RANGES] = (
            position,
            velocity,
            rotation.ravel(),
            ranges,
        )
        self.rows = self._buffer[: count + 1]


class FlightRecorder:
    """Follows drone 0 through one episode, from where it is now."""

    def __init__(self, env: Env) -> None:
        self._env, self._scene, self._goals = env, env.backend.scene(0), env.goals
        self._number = env.episode_number(0)
        self.frames = Frames(env.platform)
        self.outcome: str | None = None
        self._add(0.0)

    def follow(self, step: Step) -> None:
        """Call it after each step, before any reset."""
        if self.outcome is None:
            if not step.lost[0]:
                self._add(self.frames.seconds + self._env.readings.elapsed[0])
            self.outcome = next((episode.outcome for episode in step.episodes if episode.drone == 0), None)

    def flight(self) -> Flight:
        goal, radius = self._goals.position[0], float(self._goals.radius[0])
        return Flight(self._number, self._env.platform, self._scene, goal, radius, self.frames.rows, self.outcome)

    def _add(self, seconds: float) -> None:
        now = self._env.readings
        self.frames.add(seconds, now.position[0], now.velocity[0], now.rotation[0], now.ranges[0])
