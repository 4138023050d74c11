"""What every backend promises. A new backend adds itself to BACKENDS."""

import contextlib
import dataclasses

import numpy as np
import pytest

from tests.conftest import NOWHERE
from tests.servers import ALL_ROUND, serving
from uavel.config.loading import load_config
from uavel.engine.setup import open_world
from uavel.hal.factory import open_backend

BACKENDS = {
    "analytic quadrotor": [],
    "analytic point mass": ["drone.type=point_mass", "drone.load_factor=0.3"],
    "airsim": ["backend.type=airsim", "backend.vehicles=2", "serve.walls=false"],
}
WORLD = """
bounds: {min: [-20, -9, 0], max: [20, 20, 12]}
obstacles: [{shape: box, min: [6, -9, 0], max: [6.05, 4, 12]}]
starts: [{position: [0, 0, 5]}, {position: [0, -3, 7]}]
goal: [15, 0, 5]
"""
STARTS = [[0, -3, 7], [0, 0, 5]]  # as SEEDS draw them. Vehicles in one level can sense and hit each other
DRONES = 2
SENSORS = ["sensors.read=[depth, color, segmentation, imu, gps, barometer, magnetometer]", "camera.width=32"]
ALL, SEEDS = np.ones(DRONES, bool), np.array([0, 1], np.uint64)


@pytest.fixture(params=BACKENDS)
def backend(request, write):
    overrides = [f"environment={write('world.yaml', WORLD)}", *BACKENDS[request.param], *SENSORS, ALL_ROUND]
    with contextlib.ExitStack() as stack:
        if request.param == "airsim":
            overrides += [f"backend.port={stack.enter_context(serving(*overrides)).port}"]
        config = load_config("config", overrides)
        yield stack.enter_context(contextlib.closing(open_backend(config, open_world(config), DRONES, NOWHERE)))


def hold(backend, command, steps):
    for _ in range(steps):
        readings = backend.step(np.tile(np.array(command, float), (DRONES, 1)), ALL)
    return readings


def test_a_reset_puts_each_drone_at_rest_at_its_start(backend):
    readings, goals = backend.reset(ALL, SEEDS)
    np.testing.assert_allclose(readings.position, STARTS, atol=0.05)
    np.testing.assert_allclose(readings.velocity, 0, atol=0.1)
    np.testing.assert_allclose(readings.rotation[:, 2], [[0, 0, 1]] * DRONES, atol=0.02)
    assert not (readings.collided.any() or readings.lost.any() or readings.elapsed.any())
    assert goals.position.tolist() == [[15, 0, 5]] * DRONES


@pytest.mark.parametrize("axis", range(3))
def test_a_command_moves_the_drone_along_that_axis_of_the_world(backend, axis):
    start = backend.reset(ALL, SEEDS)[0].position
    readings = hold(backend, np.eye(4)[axis], 8)
    moved = readings.position - start
    assert (moved[:, axis] > 0.6).all() and (readings.velocity[:, axis] > 0.5).all()
    assert (abs(np.delete(moved, axis, 1)) < 0.2).all()
    np.testing.assert_allclose(readings.elapsed, backend.platform.period, rtol=0.35)


def test_a_masked_reset_leaves_the_other_drones_flying(backend):
    backend.reset(ALL, SEEDS)
    before = hold(backend, (0, 1, 0, 0), 8)
    after, _ = backend.reset(np.array([True, False]), SEEDS)
    np.testing.assert_allclose(after.position[0], STARTS[0], atol=0.05)
    np.testing.assert_allclose(after.velocity[0], 0, atol=0.1)
    np.testing.assert_allclose(after.position[1], before.position[1], atol=0.3)
    assert after.velocity[1, 1] > 0.5


def test_the_lidar_reads_obstacles_and_bounds_in_the_drones_frame(backend):
    backend.reset(ALL, SEEDS)
    readings, platform = hold(backend, (1, -1, 0, 0.5), 3), backend.platform
    for position, rotation, ranges in zip(readings.position, readings.rotation, readings.ranges, strict=True):
        hits = (position + (rotation @ platform.rays * ranges).T)[ranges < platform.lidar_range]
        on_surface = abs(hits[:, :, None] - [[6, 6], [-9, 4], [0, 12]]) < 0.3
        on_a_drone = (np.linalg.norm(hits[:, None] - readings.position, axis=2) < 0.8).any(axis=1)
        assert (on_surface.any(axis=(1, 2)) | on_a_drone).all()
        assert on_surface[:, 0, 0].sum() > 10 and on_surface[:, 1, 0].sum() > 3
        assert ranges.max() == platform.lidar_range


