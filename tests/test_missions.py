"""Waypoints, planned routes, the safety filter, and one policy for many settings."""

import numpy as np
import pytest

from tests import brute_force
from tests.conftest import SHARED, ScriptedLink, make_env, uavel
from tests.test_training import outcome, train
from uavel.agents.policy import Policy
from uavel.agents.safety import SafetyFilter
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.errors import InputError

SHIPPED = "infer.model=forest"
TRAP = """
bounds: {min: [-15, -15, 0], max: [15, 15, 4]}
obstacles:
  - {shape: box, min: [3, -9, 0], max: [3.2, 9, 4]}
  - {shape: box, min: [-6, 9, 0], max: [3.2, 9.2, 4]}
  - {shape: box, min: [-6, -9.2, 0], max: [3.2, -9, 4]}
start: [0, 0, 2]
goal: [8, 0, 2]
"""
WINDOW = """
bounds: {min: [-8, -5, 0], max: [8, 5, 6]}
obstacles: [{shape: box, min: [0, -5, 0], max: [0.2, 5, 3.5]}]
start: [-7, 0, 1]
goal: [7, 0, 1]
"""


def score(*overrides, pilot="policy", episodes=10):
    return modes.evaluate(load_config("config", [SHIPPED, *overrides]), pilot, episodes, ScriptedLink())


def test_a_route_leads_out_of_a_trap_and_past_what_the_map_does_not_show(write):
    world = f"environment={write('w.yaml', TRAP + 'scatter: [{shape: cylinder, count: 40, radius: 0.4}]')}"
    routed, blind = score(world, "mission.route=true"), score(world)
    assert routed["success"] >= 0.9 and blind["success"] <= 0.3 and "cross_track" not in blind
    assert 32 < routed["planned_distance"] < 38 and 0.9 < routed["path_ratio"] < 1.3 and 0 < routed["cross_track"] < 1


@pytest.mark.parametrize("text", [TRAP, WINDOW], ids=["around", "over"])
def test_a_route_is_free_from_end_to_end(write, text):
    _, env = make_env(f"environment={write('w.yaml', text)}", "mission.route=true", drones=1)
    line, scene = env.course.planned(env.goals, 0), env.backend.scene(0)
    assert (
        min(brute_force.shape_distances(scene.shapes, line).min(), brute_force.wall_distances(scene.bounds, line).min())
        > 0.6
    )
    assert np.linalg.norm(np.diff(line, axis=0), axis=1).max() < 0.3


def test_cross_track_error_is_the_distance_from_the_line_through_the_waypoints(empty_world):
    config = load_config("config", [empty_world, "mission.waypoints=[[0, 20, 20], [20, 20, 20]]"])
    (episode,), (flight,) = modes.fly_test(config, "straight", 1, ScriptedLink(), recorded=1)
    line = np.vstack([np.linspace(a, b, 4000) for a, b in zip(flight.route, flight.route[1:], strict=False)])
    nearest = np.linalg.norm(flight.positions[1:, None] - line, axis=2).min(axis=1)
    assert (episode.outcome, episode.planned) == ("success", 40)
    assert episode.cross_track == pytest.approx(nearest.mean(), abs=0.01) and episode.cross_track > 0.1


def test_a_waypoint_in_a_wall_is_named(write):
    with pytest.raises(InputError, match=r"mission\.waypoints\[1\]: is inside an obstacle"):
        make_env(f"environment={write('w.yaml', TRAP)}", "mission.waypoints=[[1, 1, 1], [3.1, 0, 2]]")


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public maps")
@pytest.mark.parametrize("name", ["depot", "aws_small_house", "tb3_sandbox", "f1tenth_berlin"])
def test_the_shipped_policy_follows_routes_on_public_maps(name):
    world = f"environment={next((SHARED / 'maps' / name).glob('*.yaml'))}"
    assert score(world, "drone.radius=0.2", "mission.route=true", episodes=40)["success"] >= 0.9


@pytest.mark.parametrize("kind", ["quadrotor", "point_mass"])
def test_the_filter_stops_a_blind_pilot_at_a_wall_and_leaves_it_alone_in_the_open(write, empty_world, kind):
    walled = (f"environment={write('w.yaml', TRAP.replace('[0, 0, 2]', '[-5, 0, 2]'))}", f"drone.type={kind}")
    assert score(*walled, pilot="straight", episodes=2)["collision"] == 1
    guarded = score(*walled, "infer.safety=true", pilot="straight", episodes=2)
    assert guarded["collision"] == 0 and guarded["overrides"] > 10
    free = score(empty_world, f"drone.type={kind}", "infer.safety=true", pilot="straight", episodes=2)
    assert free == score(empty_world, f"drone.type={kind}", pilot="straight", episodes=2) | {
        "overrides": 0,
        "overridden": 0,
    }


def test_the_filter_changes_only_the_commands_that_it_counts():
    _, env = make_env(drones=16)
    guard, counted = SafetyFilter(env.platform), 0
    for _ in range(20):
        wanted = env.task.commands(np.tile([1.0, 0, 0], (16, 1)), env.readings, env.goals)
        flown = wanted.copy()
        overridden = guard(flown, env.readings, env.goals, env.fresh, env.active)
        assert ((flown != wanted).any(axis=1) == overridden).all()
        env.fly(flown)
        counted += overridden.sum()
    assert 10 < counted < 16 * 20 * 0.8


def test_a_mix_trains_one_policy_that_flies_at_any_speed_and_resumes_exactly():
    poles = "{environment: poles, radius: 0.2, max_speed: 1}"
    mix = f"train.mix=[{poles}, {{environment: apartments, radius: 0.2, route: true}}]"
    whole, halves = train(mix, "train.steps=1500"), train(mix, "train.steps=700")
    uavel("resume", halves, "train.steps=1500")
    np.testing.assert_equal(outcome(halves), outcome(whole))
    assert {int(row.split(",")[0]) >> 24 for row in outcome(whole)["episodes"].splitlines()[1:]} == {0, 1, 2}
    assert Policy.load(whole / "policy.npz").about["any_speed"]
    with pytest.raises(InputError, match=r"trained with drone\.max_speed=3"):
        score(f"infer.model={train('train.steps=320')}", "drone.max_speed=1")


def test_the_shipped_policy_keeps_to_a_slower_drone_and_to_its_own_top_speed(empty_world):
    slow, usual, fast = (score(empty_world, f"drone.max_speed={speed}", episodes=2) for speed in (1, 3, 9))
    assert slow["success"] == 1 and 0.7 < slow["mean_speed"] < 1
    assert fast["mean_speed"] == pytest.approx(usual["mean_speed"])
