"""The inputs and outputs of an exported policy, and their description in plain words."""

import json
import math
from typing import Any, NamedTuple

from uavel.agents.policy import Policy
from uavel.config.plugins import is_plugin
from uavel.config.schema import Config
from uavel.engine.setup import layout_of
from uavel.hal.backend import SKY_DEPTH
from uavel.hal.platform import lidar_angles
from uavel.tasks import footprints
from uavel.tasks.recall import SECTORS
from uavel.tasks.trail import KEPT

VISITS_KEPT = 2048  # cells; the oldest are forgotten
_FRAMES = (
    "The world's frame is right-handed with z up. The drone's own has x ahead, y to the left and z up. Units are "
    "metres, seconds and radians. From AirSim's NED, and back, negate y and z in both frames, and negate a yaw rate."
)
_STATE = "The model's own memory: zeros at the start of a flight, and after that the last step's `next_{}`."


class Port(NamedTuple):
    shape: tuple[int, ...]
    meaning: str


def inputs_of(config: Config) -> dict[str, Port]:
    task, size = config.task, (config.camera.height, config.camera.width)
    if is_plugin(task.type):
        layout = layout_of(config)
        own = {"observation": Port((layout.observation_size,), "What your task's `observe` returns for one drone.")}
        return own | ({"image": Port(layout.image_shape, "Its image, from 0 to 255.")} if layout.image_shape else {})
    ports = {
        "position": Port((3,), "Of the drone's centre in the world, m. Keep the origin near, as these are 32-bit."),
        "velocity": Port((3,), "In the world's frame, m/s."),
        "rotation": Port((3, 3), "From the drone's frame to the world's: its columns are ahead, left and up."),
    }
    if task.type == "reach":
        ports["goal"] = Port((3,), "In the world, m. To follow a route, give its point about 1.4 m ahead.")
    else:
        ports["heights"] = Port((2,), "The z of the floor and of the ceiling, m.")
        ports["cells"] = Port((VISITS_KEPT, 3), _STATE.format("cells"))
    lidar = (
        "Metres from the drone's centre along each ray, for each of the lidar's `elevations` in turn, by its "
        f"`azimuths`. A ray that hits nothing reads {config.lidar.range:g}."
    )
    sensors = {
        "lidar": ("ranges", (config.lidar.rays,), lidar),
        "depth": (
            "depth",
            size,
            f"Metres along the camera's axis, top row first; {SKY_DEPTH:g} where nothing is seen.",
        ),
        "color": ("color", (*size, 3), "Red, green and blue from 0 to 255, top row first."),
        "segmentation": ("segmentation", (*size, 3), "Red, green and blue from 0 to 255, top row first."),
        "imu": ("imu", (6,), "Specific force in m/s², +9.8 on z at rest; then angular velocity. In the drone's frame."),
        "gps": ("gps_velocity", (3,), "In the world's frame, m/s."),
        "barometer": ("barometric_height", (1,), "Above the floor, m."),
        "magnetometer": ("magnetometer", (3,), "The field in the drone's frame, in any unit. The world's x is north."),
    }
    ports |= {sensors[name][0]: Port(*sensors[name][1:]) for name in task.inputs}
    ports |= {"trail": Port((len(KEPT), 3), _STATE.format("trail"))} if task.is_surround else {}
    ports |= {"footprints": Port((3, footprints.COUNT), _STATE.format("footprints"))} if task.has_footprints else {}
    return ports | ({"obstacles": Port((SECTORS, 4), _STATE.format("obstacles"))} if task.recalls else {})


def outputs_of(config: Config, policy: Policy) -> dict[str, Port]:
    what = "velocity in m/s" if config.drone.type == "quadrotor" else "acceleration in m/s²"
    command = f"The {what} to hold for one period, in the world's frame; then the yaw rate, anticlockwise in rad/s."
    ports = {} if is_plugin(config.task.type) else {"command": Port((4,), command)}
    ports["action"] = Port((3,), "The policy's own action, from −1 to 1.")
    if policy.choices is not None:
        ports["q_values"] = Port((len(policy.choices),), "The value of each of the `choices`.")
    states = {name: port for name, port in inputs_of(config).items() if port.meaning == _STATE.format(name)}
    return ports | {f"next_{name}": Port(port.shape, f"The next step's `{name}`.") for name, port in states.items()}


def described(config: Config, policy: Policy) -> str:
    """As JSON that both a person and a program can read."""
    drone, facts = config.drone, dict[str, Any]()
    if "lidar" in config.task.inputs:
        azimuths, elevations = (angles.round(9).tolist() for angles in lidar_angles(config.lidar))
        about = "Rays are fixed to the drone. Azimuths count anticlockwise from its nose, and elevations upward."
        facts["lidar"] = {"about": about, "range": config.lidar.range, "azimuths": azimuths, "elevations": elevations}
    if config.task.images:
        camera = config.camera
        about = "A pinhole. Its field of view is horizontal, its position in the drone's frame, and its pitch upward."
        view = {
            "fov": math.radians(camera.fov_deg),
            "position": camera.position,
            "pitch": math.radians(camera.pitch_deg),
        }
        facts["camera"] = {"about": about, **view}
    if policy.choices is not None:
        facts["choices"] = policy.choices.astype(float).round(6).tolist()
    parts = {
        "about": f"Call it every {drone.control_period:g} s, for one drone. Arrays are float32, with no batch axis.",
        "frames": _FRAMES,
        "drone": {"period": drone.control_period, "radius": drone.radius, "max_speed": drone.max_speed},
        "inputs": {name: port._asdict() for name, port in inputs_of(config).items()},
        "outputs": {name: port._asdict() for name, port in outputs_of(config, policy).items()},
        **facts,
    }
    return _laid_out(parts, "") + "\n"


def _laid_out(value: Any, indent: str) -> str:
    """A key on each line, and lists on one."""
    if not isinstance(value, dict) or "shape" in value:
        return json.dumps(value, ensure_ascii=False)
    lines = (f'{indent}  "{key}": {_laid_out(item, indent + "  ")}' for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
