"""Every config key, with its default, range and meaning. docs/config.md is generated from this file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from uavel.config.section import SPAN, Count, Fraction, KeyProblem, Length, Margin, Point, Section, Whole

Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]{1,40}$")]
Text = Annotated[str, StringConstraints(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
Elevation = Annotated[float, Field(ge=-90, le=90)]
Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
Rate = Annotated[float, Field(gt=0, le=1)]

MAX_RAYS = 16_384
QUADROTOR_TOP_SPEED = 20.0


def _as_list(value: Any) -> Any:
    """One item needs no brackets."""
    return [value] if isinstance(value, str) else value or ()


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
SensorName = Literal["depth", "color", "segmentation", "imu", "gps", "barometer", "magnetometer"]
IMAGES = {"depth", "color", "segmentation"}


class BackendConfig(Section):
    type: Literal["analytic", "airsim"] = "analytic"
    """The built-in simulator, or AirSim, Colosseum or Cosys-AirSim."""
    host: Text = "127.0.0.1"
    """Where AirSim answers, or where `uavel serve` listens."""
    port: Count = Field(41451, le=65535)
    """Its port."""
    vehicles: Count = Field(1, le=32)
    """AirSim: vehicles flown at once. They take the place of `train.worlds`, and share one level."""
    launch: Texts = Field((), max_length=100)
    """AirSim: a packaged level's program, or a list of it and its arguments. It is started if nothing answers."""
    settings: Text | None = None
    """A settings.json of your own, to launch with, to serve, or for `uavel check` to judge. Unset, one is generated."""
    clock_speed: Count = Field(1, le=100)
    """AirSim's ClockSpeed, in generated settings. Contacts are found once a frame, so keep it modest."""
    view: Literal["follow", "fpv", "none"] = "follow"
    """What Unreal's own window shows, in generated settings. `none` is the fastest."""
    timeout: float = Field(20.0, gt=0, le=3600)
    """Seconds that AirSim may take to answer one call."""
    startup_seconds: float = Field(180.0, gt=0)
    """How long a launched simulator may take to answer."""
    reconnect_seconds: float = Field(120.0, gt=0)
    """How long to wait for a lost simulator that we did not launch."""


class ServeConfig(Section):
    walls: bool = True
    """Whether the bounds are solid. Unreal has no walls there."""
    jitter: float = Field(0.0, ge=0, le=0.9)
    """Makes each `simContinueForTime` longer or shorter by up to this share, as a busy machine does."""


class CameraConfig(Section):
    width: Count = Field(64, ge=2, le=2048)
    """Pixels."""
    height: Count = Field(48, ge=2, le=2048)
    """Pixels."""
    fov_deg: float = Field(90.0, ge=1, le=170)
    """Horizontal field of view."""
    position: Point = (0.25, 0.0, 0.0)
    """Ahead of, left of and above the drone's centre, m. It tilts with the drone."""
    pitch_deg: Elevation = 0.0
    """How far it looks up from the nose."""


class SensorsConfig(Section):
    read: Annotated[tuple[Annotated[SensorName, BeforeValidator(_lowered)], ...], BeforeValidator(_as_list)] = ()
    """What the backend reads at each step beside the lidar: any of depth, color, segmentation, imu, gps, barometer
    and magnetometer. `reach` uses none of them."""
    noise: float = Field(0.0, ge=0, le=100)
    """Noise on the analytic IMU, GPS, barometer and magnetometer. 1 is usual for hobby parts."""


class DroneConfig(Section):
    type: Literal["quadrotor", "point_mass"] = "quadrotor"
    """A quadrotor that flies like AirSim's default one, or the paper's point mass."""
    radius: Margin = 0.35
    """Radius of the hull, m."""
    max_speed: float = Field(3.0, ge=0.1, le=1000)
    """The quadrotor's fastest command, or the point mass's speed cap, m/s."""
    control_period: float = Field(0.2, ge=0.01, le=60)
    """Seconds for which each action is held."""
    load_factor: float = Field(1.0, gt=0, le=100)
    """Point mass: acceleration on each axis at full action, in g."""
    max_yaw_rate_deg: float = Field(60.0, ge=0, le=360)
    """Quadrotor: how fast it may turn, degrees/s. Under a policy it turns to face the way it flies."""

    @model_validator(mode="after")
    def _can_fly(self) -> Self:
        if self.type == "quadrotor" and self.max_speed > QUADROTOR_TOP_SPEED:
            raise KeyProblem(
                "max_speed",
                f"the quadrotor cannot pass {QUADROTOR_TOP_SPEED:g} m/s. Lower it, or set drone.type to point_mass.",
            )
        return self


