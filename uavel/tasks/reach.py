"""The `reach` task: fly to a goal without touching anything."""

from typing import Any

import numpy as np

from uavel.config.schema import Config, TaskConfig
from uavel.hal.backend import COMMAND_SIZE, YAW_RATE, Goals, Platform, Readings
from uavel.hal.vectors import direction_angles, length, turned, wrapped
from uavel.kernels import Array
from uavel.tasks.corridors import corridor_count, corridor_directions, free_lengths
from uavel.tasks.rewards import Move, reward_terms

ACTION_SIZE = 3
_OWN_STATE = 10  # values before the lidar's
_TURN_GAIN = 1.5  # 1/s


def policy_spec(config: Config) -> dict[str, Any]:
    """The config keys that give a policy's inputs and outputs their meaning."""
    keys = ["drone.type", "drone.max_speed", "drone.control_period", "task.type", "task.observation", "task.frame"]
    keys += ["lidar.range", "lidar.azimuths", "lidar.fov_deg", "lidar.channels", "lidar.elevation_deg"]
    keys += ["drone.load_factor"] if config.drone.type == "point_mass" else []
    keys += {"paper": [], "rays": ["task.scale"], "corridors": ["task.scale", "task.corridors", "task.margin"]}[
        config.task.observation
    ]
    values = config.flat()
    return {key: values[key] for key in keys}


def recording_spec(config: Config) -> dict[str, Any]:
    """Stored experience holds crashes and reward terms as well, which depend on two more keys."""
    return policy_spec(config) | {"drone.radius": config.drone.radius, "task.margin": config.task.margin}


def observation_size(config: TaskConfig, rays: int) -> int:
    sizes = {"paper": 6 + rays, "rays": _OWN_STATE + rays, "corridors": _OWN_STATE + corridor_count(config.corridors)}
    return sizes[config.observation]


class Reach:
    action_size = ACTION_SIZE

    def __init__(self, config: TaskConfig, platform: Platform) -> None:
        self._config, self._platform = config, platform
        self._corridors = corridor_directions(config.corridors)
        self.observation_size = observation_size(config, platform.rays.shape[1])

    def observe(self, readings: Readings, goals: Goals) -> Array:
        """[drones, observation_size] float32, each value about ±1. docs/algorithms.md lists them."""
        config, platform = self._config, self._platform
        heading = self._frame_heading(readings, goals)
        to_goal = goals.position - readings.position
        observation = np.empty((len(heading), self.observation_size), np.float32)
        if config.observation == "paper":
            yaw, pitch = direction_angles(readings.velocity)
            observation[:, :3] = turned(to_goal, -heading) / platform.lidar_range * (0.5, 0.5, 5)
            observation[:, 3], observation[:, 4] = wrapped(yaw - heading) / np.pi, pitch / (np.pi / 2)
            observation[:, 5] = length(readings.velocity) / platform.max_speed
            observation[:, 6:] = readings.ranges / platform.lidar_range
            return observation
        distance = np.maximum(np.hypot(to_goal[:, 0], to_goal[:, 1]), 1e-6)
        observation[:, :2] = turned(to_goal, -heading)[:, :2] / distance[:, None]
        observation[:, 2] = np.tanh(to_goal[:, 2] / (2 * config.scale))
        observation[:, 3] = np.tanh(distance / (2 * platform.lidar_range))
        observation[:, 4] = config.scale / (config.scale + distance)
        observation[:, 5:8] = turned(readings.velocity, -heading) / platform.max_speed
        observation[:, 8:10] = 2 * turned(readings.rotation[:, :, 2], -heading)[:, :2]
        if config.observation == "corridors":
            scan = (readings.ranges, platform.rays, readings.rotation, readings.velocity)
            width = platform.radius + config.margin / 10
            room = free_lengths(*scan, heading, self._corridors, platform.lidar_range, width)
        else:
            room = np.maximum(readings.ranges - platform.radius, 0)
        observation[:, _OWN_STATE:] = config.scale / (config.scale + room)
        return observation

    def commands(self, actions: Array, readings: Readings, goals: Goals) -> Array:
        """An action is the command in the task's frame, from −1 to 1. The nose follows the velocity."""
        commands = np.zeros((len(actions), COMMAND_SIZE))
        heading = self._frame_heading(readings, goals)
        commands[:, :YAW_RATE] = turned(actions.clip(-1, 1) * self._platform.command_limit, heading)
        if self._platform.commands_velocity:
            east, north = readings.velocity[:, 0], readings.velocity[:, 1]
            urge = np.minimum(3 * np.hypot(east, north) / self._platform.max_speed, 1)
            commands[:, YAW_RATE] = _TURN_GAIN * urge * wrapped(np.arctan2(north, east) - readings.yaw)
        return commands

    def actions(self, commands: Array, readings: Readings, goals: Goals) -> Array:
        """The actions that come nearest to `commands`, for pilots that think in the world's frame."""
        in_frame = turned(commands[:, :YAW_RATE], -self._frame_heading(readings, goals))
        return (in_frame / self._platform.command_limit).clip(-1, 1).astype(np.float32)

    def judge(self, before: Readings, after: Readings, goals: Goals) -> tuple[Array, Array]:
        """The reward terms of a step, and who has arrived."""
        to_goal = goals.position - after.position
        distance = length(to_goal)
        arrived = (distance <= goals.radius) & ~after.collided
        gained = length(goals.position - before.position) - distance
        move = Move(self._platform, self._config.margin, after, to_goal, gained)
        return reward_terms(move, arrived, after.collided), arrived

    def _frame_heading(self, readings: Readings, goals: Goals) -> Array:
        if self._config.frame == "goal":
            to_goal = goals.position - readings.position
            return np.arctan2(to_goal[:, 1], to_goal[:, 0])
        return readings.yaw if self._config.frame == "body" else np.zeros(len(goals.radius))
