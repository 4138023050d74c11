import csv
import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from tests.conftest import TINY, ScriptedLink, command, uavel
from tests.full_disk import files_of_at_most
from tests.kills import charts, checkpoints, everything, outcome, survive
from uavel.agents.policy import Policy
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.engine.link import Order
from uavel.engine.run_folder import RunFolder, stored_config
from uavel.errors import InputError, RunError
from uavel.tasks.rewards import TERMS

STEPS = 1920  # 60 iterations, by which every pool has wrapped


def train(*overrides, link=None):
    return modes.train(load_config("config", [*TINY, *overrides]), link or ScriptedLink()).folder


def resume(run, *overrides, link=None):
    return modes.train(stored_config(run, overrides).load(), link or ScriptedLink(), resume=run)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(f"train.steps={STEPS}", f"output={tmp_path_factory.mktemp('unbroken')}")


def test_a_run_folder_holds_what_the_manual_says(unbroken):
    names = {"config.yaml", "train.log", "episodes.csv", "tensorboard", "checkpoints", "policy.npz", "summary.json"}
    assert names <= {path.name for path in unbroken.iterdir()}
    summary = json.loads((unbroken / "summary.json").read_text())
    rows = list(csv.DictReader((unbroken / "episodes.csv").read_text().splitlines()))
    assert (summary["steps"], summary["episodes"], len(outcome(unbroken)["log"])) == (STEPS, len(rows), 60)
    assert float(rows[0]["return"]) == pytest.approx(sum(float(rows[0][f"reward_{term}"]) for term in TERMS), abs=1e-3)
    tags = charts(unbroken)
    wanted = {
        "episode/success",
        "episode/return",
        "learner/critic_loss",
        "learner/actor_loss",
        "learner/q",
        "schedule/k",
    }
    assert wanted | {"speed/updates_per_second", *(f"reward/{term}" for term in TERMS)} <= set(tags)
    assert [value for _, value in tags["schedule/eta"]] == pytest.approx([0.6, 0.6 - 0.3 * 0.64, 0.3])
    assert summary["policy"]["validation"]["success"] == max(value for _, value in tags["evaluation/success"])


def test_each_source_of_actions_fills_its_own_pool(unbroken):
    added = outcome(unbroken)["trainer"]["explorer"]["pools"]["added"]
    assert added / added.sum() == pytest.approx([0.62, 0.19, 0.19], abs=0.04)


def test_a_stop_and_a_resume_in_a_new_process_change_no_bit(unbroken):
    run = train("train.steps=700")
    uavel("resume", run, f"train.steps={STEPS}")
    np.testing.assert_equal(outcome(run), outcome(unbroken))
    assert len(checkpoints(run)) == 2


def test_a_resume_with_nothing_left_to_do_changes_no_bit(unbroken, tmp_path):
    resume(run := shutil.copytree(unbroken, tmp_path / "copy"))
    np.testing.assert_equal(outcome(run), outcome(unbroken))


def test_the_saved_policy_is_a_running_mean_of_the_actor():
    def first_layer(steps, averaging):
        run = train(f"train.steps={steps}", f"agent.averaging={averaging}")
        return Policy.load(run / "policy_last.npz").layers[0][0]

    before, actor, after = first_layer(640, 8), first_layer(672, 0), first_layer(672, 8)
    np.testing.assert_allclose(after, (before + actor) / 2, atol=1e-6)  # an iteration makes 4 of the 8 updates
    assert np.abs(after - actor).max() > 1e-4


def test_no_caution_learns_what_no_cost_for_crashes_and_near_misses_does():
    reckless = train("train.steps=640", "agent.caution=0")
    free = train("train.steps=640", "task.reward={collision: 0, closeness: 0}")
    np.testing.assert_equal(*(outcome(run)["trainer"]["learner"] for run in (reckless, free)))


def test_an_unset_rollout_grows_with_the_updates(monkeypatch):
    monkeypatch.setattr("uavel.engine.trainer._UPDATES_PER_STEP_MORE", 4)  # which one iteration makes
    log = (train("train.steps=1500", "train.rollout=null") / "train.log").read_text()
    steps = [int(line.split()[1].removeprefix("step=")) for line in log.splitlines() if line.startswith("iteration")]
    rollouts = np.diff([0, *steps]) // 8
    assert [*dict.fromkeys(rollouts)] == [*range(4, 17)] and rollouts[-2] == 16


def test_another_seed_gives_another_run(unbroken):
    assert outcome(train(f"train.steps={STEPS}", "seed=1"))["episodes"] != outcome(unbroken)["episodes"]


