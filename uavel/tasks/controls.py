"""What an action means. It is three values from −1 to 1, and `heading` is where the task's frame points."""

import numpy as np

from uavel.hal.backend import COMMAND_SIZE, YAW_RATE, Platform, Readings
from uavel.hal.vectors import turned, wrapped
from uavel.kernels import Array

ACTION_SIZE = 3
TURN_GAIN = 1.5  # 1/s
LEAD = 0.4  # s: the velocity lags behind its command, so a turning drone is sent where its nose will point


class Direct:
    """The action is the command. A quadrotor's nose follows its velocity."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform

    def commands(self, actions: Array, readings: Readings, heading: Array) -> Array:
        commands = np.zeros((len(actions), COMMAND_SIZE))
        commands[:, :YAW_RATE] = turned(actions.clip(-1, 1) * self._platform.command_limit, heading)
        if self._platform.commands_velocity:
            east, north = readings.velocity[:, 0], readings.velocity[:, 1]
            urge = np.minimum(3 * np.hypot(east, north) / self._platform.max_speed, 1)
            commands[:, YAW_RATE] = TURN_GAIN * urge * wrapped(np.arctan2(north, east) - readings.yaw)
        return commands

    def actions(self, commands: Array, heading: Array) -> Array:
        in_frame = turned(commands[:, :YAW_RATE], -heading)
        return (in_frame / self._platform.command_limit).clip(-1, 1).astype(np.float32)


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
