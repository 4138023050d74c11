"""Trains through the AirSim backend while the link and `uavel serve` fail at random. The run must finish by itself.

Run from the repository's root: python -m benchmarks.airsim_faults 30
"""

import argparse
import collections
import contextlib
import json
import queue
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import psutil

from tests.servers import Drop, Proxy, Raw, emptied, free_port, serving_apart, spoiled

# How often each comes, relatively. A kill takes seconds to get over, and a spoiled reply has the most forms.
FAULTS = {"dropped link": 4, "stall": 2, "garbage": 3, "half a reply": 1, "spoiled reply": 12, "empty image": 2}
FAULTS |= {"server frozen": 1, "server killed": 1}
TIMEOUT = 1.0  # s for a call
OVERTIME = 600.0  # s for starting and for the closing evaluation, past which the run has hung


class Saboteur(contextlib.ExitStack):
    """Owns the server, and the proxy that the run talks to."""

    def __init__(self, seed: int, overrides: list[str]) -> None:
        super().__init__()
        self.counts: collections.Counter[str] = collections.Counter()
        self._chance, self._overrides, self._port = random.Random(seed), overrides, free_port()
        self._due: queue.SimpleQueue[str] = queue.SimpleQueue()  # for the next reply
        self._server_life = self.enter_context(contextlib.ExitStack())
        self._start_server()
        self.proxy = self.enter_context(Proxy(self._port, on_reply=self._meddle))

    def strike(self, fault: str) -> None:
        if self.server.poll() is not None:
            sys.exit(f"FAILED: the server ended by itself.\n{self.server.stderr.read()}")
        if fault == "server killed":
            self._server_life.close()
            self._start_server()
            self.counts[fault] += 1
        elif fault == "server frozen":
            (process := psutil.Process(self.server.pid)).suspend()
            time.sleep(3 * TIMEOUT)
            process.resume()
            self.counts[fault] += 1
        elif self._due.empty():  # they do not pile up while the run is not calling
            self._due.put(fault)

    def _start_server(self) -> None:
        self.server = self._server_life.enter_context(serving_apart(*self._overrides, port=self._port))

    def _meddle(self, method: str, result: Any) -> Any:
        try:
            fault = self._due.get_nowait()
        except queue.Empty:
            return result
        if fault == "empty image" and method != "simGetImages":
            self._due.put(fault)
            return result
        self.counts[fault] += 1
        match fault:
            case "dropped link":
                raise Drop
            case "stall":
                return Proxy.STALL
            case "garbage":
                return Raw(self._chance.randbytes(self._chance.randint(1, 200)))
            case "half a reply":
                whole = msgpack.packb([1, 0, None, result])
                return Raw(whole[: len(whole) // 2])
            case "empty image":
                return emptied(result)
        return spoiled(result, self._chance)


def train(minutes: float, gap: float, seed: int, overrides: list[str], output: Path) -> bool:
    overrides = [f"seed={seed}", "sensors.read=[depth, imu]", "serve.jitter=0.3", *overrides]
    schedule, log, began = random.Random(seed), output / "terminal.log", time.monotonic()
    with Saboteur(seed, overrides) as saboteur, log.open("wb") as terminal:
        link = ["backend.type=airsim", f"backend.port={saboteur.proxy.port}", f"backend.timeout={TIMEOUT}"]
        limits = [f"train.seconds={60 * minutes}", "train.updates=16", "display=none", f"output={output}"]
        command = [sys.executable, "-m", "uavel", "run", "config", *link, *limits, *overrides]
        with subprocess.Popen(command, stdout=terminal, stderr=terminal) as run:
            try:
                while time.monotonic() - began < 60 * minutes + OVERTIME:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        run.wait(schedule.expovariate(1 / gap))
                        break
                    saboteur.strike(*schedule.choices(list(FAULTS), list(FAULTS.values())))
            finally:
                run.kill()
    for fault in FAULTS:
        print(f"{saboteur.counts[fault]:6} {fault}")
    print(f"{saboteur.counts.total():6} faults in {(time.monotonic() - began) / 60:.1f} minutes")
    if run.returncode:
        print(f"FAILED: the run ended with status {run.returncode}.\n{log.read_text('utf-8')[-3000:]}")
        return False
    return judge(next(output.glob("*/summary.json")).parent)


def judge(run: Path) -> bool:
    summary = json.loads((run / "summary.json").read_text("utf-8"))
    lost = (run / "episodes.csv").read_text("utf-8").count(",lost,")
    print(f"{summary['steps']:,} steps, {summary['updates']:,} updates, {summary['episodes']:,} episodes, {lost} lost")
    with np.load(max((run / "checkpoints").glob("*.npz"))) as checkpoint:
        arrays = ((name, checkpoint[name]) for name in checkpoint)
        unsound = [name for name, array in arrays if array.dtype.kind == "f" and not np.isfinite(array).all()]
    problems = [f"{name} is not finite" for name in unsound]
    problems += ["it stopped before its time"] * (summary["limits_reached"] != ["seconds"])
    problems += ["it has no policy"] * (not summary["policy"])
    print(
        f"FAILED: {'; '.join(problems)}."
        if problems
        else "It finished by itself, with a policy and a sound checkpoint."
    )
    return not problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="for both the run and the server")
    parser.add_argument("--gap", type=float, default=3.0, help="mean seconds between faults")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory(prefix="uavel") as output:
        sys.exit(not train(given.minutes, given.gap, given.seed, given.overrides, Path(output)))


if __name__ == "__main__":
    main()
