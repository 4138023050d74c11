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
    goal: Array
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

    def until(self, pose: Pose) -> "Flight":
        return replace(self, frames=self.frames[: pose.frame + 1], outcome=pose.outcome)


class FlightRecorder:
    """Follows drone 0 through one episode, from where it is now."""

    def __init__(self, env: Env) -> None:
        self._env, self._scene, self._goals = env, env.backend.scene(0), env.goals
        self._number = env.episode_number(0)
        self._frames = np.empty((64, RANGES.start + env.readings.ranges.shape[1]))
        self._count = 0
        self.outcome: str | None = None
        self._add(0.0, 0.0)

    @property
    def seconds(self) -> float:
        return float(self._frames[self._count - 1, TIME])

    def follow(self, step: Step) -> None:
        """Call it after each step, before any reset."""
        if self.outcome is None:
            readings, last = self._env.readings, self._frames[self._count - 1]
            if not step.lost[0]:
                moved = float(np.linalg.norm(readings.position[0] - last[POSITION]))
                self._add(last[TIME] + readings.elapsed[0], last[FLOWN] + moved)
            self.outcome = next((episode.outcome for episode in step.episodes if episode.drone == 0), None)

    def flight(self) -> Flight:
        goal, radius = self._goals.position[0], float(self._goals.radius[0])
        frames = self._frames[: self._count]
        return Flight(self._number, self._env.platform, self._scene, goal, radius, frames, self.outcome)

    def _add(self, time: float, flown: float) -> None:
        if self._count == len(self._frames):
            self._frames = np.concatenate([self._frames, np.empty_like(self._frames)])
        readings, frame = self._env.readings, self._frames[self._count]
        frame[TIME], frame[FLOWN] = time, flown
        frame[POSITION], frame[VELOCITY] = readings.position[0], readings.velocity[0]
        frame[ROTATION], frame[RANGES] = readings.rotation[0].ravel(), readings.ranges[0]
        self._count += 1
