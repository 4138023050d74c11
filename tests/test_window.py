"""The real window, in its own process, under real key and mouse events."""

import json
import os
import time
from unittest import mock

import numpy as np
import pygame
import pytest
import yaml

from tests import desktop as screen
from tests.conftest import TINY, uavel
from tests.desktop import until
from tests.kills import charts, outcome
from tests.test_training import train
from uavel.agents import recordings
from uavel.config.loading import load_config
from uavel.render import palette
from uavel.storage import load_state
from uavel.ui.layout import DEFAULT_SIZE, SMALLEST, lay_out
from uavel.ui.panel import Panel

WINDOWED = [*TINY, "display=window"]
CONFIG = """\
# My experiment.
agent:
  gamma: 0.97   # patient
  critic_learning_rate: 1e-3   # the usual

# The end.
"""


@pytest.fixture(scope="module")
def desktop():
    if not screen.AVAILABLE:
        pytest.skip("needs Xvfb and xdotool")
    opened = screen.Desktop()
    yield opened
    opened.close()


@pytest.fixture
def output(tmp_path):
    path = tmp_path / "output.txt"
    yield path
    assert "Traceback" not in path.read_text()


def controls(mode, size=DEFAULT_SIZE):
    """Where the window puts each button and field."""
    with mock.patch.dict(os.environ, SDL_VIDEODRIVER="dummy"):
        pygame.display.init()
    pygame.font.init()
    pygame.display.set_mode(size)
    panel = Panel(load_config(), mode, print, print)
    panel.place(lay_out(size, mode).panel, size)
    return {name: control.rect for name, control in (panel.buttons | panel.fields).items()}


def count(desktop, rect, colour):
    return int((desktop.pixels(rect) == palette.rgb(colour)).all(axis=2).sum())


def wait_for_the_view(desktop, mode):
    until(lambda: len(np.unique(desktop.pixels(lay_out(DEFAULT_SIZE, mode).view)[..., 2])) > 150)


def answer(desktop, output, key, words):
    """Presses a key, and returns the new line that holds `words`."""
    seen = len(output.read_text())
    desktop.do("key", key)
    return until(lambda: next((line for line in output.read_text()[seen:].splitlines() if words in line), None))


@pytest.mark.parametrize("size", [SMALLEST, DEFAULT_SIZE, (2560, 1440)])
@pytest.mark.parametrize("mode", ["move_around", "train", "infer", "serve"])
def test_nothing_overlaps_or_leaves_the_window(mode, size):
    layout, placed = lay_out(size, mode), list(controls(mode, size).values())
    parts = [*layout[:4], *layout.charts, *layout[5:]]
    for rects, frame in ((parts, pygame.Rect((0, 0), size)), (placed, layout.panel)):
        assert all(frame.contains(rect) and rect.collidelistall(rects) == [index] for index, rect in enumerate(rects))


def test_the_keys_fly_the_drone_and_what_it_stores_trains(desktop, output, write, tmp_path):
    world = write(
        "w.yaml", "bounds: {min: [-30, -30, 0], max: [30, 30, 9]}\nstarts: [{position: [0, 0, 4], heading_deg: 0}]"
    )
    with desktop.running(output, "mode=move_around", f"environment={world}") as process:
        wait_for_the_view(desktop, "move_around")
        answer(desktop, output, "r", "Recording")
        for key in ("w", "a", "Up", "Left"):
            desktop.do("keydown", key, "sleep", 0.8, "keyup", key, "sleep", 1.5)
            answer(desktop, output, "p", "Stored start")
        view = lay_out(DEFAULT_SIZE, "move_around").view
        desktop.do("keydown", "Down")
        until(lambda: count(desktop, view, palette.CRASH) > 5000)
        desktop.do("keyup", "Down")
        until(lambda: count(desktop, view, palette.CRASH) < 5000)
        answer(desktop, output, "p", "Stored start")
        desktop.do("key", "Escape")
        assert process.wait(60) == 0
    (run,) = (tmp_path / "runs").iterdir()
    poses = np.array(
        [
            [*pose["position"], pose["heading_deg"]]
            for pose in yaml.safe_load((run / "starts.yaml").read_text())["starts"]
        ]
    )
    moves = np.diff(poses[:4], axis=0, prepend=[[0, 0, 4, 0]])
    assert (np.diag(moves) > (1, 1, 0.5, 20)).all() and abs(moves[0, 1]) < 0.01 and abs(moves[:3, 3]).max() < 10
    assert poses[4] == pytest.approx([0, 0, 4, 0], abs=0.5)

    recorded = load_state(run / "recordings/flight_001.npz", "recording", recordings.FORMAT)["steps"]
    assert recorded["terminal"].sum() == 1
    trained = train(
        f"environment={world}", f"starts={run / 'starts.yaml'}", f"agent.recordings={run}", "train.steps=64"
    )
    assert outcome(trained)["trainer"]["explorer"]["pools"]["added"][-1] == len(recorded["ended"])


