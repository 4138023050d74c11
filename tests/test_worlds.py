import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from tests import brute_force
from tests.conftest import SHARED
from uavel.config.shipped import ENVIRONMENTS
from uavel.errors import InputError
from uavel.world import generators, shapes
from uavel.world.geometry import Geometry
from uavel.world.missions import Missions
from uavel.world.world import load_world

BOX = "bounds: {min: [-10, -10, 0], max: [10, 10, 4]}\n"
WALL = "obstacles: [{shape: box, min: [0, -10, 0], max: [0.1, 10, 4]}]\n"
ROS = "image: map.{}\nresolution: 0.5\norigin: [{}]\nnegate: {}\noccupied_thresh: 0.65\nfree_thresh: {}\nmode: {}\n"


def episodes(path, radius, count):
    missions = Missions(load_world(path), 1, radius)
    for seed in range(count):
        yield missions.draw(0, seed), missions.geometry.shapes(0)


def regions(geometry, height, radius, cell=0.05):
    """Labels the connected places of a level slice where the hull fits."""
    low, high = geometry.bounds[:, :2]
    x, y = np.meshgrid(
        *(np.arange(a + radius, b - radius, cell) for a, b in zip(low, high, strict=True)), indexing="ij"
    )
    room = geometry.clearance(0, np.column_stack([x.ravel(), y.ravel(), np.full(x.size, height)]), 2.0)
    labels, count = ndimage.label(room.reshape(x.shape) > radius)
    return count, lambda place: labels[tuple(np.rint((place[:2] - low - radius) / cell).astype(int))]


def test_forest_is_the_benchmark():
    for mission, rows in episodes(ENVIRONMENTS / "forest.yaml", 0.35, 40):
        trunks, boxes = rows[rows[:, 0] == shapes.CYLINDER], rows[rows[:, 0] == shapes.BOX]
        assert (len(trunks), len(boxes), len(rows)) == (240, 40, 280)
        assert 0.15 <= trunks[:, 4].min() < 0.2 and 0.45 < trunks[:, 4].max() <= 0.5
        assert (trunks[:, [3, 6]] == 4).all()
        assert (boxes[:, 4:] >= (0.5, 0.5, 0.15)).all() and (boxes[:, 4:] <= (1.5, 1.5, 0.5)).all()
        ends = np.array([mission.start, mission.goal])
        assert brute_force.shape_distances(rows, ends).min() >= 0.35 + 0.7
        assert (ends[:, 2] >= 1).all() and (ends[:, 2] <= 5).all() and math.dist(*ends) >= 25
        assert (mission.speed, mission.goal_radius, mission.time_limit) == (0, 1, 60)


@pytest.mark.parametrize("threats", [10, 20, 30])
def test_threats_are_the_benchmark(threats):
    for mission, rows in episodes(ENVIRONMENTS / f"threats_{threats}.yaml", 0.0, 40):
        assert len(rows) == threats and (rows[:, [0, 3]] == (shapes.SPHERE, 0)).all()
        assert rows[:, 4].min() >= 5000 and rows[:, 4].max() <= 10_000
        assert (brute_force.shape_distances(rows, np.array([mission.start, mission.goal])) >= (2000, 3000)).all()
        assert (mission.start[2], mission.goal[2], mission.speed) == (3000, 0, 50)
        assert (mission.goal_radius, mission.time_limit) == (3000, 3000)
        assert math.dist(mission.start, mission.goal) >= 50_000


@given(st.integers(0, 2**32))
def test_doorways_connect_every_room(seed):
    world = load_world(ENVIRONMENTS / "rooms.yaml")
    walls, doorways = generators.rooms(world.file.rooms, world.bounds, np.random.default_rng(seed))
    geometry = Missions(world, 1, 0.35).geometry
    geometry.fill(0, walls)
    assert regions(geometry, 1.5, 0.65, 0.15)[0] == 1
    assert 9 <= regions(geometry, 1.5, 1.25, 0.15)[0] <= 16  # too wide for any doorway: a region for each room
    assert (abs(geometry.clearance(0, doorways[:, :3], 2.0) - 1.0) <= 0.2 + 1e-9).all()


