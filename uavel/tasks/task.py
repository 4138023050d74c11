"""What every task is made of: its own view of the flight, the sensors, and the controls."""

import abc
import dataclasses
import math
from typing import ClassVar, NamedTuple

import numpy as np

from uavel.config.plugins import load_plugin
from uavel.config.schema import Config
from uavel.hal.backend import Goals, Platform, Readings
from uavel.hal.platform import limited
from uavel.kernels import Array, kernel
from uavel.tasks.controls import ACTION_SIZE, Direct, Steered
from uavel.tasks.frame import to_frame
from uavel.tasks.rewards import Move, reward_terms, term_names
from uavel.tasks.senses import Senses
from uavel.tasks.visits import Visits


class Progress(NamedTuple):
    way: Array  # [drones, 3] to where each should fly
    gained: Array  # [drones] m
    arrived: Array  # [drones]: the episode ends as a success


class Task(abc.ABC):
    action_size = ACTION_SIZE
    has_goal: ClassVar[bool]  # with none, to last until the time limit is a success

    def __init__(self, config: Config, platform: Platform) -> None:
        self._is_held_back = config.speed_scale < platform.max_speed
        if scale := config.task.speed_scale:  # the backend still holds commands to the drone's own top speed
            platform = dataclasses.replace(platform, max_speed=scale, command_limit=scale)
        self.config, self.platform, self._frame = config.task, platform, config.task_frame
        self._own_terms = [load_plugin(term.function, f"task.terms.{name}") for name, term in config.task.terms.items()]
        self.term_count = len(term_names(config.task))
        self._controls = Steered(platform) if config.is_steered else Direct(platform)
        self.senses, self.visits = Senses(config, platform), Visits(platform.drones, config.task.cell)

    @staticmethod
    @abc.abstractmethod
    def own_size(config: Config) -> int:
        """How many values come before the sensors'."""

    @abc.abstractmethod
    def progress(self, before: Readings, after: Readings, goals: Goals, is_new_cell: Array) -> Progress: ...

    @abc.abstractmethod
    def course(self, readings: Readings, goals: Goals) -> Array:
        """[drones, 3]: the way that a blind pilot would fly, at any length."""

    @abc.abstractmethod
    def waypoints(self, readings: Readings, goals: Goals) -> Goals:
        """Where an expert should make for."""

    @abc.abstractmethod
    def own_values(self, readings: Readings, goals: Goals, heading: Array) -> list[Array]:
        """Blocks of [drones, values]. `heading` is where the task's frame points."""

    def judge(self, before: Readings, after: Readings, goals: Goals, is_new_cell: Array) -> tuple[Array, Array]:
        """The reward terms of a step, and who has arrived."""
        way, gained, arrived = self.progress(before, after, goals, is_new_cell)
        move, arrived = (
            Move(self.platform, self.config.margin, self.room(after), before, after, way, gained),
            arrived & ~after.collided,
        )
        return reward_terms(move, arrived, self._own_terms), arrived

    def room(self, readings: Readings) -> Array:
        """Between the hull and the nearest hit."""
        return readings.nearest - self.platform.radius

    def observe(self, readings: Readings, goals: Goals) -> Array:
        """[drones, observation size] float32, each value about ±1. docs/algorithms.md lists them."""
        heading = self._frame_heading(readings, goals)
        parts = self.own_values(readings, goals, heading) + self.senses.values(readings, heading)
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def commands(self, actions: Array, readings: Readings, goals: Goals) -> Array:
        commands = self._controls.commands(actions, readings, self._frame_heading(readings, goals))
        return limited(commands, self.platform) if self._is_held_back else commands

    def actions(self, commands: Array, readings: Readings, goals: Goals) -> Array:
        """The actions that come nearest to `commands`, for pilots that think in the world's frame."""
        return self._controls.actions(commands, self._frame_heading(readings, goals))

    def motion(self, readings: Readings, heading: Array) -> list[Array]:
        """Five values: the velocity, and the tilt."""
        return [_motion(readings.velocity, readings.rotation, heading, self.platform.max_speed)]

    def _frame_heading(self, readings: Readings, goals: Goals) -> Array:
        if self._frame == "goal":
            to_goal = goals.position - readings.position
            return np.arctan2(to_goal[:, 1], to_goal[:, 0])
        return readings.yaw if self._frame == "body" else np.zeros(len(goals.radius))


@kernel
def _motion(velocities: Array, rotations: Array, headings: Array, max_speed: float) -> Array:
    values = np.empty((len(headings), 5))
    for drone in range(len(headings)):
        cos, sin, row = math.cos(headings[drone]), math.sin(headings[drone]), values[drone]
        row[0], row[1] = to_frame(cos, sin, velocities[drone, 0] / max_speed, velocities[drone, 1] / max_speed)
        row[2] = velocities[drone, 2] / max_speed
        row[3], row[4] = to_frame(cos, sin, 2 * rotations[drone, 0, 2], 2 * rotations[drone, 1, 2])
    return values
