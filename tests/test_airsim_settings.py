import copy
import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import SHARED, uavel
from tests.servers import ALL_ROUND, serving, spoiled
from uavel.config.loading import load_config
from uavel.errors import InputError
from uavel.hal.airsim.client import COSYS
from uavel.hal.airsim.needs import CAMERA, LIDAR, generate_settings, judge
from uavel.hal.airsim.settings import parse_settings, read_settings_text

EVERYTHING = ["backend.vehicles=2", "sensors.read=[depth, color, imu, gps]"]


def verdict(settings, *overrides, fork=""):
    text = settings if isinstance(settings, str) else json.dumps(settings)
    return judge(parse_settings(text, "settings.json"), load_config("airsim", overrides), fork)


def as_told(settings, problems):
    """Makes the changes that the problems spell out."""
    settings = copy.deepcopy(settings)
    for problem in problems:
        if match := re.search(r"Add to (.*):\n(.*)", problem):
            node = settings
            for key in match[1].split(" > "):
                node = node.setdefault(json.loads(key), {})
            node.update(json.loads(f"{{{match[2]}}}"))
        else:
            settings.update(json.loads("{" + re.match(r'Set (".*?": [^.]*)\.', problem)[1] + "}"))
    return settings


@given(
    st.sampled_from(["", COSYS]),
    st.sampled_from([1, 2, 8, 48, 128]),
    st.sampled_from([60, 140, 359, 360]),
    st.sampled_from([1, 2, 5, 16, 64]),
    st.sampled_from([[0, 0], [-24, 24], [-7, 33], [-90, 90], [60, 89]]),
)
def test_generated_settings_suit_their_config_and_stay_on_loopback(fork, azimuths, fov, channels, elevations):
    lidar = {"azimuths": azimuths, "fov_deg": fov, "channels": channels, "elevation_deg": elevations}
    overrides = [*EVERYTHING, f"lidar={json.dumps(lidar)}"]
    result = verdict(generate_settings(load_config("airsim", overrides)), *overrides, fork=fork)
    assert (result.problems, result.notes) == ([], [])
    assert [each.vehicle for each in result.equipment] == ["Drone1", "Drone2"]


def test_a_lidar_too_dense_for_airsim_is_refused():
    with pytest.raises(InputError, match="at most 100,000"):
        generate_settings(load_config("airsim", ["lidar={azimuths: 256, channels: 64, fov_deg: 30}"]))


def changed(part, name, change, *overrides, fork=""):
    """The problems with generated settings, once a sensor or a camera is changed. None removes a key."""
    settings = generate_settings(load_config("airsim", overrides))
    parts = settings["Vehicles"]["Drone1"][part]
    parts[name] = {key: value for key, value in (parts[name] | change).items() if value is not None}
    return verdict(settings, *overrides, fork=fork).problems


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"Enabled": False}, 'is not "Enabled"'),
        ({"Range": 5}, "reaches 5 m"),
        ({"VerticalFOVUpper": -15, "VerticalFOVLower": -45}, "has no channel near"),
        ({"HorizontalFOVStart": -90, "HorizontalFOVEnd": 90}, "does not sweep"),
        ({"PointsPerSecond": 1000}, "too few points"),
        ({"PointsPerSecond": 10**8, "NumberOfChannels": 1000, "RotationsPerSecond": 40}, "too few points"),
        ({"DataFrame": "sensorlocalframe"}, '"DataFrame"'),
        ({"HorizontalFOVStart": 0, "HorizontalFOVEnd": 359}, None),
        ({"RotationsPerSecond": 2}, "turns under 10"),
        ({"Z": -1}, "from the drone's centre"),
        ({"DataFrame": "VehicleInertialFrame", "NumberOfChannels": 16, "PointsPerSecond": 100_000, "Range": 100}, None),
    ],
)
def test_a_lidar_must_cover_the_configs(change, fault):
    assert [fault in problem for problem in changed("Sensors", LIDAR, change, ALL_ROUND)] == [True] * bool(fault)


@pytest.mark.parametrize("fov", [50, 100, 120, 140, 220])
def test_a_lidar_that_just_covers_a_narrow_config_will_do(fov):
    change = {"HorizontalFOVStart": -fov / 2, "HorizontalFOVEnd": fov / 2}
    assert changed("Sensors", LIDAR, change, f"lidar.fov_deg={fov}") == []


@pytest.mark.parametrize(
    "change",
    [
        {"External": True},
        {"UpdateFrequency": 2},
        {"LimitPoints": None, "MeasurementsPerCycle": 1024},
        {"HorizontalFOVStart": 90, "HorizontalFOVEnd": 450},
    ],
)
def test_a_lidar_can_suit_airsim_and_not_cosys(change):
    assert [len(changed("Sensors", LIDAR, change, ALL_ROUND, fork=fork)) for fork in ("", COSYS)] == [0, 1]


@pytest.mark.parametrize(
    "change",
    [
        {"Roll": None},
        {"Gimbal": {"Stabilization": 1}},
        {"External": True},
        {"CaptureSettings": [{"ImageType": 1, "Width": 64, "Height": 48, "ProjectionMode": "Orthographic"}]},
    ],
)
def test_a_camera_must_be_a_pinhole_fixed_to_the_hull(change):
    keys = ["sensors.read=depth", "camera={width: 64, height: 48, fov_deg: 90}"]
    assert ['"Cameras"' in problem for problem in changed("Cameras", CAMERA, change, *keys)] == [True]


