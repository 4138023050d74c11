import contextlib
import importlib.util
import os
import re
import socket
import subprocess
import sys
import tracemalloc

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import ROOT
from tests.servers import ALL_ROUND, serving
from tests.test_airsim_wire import WIRE, recorded
from uavel.hal.airsim.client import Client
from uavel.hal.airsim.rpc import CallError, Connection

RATE = {"is_rate": True, "yaw_or_rate": 0.0}
# An interpreter with the official client and the stock msgpack-rpc-python, which cannot share ours.
STOCK_CLIENT = os.environ.get("UAVEL_STOCK_CLIENT_PYTHON")


@contextlib.contextmanager
def connected(*overrides):
    with (
        serving("environment=courtyard", ALL_ROUND, *overrides) as server,
        contextlib.closing(Connection("127.0.0.1", server.port, 20)) as link,
    ):
        yield server, link


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    with connected(f"output={tmp_path_factory.mktemp('output')}") as pair:
        yield pair


@pytest.mark.parametrize(
    "python", [importlib.util.find_spec("airsim") and sys.executable, STOCK_CLIENT], ids=["here", "stock"]
)
def test_the_official_client_takes_off_flies_and_reads_its_sensors(python):
    if not python:
        pytest.skip("the official client is not installed")
    with serving("backend.clock_speed=5", ALL_ROUND) as server:
        done = subprocess.run(
            [python, ROOT / "examples/airsim_script.py", str(server.port)], capture_output=True, text=True
        )
    expected = (
        r"height 3 m, heading (8[5-9]|9[0-5])\ncolour image \(144, 256, 3\)\nground 3 m below\nlidar hits \d{3,4}\n"
        r"IMU z -10\nlatitude 47.64\npressure 100 kPa\nfield 0.45 G\ncollided False\nlanded True\n"
    )
    assert re.search(expected, done.stdout), done.stdout + done.stderr


def test_it_listens_on_loopback_and_runs_in_real_time_until_paused():
    with connected() as (server, link):
        assert server.listener._socket.getsockname()[0] == "127.0.0.1"
        began = link.call("getMultirotorState", "")["timestamp"]
        assert link.call("moveByVelocity", 0, 0, 0, 0.1, 0, RATE, "") is True
        link.call("simPause", True)
        paused = [link.call("getMultirotorState", "")["timestamp"] for _ in range(50)]
    assert paused[0] == paused[-1] >= began + 0.1e9


def test_after_a_move_the_failsafe_overshoots_and_flies_back():
    with connected() as (_, link):
        client = Client(link)
        link.call("enableApiControl", True, "")
        link.call("simPause", True)
        client.move("", np.array([0, -3, 1, 0]), 2)
        places = [link.call("simContinueForTime", 1) or client.motion("").position[1] for _ in range(15)]
    assert min(places) < places[1] - 1 and places[-1] == pytest.approx(places[1], abs=0.4)


def test_moves_piled_up_while_paused_hang_nothing_and_the_last_one_flies():
    with connected() as (_, link):
        link.call("enableApiControl", True, "")
        link.call("simPause", True)
        moves = [link.send("moveByVelocity", 0, 0, -speed / 20, 60, 0, RATE, "") for speed in range(41)]
        link.call("simContinueForTime", 3)
        assert [link.result(move) for move in moves[:-1]] == [False] * 40
        assert Client(link).motion("").velocity[2] == pytest.approx(2, abs=0.1)


def test_vehicles_sense_and_hit_each_other():
    with connected("backend.vehicles=2") as (_, link):
        client = Client(link)
        link.call("simContinueForTime", 0.5)
        points = client.scan("Drone1", "", True, client.motion("Drone1")).points + client.origin("Drone1")
        assert (np.linalg.norm(points - (0, -3, 0.35), axis=1) < 0.4).any()
        link.call("enableApiControl", True, "Drone1")
        client.move("Drone1", np.array([0, -1, 0.02, 0]), 9)
        hits = [link.call("simContinueForTime", 0.02) or link.call("simGetCollisionInfo", "Drone1") for _ in range(250)]
        assert "Drone2" in {hit["object_name"] for hit in hits if hit["has_collided"]}


def test_a_voxel_grid_has_airsims_layout_and_lands_in_the_output_folder_alone(write, tmp_path):
    mine, centre = write("runs/mine.binvox", "mine"), {"x_val": 0, "y_val": 0, "z_val": -4}
    with connected() as (_, link):
        for name in ("../out.binvox", str(tmp_path / "out.binvox"), "config.yaml", "mine.binvox"):
            with pytest.raises(CallError, match="output folder"):
                link.call("simCreateVoxelGrid", centre, 30, 26, 6, 1, name)
        assert link.call("simCreateVoxelGrid", centre, 30, 26, 6, 1, "grid.binvox")
    assert (
        sorted(path.name for path in tmp_path.rglob("*.*")) == ["grid.binvox", "mine.binvox"]
        and mine.read_text() == "mine"
    )
    runs = np.frombuffer((tmp_path / "runs/grid.binvox").read_bytes().partition(b"data\n")[2], np.uint8)
    solid = np.repeat(runs[::2], runs[1::2]).reshape(26, 6, 30)  # AirSim's y, up, x
    assert solid[13 + 10, :, 15].tolist() == [1, 1, 1, 0, 0, 0]  # the low box at y = −10, from 1 m up to 6 m
    assert solid[13, :, 15 + 9].all() and not solid[13, :, 15 - 11].any()