class LidarConfig(Section):
    range: Length = 10.0
    """Reach of each ray, m. A ray that hits nothing reads this."""
    azimuths: Count = 48
    """Rays in each channel, evenly spaced."""
    fov_deg: float = Field(360.0, gt=0, le=360)
    """Horizontal field of view, centred on the nose."""
    channels: Count = 5
    """Rings of rays, evenly spaced in elevation."""
    elevation_deg: Annotated[tuple[Elevation, Elevation], *SPAN] = (-24.0, 24.0)
    """Elevation of the lowest and the highest channel."""

    @property
    def rays(self) -> int:
        return self.azimuths * self.channels

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.rays > MAX_RAYS:
            raise KeyProblem("azimuths", f"azimuths × channels may be at most {MAX_RAYS:,}. Lower either.")
        return self


class RewardConfig(Section):
    arrival: Weight = 3.0
    """Weight of +1 on reaching the goal."""
    collision: Weight = 10.0
    """Weight of −1 on a crash, or on leaving the bounds."""
    progress: Weight = 0.15
    """Weight of the distance gained on the goal, over the longest possible step."""
    time: Weight = 0.02
    """Weight of −1 a step."""
    closeness: Weight = 0.5
    """Weight of a penalty that grows from 0, with a hit `task.margin` from the hull, to −1 at contact."""
    heading: Weight = 0.0
    """Weight of −(Δyaw + Δpitch)/8, the angles between the velocity and the way to the goal."""
    low: Weight = 0.0
    """Weight of 1 − height / the world's height."""
    openness: Weight = 0.0
    """Weight of the mean lidar reading, over the lidar's range."""
    speed: Weight = 0.0
    """Weight of the speed, over `drone.max_speed`."""


class TaskConfig(Section):
    type: Literal["reach"] = "reach"
    """`reach`: fly to a goal without touching anything."""
    observation: Literal["corridors", "rays", "paper"] = "corridors"
    """How the policy sees the lidar: as the free length of some corridors, ray by ray, or as in the paper."""
    frame: Literal["goal", "body", "world"] = "goal"
    """Where x points, for inputs and actions: at the goal, along the nose, or the world's own x. z is always up."""
    corridors: Count = Field(32, ge=4, le=1024)
    """Level directions. There are a quarter as many that climb, as many that sink, and one along the velocity."""
    scale: Length = 1.5
    """The distance at which a hit reads as half close, m."""
    margin: Length = 0.3
    """Room to keep around the hull, m: `closeness` starts to cost there, and corridors keep a tenth of it."""
    reward: RewardConfig = RewardConfig()


class Schedule(Section):
    """A straight line from `start` to `end`. One number in its place is a constant."""

    start: Fraction = 1.0
    """The first value."""
    end: Fraction = 1.0
    """The value from `over` on."""
    over: Count = 1
    """How long the change takes."""
    unit: Literal["steps", "updates", "episodes"] = "steps"
    """What `over` counts."""

    @model_validator(mode="before")
    @classmethod
    def _constant(cls, value: Any) -> Any:
        return {"start": value, "end": value} if isinstance(value, str | float | int) else value


class ExpertConfig(Section):
    speed: Rate = 1.0
    """Its top speed, as a share of `drone.max_speed`."""
    safe_distance: Length | None = None
    """The cap on D_obs: room beyond this earns nothing, m. Unset, it follows the vehicle's speed."""
    horizon: float | None = Field(None, gt=0, le=600)
    """Seconds that it looks ahead. Unset, long enough to brake."""
    progress_weight: Weight = 100.0
    """ρ₁, on the distance gained."""
    obstacle_weight: Weight = 200.0
    """ρ₂, on the distance to the nearest sensed point."""
    iterations: Count = Field(40, le=100_000)
    """Annealing moves for each action."""
    memory: Count = Field(3, le=100)
    """Lidar scans that it remembers."""
    pool_size: Count = 50_000
    """Transitions in its pool."""


