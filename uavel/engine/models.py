"""Finds the policy that `infer.model` names, and makes sure that it fits the config."""

from pathlib import Path
from typing import Any

import numpy as np

from uavel.agents.policy import Layers, Policy, Windows, first_difference, grid_of, windows_of
from uavel.config import shipped
from uavel.config.loading import with_values
from uavel.config.plugins import is_plugin
from uavel.config.schema import Config
from uavel.engine.run_folder import POLICY_FILE
from uavel.engine.setup import layout_of
from uavel.errors import InputError, suggest
from uavel.kernels import Array
from uavel.tasks.spec import policy_spec


def initial_actor(config: Config) -> Layers | None:
    agent = config.agent
    if agent.initial_policy is None:
        return None
    policy, path = find_policy(config, "agent.initial_policy")
    if not is_plugin(agent.type) and (policy.choices is None) == (agent.type == "dqn"):
        raise InputError(f"agent.type: {path} was trained by {'DDPG' if agent.type == 'dqn' else 'DQN'}. Use the same.")
    widths, depth = [len(biases) for _, biases in policy.layers], len(policy.windows)
    stored: dict[str, Any] = {"hidden": widths[depth:-1]}
    wanted: dict[str, Any] = {"hidden": list(agent.hidden)}
    if depth:
        stored["convolutions"] = _convolutions(widths, policy.windows)
        wanted["convolutions"] = _convolutions(
            [each.filters for each in agent.convolutions], windows_of(agent.convolutions)
        )
    if policy.choices is not None:
        stored |= {"actions": _levels(policy.choices), "duelling": widths[-1] > len(policy.choices)}
        wanted |= {"actions": _levels(grid_of(agent.actions)), "duelling": agent.duelling}
    if key := first_difference(stored, wanted):
        raise InputError(f"agent.{key}: {path} has {stored[key]}. Set this key to match it.")
    return policy.layers


def _convolutions(filters: list[int], windows: Windows) -> list[dict[str, int]]:
    return [{"filters": n, "size": size, "stride": stride} for n, (size, stride) in zip(filters, windows, strict=False)]


def _levels(choices: Array) -> dict[str, list[float]]:
    return {axis: np.unique(choices[:, n]).astype(float).round(6).tolist() for n, axis in enumerate("xyz")}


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
    if misfit := _misfit(policy, config, key):
        raise InputError(f"{path}: {misfit}")
    return policy, path


def _latest(config: Config, fallbacks: list[Path], key: str) -> tuple[Policy, Path]:
    output = Path(config.output).expanduser()
    found = filter(Path.is_file, output.rglob(POLICY_FILE))
    own = sorted(found, key=lambda path: (path.stat().st_mtime_ns, path), reverse=True)
    nearest = ""
    for path in [*own, *fallbacks]:
        try:
            policy = Policy.load(path)
        except InputError:
            continue  # one damaged run must not ground the rest
        if not (misfit := _misfit(policy, config, key)):
            return policy, path
        if not nearest and policy.spec.get("drone.type") == config.drone.type:
            nearest = f" The nearest is {path}: {misfit}"
    raise InputError(f"{key}: no policy in {output}, and no shipped one, fits. Train one with mode=train.{nearest}")


def check_fit(policy: Policy, config: Config) -> None:
    if misfit := _misfit(policy, config, "infer.model"):
        raise InputError(f"pilot: {misfit}")


def suited_to(policy: Policy, config: Config) -> Config:
    """A policy that was trained at several speeds keeps its own scale, and flies at any `drone.max_speed`."""
    scale = policy.spec.get("drone.max_speed")
    is_free = config.drone.type == "quadrotor" and not config.task.speed_scale and scale != config.drone.max_speed
    return with_values(config, {"task.speed_scale": scale}) if is_free and policy.about.get("any_speed") else config


def _misfit(policy: Policy, config: Config, use: str) -> str | None:
    config = suited_to(policy, config) if use == "infer.model" else config
    wanted, layout = policy_spec(config), layout_of(config)
    if key := first_difference(policy.spec, wanted):
        return (
            f"it was trained with {key}={policy.spec.get(key)}, and this config has {wanted.get(key)}. "
            "Set the key back, or train a policy for it."
        )
    image = np.zeros((1, *layout.image_shape), np.uint8) if layout.image_shape else None
    values = np.zeros((1, layout.observation_size), np.float32)
    try:
        is_sound = policy.act(values, image).shape == (1, layout.action_size)
    except ValueError:
        is_sound = False
    return None if is_sound else "damaged: its layers do not match its own spec."
