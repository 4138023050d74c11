"""Trains each benchmark from nothing over several seeds, and scores the policies on unseen worlds.

Run from the repository's root, on an idle Linux machine: python -m benchmarks.success [--map ROS_MAP.yaml]
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.processes import evaluate, measured

CASES = {
    "forest": ["config", "train.seconds=60"],
    "threats_20": ["threats", "train.seconds=15"],
    "threats_30": ["threats", "environment=threats_30", "train.seconds=30"],
    "forest_long": ["config", "train.seconds=600"],
}


def train(words: list[str], output: Path) -> dict:
    cost = measured("run", *words, f"output={output}", "display=none")
    return evaluate(max(output.iterdir())) | {"gigabytes": cost.gigabytes}


def report(name: str, results: list[dict]) -> None:
    parts = []
    for key, form in {"success": ".1%", "mean_speed": ".2f", "mean_altitude": ",.1f", "gigabytes": ".2f"}.items():
        if values := [result[key] for result in results if key in result]:
            parts.append(f"{key} {statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})")
    print(f"{name}: {', '.join(parts)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=CASES, default=[*CASES])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--map", type=Path, help="a ROS map to train in as well")
    parser.add_argument("--output", type=Path, help="keep the runs here")
    parser.add_argument("--baselines", action="store_true", help="score the expert and a straight line too")
    arguments = parser.parse_args()
    cases = {name: CASES[name] for name in arguments.only}
    if arguments.map:
        cases[arguments.map.stem] = [*CASES["forest"], f"environment={arguments.map}"]
    with tempfile.TemporaryDirectory() as scratch:
        for name, words in cases.items():
            seeded = [[*words, f"seed={seed}"] for seed in arguments.seeds]
            report(f"{name}, trained", [train(each, (arguments.output or Path(scratch)) / name) for each in seeded])
            for pilot in ("expert", "straight") if arguments.baselines else ():
                report(f"{name}, {pilot}", [evaluate(*each, "--pilot", pilot) for each in seeded])


if __name__ == "__main__":
    main()
