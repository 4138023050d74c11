"""Trains each benchmark from nothing over several seeds, and scores the policies on unseen worlds.

Run from the repository's root, on an idle machine: python -m benchmarks.success [--map ROS_MAP.yaml]
It reads peak memory from the operating system, and so needs Linux.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

UAVEL = [sys.executable, "-m", "uavel"]


def evaluate(*words: str | Path) -> dict:
    return json.loads(subprocess.run([*UAVEL, "evaluate", *words, "--json"], check=True, capture_output=True).stdout)


def train(words: list[str], output: Path) -> dict:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*UAVEL, "run", *words, f"output={output}", "display=none"], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"training failed: {words}")
    return evaluate(max(output.iterdir())) | {"gigabytes": usage.ru_maxrss * 1024 / 1e9}


def report(name: str, results: list[dict]) -> None:
    parts = []
    for key, form in {"success": ".1%", "mean_speed": ".2f", "mean_altitude": ",.1f", "gigabytes": ".2f"}.items():
        if values := [result[key] for result in results if key in result]:
            parts.append(f"{key} {statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})")
    print(f"{name}: {', '.join(parts)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--map", type=Path, help="a ROS map to train in as well")
    parser.add_argument("--output", type=Path, help="keep the runs here")
    arguments = parser.parse_args()
    cases = {"forest": ["config", "train.seconds=120"], "threats_20": ["threats", "train.seconds=60"]}
    if arguments.map:
        cases[arguments.map.stem] = ["config", f"environment={arguments.map}", "train.seconds=120"]
    with tempfile.TemporaryDirectory() as scratch:
        for name, words in cases.items():
            seeded = [[*words, f"seed={seed}"] for seed in arguments.seeds]
            report(f"{name}, trained", [train(each, (arguments.output or Path(scratch)) / name) for each in seeded])
            for pilot in ("expert", "straight"):
                report(f"{name}, {pilot}", [evaluate(*each, "--pilot", pilot) for each in seeded])


if __name__ == "__main__":
    main()
