"""Several drones in one world, on both backends."""

import contextlib
import itertools
import math

import numpy as np
import pytest

from tests import brute_force
from tests.conftest import ScriptedLink, make_env
from tests.servers import serving
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.errors import InputError

FACING = """
bounds: {min: [-30, -30, 0], max: [30, 30, 12]}
starts: [{position: [-3, 0, 6], heading_deg: 0}, {position: [3, 0, 6], heading_deg: 180}]
goal: [0, 25, 6]
"""


@pytest.fixture(params=["analytic", "airsim"])
def pair(request, write):
    """Two drones that look at each other."""
    overrides = [f"environment={write('w.yaml', FACING)}", "drone.count=2", "sensors.read=depth"]
    overrides += ["lidar.channels=1"]  # which is level
    overrides += [f"backend.type={request.param}"]
    with contextlib.ExitStack() as stack:
        if request.param == "airsim":
            overrides += [f"backend.port={stack.enter_context(serving(*overrides)).port}"]
        env = make_env(*overrides, drones=2)[1]
        stack.callback(env.backend.close)
        while (
            not np.allclose(abs(env.readings.position), [3, 0, 6], atol=0.1)
            or env.readings.position[:, 0].sum() ** 2 > 1
        ):
            env.restart(env.started)
        yield env


def test_they_see_each_other_by_lidar_and_by_camera(pair):
    np.testing.assert_allclose(pair.readings.ranges.min(axis=1), 6 - 0.35, atol=0.15)
    np.testing.assert_allclose(pair.readings.sensors["depth"][:, 24, 32], 6 - 0.35 - 0.25, atol=0.1)


def test_both_crash_when_they_meet(pair):
    episodes = []
    while not episodes:
        episodes = pair.fly(np.column_stack([-np.sign(pair.readings.position[:, 0]), np.zeros((2, 3))])).episodes
    assert [episode.outcome for episode in episodes] == ["collision"] * 2
    assert math.dist(*pair.readings.position) == pytest.approx(0.7, abs=0.1)


def test_one_that_is_done_leaves_and_waits_for_the_other(pair):
    commands = np.array([[0, 3.0, 0, 0], [0, 0, 0, 0]])
    pair.goals.position[0] = pair.readings.position[0]
    assert pair.fly(commands).ended.tolist() == [True, False] and not pair.idle.any()
    for _ in range(2):
        step = pair.fly(commands)
    assert step.lost.tolist() == [True, False] and not step.episodes
    assert pair.readings.ranges[1].min() > 9.9


def test_drones_too_fast_to_overlap_at_any_step_still_hit(write):
    world = FACING.replace("3, 0, 6", "13, 0, 6") + "mission: {start_speed: 20}"
    _, env = make_env(
        f"environment={write('w.yaml', world)}",
        "drone={type: point_mass, count: 2, max_speed: 20, control_period: 1}",
        drones=2,
    )
    while abs(env.readings.position.sum(axis=0)[:2]).sum() > 0:
        env.restart(env.started)
    assert env.fly(np.zeros((2, 4))).terminal.all()
    np.testing.assert_allclose(abs(env.readings.position[:, 0]), 0.35, atol=0.01)


@pytest.mark.parametrize("world", ["forest", "courtyard"])
def test_a_team_shares_a_world_and_starts_apart_and_free(world):
    _, env = make_env(f"environment={world}", "drone.count=8", drones=16)
    scenes = [env.backend.scene(drone).shapes for drone in (0, 7, 8)]
    assert np.array_equal(scenes[0], scenes[1]) and np.array_equal(scenes[0], scenes[2]) == (world == "courtyard")
    starts = env.readings.position[:8]
    assert min(itertools.starmap(math.dist, itertools.combinations(starts, 2))) >= 4 * 0.35
    assert brute_force.shape_distances(scenes[0], starts).min() > 0.8


def test_a_world_too_small_for_the_team_says_so(write):
    world = write("w.yaml", "bounds: {min: [0, 0, 0], max: [8, 2, 2]}")
    with pytest.raises(InputError, match=r"no room to start \d+ drones here\. Lower drone\.count"):
        modes.check(load_config("config", [f"environment={world}", "drone.count=30"]), print)


def test_one_policy_flies_a_team_and_the_episodes_asked_for_are_scored():
    config = load_config("config", ["drone.count=3", "infer.model=forest"])
    episodes, flights = modes.fly_test(config, "policy", 20, ScriptedLink(), recorded=1)
    assert [episode.number for episode in episodes] == list(range(20))
    assert np.mean([episode.outcome == "success" for episode in episodes]) > 0.7
    np.testing.assert_allclose(flights[0].frames["mates"]["position"][-1], [each.end for each in episodes[1:3]])
