"""The keys that can change while a run goes on."""

from uavel.config.learning import Schedule
from uavel.config.schema import Config
from uavel.config.task import RewardConfig

LEARNING_KEYS = tuple(
    f"agent.{name}"
    for name in (
        "actor_learning_rate",
        "critic_learning_rate",
        "gamma",
        "actor_tau",
        "critic_tau",
        "noise",
        "epsilon",
        "eta",
        "k",
    )
)
REWARD_KEYS = tuple(f"task.reward.{name}" for name in RewardConfig.model_fields)
LIVE_KEYS = (
    *LEARNING_KEYS,
    *REWARD_KEYS,
    *("agent.learning_rate_factor", "agent.caution", "agent.imitation", "agent.saturation_penalty"),
    *("train.steps", "train.episodes", "train.seconds", "infer.episodes"),
)

Value = float | Schedule | None


def value_of(config: Config, key: str) -> Value:
    """A constant schedule is its number."""
    node: object = config
    for part in key.split("."):
        node = getattr(node, part)
    assert node is None or isinstance(node, int | float | Schedule)
    return node.start if isinstance(node, Schedule) and node.start == node.end else node


def live_changes(old: Config, new: Config) -> dict[str, Value]:
    return {key: value_of(new, key) for key in LIVE_KEYS if value_of(old, key) != value_of(new, key)}


def other_changes(old: Config, new: Config) -> list[str]:
    """Those that need a new run."""
    before, after = old.flat(), new.flat()
    live = tuple(f"{key}." for key in LIVE_KEYS)
    return [key for key in before | after if before.get(key) != after.get(key) and not f"{key}.".startswith(live)]
