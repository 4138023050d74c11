import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import brute_force
from tests.conftest import ScriptedLink, make_env
from tests.servers import serving
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.engine.pilots import straight_pilot
from uavel.errors import InputError
from uavel.world.motion import bounced
from uavel.world.shapes import ABSENT, HALF_X, KIND, X
from uavel.world.world import load_world

HALL = "bounds: {min: [-20, -20, 0], max: [20, 20, 20]}\nstarts: [{position: [0, 0, 10], heading_deg: 0}]\n"
LONG = "goal: [0, 18, 10]\nmission: {time_limit: 500}\n"
HOVER = np.zeros((1, 4))


def with_ball(write, change, centre=6):
    ball = f"obstacles: [{{shape: sphere, center: [{centre}, 0, 10], radius: 1, change: {change}}}]"
    return f"environment={write('w.yaml', HALL + LONG + ball)}"


def ahead(env):
    return float(env.readings.ranges[0].min())


@pytest.mark.parametrize("backend", ["analytic", "airsim"])
def test_an_obstacle_appears_grows_and_vanishes_on_time(write, backend):
    overrides = [with_ball(write, "{appears: 1, grows_to: 3, grows_for: 2, vanishes: 4}"), "sensors.read=depth"]
    overrides += ["lidar.channels=1"]  # which is level
    with contextlib.ExitStack() as stack:
        if backend == "airsim":
            overrides += ["backend.type=airsim", f"backend.port={stack.enter_context(serving(*overrides)).port}"]
        env, seen = make_env(*overrides, drones=1)[1], []
        stack.callback(env.backend.close)
        for _ in range(22):
            env.fly(HOVER)
            seen.append((ahead(env), env.readings.sensors["depth"][0, 24, 32] + 0.25))
    expected = [(10, 20), (4.8, 4.8), (4, 4), (3, 3), (3, 3), (10, 20)]
    np.testing.assert_allclose([seen[step - 1] for step in (4, 6, 10, 15, 19, 21)], expected, atol=0.12)
    assert env.backend.scene(0).sudden == (True,)


def test_an_obstacle_appears_early_when_the_drone_comes_near(write):
    _, env = make_env(with_ball(write, "{appears: 400, appears_within: 2}", 9), drones=1)
    while env.backend.changing(0)[0, KIND] == ABSENT:
        assert ahead(env) > 9
        env.fly(np.array([[1.0, 0, 0, 0]]))
    assert env.readings.position[0, 0] == pytest.approx(9 - 1 - 2 + 0.1, abs=0.11)


@pytest.mark.parametrize("change", ["{velocity: [-90, 0, 0]}", "{grows_to: 20, grows_for: 0.2}"])
def test_an_obstacle_hits_a_hovering_drone_however_fast_it_comes(write, change):
    _, env = make_env(with_ball(write, change), drones=1)
    assert [episode.outcome for episode in env.fly(HOVER).episodes] == ["collision"]


@given(st.floats(0, 10), st.floats(-300, 300))
def test_bouncing_agrees_with_small_steps(start, travel):
    place, step = start, travel / 3000
    for _ in range(3000):
        place += step
        if not 0 <= place <= 10:
            place, step = -place if place < 0 else 20 - place, -step
    assert bounced(start, travel, 0.0, 10.0) == pytest.approx(place, abs=1e-6)


def test_forest_moving_is_the_forest_with_thirty_trunks_under_way():
    _, env = make_env("environment=forest_moving", drones=2)
    before, still = env.backend.changing(0), env.backend.scene(0).shapes
    assert brute_force.shape_distances(before, np.array([env.readings.position[0], env.goals.position[0]])).min() > 1.05
    env.fly(np.zeros((2, 4)))
    speeds = np.linalg.norm(env.backend.changing(0) - before, axis=1) / 0.2
    assert (len(before), len(still)) == (30, 250) and 0.8 < speeds.max() <= 1 and speeds.min() < 0.2
    assert not np.array_equal(before[:, HALF_X], env.backend.changing(1)[:, HALF_X])


def follow_goals(write, goals):
    config, env = make_env(f"environment={write('w.yaml', HALL + goals)}", drones=1)
    pilot, seen = straight_pilot(env, config), []
    while not (step := env.step(pilot())).episodes:
        seen.append((*env.goals.position[0], *env.readings.position[0]))
        assert abs(step.terms[0, 2]) < 1.1  # a jump is no progress, and no loss
    return step.episodes[0], np.array(seen)


