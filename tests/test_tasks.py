import dataclasses
import threading
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.conftest import make_env
from uavel import cores
from uavel.engine import evaluation, pilots
from uavel.engine.pilots import expert_pilot
from uavel.tasks.corridors import corridor_directions, free_lengths
from uavel.tasks.env import Episode, Worlds
from uavel.tasks.footprints import COUNT, CROWD, GAIN, PLACES, Footprints
from uavel.tasks.rewards import TERMS, reward_weights
from uavel.tasks.sides import SIDES, pressures


def fly_out(env, action):
    while not (step := env.step(np.array([action], float))).ended[0]:
        pass
    return step


def test_the_papers_state_and_reward_are_as_published():
    config, env = make_env(config="paper_ddpg", drones=1)
    before = np.linalg.norm(env.goals.position[0] - env.readings.position[0])
    step = env.step(np.array([[0.3, -0.5, 0.4]]))
    position, velocity, ranges = env.readings.position[0], env.readings.velocity[0], env.readings.ranges[0]
    to_goal, speed = env.goals.position[0] - position, np.linalg.norm(velocity)
    yaw, pitch = np.arctan2(velocity[1], velocity[0]), np.arcsin(velocity[2] / speed)
    state = [*(to_goal / (1e5, 1e5, 1e4)), yaw / np.pi, pitch / (np.pi / 2), speed / 103, *(2e3 / (2e3 + ranges))]
    assert len(state) == 38
    np.testing.assert_allclose(step.observation[0], state, atol=1e-6)
    off_yaw = abs(np.angle(complex(*velocity[:2]) / complex(*to_goal[:2])))
    off_pitch = abs(pitch - np.arcsin(to_goal[2] / np.linalg.norm(to_goal)))
    reward = 20 * (before - np.linalg.norm(to_goal)) / 103 - 20 * (off_yaw + off_pitch) / 8
    reward += (10 * (1 - position[2] / 1e4) + 40 * ranges.mean() / 5e4 + 10 * speed / 103) / 10
    weights = reward_weights(config.task)
    assert step.terms[0] @ weights == pytest.approx(reward, rel=1e-5)
    assert fly_out(env, (0, 0, -1)).terms[0] @ weights == -200


@pytest.mark.parametrize(
    ("action", "outcome", "terminal", "term"),
    [
        ((1, 0, 0), "success", True, "arrival"),
        ((0, 0, 1), "collision", True, "collision"),
        ((0, 0, 0), "timeout", False, "time"),
    ],
)
def test_crashes_and_arrivals_are_terminal_and_time_limits_are_not(empty_world, action, outcome, terminal, term):
    _, env = make_env(empty_world, drones=1)
    step = fly_out(env, action)
    assert (step.episodes[0].outcome, step.terminal[0]) == (outcome, terminal)
    assert abs(step.terms[0, TERMS.index(term)]) == 1
    assert (np.count_nonzero(step.terms) == 1) == terminal
    assert (step.episodes[0].seconds == pytest.approx(20 + 2 * 10)) == (outcome == "timeout")


def test_a_step_that_the_simulator_lost_ends_the_episode_without_blame(empty_world, monkeypatch):
    _, env = make_env(empty_world, drones=1)
    env.step(np.zeros((1, 3)))
    broken = dataclasses.replace(env.readings, lost=np.array([True]), collided=np.array([True]))
    monkeypatch.setattr(env.backend, "step", lambda commands, active: broken)
    step = env.step(np.zeros((1, 3)))
    assert step.ended[0] and not step.terminal[0]
    assert (step.episodes[0].outcome, step.episodes[0].steps, step.episodes[0].terms[1]) == ("lost", 1, 0)


