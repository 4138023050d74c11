"""Finds the policy that `infer.model` names, and makes sure that it fits the config."""

from pathlib import Path

from uavel.agents.policy import Layers, Policy, first_difference
from uavel.config import shipped
from uavel.config.schema import Config
from uavel.engine.run_folder import POLICY_FILE
from uavel.engine.setup import layout_of
from uavel.errors import InputError, suggest
from uavel.tasks.reach import policy_spec


def initial_actor(config: Config) -> Layers | None:
    if config.agent.initial_policy is None:
        return None
    policy, path = find_policy(config, "agent.initial_policy")
    if (hidden := [len(biases) for _, biases in policy.layers[:-1]]) != list(config.agent.hidden):
        raise InputError(f"agent.hidden: {path} has layers of {hidden}. Set this key to match them.")
    return policy.layers


def find_policy(config: Config, key: str = "infer.model") -> tuple[Policy, Path]:
    name = config.flat()[key]
    known = {path.stem: path for path in sorted(shipped.POLICIES.glob("*.npz"))}
    if name.lower() == "latest":
        return _latest(config, list(known.values()), key)
    path = Path(name) if Path(name).is_absolute() else known.get(name.lower(), Path(name))
    if path.is_dir():
        path /= POLICY_FILE
        if not path.is_file():
            raise InputError(f"{key}: {path.parent} holds no trained policy. Train it further, or name another.")
    elif not path.is_file():
        choices = suggest(name, ["latest", *known])
        raise InputError(f"{key}: there is no run folder, policy file or shipped policy '{name}'. {choices}")
    policy = Policy.load(path)
    if misfit := _misfit(policy, config):
        raise InputError(f"{path}: {misfit}")
    return policy, path


def _latest(config: Config, fallbacks: list[Path], key: str) -> tuple[Policy, Path]:
    output = Path(config.output).expanduser()
    own = sorted(output.rglob(POLICY_FILE), key=lambda path: (path.stat().st_mtime_ns, path), reverse=True)
    nearest = ""
    for path in [*own, *fallbacks]:
        try:
            policy = Policy.load(path)
        except InputError:
            continue  # one damaged run must not ground the rest
        if not (misfit := _misfit(policy, config)):
            return policy, path
        if not nearest and policy.spec.get("drone.type") == config.drone.type:
            nearest = f" The nearest is {path}: {misfit}"
    raise InputError(f"{key}: no policy in {output}, and no shipped one, fits. Train one with mode=train.{nearest}")


def _misfit(policy: Policy, config: Config) -> str | None:
    wanted, layout = policy_spec(config), layout_of(config)
    if key := first_difference(policy.spec, wanted):
        return (
            f"it was trained with {key}={policy.spec.get(key)}, and this config has {wanted.get(key)}. "
            "Set the key back, or train a policy for it."
        )
    if (policy.layers[0][0].shape[1], len(policy.layers[-1][1])) != (layout.observation_size, layout.action_size):
        return "damaged: its layers do not match its own spec."
    return None
