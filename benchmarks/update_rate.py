"""Updates per second, end to end, beside a peer with the same networks and batch.

Run from the repository's root, on an idle machine, with uv installed: python -m benchmarks.update_rate ddpg|dqn
The peer gets an environment of its own, a task that costs it nothing, and the best of its settings.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
PEERS = ["sbx-rl==0.28.0", "stable-baselines3>=2.9,<2.10"]


class Contest(NamedTuple):
    config: str
    steps: int
    peer: str
    script: str
    setting: str  # of the peer, which is tuned
    choices: tuple[int, ...]
    peer_updates: int


CONTESTS = {
    "ddpg": Contest("paper_ddpg", 110_000, "SBX", "sbx_ddpg.py", "updates per call", (1, 10, 50), 20_000),
    "dqn": Contest("dqn_depth", 250_000, "Stable-Baselines3", "sb3_dqn.py", "threads", (1, 2), 4000),
}


def install_peer() -> Path:
    home = HERE / ".peers" / "sbx"
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    subprocess.run(["uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, home], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", python, *PEERS], check=True)
    return python


def ours(contest: Contest) -> float:
    """The simulator, logs, evaluations and checkpoints are all inside the clock."""
    with tempfile.TemporaryDirectory() as output:
        words = ["run", contest.config, f"train.steps={contest.steps}", f"output={output}", "display=none"]
        subprocess.run([sys.executable, "-m", "uavel", *words], check=True, capture_output=True)
        summary = json.loads(next(Path(output).glob("*/summary.json")).read_text())
    return summary["updates"] / summary["seconds"]


def theirs(python: Path, contest: Contest, updates: int, choice: int) -> float:
    done = subprocess.run([python, HERE / contest.script, str(updates), str(choice)], check=True, capture_output=True)
    return float(done.stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=CONTESTS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer-python", type=Path, help=f"an interpreter that has {' and '.join(PEERS)} already")
    arguments = parser.parse_args()
    python, contest = arguments.peer_python or install_peer(), CONTESTS[arguments.agent]
    tried = {choice: theirs(python, contest, contest.peer_updates // 5, choice) for choice in contest.choices}
    best = max(tried, key=tried.__getitem__)
    print(f"{contest.peer} by {contest.setting}:", {choice: round(rate) for choice, rate in tried.items()})
    rounds = [(ours(contest), theirs(python, contest, contest.peer_updates, best)) for _ in range(arguments.rounds)]
    medians = []
    for name, rates in zip(("UAVEL", contest.peer), zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(rates))
        print(f"{name}: {medians[-1]:,.0f} updates/s ({min(rates):,.0f} to {max(rates):,.0f})")
    print(f"Ratio: {medians[0] / medians[1]:.2f}")


if __name__ == "__main__":
    main()
