"""Our client and our server, each held against the exchanges recorded from AirSim's own server."""

import json
import socket
import threading

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.recorded_flights import DATA
from tests.servers import serving
from uavel.config.hardware import LidarConfig
from uavel.hal.airsim import ned
from uavel.hal.airsim.binning import Binning
from uavel.hal.airsim.client import AIRSIM, Client, Motion
from uavel.hal.airsim.rpc import CallError, Connection
from uavel.hal.platform import lidar_angles, unit_rays

WIRE = {entry["id"]: entry for entry in map(json.loads, (DATA / "wire.jsonl").read_text().splitlines())}
# The recording's scene: a box whose face is 10 m ahead of the first vehicle, over ground 0.5 m below it.
SCENE = """
bounds: {min: [-60, -60, -0.5], max: [60, 60, 60]}
obstacles: [{shape: box, min: [10, -2, -0.5], max: [12, 2, 5.5]}]
"""


def recorded(name, side):
    return msgpack.unpackb(bytes.fromhex(WIRE[name][f"{side}_hex"]))


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 9))


def types(value):
    """Its structure and types, whatever the order of the keys."""
    if isinstance(value, dict):
        return {key: types(item) for key, item in value.items()}
    return [types(item) for item in value] if isinstance(value, list) else type(value)


@pytest.fixture
def replay():
    """A client whose every request must be the next one recorded, and which gets the recorded reply's bytes."""
    listener, expected, sent = socket.create_server(("127.0.0.1", 0)), ["server_version"], []

    def answer():
        with listener, listener.accept()[0] as connection:
            unpacker = msgpack.Unpacker()
            while data := connection.recv(1 << 16):
                unpacker.feed(data)
                for request in unpacker:
                    sent.append((name := expected.pop(0), request[2:]))
                    reply = bytes.fromhex(WIRE[name]["reply_hex"])  # 94 01, a one-byte id, and the rest
                    connection.sendall(reply[:2] + msgpack.packb(request[1]) + reply[3:])

    thread = threading.Thread(target=answer)
    client_of = listener.getsockname()
    thread.start()
    client = Client(Connection(*client_of, timeout=5))
    yield lambda *names: expected.extend(names) or client
    client.close()
    thread.join()
    assert not expected
    for name, request in sent:
        assert rounded(request) == recorded(name, "request")[2:], name
        assert types(request) == types(recorded(name, "request")[2:]), name


def test_state_is_read_into_our_frame(replay):
    replay("state_flying").detect_layout("Drone1")
    motion = replay("state_flying").motion("Drone1")
    assert (replay().fork, motion.time) == (AIRSIM, 1798892966390610944)
    np.testing.assert_allclose(
        [motion.position, motion.velocity], [[2.279, -0.165, 2.720], [0.597, -0.338, -0.040]], atol=1e-3
    )
    roll, pitch, yaw = np.degrees(ned.angles_of(motion.rotation))
    assert (round(roll), round(pitch, 1), round(yaw)) == (0, 2.6, -31)  # nose down to speed up, after turning right


def test_moves_teleports_and_weather_are_sent_as_recorded(replay):
    replay("move_velocity").move("Drone1", np.array([1, 0, 0.5, 0]), 1)
    replay("cancel_last_task", "move_velocity_yaw_rate").move("Drone1", np.array([0, 0, 0, -np.pi / 6]), 1)
    replay("set_kinematics").place("Drone1", Motion(0, np.array([5, 0, 2]), np.eye(3), np.zeros(3), np.zeros(3)))
    replay("wind").set_wind(np.array([2, 0, 0]))


def test_the_collision_latch_is_read(replay):
    assert replay("collision_box").has_collided("Drone1")
    assert not replay("collision_second_read").has_collided("Drone1")