def test_an_episode_follows_from_its_seed_alone():
    missions = Missions(load_world(ENVIRONMENTS / "rooms.yaml"), 3, 0.35)
    first, other, again = missions.draw(0, 7), missions.draw(1, 8), missions.draw(2, 7)
    assert np.array_equal(missions.geometry.shapes(0), missions.geometry.shapes(2))
    assert (first.goal == again.goal).all() and (first.goal != other.goal).any()


def test_drawn_ends_are_never_on_two_sides_of_a_wall(write):
    sides = [(m.start[0] > 0, m.goal[0] > 0) for m, _ in episodes(write("w.yaml", BOX + WALL), 0.35, 30)]
    assert set(sides) == {(True, True), (False, False)}


def test_scattered_obstacles_keep_clear_of_a_stated_start(write):
    text = BOX + "start: [0, 0, 1]\nscatter: [{shape: cylinder, count: 60, radius: 0.5}]"
    for mission, rows in episodes(write("w.yaml", text), 0.2, 30):
        assert mission.start.tolist() == [0, 0, 1] and len(rows) == 60
        assert brute_force.shape_distances(rows, mission.start[None])[0] >= 0.7


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("start: [0, 0, 1]", "bounds: missing"),
        ("bounds: {min: [0, 0, 0], max: [5, 5, 0]}", "line 1: bounds.max: must be greater"),
        (BOX + "obstacles:\n  - {shape: cilinder}", r"line 3: obstacles\[0\].shape: .*'cylinder'"),
        (BOX + "obstacles:\n  - {shape: sphere, center: [0, 0, 0]}", r"line 3: obstacles\[0\].radius: missing"),
        (BOX + "obstacles:\n  - {shape: sphere, centre: [0, 0, 0]}", "Did you mean 'center'"),
        (BOX + "start: [1, 2]", "line 2: start: too few values"),
        (BOX + "start: [11, 0, 1]", "line 2: start: is outside the bounds"),
        (BOX + WALL + "goal: [0.2, 0, 1]", "line 3: goal: is inside an obstacle"),
        (BOX + WALL + "start: [-9, 0, 1]\ngoal: [5, 0, 1]", "line 4: goal: no way to it"),
        (BOX + "obstacles: [{shape: sphere, center: [0, 0], radius: 30}]", "no free start"),
        (BOX + "mission: {start_height: 9}", "line 2: mission.start_height"),
        (BOX + "rooms: {count: 100}", "line 2: rooms.count: the bounds cannot hold"),
        (BOX + "scatter: [{shape: box, count: 1e9, width: 1}]", "less than or equal to 100000"),
        ("map: {file: nowhere.yaml}", "line 1: map.file: there is no file"),
        (ROS.format("pgm", "0, 0, 0", 0, 0.2, "trinary"), "line 1: image: cannot read"),
        (ROS.format("pgm", "0, 0, 0", 1, 0.2, "raw"), "line 4: negate: ROS 1 inverts"),
        ("image: map.pgm", "resolution: missing"),
    ],
)
def test_a_bad_or_impossible_world_says_why(write, text, expected):
    with pytest.raises(InputError, match=rf"w\.yaml.*{expected}"):
        next(episodes(write("w.yaml", text), 0.35, 1))


def solid_pixels(write, pixels, suffix="pgm", origin=(0, 0, 0), negate=0, free=0.196, mode="trinary"):
    """Which pixels are solid, asking the world at the place where map_server puts each."""
    path = write("map.yaml", ROS.format(suffix, ", ".join(map(str, origin)), negate, free, mode))
    Image.fromarray(pixels).save(path.with_suffix(f".{suffix}"))
    row, column = np.indices(pixels.shape[:2])
    places = ((column + 0.5) + 1j * (len(pixels) - row - 0.5)) * 0.5 * np.exp(1j * origin[2]) + complex(*origin[:2])
    world = load_world(path)

    geometry = Geometry(world.bounds, 1, 0, world.grid)
    points = np.column_stack([places.real.ravel(), places.imag.ravel(), np.full(places.size, 2.9)])
    assert world.bounds[:, 2].tolist() == [0, 3]
    return (geometry.clearance(0, points, 1.0) == 0).reshape(places.shape)