@pytest.mark.parametrize("frame", ["goal", "body", "world"])
def test_actions_and_commands_are_inverses(frame):
    _, env = make_env(f"task.frame={frame}")
    actions = np.random.default_rng(0).uniform(-1, 1, (4, 3))
    commands = env.task.commands(actions, env.readings, env.goals)
    np.testing.assert_allclose(env.task.actions(commands, env.readings, env.goals), actions, atol=1e-6)
    assert np.allclose(commands[:, :3], 3 * actions) == (frame == "world")


@given(st.integers(0, 2**32), st.floats(-np.pi, np.pi))
def test_a_corridor_ends_where_the_hull_would_first_touch_a_hit(seed, heading):
    random = np.random.default_rng(seed)
    rotation, rays = Rotation.random(rng=random), Rotation.random(60, rng=random).apply([1, 0, 0])
    ranges, velocity = np.float32(random.uniform(1, 7, 60).clip(max=6)), random.normal(size=3)
    scan = (ranges[None], np.ascontiguousarray(rays.T, np.float32), np.ascontiguousarray(rotation.as_matrix()[None]))
    directions = corridor_directions(8)
    (lengths,) = filled = np.zeros((1, directions.shape[1] + 1), np.float32)
    free_lengths(np.arange(1), *scan, velocity[None], np.array([heading]), directions, 6.0, 0.6, filled)

    hits = (rotation.apply(rays) * ranges[:, None])[ranges < 6] * (1, 1, 0.7)
    ways = np.vstack([Rotation.from_euler("z", heading).apply(directions.T), velocity * (1, 1, 0.7)])
    for way, length in zip(ways / np.linalg.norm(ways, axis=1)[:, None], lengths, strict=True):
        room = np.linalg.norm(np.linspace(0, length, 100)[:, None, None] * way - hits, axis=2).min(axis=1)
        assert room.min() > 0.6 - 1e-3
        assert length == 6 or room[-1] == pytest.approx(0.6, abs=1e-3)


@given(st.integers(0, 2**32), st.floats(-np.pi, np.pi))
def test_a_side_is_pressed_by_the_closest_hit_that_way(seed, heading):
    random, values = np.random.default_rng(seed), np.zeros((1, len(SIDES)), np.float32)
    rotation, rays = Rotation.random(rng=random), Rotation.random(5, rng=random).apply([1, 0, 0])
    ranges = np.float32(random.uniform(0.2, 6, 5))
    scan = (ranges[None], np.ascontiguousarray(rays.T, np.float32), np.ascontiguousarray(rotation.as_matrix()[None]))
    pressures(np.arange(1), *scan, np.array([heading]), 0.35, 0.6, values)
    cosines = Rotation.from_euler("z", heading).apply(SIDES) @ rotation.apply(rays).T
    expected = (cosines * 0.6 / (0.6 + (ranges - 0.35).clip(0))).max(axis=1).clip(0)
    np.testing.assert_allclose(values[0], expected, atol=1e-5)


@given(st.integers(0, 2**32), st.integers(1, 2 * COUNT), st.floats(-np.pi, np.pi))
def test_footprints_count_the_latest_steps_of_this_episode_near_each_place(seed, steps, heading):
    velocities = np.random.default_rng(seed).normal(0, 1.5, (steps, 1, 3))
    scale, period, all_of = 1.2, 0.25, np.ones(1, bool)
    memory = Footprints(SimpleNamespace(period=period, drones=1), scale)
    memory.note(all_of, SimpleNamespace(velocity=velocities[0]))  # in the episode before
    for step, velocity in enumerate(velocities):
        (memory.note if step else memory.begin)(all_of, SimpleNamespace(velocity=velocity))
    path = np.cumsum(velocities[:, 0, :2] * period, axis=0)
    places = path[-1] + scale * PLACES @ Rotation.from_euler("z", heading).as_matrix()[:2, :2].T
    counts = (1 - np.square((path[-COUNT:] - places[:, None]) / scale).sum(axis=2)).clip(0).sum(axis=1)
    values = memory.values(np.arange(1), np.array([heading]))
    np.testing.assert_allclose(values[0], GAIN * np.tanh(counts / CROWD), atol=1e-5)


