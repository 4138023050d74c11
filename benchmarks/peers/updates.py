"""Updates a second, end to end, with the same networks and batch. A peer gets a task that costs it nothing."""

import importlib
import statistics
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator

import gymnasium

from benchmarks.peers.environments import call
from benchmarks.peers.table import Row

PAPER_FLOP = 67e6  # in one update
SETTINGS = {"sbx": [(50, 0), (10, 0), (1, 0)], "stable_baselines3": [(50, 1), (50, 2), (1, 1)]}  # the best is first


def contest(options: Namespace) -> Iterator[Row]:
    rates: dict[str, list[float]] = {}
    for seed in options.seeds:
        for config, steps in (("paper_ddpg", 30_000), ("paper_mep_ddpg", 30_000), ("dqn_depth", 120_000)):
            rates.setdefault(config, []).append(call(ours, config, steps, seed))
        for library, settings in SETTINGS.items():
            tried = [call(ddpg, library, *each, peer="sbx") for each in settings[: None if options.tune else 1]]
            rates.setdefault(library, []).append(max(tried))
        tried = [call(dqn, threads, peer="sbx") for threads in (2, 1)[: None if options.tune else 1]]
        rates.setdefault("dqn", []).append(max(tried))
    for config in ("paper_ddpg", "paper_mep_ddpg"):
        yield Row(f"`{config}`, updates a second", rates[config], "SBX DDPG", rates["sbx"], 2.5)
        yield Row(f"`{config}`, updates a second", rates[config], "SB3 DDPG", rates["stable_baselines3"], 4)
    yield Row("`dqn_depth`, updates a second", rates["dqn_depth"], "SB3 DQN", rates["dqn"], 2)
    achieved = [rate * PAPER_FLOP / 1e9 for rate in rates["paper_ddpg"]]
    peak = [call(matrix_rate, cores=1) for _ in options.seeds]
    yield Row("`paper_ddpg`, GFLOP a second", achieved, "One core, multiplying large matrices", peak, None)


def ours(config: str, steps: int, seed: int) -> float:
    """The simulator, the expert, logs and checkpoints are all inside the clock."""
    import uavel

    with tempfile.TemporaryDirectory() as output:
        summary = uavel.train(config, [f"train.steps={steps}", f"output={output}", f"seed={seed}"]).summary
    return summary["updates"] / summary["seconds"]


def matrix_rate() -> float:
    from uavel.agents.networks import tf

    square, product, times = tf.ones((1024, 1024)), tf.function(tf.matmul, jit_compile=True), []
    for _ in range(30):
        began = time.perf_counter()
        product(square, square).numpy()
        times.append(time.perf_counter() - began)
    return 2 * 1024**3 / statistics.median(times) / 1e9


class FreeTask(gymnasium.Env):
    def __init__(self, observations: gymnasium.Space, actions: gymnasium.Space) -> None:
        self.observation_space, self.action_space, self.seen = observations, actions, observations.sample()

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.seen, {}

    def step(self, action):
        self.steps += 1
        return self.seen, 1.0, False, self.steps >= 1000, {}


def ddpg(library: str, chunk: int, threads: int) -> float:
    """`chunk` updates a call, and a step for each."""
    import torch

    if threads:
        torch.set_num_threads(threads)
    task = FreeTask(gymnasium.spaces.Box(-1, 1, (38,)), gymnasium.spaces.Box(-1, 1, (3,)))
    paper = {"buffer_size": 50_000, "batch_size": 256, "gamma": 0.9, "policy_kwargs": {"net_arch": [100, 100]}}
    model = importlib.import_module(library).DDPG(
        "MlpPolicy", task, learning_starts=300, train_freq=chunk, gradient_steps=chunk, **paper
    )
    return _timed(model, 600, 5000)


def dqn(threads: int) -> float:
    """One free step for each 32 updates, where ours flies and renders 16 for each one."""
    import torch
    from stable_baselines3 import DQN

    from benchmarks.peers.sb3_dqn import ACTIONS, BATCH, OBSERVATIONS, Features

    torch.set_num_threads(threads)
    layers = {"features_extractor_class": Features, "net_arch": [128, 128]}
    pace = {"learning_starts": 100, "train_freq": 1, "gradient_steps": 32}
    task = FreeTask(OBSERVATIONS, ACTIONS)
    model = DQN("MultiInputPolicy", task, buffer_size=20_000, batch_size=BATCH, policy_kwargs=layers, **pace)
    return _timed(model, 105, 40)


def _timed(model, warm_up: int, steps: int) -> float:
    model.learn(warm_up)  # compiles
    before, began = model._n_updates, time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return (model._n_updates - before) / (time.perf_counter() - began)