def test_goals_are_reached_in_turn_and_only_the_last_ends_the_flight(write):
    episode, seen = follow_goals(write, "goals: [[10, 0, 10], [10, 10, 10], [0, 10, 10]]")
    turns = np.flatnonzero(np.diff(seen[:, :3], axis=0).any(axis=1))
    assert episode.outcome == "success" and len(turns) == 2
    assert (np.linalg.norm(seen[turns, :3] - seen[turns + 1, 3:], axis=1) <= 1).all()
    assert 28 < episode.straight < episode.distance + 1


def test_a_goal_jumps_on_time_or_just_before_it_is_reached(write):
    goals = "goals: [{position: [15, 0, 10], jumps_at: 1}, {position: [0, 15, 10], jumps_within: 3}, [-9, 0, 10]]"
    _, seen = follow_goals(write, goals)
    first, second = np.flatnonzero(np.diff(seen[:, :3], axis=0).any(axis=1)) + 1
    assert first + 1 == 5 and 3.4 < np.linalg.norm(seen[second, 3:] - (0, 15, 10)) <= 4


def test_a_moving_goal_is_caught_where_it_has_got_to(write):
    episode, seen = follow_goals(write, "goals: [{position: [10, 0, 10], velocity: [0, 1, 0]}]")
    assert episode.outcome == "success" and seen[-1, 1] == pytest.approx(0.2 * len(seen))
    assert np.linalg.norm(episode.end - (10, episode.seconds, 10)) <= 1


def test_drawn_goals_are_free_apart_and_moving(write):
    world = HALL + "scatter: [{shape: cylinder, count: 80, radius: 1}]\nmission: {goals: 3, goal_speed: 0.5}"
    _, env = make_env(f"environment={write('w.yaml', world)}", drones=8)
    for drone, course in enumerate(env.goals.course):
        assert brute_force.shape_distances(env.backend.scene(drone).shapes, course[:, :3]).min() > 0.85
        assert np.linalg.norm(np.diff(course[:, :3], axis=0), axis=1).min() > 9
        np.testing.assert_allclose(np.linalg.norm(course[:, 3:6], axis=1), [0.5] * 3)


@pytest.mark.parametrize("world", ["sudden_threats", "moving_target"])
def test_the_shipped_policy_passes_the_papers_tests(world):
    config = load_config("threats", [f"environment={world}", "infer.model=threats"])
    episodes, (flight,) = modes.fly_test(config, "policy", 50, ScriptedLink(), recorded=1)
    assert np.mean([episode.outcome == "success" for episode in episodes]) >= 0.96
    if world == "sudden_threats":
        assert (flight.frames["changing"][[0, -1], :, KIND] == ABSENT).tolist() == [[True, True], [False, False]]
        assert flight.frames["changing"][-1, :, X].tolist() == [20_000, -31_000]
    else:
        assert len(np.unique(flight.frames["goal"], axis=0)) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scatter: [{shape: sphere, count: 2, radius: 1, change: {grows_to: 2}}]", r"change\.grows_for: missing"),
        ("scatter: [{shape: sphere, count: 2, radius: 1, change: {sped: 2}}]", "Did you mean 'speed'"),
        ("scatter: [{shape: sphere, count: 2, radius: 1, change: {appears: 5, vanishes: 4}}]", "never be there"),
        ("scatter: [{shape: sphere, count: 1001, radius: 1, change: {speed: 2}}]", "at most 1,000 obstacles may"),
        ("goals: [{position: [1, 1, 1], jumps_at: 3}]", "no next to jump to"),
        ("goal: [1, 1, 1]\ngoals: [[2, 2, 2]]", "cannot stand beside"),
        ("goal: [1, 1, 1]\nmission: {goals: 2}", r"mission\.goals: is for drawn goals"),
    ],
)
def test_a_change_that_makes_no_sense_is_named(write, text, message):
    with pytest.raises(InputError, match=rf"w\.yaml, line \d+: .*{message}"):
        load_world(write("w.yaml", HALL + text))


def test_a_later_goal_inside_an_obstacle_is_named(write):
    text = "obstacles: [{shape: cylinder, center: [9, 9], radius: 2}]\ngoals: [[5, 0, 5], [9, 9, 5]]"
    with pytest.raises(InputError, match=r"goals\[1\]: is inside an obstacle"):
        make_env(f"environment={write('w.yaml', HALL + text)}")
