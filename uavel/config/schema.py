"""The whole config, and the rules between its sections. docs/config.md is generated from it."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from uavel.config.hardware import BackendConfig, CameraConfig, DroneConfig, LidarConfig, SensorsConfig, ServeConfig
from uavel.config.learning import AgentConfig, TrainConfig
from uavel.config.mission import MapOptions, MissionConfig
from uavel.config.plugins import is_plugin
from uavel.config.section import Count, KeyProblem, Section, Text, Whole
from uavel.config.task import TaskConfig


class InferConfig(Section):
    model: Text = "latest"
    """A run folder, a policy file, a shipped policy's name, or `latest`: the newest under `output` that fits."""
    episodes: Count | None = None
    """Episodes to fly. Unset: 10, or with a window until it is closed."""
    safety: bool = False
    """Override commands that would hit something that the lidar has sensed, here and in `evaluate`."""
    gif: bool = False
    """Also save each of the first 20 flights as an animation, in `plots`."""
    csv: bool = False
    """Also save each flight as a table with a row for each step, in `flights`."""


class Config(Section):
    mode: Literal["move_around", "train", "infer"] = "train"
    """Fly by keyboard, learn a policy, or fly a saved one."""
    seed: Whole = Field(0, ge=0, lt=2**32)
    """The same seed gives the same run."""
    display: Literal["auto", "window", "none"] = "auto"
    """`auto` opens the window where there is a screen."""
    output: Text = "runs"
    """Each run gets a new folder in here."""
    environment: Text = "forest"
    """A name in `environments/`, or the path of a world file, a ROS map's YAML, an image, a binvox file or a mesh."""
    starts: Text | None = None
    """A file of start poses, such as `move_around` stores. It replaces the world's own starts."""
    map: MapOptions = MapOptions()
    mission: MissionConfig = MissionConfig()
    backend: BackendConfig = BackendConfig()
    drone: DroneConfig = DroneConfig()
    lidar: LidarConfig = LidarConfig()
    camera: CameraConfig = CameraConfig()
    sensors: SensorsConfig = SensorsConfig()
    task: TaskConfig = TaskConfig()
    agent: AgentConfig = AgentConfig()
    train: TrainConfig = TrainConfig()
    infer: InferConfig = InferConfig()
    serve: ServeConfig = ServeConfig()
    options: dict[str, Any] = Field({}, max_length=1000)
    """Keys of your own, for your plug-ins to read. Their values arrive as text."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.mode == "move_around" and self.display == "none":
            raise KeyProblem("display", "move_around is flown in a window. Set it to auto.")
        if self.backend.type == "airsim" and self.drone.type != "quadrotor":
            raise KeyProblem(
                "backend.type", "AirSim flies the quadrotor only. Set it to analytic, or change drone.type."
            )
        if self.task.type == "explore" and (self.mission.route or self.mission.waypoints):
            raise KeyProblem("mission", "`explore` has no goal to fly to. Remove this, or set task.type to reach.")
        if self.train.mix and self.backend.type == "airsim" and self.mode == "train":
            raise KeyProblem("train.mix", "AirSim has one level. Remove the mix, or train on the analytic backend.")
        if self.task.speed_scale and self.drone.type != "quadrotor":
            raise KeyProblem("task.speed_scale", "only the quadrotor's commands are speeds. Unset it.")
        if self.lidar.range <= self.drone.radius:
            raise KeyProblem("lidar.range", f"must reach past drone.radius, {self.drone.radius:g} m.")
        return self

    @model_validator(mode="after")
    def _task_can_be_flown(self) -> Self:
        drone, task, agent = self.drone, self.task, self.agent
        if self.is_steered and drone.type != "quadrotor":
            raise KeyProblem("task.action", "a point mass has no nose to steer. Set it to direct.")
        if self.is_steered and not drone.max_yaw_rate_deg:
            raise KeyProblem(
                "drone.max_yaw_rate_deg", "a steered drone must turn. Raise it, or set task.action=direct."
            )
        if task.type == "explore" and (step := drone.max_speed * drone.control_period) > 2 * task.cell:
            raise KeyProblem("task.cell", f"a step of {step:g} m leaps over cells, so circling would pay. Raise it.")
        if drone.count > 1 and not drone.radius:
            raise KeyProblem(
                "drone.radius", "drones with no size cannot sense each other. Raise it, or set count to 1."
            )
        side = min(self.camera.width, self.camera.height)
        for layer in agent.convolutions if task.images else ():
            if side < layer.size:
                raise KeyProblem("agent.convolutions", "they need a larger image. Use smaller ones, or more pixels.")
            side = (side - layer.size) // (layer.stride or layer.size) + 1
        if agent.frozen_layers > (most := len(agent.hidden) + len(agent.convolutions) * bool(task.images)):
            raise KeyProblem("agent.frozen_layers", f"nothing would be left to learn. Set it to {most} or less.")
        return self

    @property
    def is_steered(self) -> bool:
        suits = self.drone.type == "quadrotor" and bool(self.task.images)
        return suits if self.task.action == "auto" else self.task.action == "steered"

    @property
    def speed_scale(self) -> float:
        return self.task.speed_scale or self.drone.max_speed

    @property
    def task_frame(self) -> str:
        has_no_goal = self.task.type == "explore" and self.task.frame == "goal"
        return "body" if self.is_steered or has_no_goal else self.task.frame

    @property
    def sensed(self) -> tuple[str, ...]:
        """All that the backend reads beside the lidar."""
        return tuple(name for name in dict.fromkeys((*self.sensors.read, *self.task.inputs)) if name != "lidar")

    @property
    def team(self) -> int:
        """Drones in each world. A person flies alone."""
        return 1 if self.mode == "move_around" else self.drone.count

    @property
    def vehicles(self) -> int:
        """How many AirSim must have."""
        return max(self.backend.vehicles, self.drone.count)

    def plugins(self) -> dict[str, str]:
        """Users' own code, by the key that names it."""
        names = {"backend.type": self.backend.type, "task.type": self.task.type, "agent.type": self.agent.type}
        names |= {f"agent.experts.{name}.type": expert.type for name, expert in self.agent.experts.items()}
        names |= {f"task.terms.{name}.function": term.function for name, term in self.task.terms.items()}
        return {key: name for key, name in names.items() if is_plugin(name)}

    def flat(self) -> dict[str, Any]:
        """Every value by its dotted key, as JSON would hold it."""
        return _flatten(self.model_dump(mode="json"))


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
