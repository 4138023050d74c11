"""Gymnasium steps a second on one core, at 5 Hz, with random actions. Crazyflow has no obstacles or sensors."""

import itertools
import time
from argparse import Namespace
from collections.abc import Callable, Iterator

import gymnasium

from benchmarks.peers.environments import call
from benchmarks.peers.table import Row

WARM_UP, SECONDS = 2, 3


def contest(options: Namespace) -> Iterator[Row]:
    for drones, aim in ((1, 5), (1024, 3)):
        rounds = [
            (call(ours, drones, seed, cores=1), call(crazyflow, drones, seed, peer="crazyflow", cores=1))
            for seed in options.seeds
        ]
        own, theirs = map(list, zip(*rounds, strict=True))
        yield Row(f"Gymnasium steps a second, {drones:,} at once", own, "Crazyflow", theirs, aim)


def ours(drones: int, seed: int) -> float:
    return _rate(gymnasium.make_vec("uavel:Uavel-v0", drones), seed, lambda result: result)


def crazyflow(drones: int, seed: int) -> float:
    import crazyflow.envs  # noqa: F401
    import jax

    return _rate(gymnasium.make_vec("DroneReachPos-v0", drones, freq=5), seed, jax.block_until_ready)


def _rate(envs: gymnasium.vector.VectorEnv, seed: int, wait_for: Callable) -> float:
    envs.reset(seed=seed)
    envs.action_space.seed(seed)
    actions = itertools.cycle([envs.action_space.sample() for _ in range(997)])
    wait_for(envs.step(next(actions)))  # compiles
    for seconds in (WARM_UP, SECONDS):
        began, count = time.perf_counter(), 0
        while (spent := time.perf_counter() - began) < seconds:
            wait_for(envs.step(next(actions)))
            count += envs.num_envs
    return count / spent
