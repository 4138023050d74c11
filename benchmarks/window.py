"""The window's frame rate, its start-up, how soon it answers a key, and what it costs training.

Run from the repository's root, on an idle machine with Xvfb and xdotool: python -m benchmarks.window
The virtual screen's own work shares the cores, which a real screen's would mostly not.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.conftest import command
from tests.desktop import Desktop, until

STEPS, ROUNDS = "train.steps=900000", 3
COUNT_FRAMES = """
import sys, time
from uavel import cli
from uavel.ui.cockpit import Cockpit

draw, times = Cockpit.draw, []

def counted(cockpit, elapsed):
    draw(cockpit, elapsed)
    times.append(time.monotonic())
    if times[-1] - times[0] > 15 and not cockpit.is_quitting:
        print(sum(each > times[-1] - 10 for each in times) / 10, file=sys.stderr)
        cockpit.act("quit")

Cockpit.draw = counted
cli.main()
"""


def frame_rate(desktop: Desktop, *words: str) -> float:
    done = subprocess.run(
        [sys.executable, "-c", COUNT_FRAMES, "run", *words], env=desktop.environment, capture_output=True, check=True
    )
    return float(done.stderr.split()[-1])


def start_up(desktop: Desktop, scratch: Path) -> tuple[float, float]:
    """Seconds until the window has been drawn, and until the 3D view is in it."""
    began = time.monotonic()
    with desktop.running(scratch / "log", "mode=move_around", f"output={scratch}"):
        until(lambda: desktop.picture().getpixel((4, 4)) != (0, 0, 0))
        drawn = time.monotonic() - began
        until(lambda: np.ptp(np.asarray(desktop.picture().crop((20, 400, 700, 480)))[..., 1]) > 40)
        return drawn, time.monotonic() - began


def key_delays(desktop: Desktop, scratch: Path) -> dict[str, list[float]]:
    """From before F1 is sent until a screenshot shows the help page come or go."""
    delays: dict[str, list[float]] = {"while TensorFlow loads": [], "while training": []}
    log = scratch / "log"
    with desktop.running(log, "run", f"output={scratch}"):
        until(lambda: "Loading TensorFlow" in log.read_text() and desktop.picture().getpixel((4, 4)) != (0, 0, 0))
        while len(delays["while training"]) < 30:
            before, began = desktop.picture().getpixel((4, 4)), time.monotonic()
            desktop.do("key", "--delay", 0, "F1")
            until(lambda before=before: desktop.picture().getpixel((4, 4)) != before)
            delays["while training" if "Training." in log.read_text() else "while TensorFlow loads"].append(
                time.monotonic() - began
            )
            time.sleep(0.13)
    return delays


def training_speed(desktop: Desktop, scratch: Path, display: str) -> float:
    words = ["run", STEPS, f"display={display}", f"output={scratch / display}"]
    subprocess.run(command(*words), env=desktop.environment, capture_output=True, check=True)
    summary = json.loads((max((scratch / display).iterdir()) / "summary.json").read_text())
    return summary["steps"] / summary["seconds"]


def main() -> None:
    desktop = Desktop()
    try:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            for words in (["mode=move_around"], ["mode=infer"], ["threats", "mode=infer"]):
                print(*words, f"{frame_rate(desktop, *words, f'output={scratch}'):.0f} frames/s", flush=True)
            drawn, ready = np.median([start_up(desktop, scratch) for _ in range(5)], axis=0)
            print(f"move_around: drawn after {drawn:.2f} s, with its 3D view after {ready:.2f} s")
            for when, delays in key_delays(desktop, scratch).items():
                print(f"key {when}: median {statistics.median(delays):.3f} s, worst {max(delays):.3f} of {len(delays)}")
            speeds = [
                [training_speed(desktop, scratch, display) for display in ("none", "window")] for _ in range(ROUNDS)
            ]
            print("the window's cost to training:", [f"{1 - shown / plain:.1%}" for plain, shown in speeds])
    finally:
        desktop.close()


if __name__ == "__main__":
    main()
