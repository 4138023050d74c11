"""Which task a config names, and the config keys that give a policy's inputs and outputs their meaning."""

import inspect
from typing import Any

from uavel.config.plugins import load_plugin, short
from uavel.config.schema import Config
from uavel.errors import InputError
from uavel.tasks.explore import Explore
from uavel.tasks.reach import Reach
from uavel.tasks.senses import sensed_size
from uavel.tasks.task import Task

_TASKS: dict[str, type[Task]] = {"reach": Reach, "explore": Explore}


def task_class(config: Config) -> type[Task]:
    kind = _TASKS.get(config.task.type) or load_plugin(config.task.type, "task.type")
    if not (isinstance(kind, type) and issubclass(kind, Task)) or inspect.isabstract(kind):
        raise InputError(f"task.type: {config.task.type} must be a whole subclass of uavel.Task, Reach or Explore.")
    return kind


def observation_size(config: Config) -> int:
    return task_class(config).own_size(config) + sensed_size(config)


def policy_spec(config: Config) -> dict[str, Any]:
    task = config.task
    keys = ["drone.type", "task.type", "task.inputs", "drone.max_speed", "drone.control_period"]
    keys += ["task.action", "task.frame"]
    keys += ["drone.load_factor"] * (config.drone.type == "point_mass")
    keys += ["drone.max_yaw_rate_deg"] * config.is_steered
    keys += ["task.cell"] if task.type == "explore" else ["lidar.range"]
    keys += ["task.scale"] * (task.observation != "paper" or len(task.inputs) > 1)
    if "lidar" in task.inputs:
        keys += ["task.observation", "lidar.range", "lidar.azimuths", "lidar.fov_deg", "lidar.channels"]
        keys += ["lidar.elevation_deg"] + ["task.corridors", "task.margin"] * task.has_corridors
    if task.images:
        keys += [f"camera.{key}" for key in type(config.camera).model_fields]
    keys += ["task.memory"] * ("depth" in task.inputs) + ["task.margin"] * task.recalls
    resolved = {"task.action": "steered" if config.is_steered else "direct", "task.frame": config.task_frame}
    resolved |= {"task.type": short(task.type)}
    values = config.flat() | resolved | {"drone.max_speed": config.speed_scale}
    return {key: values[key] for key in keys}


def recording_spec(config: Config) -> dict[str, Any]:
    """Stored experience holds crashes and reward terms as well, which depend on more keys."""
    own = {"task.terms": list(config.task.terms)} if config.task.terms else {}
    return policy_spec(config) | {"drone.radius": config.drone.radius, "task.margin": config.task.margin} | own
