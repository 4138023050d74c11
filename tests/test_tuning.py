import numpy as np
import pytest

from tests.conftest import NOWHERE, TINY, ScriptedLink
from tests.kills import outcome
from tests.test_training import resume, train
from uavel.agents import recordings
from uavel.config import shipped
from uavel.config.config_file import ConfigFile
from uavel.config.loading import load_config
from uavel.config.tuning import LEARNING_KEYS, REWARD_KEYS, value_of
from uavel.engine import modes
from uavel.engine.link import NextFlight, Order, Steer, StoreStart, Tune
from uavel.engine.tuner import Tuner
from uavel.errors import InputError
from uavel.storage import load_state

COMMENTED = """\
# Top.
Agent:
    gamma: 0.9 # patient
    eta:
        start: 0.8 # bold
        over: 1e5
    hidden: [8, 8]
train: {seconds: null}
"""


def tuner_for(path, *overrides):
    file, applied = ConfigFile(path, overrides), []
    applied.append(file.load())
    return Tuner(applied[0], file, lambda config, changes: applied.append(config)), applied


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_writing_changes_the_tuned_values_and_nothing_else(write, newline, encoding):
    path = write("mine.yaml", COMMENTED.replace("\n", newline).encode(encoding))
    tuner, _ = tuner_for(path)
    for key, text in (("agent.gamma", "0.5"), ("agent.eta", "0.2"), ("task.reward.low", "2")):
        tuner.edit(key, text)
    tuner.write()
    expected = COMMENTED.replace("0.9", "0.5").replace("0.8", "0.2").replace("1e5\n", "1e5\n        end: 0.2\n")
    assert path.read_bytes() == f"{expected}task:\n    reward:\n        low: 2.0\n".replace("\n", newline).encode(
        encoding
    )


@pytest.mark.parametrize("source", [*sorted(shipped.CONFIGS.glob("*.yaml")), None], ids=lambda path: path and path.stem)
def test_every_panel_key_can_be_written_into_every_shipped_config(write, source):
    text = source.read_text(encoding="utf-8") if source else "# Only a comment."
    path = write("mine.yaml", text)
    tuner, applied = tuner_for(path)
    for key in (*LEARNING_KEYS, *REWARD_KEYS):
        tuner.edit(key, "1e-5")
    tuner.write()
    assert {value_of(load_config(path), key) for key in (*LEARNING_KEYS, *REWARD_KEYS)} == {1e-5}
    assert "changed.A" not in tuner.reload().replace(" ", "") and len(applied) == 1 + len(LEARNING_KEYS + REWARD_KEYS)

    def comments(content):
        return [line.partition("#")[2] for line in content.splitlines() if "#" in line]

    assert comments(path.read_text(encoding="utf-8")) == comments(text)


def test_writing_keeps_someone_elses_edit_and_refuses_a_broken_file(write):
    path = write("mine.yaml", "seed: 1\n")
    tuner, _ = tuner_for(path)
    tuner.edit("agent.noise", "0.5")
    write("mine.yaml", "seed: [\n")
    with pytest.raises(InputError, match="not valid YAML"):
        tuner.write()
    assert path.read_text() == "seed: [\n"
    write("mine.yaml", "seed: 2  # theirs\n")
    tuner.write()
    assert path.read_text() == "seed: 2  # theirs\nagent:\n  noise: 0.5\n"


def test_someone_elses_edit_of_a_tuned_key_is_reported_before_it_is_replaced(write):
    path = write("mine.yaml", "agent: {noise: 0.1, gamma: 0.9}\n")
    tuner, _ = tuner_for(path)
    for noise in ("0.4", "0.5"):  # its own last write is no one else's edit
        path.write_text(path.read_text().replace("0.9", "0.8"))
        tuner.edit("agent.noise", noise)
        tuner.write()
    tuner.edit("agent.gamma", "0.7")
    with pytest.raises(InputError, match=r"agent\.gamma changed in the file"):
        tuner.write()
    assert path.read_text() == "agent: {noise: 0.5, gamma: 0.8}\n"
    tuner.write()
    assert path.read_text() == "agent: {noise: 0.5, gamma: 0.7}\n"


def test_a_runs_own_rewriting_of_its_config_is_no_one_elses_edit(write):
    file = ConfigFile(write("config.yaml", "agent: {noise: 0.1}"), is_of_a_run=True)
    file.load()
    write("config.yaml", "agent: {noise: 0.4}")
    file.write({"agent.noise": 0.5})
    assert file.load().agent.noise == 0.5


