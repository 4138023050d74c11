import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests import brute_force
from tests.conftest import make_env
from tests.test_geometry import BOUNDS, cast, random_world
from uavel.engine.recorder import FlightRecorder
from uavel.hal.backend import Scene
from uavel.render.camera import VIEWS, Camera, CameraRig, looking
from uavel.render.floorplan import SOLID, floorplan
from uavel.render.stage import wall_boxes
from uavel.render.view3d import View3d
from uavel.world.geometry import Geometry
from uavel.world.grid import Grid
from uavel.world.imaging import NOTHING, trace_image

seeds = st.integers(0, 2**32)


def channels(pixels):
    return np.stack([pixels >> 16, pixels >> 8 & 255, pixels & 255], axis=-1)


@given(seeds)
def test_an_image_agrees_with_casting_each_of_its_rays(seed):
    rows, random = random_world(seed)[0].shapes(0), np.random.default_rng(seed)
    origin, rotation = random.uniform(*BOUNDS), np.ascontiguousarray(Rotation.random(rng=random).as_matrix())
    rows = rows[[brute_force.shape_distances(row[None], origin[None])[0] > 0.01 for row in rows]]
    ranges, seen = np.full((45, 70), 50, np.float32), np.full((45, 70), NOTHING, np.int32)
    trace_image(rows, origin, rotation, 40.0, ranges, seen)
    down, across = np.indices(ranges.shape) + 0.5 - np.array(ranges.shape)[:, None, None] / 2
    rays = np.stack([np.full(down.shape, 40.0), -across, -down], axis=-1).reshape(-1, 3)
    unbounded = Geometry(100 * BOUNDS - (0, 0, 200), 1, len(rows))
    unbounded.fill(0, rows)
    expected = cast(unbounded, origin, rotation, rays / np.linalg.norm(rays, axis=1)[:, None], 50.0)
    assert (abs(ranges.ravel() - expected) > 0.01).sum() <= 1  # a ray may graze an edge
    assert ((seen == NOTHING) == (ranges == 50)).all()


@given(seeds, st.floats(-3, 3))
def test_a_turned_floorplan_is_drawn_where_it_stands(seed, yaw):
    solid = np.kron(np.random.default_rng(seed).random((5, 7)) < 0.3, np.ones((4, 4), bool))
    solid[0, 0] = False
    grid = Grid.from_solid(solid, (-2.0, -1.0), yaw, 0.25, 5.0)
    x, y = np.meshgrid(np.arange(-8, 8, 0.25) + 0.125, np.arange(6, -6, -0.25) - 0.125)
    points = np.column_stack([x.ravel(), y.ravel(), np.ones(x.size)])
    truth = brute_force.grid_distances(solid, (-2, -1), yaw, 0.25, 5, points) == 0
    drawn = np.asarray(floorplan(Scene(BOUNDS, np.zeros((0, 7)), grid), 64, 48)).ravel() == SOLID
    assert (drawn != truth).mean() < 0.002
    in_grid = (points - (*grid.pose[:2], 0)) @ looking(yaw, 0)
    on_map = ((in_grid[:, :2] > 0) & (in_grid[:, :2] < np.array(grid.cells.shape[:0:-1]) * 0.25)).all(axis=1)
    assert ((brute_force.shape_distances(wall_boxes(grid, BOUNDS), in_grid) == 0) == truth)[on_map].all()


@pytest.mark.parametrize("scale", [1, 3000])
def test_threats_are_white_the_goal_green_and_rays_red_or_blue_at_any_scale(write, scale):
    def scaled(*values):
        return [scale * value for value in values]

    world = write(
        "w.yaml",
        f"bounds: {{min: {scaled(-20, -20, 0)}, max: {scaled(20, 20, 9)}}}\nstart: {scaled(0, 0, 4)}\n"
        f"goal: {scaled(6, -6, 0)}\nmission: {{goal_radius: {2 * scale}}}\n"
        f"obstacles: [{{shape: sphere, center: {scaled(6, 6)}, radius: {4 * scale}}}]",
    )
    _, env = make_env(f"environment={world}", f"lidar.range={8 * scale}", f"drone.radius={0.3 * scale}", drones=1)
    flight = FlightRecorder(env).flight()
    above = Camera(np.array(scaled(0.0, 0.0, 20.0)), looking(math.pi / 2, math.pi / 2), math.pi / 2)
    plain, rays = (
        channels(View3d().draw(flight, flight.pose_at(0), above, (400, 400), lidar)) for lidar in (False, True)
    )
    assert plain[125, 275].min() > 160 and np.ptp(plain[125, 275]) < 25  # north-east
    assert plain[255, 272, 1] > 1.5 * plain[255, 272, [0, 2]].max()  # south-east
    change = rays - plain
    assert (change[..., 0] > change[..., 2] + 20).sum() > 200 and (change[..., 2] > change[..., 0] + 20).sum() > 2000


def test_the_three_cameras_follow_sit_in_and_overlook_the_drone():
    flight = FlightRecorder(make_env(drones=1)[1]).flight()
    pose, rig, distances = flight.pose_at(0), CameraRig(), []
    for _ in VIEWS:
        camera = rig.camera(flight, pose, 0.1)
        distances.append(math.dist(camera.position, pose.position))
        assert (pose.position - camera.position) @ camera.rotation[:, 0] >= 0.8 * distances[-1]
        rig.next_view()
    assert distances[1] == 0 < distances[0] < 10 < 40 < distances[2]
