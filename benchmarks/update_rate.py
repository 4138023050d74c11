"""Updates per second of `paper_ddpg.yaml`, end to end, beside SBX's DDPG with the same networks.

Run from the repository's root, on an idle machine, with uv installed: python -m benchmarks.update_rate
SBX gets an environment of its own, a task that costs it nothing, and the best of three chunk sizes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
PEER = "sbx-rl==0.28.0"
CHUNKS = (1, 10, 50)


def install_peer() -> Path:
    home = HERE / ".peers" / "sbx"
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    subprocess.run(["uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, home], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", python, PEER], check=True)
    return python


def ours(steps: int) -> float:
    """The simulator, logs, evaluations and checkpoints are all inside the clock."""
    with tempfile.TemporaryDirectory() as output:
        words = ["run", "paper_ddpg", f"train.steps={steps}", f"output={output}", "display=none"]
        subprocess.run([sys.executable, "-m", "uavel", *words], check=True, capture_output=True)
        summary = json.loads(next(Path(output).glob("*/summary.json")).read_text())
    return summary["updates"] / summary["seconds"]


def theirs(python: Path, steps: int, chunk: int) -> float:
    done = subprocess.run([python, HERE / "sbx_ddpg.py", str(steps), str(chunk)], check=True, capture_output=True)
    return float(done.stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer-python", type=Path, help=f"an interpreter that has {PEER} already")
    arguments = parser.parse_args()
    python = arguments.peer_python or install_peer()
    by_chunk = {chunk: theirs(python, 4000, chunk) for chunk in CHUNKS}
    best = max(by_chunk, key=by_chunk.__getitem__)
    print("SBX by updates per call:", {chunk: round(rate) for chunk, rate in by_chunk.items()})
    rounds = [(ours(110_000), theirs(python, 20_000, best)) for _ in range(arguments.rounds)]
    medians = []
    for name, rates in zip(("UAVEL", "SBX"), zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(rates))
        print(f"{name}: {medians[-1]:,.0f} updates/s ({min(rates):,.0f} to {max(rates):,.0f})")
    print(f"Ratio: {medians[0] / medians[1]:.2f}")


if __name__ == "__main__":
    main()
