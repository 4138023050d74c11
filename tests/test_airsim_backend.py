"""The AirSim backend over a real socket: lock-step, forks, faults, and launching."""

import contextlib
import json
import random
import threading
import time

import numpy as np
import psutil
import pytest

from tests.conftest import NOWHERE, TINY, ScriptedLink, command, make_env, uavel
from tests.servers import ALL_ROUND, Drop, Proxy, emptied, free_port, serving, spoiled
from tests.test_training import outcome, resume, train
from uavel.agents.policy import Policy
from uavel.config import shipped
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.engine.link import Order, Steer
from uavel.engine.recorder import FlightRecorder
from uavel.engine.setup import layout_of, open_env, open_world
from uavel.errors import SimulatorError
from uavel.hal.airsim import ned
from uavel.hal.airsim.launcher import Launched, launch_command
from uavel.render.sensed import SensedMap
from uavel.tasks.env import Worlds
from uavel.world import shapes

SENSORS = "sensors.read=[depth, color, imu, gps, barometer, magnetometer]"
ROOM = (
    "bounds: {min: [-9, -9, 0], max: [30, 9, 9]}\nstarts: [{position: [0, 1, 4], heading_deg: 30}]\ngoal: [25, 0, 4]\n"
)
ROOM += "obstacles: [{shape: box, min: [4, 3, 0], max: [6, 6, 7]}]\n"
COMMANDS = np.random.default_rng(0).uniform(-1, 1, (12, 1, 4))


def at(server):
    return ["backend.type=airsim", f"backend.port={server.port}"]


@contextlib.contextmanager
def flying(server, *overrides, drones=1):
    _, env = make_env(*at(server), *overrides, drones=drones)
    with contextlib.closing(env.backend):
        yield env


@pytest.fixture
def room(write):
    return f"environment={write('room.yaml', ROOM)}"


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


def once(method, fault, after=3):
    seen = []

    def hook(called, value):
        seen.append(called == method and hook.is_armed)
        return fault(value) if seen[-1] and sum(seen) == after else value

    hook.is_armed = False
    return hook


def cut(value):
    raise Drop


@pytest.mark.parametrize(
    ("method", "fault", "is_lost"),
    [
        ("getLidarData", cut, True),
        ("simContinueForTime", lambda value: Proxy.STALL, True),
        ("getMultirotorState", lambda value: "nonsense", True),
        ("simGetCollisionInfo", lambda value: value | {"has_collided": "nonsense"}, True),
        ("getImuData", lambda value: value | {"angular_velocity": ned.vector(np.full(3, np.nan))}, True),
        ("isApiControlEnabled", lambda value: False, True),
        ("simGetImages", emptied, False),
    ],
    ids=[
        "dropped link",
        "stalled reply",
        "garbled reply",
        "garbled contact",
        "NaN reading",
        "control lost",
        "empty image",
    ],
)
def test_a_fault_costs_one_episode_at_most_and_no_crash_penalty(room, method, fault, is_lost):
    hook = once(method, fault)
    with (
        serving(room) as server,
        Proxy(server.port, on_reply=hook) as proxy,
        flying(proxy, room, SENSORS, "backend.timeout=1") as env,
    ):
        hook.is_armed, outcomes = True, []
        for _ in range(8):
            step = env.step(np.array([[0.5, 0, 0]]))
            outcomes += [(episode.outcome, episode.terms[1]) for episode in step.episodes]
            env.reset(step.ended)
            assert not step.terminal.any() and env.readings.sensors["depth"].min() > 1
        assert outcomes == [("lost", 0)] * is_lost and env.readings.velocity[0, 0] > 0.5


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_spoiled_reply_raises_or_reaches_the_readings(room):
    chance, small, spoilt = random.Random(0), ["camera.width=4", "camera.height=4", "lidar.azimuths=4"], set()

    def meddle(method, value):
        if not is_armed or chance.random() > (0.1 if method.startswith("getSe") else 0.02):
            return value
        spoilt.add(method)
        return spoiled(value, chance)

    is_armed = False
    with (
        serving(room, SENSORS, *small) as server,
        Proxy(server.port, on_reply=meddle) as proxy,
        flying(proxy, room, SENSORS, *small) as env,
    ):
        is_armed = True
        for _ in range(200):
            step = env.step(np.zeros((1, 3)))
            assert not step.terminal.any() and abs(env.readings.position - (0, 1, 4)).max() < 1
            assert all(abs(values).max() < 1e6 for values in (env.readings.ranges, *env.readings.sensors.values()))
            env.reset(step.ended)
    assert len(spoilt) > 10


def test_settings_that_come_garbled_on_a_reconnection_are_asked_for_again(room):
    drop, garble = once("getLidarData", cut, 1), once("getSettingsString", lambda text: text[:50], 1)
    with (
        serving(room) as server,
        Proxy(server.port, on_reply=lambda method, value: garble(method, drop(method, value))) as proxy,
        flying(proxy, room) as env,
    ):
        drop.is_armed = garble.is_armed = True
        assert env.step(np.zeros((1, 3))).lost[0]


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


def test_a_cancel_that_overtakes_its_move_is_sent_again(room):
    hook = once("cancelLastTask", lambda arguments: ["Drone2"])
    with serving(room, "backend.vehicles=2") as server, Proxy(server.port, hook) as proxy, flying(proxy, room) as env:
        hook.is_armed = True
        assert not any(env.step(np.zeros((1, 3))).lost[0] for _ in range(5))