def test_the_panel_pauses_steps_tunes_and_writes_the_config(desktop, output, write, tmp_path):
    config, where = write("mine.yaml", CONFIG), controls("train")

    def steps():
        return int(answer(desktop, output, "F5", "Saved a checkpoint").split()[-1].strip(".").replace(",", ""))

    def enter(key, text, words):
        desktop.click(*where[key].center)
        desktop.do("type", "--delay", 60, text)
        return answer(desktop, output, "Return", words)

    with desktop.running(output, "run", config, *WINDOWED, "agent.learning_rate_factor=1") as process:
        until(lambda: "Training." in output.read_text())
        wait_for_the_view(desktop, "train")
        desktop.do("key", "space")
        paused_at = steps()
        time.sleep(0.5)
        assert steps() == paused_at
        desktop.do("key", "period")
        desktop.click(*where["step"].center)
        assert steps() == paused_at + 2 * 32

        assert "got '1.5'" in enter("agent.gamma", "1.5", "agent.gamma")
        until(lambda: count(desktop, lay_out(DEFAULT_SIZE, "train").view, "#7f1d1d") > 1000)
        enter("agent.critic_learning_rate", "2e-4", "is now 0.0002")
        desktop.click(*where["pause"].center)
        until(lambda: steps() > paused_at + 30 * 32)
        answer(desktop, output, "F6", "Wrote")
        assert config.read_text() == CONFIG.replace("1e-3   #", "0.0002 #")

        config.write_text(config.read_text().replace("0.97", "high"))
        assert "line 3: agent.gamma" in answer(desktop, output, "F7", "mine.yaml")
        config.write_text(config.read_text().replace("high", "0.9"))
        answer(desktop, output, "F7", "agent.gamma changed")
        desktop.do("key", "F2")
        until(lambda: len(list(tmp_path.glob("runs/*/plots/saved_001_*.png"))) == 4)
        desktop.do("key", "Escape")
        assert process.wait(60) == 0
    (run,) = (tmp_path / "runs").iterdir()
    tuned_at = paused_at + 2 * 32
    assert charts(run)["tuned/agent.critic_learning_rate"] == [(tuned_at, pytest.approx(2e-4))]
    log = (
        (run / "train.log").read_text().partition(f"# tuned at step {tuned_at}: agent.critic_learning_rate = 0.0002\n")
    )
    rates = [
        [line.split("critic_learning_rate=")[1].split()[0] for line in part.splitlines() if "q=" in line]
        for part in log[::2]
    ]
    assert set(rates[0]) <= {"0.001"} and set(rates[1]) == {"0.0002"}  # as read back from the compiled update
    assert load_config(run / "config.yaml").agent.gamma == 0.9
    assert json.loads((run / "summary.json").read_text())["steps"] == outcome(run)["trainer"]["counts"]["steps"]


def test_the_window_does_not_change_the_result(desktop, output, tmp_path):
    with desktop.running(output, "run", *WINDOWED, "train.steps=9600") as process:
        until(lambda: "Training." in output.read_text())
        desktop.do("key", "n", "key", "c")
        assert process.wait(120) == 0
    (run,) = (tmp_path / "runs").iterdir()
    np.testing.assert_equal(outcome(run), outcome(train("train.steps=9600")))


def test_infer_skips_speeds_up_resizes_and_saves_on_a_signal(desktop, output, tmp_path):
    with desktop.running(output, "mode=infer") as process:
        wait_for_the_view(desktop, "infer")
        desktop.do("key", "space")
        desktop.click(*controls("infer")["next"].center)
        desktop.do("windowsize", desktop.do("getmouselocation").decode().split("window:")[1].strip(), *SMALLEST)
        smaller = lay_out(SMALLEST, "infer").plan
        until(lambda: count(desktop, pygame.Rect(smaller.right, 100, 8, 300), palette.PAGE) == 2400)
        desktop.do("mousemove", 300, 20, "key", "space", *["key", "plus"] * 5)
        until(lambda: list(tmp_path.glob("runs/*/plots/episode_002_altitude.png")))
        process.terminate()
        assert process.wait(60) == 130
    rows = next(tmp_path.glob("runs/*/episodes.csv")).read_text().splitlines()
    assert [row.split(",")[0] for row in rows[1:3]] == ["1", "2"]


def test_bad_input_found_by_the_loop_is_one_message(desktop, output):
    with desktop.running(output, "mode=infer", "lidar.range=7") as process:
        assert process.wait(60) == 2
    assert output.read_text().startswith("Error: infer.model") and output.read_text().count("\n") == 1


def test_without_a_screen_runs_go_headless_and_move_around_says_why():
    assert "headless" in uavel("mode=infer", "infer.episodes=1", SDL_VIDEODRIVER="dummy").stderr
    assert "needs a screen" in uavel("mode=move_around", status=2, SDL_VIDEODRIVER="dummy").stderr
