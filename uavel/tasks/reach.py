"""The `reach` task: fly to a goal without touching anything."""

import numpy as np

from uavel.config.schema import Config
from uavel.hal.backend import Goals, Readings
from uavel.hal.vectors import direction_angles, length, turned, wrapped
from uavel.kernels import Array
from uavel.tasks.task import Progress, Task


class Reach(Task):
    has_goal = True

    @staticmethod
    def own_size(config: Config) -> int:
        return 6 if config.task.is_papers else 10

    def progress(self, before: Readings, after: Readings, goals: Goals, is_new_cell: Array) -> Progress:
        to_goal = goals.position - after.position
        distance = length(to_goal)
        gained = length(goals.position - before.position) - distance
        return Progress(to_goal, gained, (distance <= goals.radius) & goals.is_last)

    def course(self, readings: Readings, goals: Goals) -> Array:
        return goals.position - readings.position

    def waypoints(self, readings: Readings, goals: Goals) -> Goals:
        return goals

    def own_values(self, readings: Readings, goals: Goals, heading: Array) -> list[Array]:
        scale, platform, to_goal = self.config.scale, self.platform, goals.position - readings.position
        if self.config.is_papers:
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
            *self.motion(readings, heading),
        ]
