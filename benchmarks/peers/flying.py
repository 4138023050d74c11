"""Seconds of training until a policy crosses 90 % of 1,000 unseen forests.

Everybody has the default config's worlds, observations and reward terms. The clock is stopped for scoring, at each rung
of one ladder, and a peer's does not start until its first update has been compiled.
"""

import importlib
import math
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator

from benchmarks.peers.environments import call
from benchmarks.peers.table import Row

AIM = 0.9
LADDER = [2.5 * 1.1**rung for rung in range(30)]  # up to 40 s

_PPO = {"drones": 256, "threads": 1, "n_steps": 32, "batch_size": 1024, "n_epochs": 5, "learning_rate": 2e-3}
_PPO |= {"gamma": 0.98, "gae_lambda": 0.9, "width": 64, "log_std_init": -0.7, "caution": 0.15}
_SAC = {"drones": 128, "threads": 1, "train_freq": 8, "gradient_steps": 32, "learning_starts": 5000, "n_steps": 3}
_SAC |= {"gamma": 0.98, "tau": 0.02, "learning_rate": 2e-3, "buffer_size": 150_000, "ent_coef": "auto_0.02"}
_SAC |= {"width": 64, "caution": 0.15}

# Each peer's usual settings, and the changes to them that were tried. The best is first.
_CALM = {"gradient_steps": 16, "ent_coef": 0.01}
_PPO_CHANGES = [
    {},
    {"n_steps": 16, "learning_rate": 3e-3, "n_epochs": 4},
    {"drones": 128, "batch_size": 512, "gamma": 0.96, "log_std_init": -1},
    {"caution": 0.07, "gae_lambda": 0.8, "batch_size": 2048, "n_epochs": 8, "learning_rate": 4e-3},
    {"caution": 0.3, "width": 128},
]
_SAC_CHANGES = [
    _CALM,
    {},
    {"policy_delay": 2, "learning_rate": 3e-3, "ent_coef": 0.003},
    {"batch_size": 128, "train_freq": 4, "ent_coef": 0.01, "learning_rate": 2.5e-3},
]
PEERS = {
    "SBX SAC": ("sbx.SAC", _SAC, _SAC_CHANGES),
    "SBX TQC": ("sbx.TQC", _SAC, [{"ent_coef": 0.01}, _CALM]),
    "SB3 SAC": ("stable_baselines3.SAC", _SAC, [_CALM]),
    "SB3 PPO": ("stable_baselines3.PPO", _PPO, _PPO_CHANGES),
}


def contest(options: Namespace) -> Iterator[Row]:
    own, theirs = [], {name: [] for name in PEERS}
    for seed in options.seeds:
        own.append(_seconds(call(ours, seed)))
        for name, (algorithm, usual, changes) in PEERS.items():
            tried = changes[: None if options.tune else 1]
            theirs[name].append(min(_seconds(call(peer, algorithm, usual | each, seed, peer="sbx")) for each in tried))
    for name, seconds in theirs.items():
        yield Row("Seconds to 90 % on `forest`", own, name, seconds, 3, is_time=True)


def ours(seed: int) -> list[tuple[float, float]]:
    """A run is resumed from rung to rung, which gives the same run as an unbroken one."""
    import uavel

    with tempfile.TemporaryDirectory() as output:
        run, curve = uavel.train(None, [f"train.seconds={LADDER[0]}", f"output={output}", f"seed={seed}"]), []
        for limit in LADDER[1:]:
            curve.append((run.summary["seconds"], _success(uavel.load(run.folder / "policy_last.npz"), seed)))
            if curve[-1][1] >= AIM:
                break
            run = uavel.train(run.folder, [f"train.seconds={limit}"], resume=True)
    return curve


def peer(algorithm: str, settings: dict, seed: int, longest: float = LADDER[-1]) -> list[tuple[float, float]]:
    import torch

    from benchmarks.peers.sb3_env import Drones
    from uavel.config.task import RewardConfig

    library, _, name = algorithm.partition(".")
    torch.set_num_threads(settings.pop("threads"))
    layers = {"net_arch": [settings.pop("width")] * 2}
    if "log_std_init" in settings:
        layers |= {"log_std_init": settings.pop("log_std_init"), "activation_fn": torch.nn.ReLU}
    caution = settings.pop("caution")  # the peer's own choice of what ours schedules
    reward = [f"task.reward.{term}={caution * getattr(RewardConfig(), term)}" for term in ("collision", "closeness")]
    kind, drones = getattr(importlib.import_module(library), name), Drones(settings.pop("drones"), seed, reward)
    model, curve = kind("MlpPolicy", drones, policy_kwargs=layers, seed=seed, **settings), []
    began = None

    def goes_on(*_) -> bool:
        nonlocal began
        if began is None:
            began = time.perf_counter() if model._n_updates else None
        elif (spent := time.perf_counter() - began) >= LADDER[len(curve)]:
            curve.append((spent, _success(lambda env: model.predict(env.observation, deterministic=True)[0], seed)))
            began = time.perf_counter() - spent
            return curve[-1][1] < AIM and spent < longest
        return True

    model.learn(10**9, callback=goes_on)
    return curve


def _success(pilot, seed: int) -> float:
    """A pilot that is far from the aim on the first 100 episodes is spared the rest."""
    import uavel

    first = uavel.evaluate(None, [f"seed={seed}"], pilot=pilot, episodes=100)["success"]
    return first if first < AIM - 0.1 else uavel.evaluate(None, [f"seed={seed}"], pilot=pilot)["success"]


def _seconds(curve: list[tuple[float, float]]) -> float:
    return curve[-1][0] if curve[-1][1] >= AIM else math.inf