def test_pausing_stepping_and_saving_change_no_bit(unbroken):
    link = ScriptedLink({5: [Order.PAUSE], 9: [Order.STEP], 11: [Order.SAVE], 13: [Order.RESUME]})
    run = train(f"train.steps={STEPS}", link=link)
    assert [snapshot.figures["iterations"] for snapshot in link.snapshots[4:14]] == [5] * 5 + [6] * 4 + [7]
    assert checkpoints(run)[0].stem.endswith("006")
    np.testing.assert_equal(outcome(run), outcome(unbroken))


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_saves_first(unbroken, tmp_path, name):
    with subprocess.Popen(command("run", *TINY, "train.checkpoint_seconds=999"), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(
            log.stat().st_size > 3000 for log in tmp_path.glob("runs/*/train.log")
        ):
            time.sleep(0.002)
        process.send_signal(getattr(signal, name))
    assert process.returncode == 130
    (run,) = (tmp_path / "runs").iterdir()
    steps = max(STEPS, 32 * (int(checkpoints(run)[-1].stem[-9:]) + 1))
    resume(run, f"train.steps={steps}", "train.checkpoint_seconds=30")
    np.testing.assert_equal(outcome(run), outcome(unbroken if steps == STEPS else train(f"train.steps={steps}")))


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
def test_kills_lose_nothing(unbroken, tmp_path):
    landed = survive([*TINY, f"train.steps={STEPS}"], tmp_path / "runs", unbroken, ("saving", "training"), seed=1)
    assert landed["kills"] == 2 and landed["during a save"] >= 1


def test_a_full_disk_is_named_and_loses_nothing(unbroken, tmp_path):
    with files_of_at_most(6000), pytest.raises(RunError, match=r"policy\.npz: cannot be written.*room.*resume runs"):
        train(f"train.steps={STEPS}")
    (run,) = (tmp_path / "runs").iterdir()
    with files_of_at_most(50_000), pytest.raises(RunError, match=r"iteration_\d+\.npz: cannot be written"):
        resume(run)
    resume(run)
    np.testing.assert_equal(everything(run), everything(unbroken))


def test_a_run_that_cannot_be_locked_says_what_to_do(tmp_path):
    (tmp_path / ".lock").mkdir()  # which stops root too
    with pytest.raises(InputError, match=r"cannot write there.*Copy the run"), RunFolder(tmp_path):
        pass


def test_a_damaged_checkpoint_falls_back_to_the_one_before(unbroken):
    run, link = train("train.steps=1200", link=ScriptedLink({15: [Order.SAVE]})), ScriptedLink()
    os.truncate(checkpoints(run)[-1], 5000)
    resume(run, f"train.steps={STEPS}", link=link)
    assert "damaged" in link.said[0]
    np.testing.assert_equal(outcome(run), outcome(unbroken))


def test_non_finite_values_stop_the_run_and_spare_its_files(monkeypatch):
    run = train("train.steps=640")
    good = {path: path.read_bytes() for path in [*checkpoints(run), run / "policy.npz"]}
    monkeypatch.setattr("uavel.engine.trainer.reward_weights", lambda *_: np.full(len(TERMS), 1e30))
    with pytest.raises(RunError, match="not finite"):
        resume(run, "train.steps=9000", "train.checkpoint_seconds=0")
    assert {path: path.read_bytes() for path in [*checkpoints(run), run / "policy.npz"]} == good


@pytest.mark.parametrize("override", ["lidar.range=5", "agent.hidden=[8]", "seed=3", "agent.experts={other: {}}"])
def test_a_resume_refuses_a_key_that_the_run_is_built_on(unbroken, override):
    config = (unbroken / "config.yaml").read_text()
    with pytest.raises(InputError, match=rf"^{override.partition('=')[0]}: this run was made with"):
        resume(unbroken, override)
    assert (unbroken / "config.yaml").read_text() == config


def test_a_resume_can_move_to_another_world():
    run, link = train("train.steps=320"), ScriptedLink()
    assert resume(run, "environment=rooms", "train.steps=640", link=link).summary["steps"] == 640
    assert any("world has changed" in text for text in link.said)


def test_two_processes_cannot_share_a_run(unbroken):
    with RunFolder(unbroken):
        assert "another process" in uavel("resume", unbroken, status=2).stderr


def test_untrained_weights_are_never_saved_or_flown():
    run = train("train.steps=32")
    assert not (run / "policy.npz").exists()
    assert "no trained policy" in uavel("run", run, "mode=infer", status=2).stderr


def test_pools_that_would_not_fit_are_refused_before_anything_starts(tmp_path):
    with pytest.raises(InputError, match=r"agent\.pool_size.*limit is 16 GB"):
        train("agent.pool_size=1e9")
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("agent", ["mep_ddpg", "ddpg"])
def test_training_learns_to_pass_threats(agent):
    config = load_config("threats", [f"agent.type={agent}", "train.seconds=null", "train.steps=200000"])
    assert modes.train(config, ScriptedLink()).summary["policy"]["validation"]["success"] > 0.8


def test_a_finished_run_whose_checkpoints_were_deleted_is_not_started_over():
    run = train("train.steps=320")
    episodes = (run / "episodes.csv").read_text()
    for path in checkpoints(run):
        path.unlink()
    with pytest.raises(InputError, match="checkpoints are gone"):
        resume(run, "train.steps=640")
    assert (run / "episodes.csv").read_text() == episodes
