"""Times each command, backend and importer at its usual size, and at ten times that.

Run from the repository's root, on an idle Linux machine, with all extras installed: python -m benchmarks.scaling
"""

import argparse
import contextlib
import functools
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import gymnasium
import numpy as np

from benchmarks import large_inputs
from benchmarks.processes import UAVEL, measured
from tests.servers import free_port, serving_apart
from uavel.agents.pools import Pools
from uavel.config.loading import load_config
from uavel.engine.setup import layout_of
from uavel.storage import load_state, save_state

Rows = Iterator[tuple[str, Callable[[int], object]]]  # what is timed, and how to time it at so many times its size
BRIEF = ["display=none", "train.steps=1024"]  # two iterations, of which the second makes the first updates


def first_update(scratch: Path, **environment: str) -> str:
    output, began = Path(tempfile.mkdtemp(dir=scratch)), time.perf_counter()
    words = [*UAVEL, "run", *BRIEF, f"output={output}"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=os.environ | environment, **pipes) as process:
        said = [(time.perf_counter() - began, line) for line in process.stderr]
    times = [0, *(at for at, _ in said[: [line for _, line in said].index("Training.\n") + 1])]
    training = json.loads(next(output.glob("*/summary.json")).read_text())["seconds"]
    return f"{times[-1] + training:.1f} s, never silent for over {np.diff(times).max():.1f} s"


def start_up(scratch: Path) -> None:
    first_update(scratch)  # fills the cache
    print("First update, with kernels cached:", first_update(scratch))
    print("First update, with none:", first_update(scratch, NUMBA_CACHE_DIR=str(scratch / "kernels")))
    for words in (["--help"], ["init", scratch / "copies"]):
        print(f"{words[0]}: {measured(*words)}")
    for kind in ("onnx", "litert"):
        print(f"export {kind}:", measured("export", "--format", kind, "--output", scratch / f"policy.{kind}"))


def step(drones: int, *overrides: str, steps: int = 0) -> str:
    """Of Gymnasium's vector env, with random actions and their resets."""
    with contextlib.closing(gymnasium.make_vec("uavel:Uavel-v0", drones, overrides=overrides)) as envs:
        envs.reset(seed=0)
        actions = np.random.default_rng(0).uniform(-1, 1, (steps or 300, *envs.action_space.shape))
        for part in np.array_split(actions, 2):  # the first half warms it up
            began = time.perf_counter()
            for action in part:
                envs.step(action)
        return f"{(time.perf_counter() - began) / len(part) / drones * 1e6:,.1f} µs"


def steps(scratch: Path) -> Rows:
    yield "A drone's step: 128 drones", lambda times: step(128 * times)
    yield "… 256 lidar rays", lambda times: step(128, f"lidar.azimuths={32 * times}")
    yield "… 64 × 48 pixels of depth", lambda times: step(32, "sensors.read=depth", f"camera.width={64 * times}")
    for make in (large_inputs.forest, large_inputs.image, large_inputs.binvox):
        yield f"… the area of `{make.__name__}`", lambda times, make=make: step(128, *make(scratch, times))


def airsim(scratch: Path) -> Rows:
    def served(work: Callable, *overrides: str) -> object:
        with serving_apart(*overrides, f"output={scratch}", port=(port := free_port())):
            return work(*overrides, "backend.type=airsim", f"backend.port={port}")

    def scan(times: int, *link: str) -> object:
        sizes = ("--output", scratch / f"scan_{times}.yaml", "--resolution", str(0.5 / np.cbrt(times)))
        return measured("scan", "config", *link, *sizes)

    def flown(drones: int, *overrides: str) -> object:
        return served(functools.partial(step, drones, steps=100), f"backend.vehicles={drones}", *overrides)

    yield "A drone's step through AirSim's protocol: 1 drone", flown
    yield "… 256 lidar rays", lambda times: flown(1, f"lidar.azimuths={32 * times}")
    yield "`scan`: 100,000 voxels", lambda times: served(functools.partial(scan, times))


def commands(scratch: Path) -> Rows:
    for name in ("forest", "image", "ros_map", "binvox", "mesh"):
        make = functools.partial(getattr(large_inputs, name), scratch)
        yield f"`check`: the area of `{name}`", lambda times, make=make: measured("check", *make(times))
    shipped = "infer.model=forest"
    yield "`evaluate`: 1,000 episodes", lambda times: measured("evaluate", shipped, f"--episodes={1000 * times}")
    infer = ["mode=infer", "display=none", shipped, f"output={scratch}"]
    yield "`run mode=infer`: 10 episodes", lambda times: measured("run", *infer, f"infer.episodes={10 * times}")

    def trained(times: int) -> object:
        sizes = (f"train.worlds={128 * times}", f"train.steps={1024 * times}")
        return measured("run", *BRIEF, *sizes, f"output={scratch / str(times)}")

    def compared(times: int) -> object:
        for copy in range(3 * times):
            shutil.copytree(next((scratch / "1").iterdir()), scratch / f"runs_{times}" / str(copy))
        return measured("compare", scratch / f"runs_{times}", "--episodes=100", "--output", scratch / f"out_{times}")

    def swept(times: int) -> object:
        sweep = {"configs": ["config"], "seeds": [*range(times)], "set": {"train.steps": 1024}, "output": str(scratch)}
        (path := scratch / f"sweep_{times}.yaml").write_text(json.dumps(sweep))
        return measured("sweep", path)

    yield "`run`, to its first updates and the closing evaluation: 128 worlds", trained
    yield "`resume`: 128 worlds", lambda times: measured("resume", next((scratch / str(times)).iterdir()))
    yield "`compare`: 3 runs, 100 episodes each", compared
    yield "`sweep`: 1 brief trial", swept


def checkpoints(scratch: Path) -> Rows:
    def stored(times: int) -> str:
        pools, path = Pools(layout_of(load_config()), [200_000 * times], 1), scratch / "checkpoint.npz"
        pools.added[:] = 200_000 * times
        pools.rows(0)[:] = 1
        began = time.perf_counter()
        save_state(path, "checkpoint", 1, pools.state())
        saved = time.perf_counter()
        pools.restore(load_state(path, "checkpoint", 1))
        return f"{saved - began:.2f} s, {time.perf_counter() - saved:.2f} s"

    yield "A checkpoint's pools, saved and loaded: 200,000 transitions", stored


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start_up, steps, airsim, commands, checkpoints)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=[*parts])
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().only:
            for what, measure in parts[name](Path(folder)) or ():
                print(f"| {what} | {measure(1)} | {measure(10)} |", flush=True)
