"""Which task a config names, and the config keys that give a policy's inputs and outputs their meaning."""

from typing import Any

from uavel.config.schema import Config
from uavel.tasks.explore import Explore
from uavel.tasks.reach import Reach
from uavel.tasks.senses import sensed_size
from uavel.tasks.task import Task

TASKS: dict[str, type[Task]] = {"reach": Reach, "explore": Explore}


def observation_size(config: Config) -> int:
    return TASKS[config.task.type].own_size(config) + sensed_size(config)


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
        keys += ["lidar.elevation_deg"] + ["task.corridors", "task.margin"] * (task.observation == "corridors")
    if task.images:
        keys += [f"camera.{key}" for key in type(config.camera).model_fields]
    keys += ["task.memory"] * ("depth" in task.inputs) + ["task.margin"] * task.recalls
    resolved = {"task.action": "steered" if config.is_steered else "direct", "task.frame": config.task_frame}
    values = config.flat() | resolved
    return {key: values[key] for key in keys}


def recording_spec(config: Config) -> dict[str, Any]:
    """Stored experience holds crashes and reward terms as well, which depend on two more keys."""
    return policy_spec(config) | {"drone.radius": config.drone.radius, "task.margin": config.task.margin}