def test_both_lidar_frames_give_the_same_ranges(replay):
    now = Motion(0, np.array([5, 0, 1.98]), np.eye(3), np.zeros(3), np.zeros(3))
    local = replay("lidar_local").scan("Drone1", "LidarLocal", True, now)
    inertial = replay("lidar_inertial").scan("Drone1", "LidarInertial", False, now)
    np.testing.assert_allclose(local.points, inertial.points, atol=1e-3)
    binning = Binning(LidarConfig(range=20, fov_deg=360, azimuths=36, channels=1, elevation_deg=(0, 0)), np.radians(5))
    ranges = binning.ranges(local.points - now.position)
    np.testing.assert_allclose(ranges[16:21], 5 / np.cos(np.radians([-20, -10, 0, 10, 20])), rtol=0.02)
    assert (ranges[6:14] == 20).all()
    assert (binning.ranges(replay("lidar_no_hits").scan("Drone1", "LidarLocal", True, now).points) == 20).all()


def test_images_are_rgb_with_the_top_row_first(replay):
    colour = replay("image_scene_raw").images("Drone1", "tiny", ["color"], (6, 8))["color"]
    assert colour[0, 3, 0] > 3 * colour[0, 3, 2] and colour[0, 0, 2] > colour[0, 0, 0]  # a red box in a blue sky
    assert replay("image_scene_raw").images("Drone1", "tiny", ["color"], (8, 6)) is None


def test_a_depth_image_is_asked_for_and_read_as_recorded():
    class Recorded:
        def call(self, method, *arguments):
            self.asked = [method, *arguments]
            return recorded("image_depth_both", "reply")[3][:1]

    connection, (requests, *rest) = Recorded(), recorded("image_depth_both", "request")[3]
    depth = Client(connection).images("Drone1", "tiny", ["depth"], (6, 8))["depth"]
    assert connection.asked == ["simGetImages", requests[:1], *rest]
    assert depth[0].tolist() == [16_000] * 2 + [4.75] * 4 + [16_000] * 2 and depth[-1, 0] < 4


def test_instruments_are_read_into_our_frame(replay):
    values = {kind: replay(kind).instrument("Drone1", kind, "") for kind in ("imu", "gps", "barometer", "magnetometer")}
    np.testing.assert_allclose(values["imu"], [0, 0, 9.8, 0, 0, 0], atol=0.04)
    np.testing.assert_allclose(values["gps"], [47.6415, -122.1402, 123.995, 0, 0, -0.073], atol=1e-3)
    np.testing.assert_allclose(values["barometer"], [124.04, 99_843.13], atol=0.01)
    np.testing.assert_allclose(values["magnetometer"], [0.256, -0.028, -0.371], atol=1e-3)


def test_a_refusal_carries_the_servers_words(replay):
    with pytest.raises(CallError, match="Vehicle API for 'Nope' is not available"):
        replay("err_unknown_vehicle").motion("Nope")


@given(st.integers(0, 2**32))
def test_rotations_cross_the_wire_unchanged(seed):
    ours = Rotation.random(rng=seed)
    struct, flip = ned.quaternion(ours.as_matrix()), np.diag(ned.FLIP)
    theirs = Rotation.from_quat([struct[f"{part}_val"] for part in "xyzw"])
    np.testing.assert_allclose(theirs.as_matrix(), flip @ ours.as_matrix() @ flip, atol=1e-9)
    np.testing.assert_allclose(ned.from_quaternion(struct), ours.as_matrix(), atol=1e-9)
    np.testing.assert_allclose(ned.mounting(*theirs.as_euler("xyz", degrees=True)), ours.as_matrix(), atol=1e-6)


@given(
    st.integers(0, 2**32),
    st.integers(1, 60),
    st.integers(1, 16),
    st.sampled_from([70.0, 140.0, 359.0, 360.0]),
    st.sampled_from([(-24, 24), (-10, 35), (-80, -20)]),
)
def test_binning_gives_back_the_ranges_that_made_a_cloud(seed, azimuths, channels, fov, elevations):
    lidar = LidarConfig(range=10, azimuths=azimuths, channels=channels, fov_deg=fov, elevation_deg=elevations)
    random = np.random.default_rng(seed)
    ranges = random.uniform(0.5, 14, lidar.rays).clip(max=10)
    cloud = random.permutation((unit_rays(*lidar_angles(lidar)) * ranges).T[ranges < 10])
    np.testing.assert_allclose(Binning(lidar, 0.01).ranges(cloud), ranges, rtol=1e-5)


