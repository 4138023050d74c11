"""The AirSim backend over a real socket: lock-step, forks, probed starts, and every mode."""

import json
import time

import numpy as np
import pytest

from tests.conftest import ROOM, ScriptedLink, make_env, uavel
from tests.servers import ALL_ROUND, SENSORS, Proxy, at, flying, serving
from tests.test_training import resume, train
from uavel.agents.policy import Policy
from uavel.config import shipped
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.engine.link import Order, Steer
from uavel.engine.recorder import FlightRecorder
from uavel.hal.airsim import ned
from uavel.render.sensed import SensedMap
from uavel.world import shapes

COMMANDS = np.random.default_rng(0).uniform(-1, 1, (12, 1, 4))


def flight(server, *overrides, pause=0.0):
    with flying(server, *overrides) as env:
        for commands in COMMANDS:
            env.fly(commands)
            time.sleep(pause)
        return env.readings


def test_a_flight_depends_on_neither_clock_speed_nor_a_slow_learner_and_matches_the_analytic_one(room):
    with serving(room) as server, serving(room, "backend.clock_speed=5") as fast:
        flights = [flight(server, room), flight(server, room, pause=0.03), flight(fast, room)]
    _, analytic = make_env(room, drones=1)
    for commands in COMMANDS:
        analytic.fly(commands)
    for readings in flights:
        np.testing.assert_allclose(readings.position, flights[0].position, atol=0.01)
        np.testing.assert_allclose(readings.position, analytic.readings.position, atol=0.1)
        assert np.median(abs(readings.ranges - analytic.readings.ranges)) < 0.05


def test_uneven_steps_do_not_add_up_and_only_one_move_is_ever_outstanding(room):
    outstanding = [0]

    def count(change):
        return lambda method, value: (
            outstanding.append(outstanding[-1] + change * (method == "moveByVelocity")) or value
        )

    with (
        serving(room, "serve.jitter=0.3") as server,
        Proxy(server.port, count(1), count(-1)) as proxy,
        flying(proxy, room) as env,
    ):
        steps = [env.fly(np.zeros((1, 4))) and env.readings.elapsed[0] for _ in range(100)]
    assert np.std(steps) > 0.01 and sum(steps) == pytest.approx(20, abs=0.1)
    assert max(outstanding) == 1


def as_arrays(value):
    if isinstance(value, dict):
        return [as_arrays(item) for item in value.values()]
    return (
        [as_arrays(item) for item in value]
        if isinstance(value, list) and value and isinstance(value[0], dict)
        else value
    )


def colosseum_request(method, arguments):
    """By the field orders in Colosseum's source. A map is refused there, as an array is by our server."""

    def named(values, *keys):
        assert isinstance(values, list)
        return dict(zip(keys, values, strict=True))

    def vector(values):
        return named(values, *("w_val", "x_val", "y_val", "z_val")[-len(values) :])

    if method == "moveByVelocity":
        arguments[5] = named(arguments[5], "is_rate", "yaw_or_rate")
    elif method == "simSetKinematics":
        motion = ("linear_velocity", "angular_velocity", "linear_acceleration", "angular_acceleration")
        arguments[0] = named([*map(vector, arguments[0])], "position", "orientation", *motion)
    elif method == "simGetImages":
        arguments[0] = [
            named(each, "camera_name", "image_type", "pixels_as_float", "compress") for each in arguments[0]
        ]
    return arguments


def cosys_request(method, arguments):
    if method == "simGetObjectPose":
        assert arguments.pop() is True
    if method == "simGetImages":
        assert all(request["annotation_name"] == "" for request in arguments[0])
        arguments.append(False)
    return arguments


def cosys_reply(method, result):
    if method == "getLidarData":
        result["point_cloud"] = [0.0] * 30 + result["point_cloud"]
        result["pose"] = ned.pose(np.zeros(3), np.eye(3))
    for image in result if method == "simGetImages" else ():
        image["image_data_uint8"] = np.frombuffer(image["image_data_uint8"], "u1").reshape(-1, 3)[:, ::-1].tobytes()
    return 4 if method == "getServerVersion" else result


@pytest.mark.parametrize(
    "fork",
    [(colosseum_request, lambda method, result: as_arrays(result)), (cosys_request, cosys_reply)],
    ids=["Colosseum", "Cosys"],
)
def test_a_fork_is_told_apart_and_reads_the_same(room, fork, request, capsys):
    with serving(room, SENSORS) as server, Proxy(server.port, *fork) as proxy:
        plain, forked = flight(server, room, SENSORS), flight(proxy, room, SENSORS)
    assert f"Simulator: {request.node.callspec.id}" in capsys.readouterr().out
    np.testing.assert_allclose(forked.position, plain.position, atol=0.01)
    assert np.median(abs(forked.ranges - plain.ranges)) < 0.1 and forked.ranges.min() > 1
    for name, values in plain.sensors.items():
        assert np.median(abs(forked.sensors[name] - values.astype(float))) < 0.05, name
    assert abs(forked.sensors["color"].mean(axis=(0, 1, 2)) - plain.sensors["color"].mean(axis=(0, 1, 2))).max() < 1


