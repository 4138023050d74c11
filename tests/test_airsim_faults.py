"""The AirSim backend when the simulator misbehaves, dies, or has to be started."""

import contextlib
import json
import random
import threading
import time

import numpy as np
import psutil
import pytest

from tests.conftest import NOWHERE, TINY, ScriptedLink, command, uavel
from tests.servers import SENSORS, Drop, Proxy, at, emptied, flying, free_port, serving, spoiled
from tests.test_training import outcome, train
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.engine.setup import layout_of, open_env, open_world
from uavel.errors import SimulatorError
from uavel.hal.airsim import ned
from uavel.hal.airsim.launcher import Launched, launch_command
from uavel.tasks.env import Worlds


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