def test_a_frozen_drone_is_noticed_at_once(room, monkeypatch):
    with serving(room) as server, flying(server, room) as env:
        monkeypatch.setattr("uavel.server.vehicle.Vehicle.tick", lambda *arguments: None)
        assert env.step(np.array([[1, 0, 0]])).lost[0]


def test_training_through_random_faults_stores_only_true_steps(room):
    chance, faults = random.Random(0), []

    def meddle(method, value):
        if chance.random() < 0.002:
            faults.append(method)
            return cut(value) if len(faults) % 4 else Proxy.STALL
        return emptied(value) if method == "simGetImages" and chance.random() < 0.3 else value

    keys = [
        room,
        "sensors.read=depth",
        "agent.n_step=1",
        "agent.pool_size=999",
        "backend.timeout=0.5",
        "train.steps=600",
    ]
    with serving(room) as server, Proxy(server.port, on_reply=meddle) as proxy:
        run = train(*at(proxy), *keys, "agent.type=ddpg", "agent.noise=0.1", "train.evaluate_episodes=1")
    rows, lost = outcome(run)["trainer"]["explorer"]["pools"]["rows"]["0"], outcome(run)["episodes"].count(",lost,")
    observation, _, following, terms, *_ = np.split(rows, np.cumsum(layout_of(load_config()).sizes), axis=1)
    assert len(faults) > 8 and lost > 4 and len(rows) == 600 - lost
    assert (observation != following).any(axis=1).all()
    assert (abs(following - observation)[:, 2:4] < (0.4, 0.06)).all()  # no jump of over 1.2 m, up or along
    assert (terms[:, 1] != 0).sum() == outcome(run)["episodes"].count(",collision,")


def test_a_server_that_comes_back_is_rejoined_and_one_that_does_not_leaves_a_saved_run(room, tmp_path):
    port, stack = free_port(), contextlib.ExitStack()

    class Saboteur(ScriptedLink):
        def commands(self, wait):
            if self.asked in (20, 40):
                stack.close()
            if self.asked == 20:
                threading.Timer(0.5, lambda: stack.enter_context(serving(room, port=port))).start()
            return super().commands(wait)

    stack.enter_context(serving(room, port=port))
    config = load_config(
        "config", [*TINY, room, "backend.type=airsim", f"backend.port={port}", "backend.reconnect_seconds=3"]
    )
    with stack, pytest.raises(SimulatorError, match=r"did not answer within 3 s.*saved in"):
        modes.train(config, Saboteur())
    (run,) = (tmp_path / "runs").iterdir()
    assert outcome(run)["trainer"]["counts"]["steps"] == 160 and outcome(run)["episodes"].count(",lost,") == 1


def test_a_launched_simulator_is_waited_for_relaunched_and_stopped(room, write, tmp_path):
    """The stand-in for a packaged level is a script that starts the real server as its child, as Unreal's does."""
    level = write(
        "my level.py",
        "import json, subprocess, sys\n"
        "path = sys.argv[1].removeprefix('-settings=')\n"
        "port = json.load(open(path))['ApiServerPort']\n"
        f"serve = {command('serve', room, 'display=none')}\n"
        f"subprocess.run(serve + [f'backend.settings={{path}}', f'backend.port={{port}}'])\n",
    )
    keys = [
        room,
        "backend.type=airsim",
        f"backend.port={free_port()}",
        f"backend.launch={json.dumps([command()[0], str(level)])}",
    ]
    config, before = load_config("config", keys), set(psutil.Process().children(recursive=True))
    env = open_env(config, open_world(config), 1, Worlds.TEST, NOWHERE)
    with contextlib.closing(env.backend):
        first = set(psutil.Process().children(recursive=True)) - before
        max(first, key=psutil.Process.create_time).kill()
        assert env.step(np.zeros((1, 3))).lost[0]
        env.restart()
        assert not env.step(np.zeros((1, 3))).lost[0]
        second = set(psutil.Process().children(recursive=True)) - before
    assert len(first) == len(second) == 2 and not first & second
    assert not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in first | second)
    assert "Serving room" in (tmp_path / "simulator.log").read_text()


def test_names_reach_the_launched_program_as_text(write, tmp_path):
    name = "é $(touch hit); `touch hit` & 'x"
    script = write("level.py", "import json, sys\njson.dump(sys.argv[1:], open('arguments.json', 'w'))\n")
    settings = write(f"{name}/settings.json", "{}")
    launched = Launched(launch_command(command()[0], [str(script), name], settings), tmp_path / "log")
    while launched.is_running():
        time.sleep(0.01)
    assert json.loads((tmp_path / "arguments.json").read_text())[:2] == [name, f"-settings={settings}"]
    assert not (tmp_path / "hit").exists()


def test_a_run_folder_starts_its_simulator_only_with_trust(write, tmp_path):
    script = write("level.py", "open('started', 'w')\nprint('No GPU')\n")
    backend = {"type": "airsim", "port": free_port(), "launch": [command()[0], str(script)]}
    write("theirs/config.yaml", json.dumps({"backend": backend}))
    assert "--trust" in uavel("evaluate", "theirs", status=2).stderr
    assert not (tmp_path / "started").exists()
    assert "No GPU" in uavel("evaluate", "theirs", "--trust", status=1).stderr
    assert (tmp_path / "started").exists()