def test_in_a_level_with_no_map_starts_and_goals_are_probed_and_a_map_builds_up():
    with (
        serving("backend.vehicles=2", "serve.walls=false") as server,
        flying(server, "backend.vehicles=2", drones=9) as env,
    ):
        assert env.drones == 2
        for _ in range(6):
            places = np.vstack([env.readings.position, env.goals.position])
            assert server.simulation.level.geometry.clearance(0, places, 2).min() > 0.35 + 0.4
            assert np.linalg.norm(places[:2] - places[2:], axis=1).min() >= 24.9
            env.restart(env.started)
        recorder = FlightRecorder(env)
        recorder.follow(env.step(np.ones((2, 3)) / 3))
        points = SensedMap().points(recorder.flight(), 1)
        assert len(recorder.flight().scene.shapes) == 0 and len(points) > 500
        assert (server.simulation.level.geometry.clearance(0, points, 1) < 0.35).mean() > 0.97


@pytest.mark.parametrize("server_keys", [["serve.jitter=0.3"], ["serve.walls=false"]])
def test_the_shipped_policy_flies_through_the_backend(server_keys):
    with serving(*server_keys) as server:
        scores = modes.evaluate(load_config("config", at(server)), "policy", 30, ScriptedLink())
    assert scores["episodes"] == 30 and scores["success"] >= 0.9


def test_every_mode_and_the_expert_work_with_no_other_change(tmp_path):
    with serving() as server:
        assert modes.evaluate(load_config("config", at(server)), "expert", 5, ScriptedLink())["success"] >= 0.8
        link = ScriptedLink({0: [Steer(up=1)], 5: [Order.STOP]})
        modes.move_around(load_config("config", [*at(server), "mode=move_around"]), link)
        assert np.diff(link.snapshots[-1].flight.heights).sum() > 0.5
        uavel("run", "airsim", f"backend.port={server.port}", "infer.episodes=1", "display=none")
        assert not server.simulation.is_paused
    (run,) = tmp_path.glob("runs/*infer*")
    assert json.loads((run / "settings.json").read_text())["LocalHostIp"] == "127.0.0.1"
    assert (run / "plots/episode_000_trajectory.png").is_file()


def test_an_analytic_run_and_a_shipped_policy_can_be_trained_further():
    run = train("train.steps=640")
    with serving() as server:
        summary = resume(run, *at(server), "train.steps=1000", "train.evaluate_episodes=1").summary
        tuned = modes.train(
            load_config("airsim", ["mode=train", *at(server), "train.steps=300", "train.evaluate_episodes=1"]),
            ScriptedLink(),
        )
    assert summary["steps"] == 1000 and (run / "policy_until_step_640.npz").is_file()
    assert tuned.summary["updates"] > 0
    np.testing.assert_equal(
        *(Policy.load(path).layers for path in (tuned.folder / "policy.npz", shipped.POLICIES / "forest.npz"))
    )


def test_a_narrow_lidar_misses_no_near_surface_while_the_drone_turns_and_tilts(monkeypatch):
    monkeypatch.setattr("uavel.hal.airsim.overlay.Overlay.cover", lambda *arguments: None)  # it would fill gaps in
    keys = ["environment=rooms", "lidar={range: 10, fov_deg: 120, azimuths: 32, channels: 9, elevation_deg: [-12, 28]}"]
    missed = []
    with serving(*keys, "serve.jitter=0.2") as server, flying(server, *keys) as env:
        for commands in np.repeat(np.random.default_rng(0).uniform(-1, 1, (50, 1, 4)) * (3, 3, 0.3, 1), 3, axis=0):
            env.reset(env.fly(commands).ended)
            pose, nobody = (env.readings.position[0], env.readings.rotation[0]), np.zeros((0, shapes.WIDTH))
            true = server.simulation.level.cast(*pose, env.platform.rays, 10, nobody)
            missed += (env.readings.ranges[0, true < 5] == 10).tolist()
    assert np.mean(missed) < 0.015


def test_a_cosys_episode_starts_at_its_start_with_a_scan_from_there(write):
    """Its lidar is silent for a second after a reset, and a scan has points from the refresh before."""
    moving, scans = f"environment={write('moving.yaml', ROOM + 'mission: {start_speed: 3}')}", []

    def late(method, result):
        if method == "reset":
            scans.clear()
        if method == "getLidarData":
            scans.append(result["time_stamp"])
            result |= {"time_stamp": 0} if len(scans) < 10 else {"point_cloud": []} if len(scans) == 10 else {}
        return cosys_reply(method, result)

    with (
        serving(moving, ALL_ROUND) as server,
        Proxy(server.port, cosys_request, late) as proxy,
        flying(proxy, moving, ALL_ROUND) as env,
    ):
        np.testing.assert_allclose(env.readings.position, [[0, 1, 4]], atol=0.1)
        assert np.linalg.norm(env.readings.velocity) == pytest.approx(3) and env.readings.ranges.min() < 5