@pytest.mark.parametrize(
    "bad",
    [
        b"GET / HTTP/1.1\r\n\r\n",
        b"\xdb\xff\xff\xff\xff" + b"x" * 2**21,
        b"\x91" * 2**16,
        b"\xdc\x27\x10" * 300 + b"\0" * 2**21,
        b"\x81\x90\0",
    ],
    ids=["not msgpack-RPC", "huge text", "deep", "huge list", "bad key"],
)
def test_a_client_that_talks_nonsense_is_dropped_and_the_rest_are_served(fuzzed, bad):
    server, link = fuzzed
    with socket.create_connection(("127.0.0.1", server.port), 20) as rude, contextlib.suppress(ConnectionError):
        rude.sendall(bad)
        assert rude.recv(1) == b""
    assert link.call("ping")


def test_a_client_that_never_reads_holds_nobody_up(fuzzed):
    server, link = fuzzed
    with socket.create_connection(("127.0.0.1", server.port), 20) as deaf:
        deaf.sendall(
            msgpack.packb([0, 1, "simGetImages", [[{"image_type": 1, "pixels_as_float": True}], "", False]]) * 500
        )
        assert all(link.call("ping") for _ in range(200))
        assert max(len(client.unsent) for client in list(server.listener.clients)) < 2 * 2**20


def test_clients_that_never_read_are_dropped_before_memory_runs_out(fuzzed, monkeypatch):
    monkeypatch.setattr("uavel.server.sockets.MAX_UNREAD", 2**19)
    server, link = fuzzed
    request = msgpack.packb([0, 1, "simGetImages", [[{"image_type": 1, "pixels_as_float": True}], "", False]])
    with socket.create_connection(("127.0.0.1", server.port), 20) as deaf:
        deaf.sendall(request * 200)
        assert all(link.call("ping") for _ in range(250)) and len(server.listener.clients) == 1


def test_an_unfinished_message_takes_no_more_room_than_its_bytes(fuzzed):
    server, link = fuzzed
    with socket.create_connection(("127.0.0.1", server.port), 20) as slow:
        tracemalloc.start()
        slow.sendall(b"\xdc\x27\x10" + (b"\xdc\x27\x10" + b"\x90" * 10_000) * 20)
        assert all(link.call("ping") for _ in range(50))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 3 * 2**20


@pytest.mark.parametrize("pattern", ["(?R)", "(?a)(?u)x", "(?:.*){e}x", "a{999}", "(a{99}){99}", "("])
def test_a_pattern_that_could_run_away_is_refused(fuzzed, pattern):
    with pytest.raises(CallError, match="pattern"):
        fuzzed[1].call("simListSceneObjects", pattern)
    assert fuzzed[1].call("simListSceneObjects", "(?:Gro|Sou)[a-z]{2,3}") == ["Ground"]


@pytest.mark.parametrize(
    "state",
    [
        {"angular_velocity": dict.fromkeys(("x_val", "y_val", "z_val"), 299)},
        {"linear_velocity": {"z_val": -1e7}},
        {"orientation": {"w_val": 1e-160}},
    ],
)
def test_no_state_that_can_be_set_makes_the_flight_diverge(state):
    with connected("serve.walls=false") as (_, link):
        link.call("simPause", True)
        link.call("enableApiControl", True, "")
        link.call("simSetKinematics", state | {"position": {"z_val": -50}}, True, "")
        link.send("moveByVelocity", 1e7, 0, -1e7, 9, 0, {"yaw_or_rate": 1e7}, "")
        link.call("simContinueForTime", 5)
        assert abs(Client(link).motion("").position).max() < 1000


def mutated(value, data):
    if isinstance(value, dict):
        return {key: mutated(item, data) for key, item in value.items()}
    if isinstance(value, list):
        return [mutated(item, data) for item in value]
    odd = {float: st.floats(), int: st.integers(-(2**63), 2**63 - 1), str: st.sampled_from(["", "(", "\0", "a{999}"])}
    return data.draw(st.just("" if value == "Drone2" else value) | odd.get(type(value), st.booleans()))


@settings(max_examples=400)
@given(st.sampled_from(sorted(WIRE)), st.data())
def test_any_arguments_get_an_answer_and_leave_the_world_sound(fuzzed, name, data):
    (_, link), (_, _, method, arguments) = fuzzed, recorded(name, "request")
    link.call("enableApiControl", True, "")
    call = link.send(method, *mutated(arguments, data))
    link.call("simContinueForTime", 0.1)
    for vehicle in link.call("listVehicles"):
        link.call("cancelLastTask", vehicle)
    with contextlib.suppress(CallError):
        link.result(call)
    assert np.isfinite(Client(link).motion("").position).all()