def test_channels_at_one_elevation_read_the_same():
    lidar = LidarConfig(azimuths=1, channels=3, elevation_deg=(0, 0))
    assert Binning(lidar, 0.01).ranges(np.array([[2.0, 0, 0]])).tolist() == [2, 2, 2]


def test_a_cosys_scan_is_placed_where_the_drone_was_when_it_was_taken():
    class Cosys:
        def call(self, method, *arguments):
            scan = {"time_stamp": 0, "point_cloud": [5.0, 0, 0, 0, 0, 0], "pose": ned.pose(np.zeros(3), np.eye(3))}
            return 4 if method == "getServerVersion" else scan

    now = Motion(10**8, np.array([0.3, 0, 0]), ned.mounting(0, 0, -6), np.array([3, 0, 0]), np.radians([0, 0, 60]))
    np.testing.assert_allclose(Client(Cosys()).scan("", "", True, now).points, [[5, 0, 0]], atol=1e-9)


def layout(value):
    """Keys in order, and types. Lists of numbers may differ in length."""
    if isinstance(value, dict):
        return [(key, layout(item)) for key, item in value.items()]
    return sorted({repr(layout(item)) for item in value}) if isinstance(value, list) else type(value)


def test_the_server_answers_the_recorded_requests_as_airsim_did(write, tmp_path):
    settings = json.loads(recorded("settings", "reply")[3]) | {"ClockSpeed": 10}
    own = [
        f"environment={write('scene.yaml', SCENE)}",
        f"backend.settings={write('settings.json', json.dumps(settings))}",
    ]
    # The recording leaves out the calls that set some entries up.
    before = {
        "takeoff_while_moving": ["move_velocity"],
        "state_after_hit": ["set_kinematics", *["move_velocity_ints"] * 9],
        "reset": ["pause"],
        "land": ["unpause", "enable_api"],
        "lidar_no_hits": ["continue_for_time"],
    }
    differs = {"settings", "scene_objects", "move_to_z", "move_replacing"}
    replies, unpacker = {}, msgpack.Unpacker()
    with serving(*own, "serve.walls=false") as server, socket.create_connection(("127.0.0.1", server.port), 20) as link:

        def reply_to(name):
            while (call := recorded(name, "request")[1]) not in replies:
                unpacker.feed(link.recv(1 << 16))
                replies.update((reply[1], reply) for reply in unpacker)
            return replies.pop(call)

        answers, waiting = {}, ("move_cancelled", "move_while_paused", "move_replacing")
        for name in WIRE:
            for step in (*before.get(name, ()), name):
                link.sendall(bytes.fromhex(WIRE[step]["request_hex"]))
                answer = None if step in waiting else reply_to(step)
            answers[name] = answer
        answers |= {name: reply_to(name) for name in waiting}
    for name, (_, _, error, result) in answers.items():
        _, _, expected_error, expected = recorded(name, "reply")
        cut = slice(-14 if name == "takeoff_while_moving" else None)  # it ends with the speed
        assert (error and error[cut], layout(result)) == (expected_error and expected_error[cut], layout(expected)), (
            name
        )
        assert isinstance(expected, dict) or name in differs or "image" in name or result == expected, name

    def value(name, *keys):
        result = answers[name][3]
        for key in keys:
            result = result[key]
        return result

    latched = [value(name, "has_collided") for name in WIRE if name.startswith("collision")]
    assert latched == [True, False, True, False] and value("collision_box", "object_name") == "Box_1"
    assert (
        value("state_drone2", "kinematics_estimated", "position", "y_val"),
        value("object_pose_drone2", "position", "y_val"),
    ) == (0, -5)
    assert value("kinematics_after_ignored_move", "position") == value(
        "state_landed", "kinematics_estimated", "position"
    )
    assert (
        value("pose_stale_while_paused", "position", "x_val") < 4.9 < value("kinematics_after_set", "position", "x_val")
    )
    assert value("image_depth_both", 0, "image_data_float")[:8] == pytest.approx(
        [16_000] * 2 + [4.75] * 4 + [16_000] * 2, abs=0.1
    )
    assert (tmp_path / "runs/grid.binvox").read_bytes().startswith(b"#binvox 1\ndim 30 10 30\ntranslate -15 -15 -5\n")