def test_a_vehicles_place_counts_only_if_it_is_whole():
    vehicles = parse_settings('{"Vehicles": {"a": {"X": 4}, "b": {"X": 4, "Y": 1, "Z": -2}}}', "").Vehicles
    assert [vehicle.offset.tolist() for vehicle in vehicles.values()] == [[0, 0, 0], [4, -1, 2]]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"SimMode": "Car", "Vehicles": {"Drone1": {"VehicleType": "PhysXCar"}}},
        {"DefaultSensors": {}},
        {"SimMode": "Multirotor", "Vehicles": {"Copter": {"VehicleType": "PX4Multirotor"}}},
        {"SimMode": "Multirotor", "ClockType": "ScalableClock"},
        {"SimMode": "Multirotor", "PhysicsEngineName": "ExternalPhysicsEngine"},
    ],
)
def test_making_the_printed_changes_makes_the_settings_fit(settings):
    assert len(problems := verdict(settings, *EVERYTHING).problems) >= 3
    assert verdict(as_told(settings, problems), *EVERYTHING).problems == []


PUBLIC = {
    "user_bind_all_wind": (['"SimpleFlight" needs a lidar'], True),
    "user_distance_sensors_lidar_disabled": (['"Lidar1" is not "Enabled"'], True),
    "user_minimal_named_copter": (['"Copter" needs a lidar'], True),
    "vendor_computervision": (['It is "ComputerVision"', 'Add to "Vehicles":'], True),
    "vendor_cosys_full": (['It is "Car"', 'Add to "Vehicles":'], False),
    "vendor_two_drones_lidar": (['"lidar_1" has no channel near'], True),
    "user_trailing_comma_car": None,
    "vendor_docs_block_with_comments": None,
}


@pytest.mark.skipif(not SHARED.is_dir(), reason="the public settings are not here")
@pytest.mark.parametrize("name", PUBLIC)
def test_public_settings_get_the_right_verdict(name):
    text = read_settings_text(SHARED / "airsim/settings" / f"{name}.json")
    if PUBLIC[name] is None:
        with pytest.raises(InputError, match=r"line \d+: not valid JSON"):
            verdict(text)
        return
    (words, is_open), result = PUBLIC[name], verdict(text, ALL_ROUND)
    assert all(word in problem for word, problem in zip(words, result.problems, strict=True))
    assert bool(result.notes) == is_open
    assert verdict(as_told(json.loads(text), result.problems), ALL_ROUND).problems == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{\n"a": 1, // why\n}', "line 2"),
        ('{\n\n"X": NaN}', "line 3"),
        ('{"ClockSpeed": "2"}', "ClockSpeed"),
        ("[" * 10**5, "nested"),
        ('{"Vehicles": {"\\ud800": {}}}', "escape"),
        ('{"DefaultSensors": {"a": {"Enabled": true}}}', "SensorType"),
        (json.dumps({"DefaultSensors": {number: {"SensorType": 6} for number in range(33)}}), "at most 32"),
        ('{"Wind": {"X": 1e7}}', "Wind.X"),
        (" " * 2**20 + "{}", "1 MB"),
    ],
    ids=lambda value: value[:12],
)
def test_what_airsim_would_reject_or_is_past_a_limit_is_refused(text, expected):
    with pytest.raises(InputError, match=rf"^settings\.json.*{expected}"):
        verdict(text)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.sampled_from(["SimpleFlight", ""]),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(
                st.sampled_from(["Vehicles", "VehicleType", "Sensors", "Cameras", "SensorType", "X", "a"]), inner
            )
        ),
    )
)
def test_any_json_is_judged_or_refused_in_words(value):
    try:
        assert verdict(json.dumps(value)).problems
    except InputError as error:
        assert str(error).startswith("settings.json")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_settings_with_any_part_spoiled_are_judged_or_refused_in_words():
    config, chance = load_config("airsim", EVERYTHING), random.Random(0)
    for _ in range(1000):
        text = json.dumps(spoiled(generate_settings(config), chance), default=lambda _: 10**400)
        try:
            judge(parse_settings(text, "settings.json"), config, chance.choice(["", COSYS]))
        except InputError as error:
            assert str(error).startswith("settings.json")


def test_a_file_past_the_limit_is_called_so_wherever_it_is_cut(write):
    with pytest.raises(InputError, match="1 MB"):
        read_settings_text(write("settings.json", "é" * 2**20))


def test_check_judges_the_running_simulator_and_leaves_it_running(write):
    bare = write("bare.json", '{"SimMode": "Multirotor"}\r\n'.encode("utf-8-sig"))
    with serving(f"backend.settings={bare}") as server:
        refusal = uavel("check", "airsim", f"backend.port={server.port}", status=2).stderr
    assert 'Add to "Vehicles":\n    "Drone1": {"VehicleType": "SimpleFlight"' in refusal and LIDAR in refusal
    with serving() as server:
        assert "AirSim at 127.0.0.1" in uavel("check", "airsim", f"backend.port={server.port}").stdout
        assert not server.simulation.is_paused
    assert "No simulator answers" in uavel("check", "airsim", f"backend.port={server.port}", status=1).stderr
