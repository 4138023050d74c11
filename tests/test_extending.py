"""The manual's examples, and what they promise."""

import json
import re
import runpy
import shutil
import sys

import numpy as np
import pytest

import uavel as library
from tests.conftest import ROOT, TINY, uavel
from uavel.config.loading import load_config
from uavel.errors import InputError

BLOCKS = re.findall(r"```(python|yaml)\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.DOTALL)
API, GYMNASIUM, CONFIG, PLUGINS = (text for _, text in BLOCKS)
SMALL = [each for each in TINY if not each.startswith("agent.experts")]


def test_the_python_example(write, capsys):
    names = runpy.run_path(str(write("example.py", API)))
    assert names["run"].summary["steps"] == 5120 and names["scores"]["episodes"] == 20
    assert names["flight"].outcome in capsys.readouterr().out
    assert names["policy"].about["steps"] == 5120


def test_the_gymnasium_example(write):
    names = runpy.run_path(str(write("example.py", GYMNASIUM)))
    assert names["picture"].shape == (360, 640, 3) and names["picture"].std() > 10 and names["reward"] > 0
    assert names["observations"]["image"].shape == (64, 48, 64, 1)


def test_a_function_can_be_the_pilot_and_flights_are_those_that_are_scored():
    policy = library.load("config", ["infer.model=forest"])
    scores = library.evaluate(pilot=lambda env: policy.predict(env.observation), episodes=5)
    assert scores == library.evaluate(overrides=["infer.model=forest"], episodes=5)
    flights = library.fly(pilot=policy, episodes=5)
    assert np.mean([flight.frames["flown"][-1] for flight in flights]) == pytest.approx(scores["distance"])
    with pytest.raises(library.InputError, match=r"pilot: it was trained with lidar\.range"):
        library.fly(overrides=["lidar.range=5"], pilot=policy)


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "mine.yaml").write_text(CONFIG)
    (folder / "my_drone.py").write_text(PLUGINS + "\nopen('imported', 'w').close()\n")
    uavel("run", folder / "mine.yaml", *SMALL, "train.steps=8000", "agent.actor_learning_rate=1e-2", cwd=folder.parent)
    return next((folder.parent / "runs").iterdir())


def test_each_kind_of_plug_in_takes_part_in_a_run(own_run):
    summary = json.loads((own_run / "summary.json").read_text())
    assert summary["recent"]["reward/smooth"] < 0 and "reward_smooth" in (own_run / "episodes.csv").read_text()
    policy = library.load(own_run / "policy.npz")
    assert policy.spec["task.type"] == "my_drone:Wary" and policy.layers[0][0].shape[1] == 89
    empty = "environment=level"
    scores = json.loads(uavel("evaluate", own_run, empty, "--trust", "--json", "--episodes", 20).stdout)
    assert (
        scores["success"] > 0.7 and 1.5 < scores["mean_speed"] < 0.8 * 3
    )  # it has learned the beeline, and is sluggish


@pytest.mark.parametrize("words", [["evaluate"], ["resume"], ["export"], ["compare"], ["check"], ["run"]])
def test_a_run_folder_imports_nothing_without_trust(own_run, tmp_path, words):
    assert "would import and run" in uavel(*words, own_run, status=2).stderr
    assert not (tmp_path / "imported").exists()


def test_a_policy_file_imports_nothing_and_nor_does_the_api(own_run, tmp_path):
    shutil.copy(own_run / "policy.npz", "theirs.npz")
    with pytest.raises(InputError, match=r"trained with task\.type=my_drone:Wary"):
        library.evaluate(overrides=["infer.model=theirs.npz"])
    with pytest.raises(InputError, match="trust=True"):
        library.evaluate(own_run)
    assert not (tmp_path / "imported").exists() and "my_drone" not in sys.modules


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("task.type=nowhere:Task", r"^task\.type: nowhere cannot be imported"),
        ("task.type=mine:Tusk", r"^task\.type: .*mine\.py has no class or function Tusk\. .*Task"),
        ("task.type=mine:Task", r"^task\.type: .* must be a whole subclass"),
        ("task.terms={a: {function: gone.py:f}}", r"^task\.terms\.a.*: there is no file gone\.py"),
        ("agent.type=dqm", r"agent\.type: 'dqm' is not a choice here\. Did you mean 'dqn'\?"),
        ("task.terms={time: {function: mine:Task}}", "built-in term's name"),
    ],
)
def test_a_plug_in_that_cannot_be_used_is_named(write, override, message):
    write("mine.py", "class Task: ...")
    with pytest.raises(InputError, match=message):
        library.evaluate(overrides=[override], pilot="random", episodes=1)


def test_a_reference_keeps_its_letter_case_and_a_built_in_name_need_not():
    config = load_config("config", ["agent.type=DQN", "task.type=some.package:MyTask"])
    assert (config.agent.type, config.task.type) == ("dqn", "some.package:MyTask")
