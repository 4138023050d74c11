"""The `explore` task: fly over as much new ground as the time allows, without touching anything.

A cell pays once, so hovering earns nothing and a circle earns nothing after its first lap. For that to be learnable,
the policy sees which of the places around it are new.
"""

import numpy as np

from uavel.config.schema import Config
from uavel.hal.backend import Goals, Readings
from uavel.hal.vectors import turned
from uavel.kernels import Array
from uavel.tasks.task import Progress, Task

_RINGS = np.array([0.8, 1.7, 3.0])  # cells from the drone
_BEARINGS = np.linspace(-np.pi, np.pi, 12, endpoint=False)
_FINE_BEARINGS = np.linspace(-np.pi, np.pi, 47, endpoint=False)  # for the expert, which must find doorways


def _places(bearings: Array) -> Array:
    """[bearings × rings, 2]."""
    return (np.column_stack([np.cos(bearings), np.sin(bearings)])[:, None] * _RINGS[:, None]).reshape(-1, 2)


AROUND, _FINELY_AROUND = _places(_BEARINGS), _places(_FINE_BEARINGS)
_WAYS = np.array([np.cos(_FINE_BEARINGS), np.sin(_FINE_BEARINGS), 0 * _FINE_BEARINGS], np.float32)


class Explore(Task):
    has_goal = False

    @staticmethod
    def own_size(config: Config) -> int:
        return 7 + len(AROUND)

    def progress(self, before: Readings, after: Readings, goals: Goals, is_new_cell: Array) -> Progress:
        return Progress(after.velocity, self.config.cell * is_new_cell, np.zeros(len(is_new_cell), bool))

    def room(self, readings: Readings) -> Array:
        """No lidar ray looks straight up or down, and with no goal to set its height a drone would hug the ceiling."""
        height = np.abs(readings.position[:, 2:] - self.platform.bounds[:, 2]).min(axis=1)
        return np.minimum(super().room(readings), height - self.platform.radius)

    def course(self, readings: Readings, goals: Goals) -> Array:
        return readings.rotation[:, :, 0] * (1, 1, 0)

    def waypoints(self, readings: Readings, goals: Goals) -> Goals:
        """Along the free way with the most new ground on it, by the lidar; of equals, the one most ahead."""
        cell, yaw, drones = self.config.cell, readings.yaw, np.arange(self.platform.drones)
        free = np.minimum(self.senses.free_lengths(readings, yaw, _WAYS)[:, :-1] / cell, _RINGS[-1])
        is_new = self.visits.around(readings.position, yaw, _FINELY_AROUND).reshape(*free.shape, -1)
        worth = (is_new * (free[..., None] >= _RINGS)).sum(axis=2) + free + 2 * np.cos(_FINE_BEARINGS)
        best = (worth - 10 * (free < _RINGS[0])).argmax(axis=1)
        places = readings.position + turned(_WAYS.T[best], yaw) * cell * np.maximum(free[drones, best], 1)[:, None]
        ground, ceiling = self.platform.bounds[:, 2]
        places[:, 2] = places[:, 2].clip(ground + (ceiling - ground) / 3, ceiling - (ceiling - ground) / 3)
        return Goals(places, np.zeros(len(drones)), goals.time_limit, is_new=True)

    def own_values(self, readings: Readings, goals: Goals, heading: Array) -> list[Array]:
        scale, room = self.config.scale, np.abs(readings.position[:, 2:] - self.platform.bounds[:, 2])
        around = self.visits.around(readings.position, heading, AROUND)
        return [*self.motion(readings, heading), scale / (scale + room), around]