def test_observing_only_the_drones_that_changed_gives_what_observing_all_does():
    (_, env), random, resets = make_env(drones=8), np.random.default_rng(0), 0
    for step in range(60):
        env.step(random.uniform(0, 1, (8, 3)))
        np.testing.assert_array_equal(env.observation, env.task.observe(env.readings, env.goals))
        resets += env.idle.sum() * (step % 5 == 0)
        env.reset(env.idle & (step % 5 == 0))
        np.testing.assert_array_equal(env.observation, env.task.observe(env.readings, env.goals))
    assert resets > 8


def test_sharing_drones_among_cores_changes_nothing(monkeypatch):
    def flown(cores):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", cores)
        config, env = make_env("sensors.read=depth", drones=7)
        pilot = expert_pilot(env, config)
        return [(env.step(pilot()).observation, env.readings.sensors["depth"]) for _ in range(3)]

    threads = set()
    monkeypatch.setattr(cores, "_LEAST_SECONDS", 1e-12)
    np.testing.assert_equal(flown(1), flown(3))
    cores.spread(lambda part: threads.add((threading.get_ident(), *part)), np.arange(3), 1)
    assert sorted(part for _, part in threads) == [0, 1, 2] and len({thread for thread, _ in threads}) > 1


def test_an_evaluation_ends_though_the_simulator_loses_every_episode(empty_world, monkeypatch):
    _, env = make_env(empty_world, drones=1)
    monkeypatch.setattr(env.backend, "step", lambda *_: dataclasses.replace(env.readings, lost=np.array([True])))
    episodes = evaluation.fly_episodes(env, lambda: np.zeros((1, 3)), 5)
    assert (len(episodes), evaluation.scores(episodes)["episodes"]) == (20, 0)


def test_training_validation_test_and_other_seeds_share_no_world():
    sets = [make_env(f"seed={seed}", drones=32, worlds=worlds)[1] for worlds in Worlds for seed in (0, 1)]
    assert len({tuple(goal) for env in sets for goal in env.goals.position}) == 32 * 6


def test_every_batch_size_flies_the_same_episodes():
    def flown(drones):
        config, env = make_env(drones=drones)
        return [
            (e.number, e.outcome, e.distance)
            for e in evaluation.fly_episodes(env, pilots.straight_pilot(env, config), 9)
        ]

    assert flown(1) == flown(4) == flown(9)
    assert [number for number, _, _ in flown(4)] == list(range(9))


def test_scores_match_a_hand_count():
    flights = [("success", 10, 20), ("success", 5, 9), ("collision", 1, 1), ("timeout", 20, 0), ("lost", 1, 50)]
    scores = evaluation.scores(
        [
            Episode(0, 0, outcome, 1, seconds, flown, 10, 2, None, 3, 0, None, 0, 0, None)
            for outcome, seconds, flown in flights
        ]
    )
    assert scores.pop("success_ci95") == pytest.approx([0.15, 0.85], abs=1e-3)
    expected = {"episodes": 4, "success": 0.5, "collision": 0.25, "timeout": 0.25, "spl": 1.5 / 4}
    assert scores == pytest.approx(expected | {"mean_speed": 4.8 / 4, "mean_altitude": 2, "distance": 7.5, "cells": 3})


def test_cells_count_the_ground_covered(write):
    world = write("w.yaml", "bounds: {min: [-9, -9, 0], max: [30, 9, 9]}\nstart: [0.5, 1, 4]\ngoal: [20, 1, 4]")
    config, env = make_env(f"environment={world}", drones=2)
    assert evaluation.scores(evaluation.fly_episodes(env, pilots.straight_pilot(env, config), 3))["cells"] == 10
    env.restart()
    assert evaluation.scores(evaluation.fly_episodes(env, lambda: np.zeros((2, 3)), 3))["cells"] == 1
