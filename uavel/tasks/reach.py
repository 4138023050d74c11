"""The `reach` task: fly to a goal without touching anything."""

import math

import numpy as np

from uavel.config.schema import Config
from uavel.hal.backend import Goals, Readings
from uavel.hal.vectors import direction_angles, length, turned, wrapped
from uavel.kernels import Array, kernel
from uavel.tasks.frame import to_frame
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
        return [_goal_values(to_goal, heading, scale, platform.lidar_range), *self.motion(readings, heading)]


@kernel
def _goal_values(to_goal: Array, headings: Array, scale: float, reach: float) -> Array:
    values = np.empty((len(to_goal), 5))
    for drone in range(len(to_goal)):
        x, y, z = to_goal[drone, 0], to_goal[drone, 1], to_goal[drone, 2]
        cos, sin, row = math.cos(headings[drone]), math.sin(headings[drone]), values[drone]
        distance = max(math.sqrt(x * x + y * y), 1e-6)
        row[0], row[1] = to_frame(cos, sin, x / distance, y / distance)
        row[2], row[3] = math.tanh(z / (2 * scale)), math.tanh(distance / (2 * reach))
        row[4] = scale / (scale + distance)
    return values
