"""Each peer's own environment, and calls into a fresh process of it."""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / "benchmarks" / ".peers"


def _simulator() -> list[str]:
    """What UAVEL needs to simulate and score, so that a peer can fly our worlds."""
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return [need for need in needs if not need.startswith(("tensor", "pygame"))]


NEEDS = {
    "sbx": ["sbx-rl==0.28.0", "stable-baselines3>=2.9,<2.10", "torch==2.16.0", *_simulator()],
    "crazyflow": ["crazyflow==0.4.0"],
    "embree": ["embreex>=4.4,<4.5", *_simulator()],
}


def python_of(peer: str) -> Path:
    home, needs = HOME / peer, "\n".join(NEEDS[peer])
    python, installed = home / "bin" / "python", home / "installed.txt"
    if not installed.exists() or installed.read_text() != needs:
        print(f"Installing {NEEDS[peer][0]} in {home}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *NEEDS[peer]], check=True)
        installed.write_text(needs)
    return python


def call(function: Callable, *arguments, peer: str | None = None, cores: int = 2):
    """Runs a function of this package, in ours or in a peer's environment, confined to so many cores."""
    program = (
        f"import json, os; os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[:cores]}); "
        f"from {function.__module__} import {function.__name__} as function; "
        f"print('\\n' + json.dumps(function(*{arguments!r})))"
    )
    python = python_of(peer) if peer else sys.executable
    with tempfile.TemporaryDirectory() as scratch:  # MuJoCo leaves a log in the working folder
        importing = os.environ | {"PYTHONPATH": str(ROOT)}
        done = subprocess.run([python, "-c", program], cwd=scratch, env=importing, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{function.__name__}{arguments} failed:\n{done.stderr}")
    result = json.loads(done.stdout.splitlines()[-1])
    print(f"  {function.__name__}{arguments}: {result}", file=sys.stderr, flush=True)
    return result