@pytest.mark.parametrize("suffix", ["pgm", "png"])
@pytest.mark.parametrize("origin", [(0, 0, 0), (-3.5, 7.25, 0), (2, -1, 0.7), (2, -1, -2.5)])
def test_a_ros_map_lies_where_its_origin_and_yaw_put_it(write, suffix, origin):
    solid = np.random.default_rng(0).random((9, 14)) < 0.3
    solid[:2], solid[:, -3:] = True, True
    assert (solid_pixels(write, np.where(solid, 0, 254).astype(np.uint8), suffix, origin) == solid).all()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0, 1, 1, 1]),
        ({"free": 0.25}, [0, 0, 1, 1]),
        ({"free": 1 / 255}, [0, 1, 1, 1]),
        ({"negate": 1}, [1, 1, 1, 0]),
        ({"negate": "true"}, [1, 1, 1, 0]),
        ({"mode": "Scale", "free": 0.25}, [0, 0, 1, 1]),
        ({"mode": "raw"}, [1, 1, 1, 0]),
    ],
)
def test_thresholds_negate_and_mode_decide_what_is_free(write, settings, expected):
    assert solid_pixels(write, np.uint8([[254, 205, 128, 0]]), **settings).tolist() == [expected]


def test_colour_depth_and_transparency_read_as_in_map_server(write):
    colours = [
        (255, 255, 255, 255),
        (255, 255, 255, 200),
        (205, 205, 205, 255),
        (255, 255, 0, 255),
        (255, 150, 255, 255),
    ]
    for mode in ("trinary", "scale"):  # yellow is free only in Nav2, and pink only in ROS 1
        assert solid_pixels(write, np.uint8([colours]), "png", free=0.19, mode=mode).tolist() == [[0, 1, 1, 1, 1]]
    assert solid_pixels(write, np.uint16([[65535, 30000, 200]]), "pgm").tolist() == [[0, 1, 1]]


@pytest.mark.parametrize("side", [9000, 99_000])
def test_an_image_past_the_limit_is_refused_from_its_header(write, side):
    write("map.pgm", f"P5 {side} {side} 255 ")
    with pytest.raises(InputError, match="64,000,000 pixels"):
        load_world(write("map.yaml", ROS.format("pgm", "0, 0, 0", 0, 0.2, "trinary")))


def test_floorplan_distances_are_measured_around_the_walls(write):
    pixels = np.full((8, 30), 254, np.uint8)  # 15 × 4 m, folded by a wall that leaves a gap at the east end
    pixels[4, :27] = 0
    solid_pixels(write, pixels)
    crossings = 0
    for mission, _ in episodes(write("world.yaml", "map: {file: map.yaml}"), 0.2, 40):
        path = (mission.time_limit - 20) / 2
        assert 10 <= path <= 20 and mission.goal_radius == 0.5
        if (mission.start[1] < 1.5) != (mission.goal[1] < 1.5):
            crossings += 1
            assert path >= (13.5 - mission.start[0]) + (13.5 - mission.goal[0])
    assert crossings > 10


@pytest.mark.parametrize("name", ["depot", "aws_small_house", "tb3_sandbox", "f1tenth_berlin"])
def test_public_maps_give_free_and_connected_ends(name):
    if not SHARED.is_dir():
        pytest.skip("the public maps are not here")
    missions = Missions(load_world(next((SHARED / "maps" / name).glob("*.yaml"))), 1, 0.2)
    _, region_of = regions(missions.geometry, 1.5, 0.2)
    for seed in range(30):
        mission = missions.draw(0, seed)
        assert region_of(mission.start) == region_of(mission.goal) != 0
    assert missions.distance == (10, 20) or name == "tb3_sandbox"
