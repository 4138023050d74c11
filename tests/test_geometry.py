import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests import brute_force
from uavel.world import shapes
from uavel.world.geometry import Geometry
from uavel.world.grid import Grid
from uavel.world.routes import RouteMap

BOUNDS = np.array([[-8.0, -6, 0], [8, 6, 5]])
ONE, seeds = np.zeros(1, np.int64), st.integers(0, 2**32)


def random_world(seed):
    """A geometry, and the true distance to its obstacles."""
    random = np.random.default_rng(seed)
    count = random.integers(0, 40)
    kinds = random.integers(0, 3, count)
    half = random.uniform(0.03, 0.7, (count, 3)) * random.choice([1, 1, 1, 4], (count, 1))
    half[:, 1] = np.where(kinds == shapes.BOX, half[:, 1], half[:, 0])
    half[:, 2] = np.where(kinds == shapes.SPHERE, half[:, 0], half[:, 2])
    rows = np.column_stack([kinds, random.uniform(BOUNDS[0] - 1, BOUNDS[1] + 1, (count, 3)), half])
    plan = (random.random((40, 50)) < 0.01, (-6.0, -6.0), random.uniform(-0.4, 0.4), 0.3, random.uniform(2, 6))
    grid = Grid.from_solid(*plan) if seed % 2 else None
    geometry = Geometry(BOUNDS, 1, count, grid)
    geometry.fill(0, rows)

    def distances(points):
        to_grid = brute_force.grid_distances(*plan, points) if grid else np.inf
        return np.minimum(brute_force.shape_distances(rows, points), to_grid)

    return geometry, distances, random


def holding(*rows):
    geometry = Geometry(BOUNDS, 1, len(rows))
    geometry.fill(0, np.array(rows))
    return geometry


def wall(low, high):
    return shapes.box(np.array(low, float), np.array(high, float))


def swept(geometry, start, end, radius):
    path, touched = np.array([[start, end]], float), np.zeros(1, bool)
    geometry.sweep(ONE, ONE, path, radius, touched)
    return touched[0], path[0, 1]


def cast(geometry, origin, rotation, rays, reach):
    ranges = np.empty((1, len(rays)), np.float32)
    geometry.cast(
        ONE,
        ONE,
        np.array([origin], float),
        rotation[None].copy(),
        np.ascontiguousarray(rays.T, np.float32),
        reach,
        ranges,
    )
    return ranges[0]


@given(seeds, st.floats(0.1, 8))
def test_clearance_is_exact(seed, cap):
    geometry, distances, random = random_world(seed)
    points = random.uniform(*BOUNDS, (200, 3))
    np.testing.assert_allclose(geometry.clearance(0, points, cap), np.minimum(distances(points), cap), atol=1e-9)


@given(seeds)
def test_a_ray_is_free_all_the_way_and_ends_on_a_surface(seed):
    geometry, distances, random = random_world(seed)
    origin, reach = random.uniform(*BOUNDS), 7.0
    rays = np.concatenate([Rotation.random(26, rng=random).apply([1, 0, 0]), np.eye(3), -np.eye(3)])
    rotation = Rotation.random(rng=random).as_matrix() if seed % 3 else np.eye(3)
    ranges, directions = cast(geometry, origin, rotation, rays, reach), rays @ rotation.T

    def room(points):
        return np.minimum(distances(points), brute_force.wall_distances(BOUNDS, points))

    assert (room(origin + directions * ranges[:, None])[ranges < reach] < 1e-3).all()
    along = np.linspace(0, 1, 60)[:, None] * np.maximum(ranges - 2e-3, 0)
    assert (room((origin + along[..., None] * directions)[:, ranges > 2e-3].reshape(-1, 3)) > 0).all()


@given(seeds, st.floats(0, 0.5))
def test_a_sweep_stops_at_the_first_contact_and_only_there(seed, radius):
    geometry, distances, random = random_world(seed)
    for _ in range(5):
        start = random.uniform(*BOUNDS)
        end = start + random.normal(0, 1.5, 3)
        touched, stop = swept(geometry, start, end, radius)
        points = np.linspace(start, stop, 200)
        room = np.minimum(distances(points), brute_force.wall_distances(BOUNDS, points)) - radius
        assert room[-1] < 1.1e-3 if touched else (stop == end).all()
        assert (stop == start).all() or room.min() > -1e-9


@pytest.mark.parametrize("radius", [0.0, 0.35])
def test_nothing_tunnels_through_a_thin_wall(radius):
    touched, stop = swept(holding(wall((0, -6, 0), (1e-4, 6, 5))), (-7, 1, 2), (7, -1, 3), radius)
    assert touched
    assert stop[0] == pytest.approx(-radius, abs=2e-3)


def test_rays_keep_their_accuracy_over_fifty_kilometres():
    geometry = Geometry(np.array([[-6e4, -4.5e4, 0], [6e4, 4.5e4, 1e4]]), 1, 1)
    geometry.fill(0, np.array([[shapes.SPHERE, 0, 0, 0, 5e3, 5e3, 5e3]]))
    assert cast(geometry, (-5e4, 0, 3e3), np.eye(3), np.eye(3), 5e4) == pytest.approx([46e3, 45e3, 7e3], abs=0.5)


@pytest.mark.parametrize(
    ("walls", "connected"),
    [
        ([wall((0, -6, 0), (0.01, 6, 5))], False),
        ([wall((0, -6, 0), (1, 3, 5)), wall((0, 3.6, 0), (1, 6, 5))], False),
        ([wall((0, -6, 0), (1, 3, 5)), wall((0, 4.3, 0), (1, 6, 5))], True),
        ([wall((0, -6, 0), (1, 6, 3.5))], True),
    ],
    ids=["sealed", "gap too narrow", "doorway", "over the top"],
)
def test_connectivity_needs_a_gap_that_the_hull_fits(walls, connected):
    start, goal = np.array([-5.0, 0, 1]), np.array([5.0, -3, 2])
    assert holding(*walls).is_connected(0, start, goal, 0.35, 0.4, 50_000) == connected


@given(seeds)
def test_no_way_is_ever_found_out_of_a_closed_ring_of_trunks(seed):
    random = np.random.default_rng(seed)
    bearings, size = np.linspace(0, 2 * np.pi, 16, endpoint=False) + random.random(), random.uniform(1.5, 2.5)
    ring = [[shapes.CYLINDER, size * np.cos(each), size * np.sin(each), 2.5, 0.16, 0.16, 2.5] for each in bearings]
    start, goal = np.array([0, 0, 2.0]), random.uniform((4, -5, 1), (7, 5, 4))
    assert not holding(*ring).is_connected(0, start, goal, 0.35, 0.5, 2000)
    assert holding(*ring[3:]).is_connected(0, start, goal, 0.35, 0.5, 2000)


def test_a_route_is_as_long_as_the_way_around_the_wall():
    routes = RouteMap(holding(wall((0, -6, 0), (0.01, 4, 5))), 1.0, 0.05, 0.1)
    start, goal = routes.nodes(np.array([[-3.0, 0], [3.0, 0]])).tolist()
    assert 10 < routes.length(start, goal, np.inf) < 10.6
    assert routes.length(start, goal, 9.0) == np.inf
