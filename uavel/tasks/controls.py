"""What an action means. It is three values from −1 to 1, and `heading` is where the task's frame points."""

import math

import numpy as np

from uavel.hal.backend import COMMAND_SIZE, YAW_RATE, Platform, Readings
from uavel.hal.vectors import turned
from uavel.kernels import Array, kernel
from uavel.tasks.frame import to_world

ACTION_SIZE = 3
TURN_GAIN = 1.5  # 1/s
LEAD = 0.4  # s: the velocity lags behind its command, so a turning drone is sent where its nose will point


class Direct:
    """The action is the command. A quadrotor's nose follows its velocity."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform

    def commands(self, actions: Array, readings: Readings, heading: Array) -> Array:
        platform = self._platform
        urge = 3 / platform.max_speed * platform.commands_velocity
        if actions.shape != (len(heading), ACTION_SIZE) or np.isnan(actions).any():  # a kernel checks neither
            raise ValueError(f"actions must be numbers, and of shape ({len(heading)}, {ACTION_SIZE})")
        flight = (heading, readings.velocity, readings.yaw)
        return _direct(np.ascontiguousarray(actions, float), *flight, platform.command_limit, urge)

    def actions(self, commands: Array, heading: Array) -> Array:
        in_frame = turned(commands[:, :YAW_RATE], -heading)
        return (in_frame / self._platform.command_limit).clip(-1, 1).astype(np.float32)


@kernel
def _direct(actions: Array, headings: Array, velocities: Array, yaws: Array, limit: float, urge: float) -> Array:
    """The nose turns in full from a speed of 1 / `urge` on."""
    commands = np.empty((len(actions), COMMAND_SIZE))
    for drone in range(len(actions)):
        command, cos, sin = commands[drone], math.cos(headings[drone]), math.sin(headings[drone])
        for axis in range(ACTION_SIZE):
            command[axis] = limit * min(max(actions[drone, axis], -1.0), 1.0)
        command[0], command[1] = to_world(cos, sin, command[0], command[1])
        east, north = velocities[drone, 0], velocities[drone, 1]
        turn = (math.atan2(north, east) - yaws[drone] + math.pi) % (2 * math.pi) - math.pi
        command[YAW_RATE] = TURN_GAIN * min(urge * math.sqrt(east * east + north * north), 1.0) * turn
    return commands


class Steered:
    """Speed along the nose, turn rate and climb: the drone flies where its camera looks."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform

    def commands(self, actions: Array, readings: Readings, heading: Array) -> Array:
        actions, commands = actions.clip(-1, 1), np.empty((len(actions), COMMAND_SIZE))
        commands[:, YAW_RATE] = actions[:, 1] * self._platform.max_yaw_rate
        velocities = actions * (self._platform.max_speed, 0, self._platform.max_speed)
        commands[:, :YAW_RATE] = turned(velocities, heading + LEAD * commands[:, YAW_RATE])
        return commands

    def actions(self, commands: Array, heading: Array) -> Array:
        """A command with no turn rate of its own is turned towards, and flown as far as it lies ahead."""
        platform = self._platform
        ahead, left, up = (turned(commands[:, :YAW_RATE], -heading) / platform.max_speed).T
        if commands.shape[1] > YAW_RATE:
            turn = commands[:, YAW_RATE]
        else:
            bearing = np.arctan2(left, ahead) * (np.hypot(ahead, left) > 1e-6)
            ahead, turn = np.maximum(ahead, 0) * np.cos(bearing) ** 2, bearing / LEAD
        return np.column_stack([ahead, turn / platform.max_yaw_rate, up]).clip(-1, 1).astype(np.float32)
