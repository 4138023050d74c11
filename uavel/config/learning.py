"""The config's keys for the learner and for a training run."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from uavel.config.plugins import own_or
from uavel.config.section import (
    Count,
    Fraction,
    KeyProblem,
    Length,
    Margin,
    Name,
    Section,
    Text,
    Texts,
    Weight,
    Whole,
    as_list,
)

Rate = Annotated[float, Field(gt=0, le=1)]
Levels = Annotated[
    tuple[Annotated[float, Field(ge=-1, le=1)], ...],
    Field(min_length=1, max_length=15),
    BeforeValidator(as_list),
    AfterValidator(lambda values: tuple(sorted({*values}))),
]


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
    type: Annotated[Text, own_or("mpc_sa")] = "mpc_sa"
    """The paper's expert, or your own."""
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


class Convolution(Section):
    filters: Count = Field(le=512)
    """Its output channels."""
    size: Count = Field(le=32)
    """The side of its window, in pixels."""
    stride: Count | None = Field(None, le=32)
    """Pixels from one window to the next. Unset, its size: windows that do not overlap are the fastest."""


class ActionGrid(Section):
    x: Levels = (0.0, 0.5, 1.0)
    """Ahead, from −1 to 1."""
    y: Levels = (-1.0, -0.5, 0.0, 0.5, 1.0)
    """To the left or, when steered, turning left."""
    z: Levels = (-0.2, 0.0, 0.2)
    """Up."""

    @model_validator(mode="after")
    def _has_a_choice(self) -> Self:
        if len(self.x) * len(self.y) * len(self.z) < 2:
            raise KeyProblem("y", "one action leaves DQN nothing to choose. List more values.")
        return self


class AgentConfig(Section):
    type: Annotated[Text, own_or("mep_ddpg", "ddpg", "dqn")] = "mep_ddpg"
    """`ddpg` is `mep_ddpg` without experts. `dqn` picks from a grid of actions, with the experts that are named."""
    convolutions: tuple[Convolution, ...] = Field(
        (Convolution(filters=8, size=4), Convolution(filters=16, size=2)), min_length=1, max_length=8
    )
    """The layers that images pass through, if `task.inputs` has any, before they join the other inputs."""
    hidden: tuple[Annotated[Count, Field(le=4096)], ...] = Field((96, 96), min_length=1, max_length=8)
    """Widths of the hidden layers, in the actor, in each critic, and in the Q-network."""
    gamma: float = Field(0.99, ge=0, lt=1)
    """Discount γ."""
    batch_size: Count = Field(128, le=65_536)
    """Transitions in each update."""
    actor_learning_rate: Rate = 1.5e-3
    """Adam's step for the actor, and for DDPG's convolutions."""
    critic_learning_rate: Rate = 2.5e-3
    """Adam's step for the critics, or for all of the Q-network. For `dqn`, the default is 0.001."""
    learning_rate_factor: Schedule = Schedule(start=1.0, end=0.04, over=90_000, unit="updates")
    """Multiplies both learning rates."""
    averaging: Whole = Field(10_000, ge=0)
    """The policy that is scored and saved is a running mean of the network's weights over this many updates, or over a
    fifth of those so far if that is less. 0 keeps the network as it is."""
    caution: Schedule = Schedule(start=0.12, end=1.0, over=100_000, unit="updates")
    """Multiplies the weights of `collision` and `closeness` in what is learned. A beginner that fears crashes hovers.
    From an `initial_policy`, it starts at its end."""
    actor_tau: Rate = 0.02
    """Soft update rate τ of the target actor."""
    critic_tau: Rate = 0.02
    """Soft update rate τ of the target critics."""
    noise: float = Field(0.5, ge=0, le=10)
    """DDPG: standard deviation of the Gaussian exploration noise."""
    twin_critics: bool = True
    """Learn from the lower of two critics."""
    n_step: Count = Field(3, le=32)
    """Steps of real reward in each target."""
    saturation_penalty: float = Field(0.1, ge=0, le=1e6)
    """Weight of the actor's squared output before its tanh, which keeps gradients alive and flight calm."""
    imitation: float = Field(0.1, ge=0, le=1e6)
    """DDPG: weight of the actor's squared error from the actions in expert pools."""
    pool_size: Count = 350_000
    """Transitions in the agent's own pool."""
    eta: Schedule = Schedule(start=0.9, end=0.0, over=6_000, unit="steps")
    """η, the probability that an expert acts. For `dqn`, `over` is 20,000 by default."""
    k: Schedule = Schedule(start=1.0, end=0.0, over=1_000, unit="updates")
    """k, the experts' share of each batch. For `dqn`, `over` is 4,000 by default."""
    experts: dict[Name, ExpertConfig] = Field({"mpc": ExpertConfig()}, max_length=32)
    """MPC-SA experts by name, each with a pool of its own. `--pilot expert` flies the first."""
    recordings: Texts = Field((), max_length=32)
    """Further expert pools: each a flight recorded in `move_around`, or a folder of them."""
    initial_policy: Text | None = None
    """A run folder, policy file or shipped policy to start from. DDPG holds it still for 2,000 updates, while the
    critics learn what it does."""
    frozen_layers: Whole = Field(0, ge=0)
    """How many of that policy's first layers stay as they are. The convolutions count first."""
    actions: ActionGrid = ActionGrid()
    """DQN: it picks among every combination of these values."""
    epsilon: Schedule = Schedule(start=0.5, end=0.02, over=500_000, unit="steps")
    """DQN: ε, the probability of a random action."""
    target_every: Count = 500
    """DQN: updates between copies to the target network, which are made at the end of an iteration."""
    double_q: bool = True
    """DQN: the network picks the next action, and the target network values it."""
    duelling: bool = True
    """DQN: half of the last hidden layer gives the state's value, and half the actions' advantages."""
    prioritised: bool = False
    """Replay a transition more often, the larger its last error."""

    @model_validator(mode="before")
    @classmethod
    def _gentler_for_dqn(cls, stated: Any) -> Any:
        """DQN takes smaller steps than DDPG, and needs its experts for longer."""
        if not isinstance(stated, dict) or str(stated.get("type")).strip().lower() != "dqn":
            return stated
        values = {"critic_learning_rate": 1e-3} | stated
        for key, over in (("eta", 20_000), ("k", 4_000)):
            if isinstance(schedule := stated.get(key), dict | None):
                values[key] = {"over": over} | (schedule or {})
        return values

    @model_validator(mode="after")
    def _has_experts(self) -> Self:
        if self.type == "mep_ddpg" and not (self.experts or self.recordings):
            raise KeyProblem("experts", "mep_ddpg needs an expert. Name one, or set agent.type to ddpg.")
        if self.type == "ddpg" and self.recordings:
            raise KeyProblem("recordings", "ddpg learns from no expert. Set agent.type, or remove them.")
        if self.frozen_layers and not self.initial_policy:
            raise KeyProblem("frozen_layers", "it would freeze random weights. Set agent.initial_policy, or 0 here.")
        if self.type == "dqn" and self.duelling and self.hidden[-1] < 2:
            raise KeyProblem("hidden", "duelling heads split the last layer in two. Widen it.")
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


