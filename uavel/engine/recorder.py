"""Makes a Flight of an Env's episode."""

import math
from collections.abc import Callable

import numpy as np

from uavel.agents.policy import Policy
from uavel.config.hardware import IMAGES
from uavel.engine.flight import MATE, STATES, Flight, Frames
from uavel.hal.backend import Readings
from uavel.kernels import Array
from uavel.tasks.env import Env, Step

_WIDEST = 128  # pixels of each image that a frame keeps


class FlightRecorder:
    """Follows one drone and its team through an episode, from where they are now."""

    def __init__(self, env: Env, policy: Callable[[], Policy] | None = None, drone: int = 0) -> None:
        """`drone` is the first of its team. `policy` gives the one that is flying now."""
        self._env, self._drone, self._policy = env, drone, policy
        self._scene, self._number = env.backend.scene(drone), env.episode_number(drone)
        self._team = slice(drone, drone + env.platform.team)
        self._radius = float(env.goals.radius[drone]) if env.task.has_goal else None
        self._choices = policy().choices if policy else None
        self._route = env.course.planned(env.goals, drone)
        self._states = np.where(env.active[self._team], 0, STATES.index("lost"))
        picture = _picture(env.readings, drone, env.platform.lidar_range).shape
        choices = 0 if self._choices is None else len(self._choices)
        self.frames = Frames(env.platform, env.platform.team - 1, len(self._scene.sudden), picture, choices)
        self._add(0.0)

    @property
    def outcome(self) -> str | None:
        return STATES[self._states[0]] if self._states.all() else None

    def follow(self, step: Step) -> None:
        """Call it after each step, before any reset."""
        if self.outcome is None:
            for episode in step.episodes:
                if self._team.start <= episode.drone < self._team.stop:
                    self._states[episode.drone - self._drone] = STATES.index(episode.outcome)
            if not step.lost[self._team].all():
                self._add(self.frames.seconds + self._env.readings.elapsed[self._team].max())

    def flight(self) -> Flight:
        platform, frames = self._env.platform, self.frames.rows
        return Flight(
            self._number, platform, self._scene, self._radius, frames, self.outcome, self._choices, self._route
        )

    def _add(self, seconds: float) -> None:
        env, drone, now = self._env, self._drone, self._env.readings
        mates = np.zeros(env.platform.team, MATE)
        mates["position"], mates["rotation"] = now.position[self._team], now.rotation[self._team]
        mates["state"], q_values = self._states, np.zeros(0)
        if self._policy and self._choices is not None:
            image = None if env.image is None else env.image[drone, None]
            (q_values,) = self._policy().outputs(env.observation[drone, None], image)
        self.frames.add(
            time=seconds,
            position=now.position[drone],
            velocity=now.velocity[drone],
            rotation=now.rotation[drone],
            ranges=now.ranges[drone],
            goal=env.course.next_goal(env.goals, drone),
            mates=mates[1:],
            changing=env.backend.changing(drone),
            picture=_picture(now, drone, env.platform.lidar_range),
            q_values=q_values,
        )


def _picture(readings: Readings, drone: int, reach: float) -> Array:
    """The camera's images side by side, in RGB. In depth, near is bright."""
    parts = []
    for name in sorted(IMAGES & readings.sensors.keys()):
        image = readings.sensors[name][drone]
        stride = math.ceil(max(image.shape[:2]) / _WIDEST)
        image = image[::stride, ::stride]
        parts.append(np.dstack([255 / (1 + 3 * image / reach)] * 3).astype(np.uint8) if name == "depth" else image)
    return np.hstack(parts) if parts else np.zeros((0, 0, 3), np.uint8)