def test_a_reload_keeps_an_override_until_its_key_is_edited(write):
    path = write("mine.yaml", "agent: {gamma: 0.9, noise: 0.1}")
    tuner, applied = tuner_for(path, "agent.gamma=0.5", "agent.noise=0.6")
    write("mine.yaml", "agent: {gamma: 0.9, noise: 0.3, hidden: [4]}")
    assert "A new run is needed for agent.hidden" in tuner.reload()
    agent = applied[-1].agent
    assert (agent.gamma, agent.noise, agent.hidden) == (0.5, 0.3, applied[0].agent.hidden)


@pytest.mark.parametrize(
    "edit", [Tune("agent.gamma", "2"), Tune("agent.noise", ""), Tune("agent.k", "x"), Tune("seed", "3")]
)
def test_a_bad_edit_is_refused_by_name(write, edit):
    tuner, applied = tuner_for(write("mine.yaml", ""))
    with pytest.raises(InputError, match=f"^{edit.key}"):
        tuner.edit(*edit)
    assert len(applied) == 1


def test_edits_take_effect_at_once_and_survive_a_resume():
    edits = [Tune("agent.gamma", "0.5"), Tune("agent.k", "0.9"), Tune("agent.eta", "0"), Tune("task.reward.low", "3")]
    link = ScriptedLink({10: edits})
    whole, broken = (train("train.steps=960", link=link), train("train.steps=480", link=ScriptedLink({10: edits})))
    resume(broken, "train.steps=960")
    np.testing.assert_equal(outcome(broken), outcome(whole))
    assert [link.snapshots[n].figures["schedule/k"] for n in (9, 10)] == [pytest.approx(0.71, abs=0.1), 0.9]

    by_resume = train("train.steps=320")
    resume(by_resume, "train.steps=960", *(f"{key}={text}" for key, text in edits))
    np.testing.assert_equal(outcome(by_resume)["trainer"], outcome(whole)["trainer"])


def record(script, *overrides):
    config = load_config("config", ["mode=move_around", *overrides])
    return modes.move_around(config, ScriptedLink(script)).folder


@pytest.mark.parametrize("drone", ["quadrotor", "point_mass"])
def test_a_recording_holds_the_steps_flown_and_marks_each_break(empty_world, drone):
    script = {1: [Order.RECORD, Steer(up=1), Steer()], 3: [NextFlight()], 6: [Order.STOP]}
    steps = load_state(
        record(script, empty_world, f"drone.type={drone}") / "recordings/flight_001.npz", "recording", recordings.FORMAT
    )["steps"]
    assert steps["ended"].tolist() == [False, True, False, False, False] and not steps["terminal"].any()
    assert (steps["actions"][:, 2] > 0).tolist() == [True, False, False, False, False]  # the tap counts, once
    assert np.array_equal(steps["following"][2:4], steps["observations"][3:])


def test_a_recording_is_a_pool_that_outlives_its_file_and_must_fit():
    path = record({0: [Order.RECORD, Steer(turn_left=1)], 20: [Order.STOP]}) / "recordings/flight_001.npz"
    using = [f"agent.recordings={path}", "agent.experts={}"]
    with pytest.raises(InputError, match=r"flight_001\.npz: it was recorded with lidar\.range=10"):
        modes.check(load_config("config", [*TINY, *using, "lidar.range=8"]), print)
    whole, broken, without = (
        train(*using, "train.steps=640"),
        train(*using, "train.steps=320"),
        train("agent.type=ddpg", "train.steps=640"),
    )
    path.unlink()
    resume(broken, "train.steps=640")
    np.testing.assert_equal(outcome(broken), outcome(whole))
    assert outcome(whole)["trainer"]["explorer"]["pools"]["added"][1] == 20
    assert outcome(whole)["episodes"] != outcome(without)["episodes"]


def test_training_starts_from_stored_poses_in_any_forest():
    poses = [StoreStart((0.0, 0.0, 2.0), 1.0), StoreStart((-15.0, 3.0, 6.0), -2.0)]
    config = load_config("config", [f"starts={record({0: [*poses, Order.STOP]}) / 'starts.yaml'}"])
    env = modes.open_env(config, modes.open_world(config), 40, modes.Worlds.TRAINING, NOWHERE)
    starts = np.column_stack([env.readings.position, env.readings.yaw]).round(1)
    assert set(map(tuple, starts.tolist())) == {(0, 0, 2, 1), (-15, 3, 6, -2)}
    assert env.readings.ranges.min() > 1
