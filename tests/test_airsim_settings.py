import copy
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import SHARED, uavel
from tests.servers import serving
from uavel.config.loading import load_config
from uavel.errors import InputError
from uavel.hal.airsim.client import COSYS
from uavel.hal.airsim.needs import LIDAR, generate_settings, judge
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


@pytest.mark.parametrize("fork", ["", COSYS])
@pytest.mark.parametrize("lidar", ["{}", "{fov_deg: 140, azimuths: 8, channels: 1}", "{azimuths: 1, range: 30}"])
def test_generated_settings_suit_their_config_and_stay_on_loopback(lidar, fork):
    overrides = [*EVERYTHING, f"lidar={lidar}"]
    result = verdict(generate_settings(load_config("airsim", overrides)), *overrides, fork=fork)
    assert (result.problems, result.notes) == ([], [])
    assert [each.vehicle for each in result.equipment] == ["Drone1", "Drone2"]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"Enabled": False}, 'is not "Enabled"'),
        ({"Range": 5}, "reaches 5 m"),
        ({"VerticalFOVUpper": -15, "VerticalFOVLower": -45}, "has no channel near"),
        ({"HorizontalFOVStart": -90, "HorizontalFOVEnd": 90}, "does not sweep"),
        ({"PointsPerSecond": 1000}, "too few points"),
        ({"RotationsPerSecond": 2}, "turns under 10"),
        ({"Z": -1}, "from the drone's centre"),
        ({"DataFrame": "VehicleInertialFrame", "NumberOfChannels": 16, "PointsPerSecond": 100_000, "Range": 100}, None),
    ],
)
def test_a_lidar_must_cover_the_configs(change, fault):
    settings = generate_settings(load_config("airsim"))
    settings["Vehicles"]["Drone1"]["Sensors"][LIDAR] |= change
    assert [fault in problem for problem in verdict(settings).problems] == [True] * bool(fault)


@pytest.mark.parametrize(
    "settings", [{}, {"SimMode": "Car", "Vehicles": {"Drone1": {"VehicleType": "PhysXCar"}}}, {"DefaultSensors": {}}]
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
    (words, is_open), result = PUBLIC[name], verdict(text)
    assert all(word in problem for word, problem in zip(words, result.problems, strict=True))
    assert bool(result.notes) == is_open
    assert verdict(as_told(json.loads(text), result.problems)).problems == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{\n"a": 1, // why\n}', "line 2"),
        ('{\n\n"X": NaN}', "line 3"),
        ('{"ClockSpeed": "2"}', "ClockSpeed"),
        ("[" * 10**5, "nested"),
    ],
    ids=lambda value: value[:12],
)
def test_what_airsim_would_reject_is_refused(text, expected):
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


def test_check_judges_the_running_simulator_and_leaves_it_running(write):
    bare = write("bare.json", '{"SimMode": "Multirotor"}\r\n'.encode("utf-8-sig"))
    with serving(f"backend.settings={bare}") as server:
        refusal = uavel("check", "airsim", f"backend.port={server.port}", status=2).stderr
    assert 'Add to "Vehicles":\n    "Drone1": {"VehicleType": "SimpleFlight"' in refusal and LIDAR in refusal
    with serving() as server:
        assert "AirSim at 127.0.0.1" in uavel("check", "airsim", f"backend.port={server.port}").stdout
        assert not server.simulation.is_paused
    assert "No simulator answers" in uavel("check", "airsim", f"backend.port={server.port}", status=1).stderr
