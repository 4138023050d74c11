import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import brute_force
from tests.conftest import ScriptedLink, make_env
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.errors import InputError
from uavel.tasks.recall import SECTORS
from uavel.tasks.rewards import reward_weights
from uavel.tasks.visits import Visits

HALL = "bounds: {min: [-200, -200, 0], max: [200, 200, 6]}\nstarts: [{position: [1, 1, 3], heading_deg: 0}]\n"


def fly(write, action):
    config, env = make_env(f"environment={write('hall.yaml', HALL)}", "drone.max_speed=1", config="dqn_depth", drones=1)
    rewards = []
    while env.active.any():
        step = env.step(np.array([action], float))
        rewards.append(float(step.terms[0] @ reward_weights(config.task)))
    return step, np.array(rewards)


def test_hovering_and_circling_do_not_pay_and_flying_on_does(write):
    (hover, hovering), (circle, circling), (line, onward) = (fly(write, a) for a in ([0, 0, 0], [1, 0.3, 0], [1, 0, 0]))
    assert hovering.max() <= 0 and circling[300:].sum() < 0.1 * onward[300:].sum() and onward[300:].sum() > 0
    hover, circle, line = (step.episodes[0] for step in (hover, circle, line))
    assert circle.distance > 90 and circle.cells < 16 and hover.cells == 1
    assert line.cells == 1 + (1 + line.distance) // 2


def test_lasting_the_time_is_a_success_that_is_not_terminal(write):
    step, rewards = fly(write, [0, 0, 0])
    assert (step.episodes[0].outcome, len(rewards), step.terminal[0]) == ("success", 600, False)
    step, _ = fly(write, [0, 0, 1])
    assert (step.episodes[0].outcome, step.terminal[0]) == ("collision", True)


def test_starts_are_all_over_the_world():
    _, env = make_env(config="dqn_depth", drones=400)
    counts = np.histogram2d(*env.readings.position.T[:2], 3, [[-15, 15]] * 2)[0]
    assert counts.min() > 20


@given(st.integers(0, 2**32), st.sampled_from([0.3, 3, 3000]))
def test_visits_count_as_a_set_of_cells_does(seed, stride):
    random, visits, seen = np.random.default_rng(seed), Visits(2, 2.0), [set(), set()]
    for positions in np.cumsum(random.normal(0, stride, (300, 2, 3)), axis=0):
        cells = [tuple(position[:2] // 2) for position in positions]
        here = visits.around(positions, np.zeros(2), np.zeros((1, 2)))[:, 0].tolist()
        expected = [cell not in own for cell, own in zip(cells, seen, strict=True)]
        assert visits.visit(np.ones(2, bool), positions).tolist() == expected == here
        for cell, own in zip(cells, seen, strict=True):
            own.add(cell)
    assert visits.counts.tolist() == list(map(len, seen))


@pytest.mark.parametrize("memory", [8, 0.5])
def test_a_pillar_is_recalled_beside_the_drone_after_it_has_left_the_picture(write, memory):
    text = HALL + "obstacles: [{shape: cylinder, center: [5, 2], radius: 0.3}]"
    _, env = make_env(
        f"environment={write('w.yaml', text)}",
        f"task.memory={memory}",
        "drone.max_speed=1",
        config="dqn_depth",
        drones=1,
    )
    while env.readings.position[0, 0] < 5.2:
        env.step(np.array([[1.0, 0, 0]]))
    assert env.readings.sensors["depth"][0, 24].min() > 10
    distances = env.task.senses._recall.distances(env.readings)[0]
    if memory < 1:
        assert distances.min() > 10
    else:
        room = brute_force.shape_distances(env.backend.scene(0).shapes, env.readings.position)[0]
        assert distances.min() == pytest.approx(room, abs=0.2)
        assert 80 <= distances.argmin() * 360 / SECTORS - 180 <= 135


def test_a_camera_policy_is_told_nothing_by_the_lidar():
    one, other = (make_env(f"lidar.range={reach}", config="dqn_depth")[1] for reach in (1, 10))
    for env in (one, other):
        env.step(np.ones((4, 3)))
    np.testing.assert_equal([one.observation, one.image], [other.observation, other.image])


def test_the_expert_explores_and_the_blind_pilots_do_not():
    config = load_config("config", ["task.type=explore", "environment=rooms", "drone.max_speed=2"])
    expert, straight = (modes.evaluate(config, pilot, 12, ScriptedLink()) for pilot in ("expert", "straight"))
    assert expert["cells"] > 30 and straight["cells"] < 10 and straight["collision"] == 1


@pytest.mark.parametrize(
    ("name", "overrides", "key"),
    [
        ("config", ["task.inputs=[imu, gps]"], "task.inputs"),
        ("config", ["task.inputs=sonar"], r"task.inputs\[0\]"),
        ("paper_ddpg", ["task.type=explore"], "task.observation"),
        ("threats", ["task.type=explore"], "task.cell"),
        ("threats", ["task.action=steered"], "task.action"),
        ("threats", ["drone.count=2"], "drone.radius"),
        ("dqn_depth", ["drone.max_yaw_rate_deg=0"], "drone.max_yaw_rate_deg"),
        ("dqn_depth", ["camera.height=6"], "agent.convolutions"),
        ("dqn_depth", ["agent.actions={x: 1, y: [0, 0], z: 0}"], "agent.actions.y"),
        ("dqn_depth", ["agent.frozen_layers=1"], "agent.frozen_layers"),
        ("dqn_depth", ["agent.frozen_layers=5", "agent.initial_policy=rooms"], "agent.frozen_layers"),
    ],
)
def test_a_combination_that_cannot_work_is_refused_on_loading(name, overrides, key):
    with pytest.raises(InputError, match=f": {key}: "):
        load_config(name, overrides)