class AgentConfig(Section):
    type: Literal["mep_ddpg", "ddpg"] = "mep_ddpg"
    """`ddpg` is the same learner without experts."""
    hidden: tuple[Annotated[Count, Field(le=4096)], ...] = Field((128, 128), min_length=1, max_length=8)
    """Widths of the hidden layers, in the actor and in each critic."""
    gamma: float = Field(0.98, ge=0, lt=1)
    """Discount γ."""
    batch_size: Count = Field(256, le=65_536)
    """Transitions in each update."""
    actor_learning_rate: Rate = 5e-4
    """Adam's step for the actor."""
    critic_learning_rate: Rate = 1.5e-3
    """Adam's step for the critics."""
    learning_rate_factor: Schedule = Schedule(start=1.0, end=0.05, over=140_000, unit="updates")
    """Multiplies both learning rates."""
    actor_tau: Rate = 0.01
    """Soft update rate τ of the target actor."""
    critic_tau: Rate = 0.01
    """Soft update rate τ of the target critics."""
    noise: float = Field(0.2, ge=0, le=10)
    """Standard deviation of the Gaussian exploration noise."""
    twin_critics: bool = False
    """Learn from the lower of two critics."""
    n_step: Count = Field(5, le=32)
    """Steps of real reward in each target."""
    saturation_penalty: float = Field(1e-3, ge=0, le=1e6)
    """Weight of the actor's squared output before its tanh, which keeps gradients alive."""
    imitation: float = Field(2.0, ge=0, le=1e6)
    """Weight of the actor's squared error from the actions in expert pools."""
    pool_size: Count = 150_000
    """Transitions in the agent's own pool."""
    eta: Schedule = Schedule(start=0.9, end=0.0, over=200_000, unit="steps")
    """η, the probability that an expert acts."""
    k: Schedule = Schedule(start=1.0, end=0.2, over=5_000, unit="updates")
    """k, the experts' share of each batch."""
    experts: dict[Name, ExpertConfig] = Field({"mpc": ExpertConfig()}, max_length=32)
    """MPC-SA experts by name, each with a pool of its own. `--pilot expert` flies the first."""
    recordings: Texts = Field((), max_length=32)
    """Further expert pools: each a flight recorded in `move_around`, or a folder of them."""
    initial_policy: Text | None = None
    """A run folder, policy file or shipped policy to start the actor from. It is held still for 2,000 updates,
    while the critics learn what it does."""

    @model_validator(mode="after")
    def _has_experts(self) -> Self:
        if self.type == "mep_ddpg" and not (self.experts or self.recordings):
            raise KeyProblem("experts", "mep_ddpg needs an expert. Name one, or set agent.type to ddpg.")
        if self.type != "mep_ddpg" and self.recordings:
            raise KeyProblem("recordings", "only mep_ddpg learns from experts. Set agent.type, or remove them.")
        return self


class RandomizeConfig(Section):
    dynamics: float = Field(0.1, ge=0, le=0.5)
    """Each episode scales thrust, drag and controller gains by up to this share, either way."""
    latency: float = Field(0.04, ge=0, le=60)
    """Each episode delays commands by up to this many seconds, and never by more than a step."""
    lidar_noise: Margin = 0.0
    """Standard deviation of the noise on each lidar hit, m."""
    velocity_noise: Margin = 0.0
    """Standard deviation of the noise on the measured velocity, m/s."""


class TrainConfig(Section):
    steps: Count | None = None
    """Stop after this many steps, counted over all worlds and all resumes."""
    episodes: Count | None = None
    """Stop after this many episodes."""
    seconds: float | None = Field(None, gt=0)
    """Stop after this much training. With no limit at all, a run goes on until it is stopped."""
    worlds: Count = Field(128, le=16_384)
    """Worlds flown at once."""
    rollout: Count = Field(8, le=10_000)
    """Steps that each world takes in an iteration."""
    updates: Count = Field(32, le=1000)
    """Updates in an iteration. They run while the worlds step."""
    evaluate_every: Count | None = None
    """Steps between the evaluations that pick the best policy. Unset: 500,000, or 5,000 on AirSim."""
    evaluate_episodes: Count | None = Field(None, le=100_000)
    """Episodes in each of those. Unset: 400, or 10 on AirSim."""
    checkpoint_seconds: float = Field(30.0, ge=0)
    """Seconds between checkpoints; stretched where saving would take over 2.5 % of the time. 0: every iteration."""
    device: Literal["cpu", "gpu"] = "cpu"
    """Where the networks learn. Networks this small suit the CPU."""
    randomize: RandomizeConfig = RandomizeConfig()


class InferConfig(Section):
    model: Text = "latest"
    """A run folder, a policy file, a shipped policy's name, or `latest`: the newest under `output` that fits."""
    episodes: Count | None = None
    """Episodes to fly. Unset: 10, or with a window until it is closed."""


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
    """A name in `environments/`, or the path of a world file or a ROS map's YAML."""
    starts: Text | None = None
    """A file of start poses, such as `move_around` stores. It replaces the world's own starts."""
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

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.mode == "move_around" and self.display == "none":
            raise KeyProblem("display", "move_around is flown in a window. Set it to auto.")
        if self.backend.type == "airsim" and self.drone.type != "quadrotor":
            raise KeyProblem(
                "backend.type", "AirSim flies the quadrotor only. Set it to analytic, or change drone.type."
            )
        if self.lidar.range <= self.drone.radius:
            raise KeyProblem("lidar.range", f"must reach past drone.radius, {self.drone.radius:g} m.")
        return self

    def flat(self) -> dict[str, Any]:
        """Every value by its dotted key, as JSON would hold it."""
        return _flatten(self.model_dump(mode="json"))


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
