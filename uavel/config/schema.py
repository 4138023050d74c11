"""Every config key, with its default, range and meaning. docs/config.md is generated from this file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from uavel.config.section import SPAN, Count, Fraction, KeyProblem, Length, Margin, Section, Whole

Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]{1,40}$")]
Text = Annotated[str, StringConstraints(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
Elevation = Annotated[float, Field(ge=-90, le=90)]
Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
Rate = Annotated[float, Field(gt=0, le=1)]

MAX_RAYS = 16_384
QUADROTOR_TOP_SPEED = 20.0


class BackendConfig(Section):
    type: Literal["analytic"] = "analytic"
    """The simulator."""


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
    collision: Weight = 5.0
    """Weight of −1 on a crash, or on leaving the bounds."""
    progress: Weight = 0.15
    """Weight of the distance gained on the goal, over the longest possible step."""
    time: Weight = 0.02
    """Weight of −1 a step."""
    closeness: Weight = 0.2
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
    """How the policy sees the lidar: how far it could fly in each of some directions, ray by ray, or as in the paper."""
    frame: Literal["goal", "body", "world"] = "goal"
    """Where x points, for observations and actions: at the goal, along the nose, or east. z is always up."""
    corridors: Count = Field(32, ge=4, le=1024)
    """Level directions. There are a quarter as many that climb, as many that sink, and one along the velocity."""
    scale: Length = 1.5
    """The distance at which a hit reads as half close, m."""
    margin: Length = 0.5
    """Room to keep around the hull, m: `closeness` starts to cost there, and corridors keep a fifth of it."""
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
    pool_size: Count = 100_000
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
    actor_learning_rate: Rate = 1e-3
    """Adam's step for the actor."""
    critic_learning_rate: Rate = 1e-3
    """Adam's step for the critics."""
    learning_rate_factor: Schedule = Schedule(start=1.0, end=0.1, over=100_000, unit="updates")
    """Multiplies both learning rates."""
    actor_tau: Rate = 0.01
    """Soft update rate τ of the target actor."""
    critic_tau: Rate = 0.01
    """Soft update rate τ of the target critics."""
    noise: float = Field(0.2, ge=0, le=10)
    """Standard deviation of the Gaussian exploration noise."""
    twin_critics: bool = True
    """Learn from the lower of two critics."""
    n_step: Count = Field(3, le=32)
    """Steps of real reward in each target."""
    saturation_penalty: float = Field(1e-3, ge=0, le=1e6)
    """Weight of the actor's squared output before its tanh, which keeps gradients alive."""
    imitation: float = Field(0.0, ge=0, le=1e6)
    """Weight of the actor's squared error from the actions in expert pools."""
    pool_size: Count = 300_000
    """Transitions in the agent's own pool."""
    eta: Schedule = Schedule(start=0.9, end=0.0, over=200_000, unit="steps")
    """η, the probability that an expert acts."""
    k: Schedule = Schedule(start=1.0, end=0.1, over=5_000, unit="updates")
    """k, the experts' share of each batch."""
    experts: dict[Name, ExpertConfig] = Field({"mpc": ExpertConfig()}, max_length=32)
    """MPC-SA experts by name, each with a pool of its own. `--pilot expert` flies the first."""
    recordings: tuple[Text, ...] = Field((), max_length=32)
    """Further expert pools: each a flight recorded in `move_around`, or a folder of them."""

    @field_validator("recordings", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value or ()

    @model_validator(mode="after")
    def _has_experts(self) -> Self:
        if self.type == "mep_ddpg" and not (self.experts or self.recordings):
            raise KeyProblem("experts", "mep_ddpg needs an expert. Name one, or set agent.type to ddpg.")
        if self.type != "mep_ddpg" and self.recordings:
            raise KeyProblem(
                "recordings", "only mep_ddpg learns from experts. Set agent.type, or remove them."
            )
        return self


class RandomizeConfig(Section):
    dynamics: float = Field(0.0, ge=0, le=0.5)
    """Each episode scales thrust, drag and controller gains by up to this share, either way."""
    latency: float = Field(0.0, ge=0, le=60)
    """Each episode delays commands by up to this many seconds; at most `drone.control_period`."""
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
    evaluate_every: Count = 400_000
    """Steps between the evaluations that pick the best policy."""
    evaluate_episodes: Count = Field(256, le=100_000)
    """Episodes in each of those."""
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
    task: TaskConfig = TaskConfig()
    agent: AgentConfig = AgentConfig()
    train: TrainConfig = TrainConfig()
    infer: InferConfig = InferConfig()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.train.randomize.latency > self.drone.control_period:
            raise KeyProblem(
                "train.randomize.latency",
                f"may be at most drone.control_period, {self.drone.control_period:g} s.",
            )
        if self.mode == "move_around" and self.display == "none":
            raise KeyProblem("display", "move_around is flown in a window. Set it to auto.")
        if self.lidar.range <= self.drone.radius:
            raise KeyProblem("lidar.range", f"must reach past drone.radius, {self.drone.radius:g} m.")
        return self

    def flat(self) -> dict[str, Any]:
        """Every value by its dotted key, as JSON would hold it."""
        return _flatten(self.model_dump(mode="json"))


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in values.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
