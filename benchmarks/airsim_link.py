"""The shipped forest policy through the AirSim backend against `uavel serve`, and what the backend itself costs.

Run from the repository's root, on an idle machine: python -m benchmarks.airsim_link
"""

import argparse
import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.processes import evaluate
from tests.servers import free_port, serving_apart
from uavel.config.loading import load_config
from uavel.engine.setup import open_env, open_world
from uavel.hal.backend import Surroundings
from uavel.tasks.env import Worlds

SERVERS = {"plain": [], "±30 % jitter": ["serve.jitter=0.3"], "no walls": ["serve.walls=false"]}
DEPTH = ["sensors.read=depth", "camera.width=256", "camera.height=144"]


@contextlib.contextmanager
def served(*overrides: str) -> Iterator[list[str]]:
    """Yields the overrides that reach it."""
    with serving_apart(*overrides, port=(port := free_port())):
        yield ["backend.type=airsim", f"backend.port={port}"]


def milliseconds_a_step(*overrides: str, steps: int = 1000) -> tuple[float, float]:
    """Our thread's processor time for a whole step of the task, and the wall clock, which includes the server."""
    with served(*overrides) as link:
        config = load_config("config", [*link, *overrides])
        env = open_env(config, open_world(config), 1, Worlds.TEST, Surroundings(Path, lambda text: None, lambda: None))
        with contextlib.closing(env.backend):
            spent = []
            for step in range(steps):
                began = np.array([time.thread_time(), time.perf_counter()])
                ended = env.step(np.array([[0.1 * (-1) ** (step // 5), 0, 0]])).ended
                spent.append((time.thread_time(), time.perf_counter()) - began)
                env.reset(ended)
    return tuple(1000 * np.mean(spent[10:], axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="each is another forest")
    seeds = parser.parse_args().seeds
    for name, overrides in {"lidar": [], "lidar and 256×144 depth": DEPTH}.items():
        print(
            "{}: {:.2f} ms of ours a step, {:.2f} ms with the server's".format(name, *milliseconds_a_step(*overrides))
        )
    flown = ["config", "infer.model=forest", "--episodes", "200"]
    print("direct:", [evaluate(*flown, f"seed={seed}")["success"] for seed in seeds], flush=True)
    for name, overrides in SERVERS.items():
        rates = []
        for seed in seeds:
            with served(f"seed={seed}", *overrides) as link:
                rates.append(evaluate(*flown, f"seed={seed}", *link)["success"])
        print(f"{name}:", rates, flush=True)


if __name__ == "__main__":
    main()