@pytest.mark.parametrize(
    ("command", "axis", "surface"), [((3, 0, 0, 0), 0, 6), ((0, -3, 0, 0), 1, -9), ((0, 0, -3, 0), 2, 0)]
)
def test_contact_is_reported_where_it_happens_and_a_reset_clears_it(backend, command, axis, surface):
    backend.reset(ALL, SEEDS)
    commands, first = np.array([command] * DRONES, float), np.array([True, False])
    readings = next(step for step in (backend.step(commands, first) for _ in range(40)) if step.collided[0])
    assert abs(readings.position[0, axis] - surface) == pytest.approx(backend.platform.radius, abs=0.3)
    assert not backend.reset(ALL, SEEDS)[0].collided.any()
    assert not hold(backend, (0, 0, 0, 0), 1).collided.any()


def test_the_camera_and_the_instruments_agree_with_the_state(backend):
    backend.reset(ALL, SEEDS)
    readings = hold(backend, (0, 0, 0, 0), 10)
    sensors, (_, y, z), rotation = readings.sensors, readings.position.T, readings.rotation
    lowest_ray = rotation @ np.array([1, -0.5 / 16, -23.5 / 16])  # through the middle of the bottom row
    camera_height = z + 0.25 * rotation[:, 2, 0]
    on_ground = np.isclose(sensors["depth"][:, -1, 16], camera_height / -lowest_ray[:, 2], rtol=0.01)
    assert on_ground.any() and sensors["depth"].shape == (DRONES, 48, 32)
    red, green, blue = sensors["color"][on_ground, -1, 16].T
    assert (green > red).all() and (red > blue).all()
    assert len(np.unique(sensors["segmentation"].reshape(-1, 3), axis=0)) >= 2
    np.testing.assert_allclose(sensors["imu"], [[0, 0, 9.8, 0, 0, 0]] * DRONES, atol=0.1)
    np.testing.assert_allclose(sensors["gps"][:, 1] + 122.140165, -y / 74_990, atol=1e-7)  # y is west
    np.testing.assert_allclose(sensors["barometer"], np.column_stack([122 + z, 99_868 - 11.9 * z]), atol=2)
    field = np.einsum("dij,dj->di", rotation, sensors["magnetometer"])
    np.testing.assert_allclose(field, [[0.256, -0.028, -0.371]] * DRONES, atol=1e-3)


def test_speed_stays_within_the_limit(backend):
    backend.reset(ALL, SEEDS)
    speeds = np.linalg.norm(hold(backend, (-1e6, 1e6, 0, 0), 20).velocity, axis=1)
    np.testing.assert_allclose(speeds, backend.platform.max_speed, rtol=0.07)


def test_a_non_finite_command_is_refused_and_moves_nothing(backend):
    start = backend.reset(ALL, SEEDS)[0].position
    with pytest.raises(ValueError, match="finite"):
        hold(backend, (np.nan, 0, 0, 0), 1)
    np.testing.assert_allclose(hold(backend, (0, 0, 0, 0), 1).position, start, atol=0.05)


def test_readings_are_the_callers_to_keep(backend):
    readings, _ = backend.reset(ALL, SEEDS)
    kept = dataclasses.asdict(readings)
    hold(backend, (1, 1, 1, 1), 2)
    backend.reset(ALL, SEEDS + np.uint64(5))
    np.testing.assert_equal(dataclasses.asdict(readings), kept)


def test_a_restore_repeats_the_flight_or_says_that_it_cannot(backend):
    backend.reset(ALL, SEEDS)
    hold(backend, (1, 0, 0, 1), 3)
    state, first = backend.state(), hold(backend, (0, 1, 0, 0), 3)
    if backend.restore(state) is None:
        pytest.skip("this backend starts new episodes instead")
    np.testing.assert_equal(dataclasses.asdict(hold(backend, (0, 1, 0, 0), 3)), dataclasses.asdict(first))
