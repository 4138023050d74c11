"""The `reach` task: fly to a goal without touching anything."""

import numpy as np

from uavel.config.schema import Config
from uavel.hal.backend import Goals, Readings
from uavel.hal.vectors import direction_angles, length, turned, wrapped
from uavel.kernels import Array
from uavel.tasks.rewards import Move, reward_terms
from uavel.tasks.task import Task


class Reach(Task):
    has_goal = True

    @staticmethod
    def own_size(config: Config) -> int:
        return 6 if config.task.is_papers else 10

    def judge(self, before: Readings, after: Readings, goals: Goals, is_new_cell: Array) -> tuple[Array, Array]:
        to_goal = goals.position - after.position
        distance = length(to_goal)
        arrived = (distance <= goals.radius) & ~after.collided & goals.is_last
        gained = length(goals.position - before.position) - distance
        move = Move(self._platform, self._config.margin, after, to_goal, gained)
        return reward_terms(move, arrived, after.collided), arrived

    def course(self, readings: Readings, goals: Goals) -> Array:
        return goals.position - readings.position

    def waypoints(self, readings: Readings, goals: Goals) -> Goals:
        return goals

    def _own_values(self, readings: Readings, goals: Goals, heading: Array) -> list[Array]:
        scale, platform, to_goal = self._config.scale, self._platform, goals.position - readings.position
        if self._config.is_papers:
            yaw, pitch = direction_angles(readings.velocity)
            flight = (
                wrapped(yaw - heading) / np.pi,
                pitch / (np.pi / 2),
                length(readings.velocity) / platform.max_speed,
            )
            return [turned(to_goal, -heading) / platform.lidar_range * (0.5, 0.5, 5), np.array(flight).T]
        distance = np.maximum(np.hypot(to_goal[:, :1], to_goal[:, 1:2]), 1e-6)
        return [
            turned(to_goal, -heading)[:, :2] / distance,
            np.tanh(to_goal[:, 2:] / (2 * scale)),
            np.tanh(distance / (2 * platform.lidar_range)),
            scale / (scale + distance),
            *self._motion(readings, heading),
        ]