class Variation(Section):
    environment: Text | None = None
    """Another world. Each key that is unset stays as the config has it."""
    radius: Margin | None = None
    """Another `drone.radius`."""
    max_speed: float | None = Field(None, ge=0.1, le=20)
    """Another `drone.max_speed`, for a quadrotor."""
    route: bool | None = None
    """Another `mission.route`."""


class TrainConfig(Section):
    steps: Count | None = None
    """Stop after this many steps, counted over all worlds and all resumes."""
    episodes: Count | None = None
    """Stop after this many episodes."""
    seconds: float | None = Field(None, gt=0)
    """Stop after this much training. With no limit at all, a run goes on until it is stopped."""
    worlds: Count = Field(128, le=16_384)
    """Worlds flown at once, each with `drone.count` drones."""
    rollout: Count | None = Field(None, le=10_000)
    """Steps that each world takes in an iteration. Unset, it grows from 4 to 16 over 60,000 updates: a beginner needs
    updates most, and a good policy needs new flights, since it seldom crashes."""
    updates: Count = Field(32, le=1000)
    """Updates in an iteration. They run while the worlds step."""
    evaluate_every: Count | None = None
    """Steps between the evaluations that pick the best policy. Unset: a million; 500,000 with a camera or in
    `explore`; 5,000 on AirSim."""
    evaluate_episodes: Count | None = Field(None, le=100_000)
    """Episodes in each of those. Unset: 1,000; 100 with a camera or in `explore`; 10 on AirSim."""
    checkpoint_seconds: float = Field(30.0, ge=0)
    """Seconds between checkpoints; stretched where saving would take over 2.5 % of the time. 0: every iteration."""
    device: Literal["cpu", "gpu"] = "cpu"
    """Where the networks learn. Networks this small suit the CPU."""
    mix: tuple[Variation, ...] = Field((), max_length=32)
    """Further settings to train one policy in. They and the config's own take turns, an iteration each, and the best
    policy is picked on them all."""
    randomize: RandomizeConfig = RandomizeConfig()
