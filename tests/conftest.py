import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from uavel.config.loading import load_config
from uavel.engine.setup import open_env, open_world
from uavel.hal.backend import Surroundings
from uavel.tasks.env import Worlds

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

ROOM = """
bounds: {min: [-9, -9, 0], max: [30, 9, 9]}
starts: [{position: [0, 1, 4], heading_deg: 30}]
goal: [25, 0, 4]
obstacles: [{shape: box, min: [4, 3, 0], max: [6, 6, 7]}]
"""

# A whole training run, with every random stream in use, in a second or two.
TINY = [
    "display=none",
    "train.seconds=null",
    "train.worlds=8",
    "train.rollout=4",
    "train.updates=4",
    "train.evaluate_every=320",
    "train.evaluate_episodes=4",
    "train.randomize={dynamics: 0.1, latency: 0.1, lidar_noise: 0.02, velocity_noise: 0.02}",
    "agent.hidden=[16, 16]",
    "agent.batch_size=32",
    "agent.pool_size=300",
    "agent.eta={start: 0.6, end: 0.3, over: 1000}",
    "agent.k.over=100",
    "agent.experts={bold: {pool_size: 200}, cautious: {speed: 0.5, pool_size: 200}}",
]


NOWHERE = Surroundings(Path, print, lambda: None)


def make_env(*overrides, config="config", drones=4, worlds=Worlds.TEST):
    loaded = load_config(config, overrides)
    return loaded, open_env(loaded, open_world(loaded), drones, worlds, NOWHERE)


def command(*words):
    return [sys.executable, str(ROOT / "main.py"), *map(str, words)]


def uavel(*words, cwd=None, status=0, **environment):
    """Runs the real command in a process of its own."""
    done = subprocess.run(
        command(*words), cwd=cwd, capture_output=True, encoding="utf-8", timeout=240, env=os.environ | environment
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


class ScriptedLink:
    """Gives the loop `script[n]` the n-th time that it asks for commands."""

    is_stopping = False

    def __init__(self, script=None, is_watched=False):
        self.is_watched = is_watched
        self.script, self.asked, self.said, self.snapshots = script or {}, 0, [], []

    def commands(self, wait):
        self.asked += 1
        return self.script.get(self.asked - 1, [])

    def wants_snapshot(self):
        return True

    def show(self, snapshot):
        self.snapshots.append(snapshot)

    def say(self, text, is_error=False):
        self.said.append(text)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def _write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return _write


@pytest.fixture
def empty_world(write):
    """Start and goal are 10 m apart along x, in a large empty box."""
    text = "bounds: {min: [-50, -50, 0], max: [50, 50, 40]}\nstart: [0, 0, 20]\ngoal: [10, 0, 20]\n"
    return f"environment={write('empty.yaml', text)}"


@pytest.fixture
def room(write):
    return f"environment={write('room.yaml', ROOM)}"
