"""What every backend promises. A new backend adds itself to BACKENDS."""

import dataclasses

import numpy as np
import pytest

from uavel.config.loading import load_config
from uavel.engine.setup import open_world
from uavel.hal.factory import open_backend

BACKENDS = {
    "analytic quadrotor": [],
    "analytic point mass": ["drone.type=point_mass", "drone.load_factor=0.3"],
}
WORLD = """
bounds: {min: [-20, -9, 0], max: [20, 20, 12]}
obstacles: [{shape: box, min: [6, -9, 0], max: [6.05, 4, 12]}]
start: [0, 0, 5]
goal: [15, 0, 5]
"""
DRONES = 2
ALL, SEEDS = np.ones(DRONES, bool), np.arange(DRONES, dtype=np.uint64)


@pytest.fixture(params=BACKENDS)
def backend(request, write):
    config = load_config("config", [f"environment={write('world.yaml', WORLD)}", *BACKENDS[request.param]])
    opened = open_backend(config, open_world(config), DRONES)
    yield opened
    opened.close()


def hold(backend, command, steps):
    for _ in range(steps):
        readings = backend.step(np.tile(np.array(command, float), (DRONES, 1)), ALL)
    return readings


def test_a_reset_puts_each_drone_at_rest_at_its_start(backend):
    readings, goals = backend.reset(ALL, SEEDS)
    np.testing.assert_allclose(readings.position, [[0, 0, 5]] * DRONES, atol=0.05)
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
    np.testing.assert_allclose(after.position[0], (0, 0, 5), atol=0.05)
    np.testing.assert_allclose(after.velocity[0], 0, atol=0.1)
    np.testing.assert_allclose(after.position[1], before.position[1], atol=0.3)
    assert after.velocity[1, 1] > 0.5


def test_the_lidar_reads_obstacles_and_bounds_in_the_drones_frame(backend):
    backend.reset(ALL, SEEDS)
    readings, platform = hold(backend, (1, -1, 0, 0.5), 3), backend.platform
    for position, rotation, ranges in zip(readings.position, readings.rotation, readings.ranges, strict=True):
        hits = (position + (rotation @ platform.rays * ranges).T)[ranges < platform.lidar_range]
        on_surface = abs(hits[:, :, None] - [[6, 6], [-9, 4], [0, 12]]) < 0.3
        assert on_surface.any(axis=(1, 2)).all()
        assert on_surface[:, 0, 0].sum() > 10 and on_surface[:, 1, 0].sum() > 3
        assert ranges.max() == platform.lidar_range


@pytest.mark.parametrize(
    ("command", "axis", "surface"), [((3, 0, 0, 0), 0, 6), ((0, -3, 0, 0), 1, -9), ((0, 0, -3, 0), 2, 0)]
)
def test_contact_is_reported_where_it_happens_and_a_reset_clears_it(backend, command, axis, surface):
    backend.reset(ALL, SEEDS)
    readings = next(step for step in (hold(backend, command, 1) for _ in range(40)) if step.collided[0])
    assert abs(readings.position[0, axis] - surface) == pytest.approx(backend.platform.radius, abs=0.3)
    assert not backend.reset(ALL, SEEDS)[0].collided.any()
    assert not hold(backend, (0, 0, 0, 0), 1).collided.any()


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
