"""Files that a released version wrote. They are never regenerated: a new format adds a folder beside them."""

import shutil

import numpy as np
import pytest

from tests.conftest import ScriptedLink
from tests.kills import outcome
from tests.recorded_flights import DATA
from tests.test_training import resume
from uavel.agents import recordings
from uavel.agents.policy import Policy
from uavel.engine import modes
from uavel.engine.run_folder import config_file_of
from uavel.engine.setup import demonstrations_of
from uavel.storage import load_state


@pytest.fixture(params=sorted(DATA.glob("format_*")), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_a_stored_run_resumes_with_all_that_it_held(stored):
    before = outcome(stored / "run")
    assert resume(stored / "run", "train.steps=448").summary["steps"] == 448
    after = outcome(stored / "run")
    assert after["episodes"].startswith(before["episodes"]) and after["log"][: len(before["log"])] == before["log"]
    added = [each["trainer"]["explorer"]["pools"]["added"].sum() for each in (before, after)]
    assert added[0] > 300 and added[1] - added[0] == pytest.approx(448 - 320, abs=8)


def test_a_stored_run_goes_on_by_the_recipe_that_it_began_with(stored):
    is_earlier = "caution" not in (stored / "run/config.yaml").read_text()
    agent = config_file_of(str(stored / "run"), []).load().agent
    assert (agent.averaging == 0) == (agent.caution.start == 1) == is_earlier


def test_a_run_without_its_checkpoints_flies_its_own_policy(stored):
    shutil.rmtree(stored / "run/checkpoints")
    assert config_file_of(str(stored / "run"), []).load().infer.model == str(stored / "run")


def test_a_stored_policy_acts_as_it_did_and_flies(stored):
    policy, config = Policy.load(stored / "run/policy.npz"), config_file_of(str(stored / "run"), []).load()
    steps = load_state(stored / "flight.npz", "recording", recordings.FORMAT)["steps"]
    seen = steps["observations"], steps.get("images")
    actions = policy.act(*seen) if policy.choices is None else policy.outputs(*seen)[:, :5]  # the first Q-values
    np.testing.assert_allclose(actions, np.loadtxt(stored / "actions.txt"), atol=1e-6)
    assert modes.evaluate(config, "policy", 2, ScriptedLink())["episodes"] == 2


def test_a_stored_recording_fills_a_pool(stored):
    config = config_file_of(str(stored / "run"), [f"agent.recordings={stored / 'flight.npz'}"]).load()
    assert [pools.sizes[-1] for pools in demonstrations_of(config)] == [10]


def test_a_stored_run_takes_up_the_flights_that_were_under_way(stored):
    def started(run):
        return outcome(run)["trainer"]["explorer"]["env"]["started"]

    before = started(stored / "run")
    resume(stored / "run", "train.steps=320")
    assert started(stored / "run") == before
