import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests import brute_force
from tests.conftest import make_env
from tests.test_geometry import BOUNDS, cast, random_world
from uavel.hal.analytic.camera import Lens
from uavel.world.geometry import STILL as STILL_WORLD

STILL = np.zeros((4, 4))


def test_depth_is_planar_and_every_pixel_lies_on_a_surface():
    camera = "camera={width: 40, height: 30, fov_deg: 100, position: [0.2, 0.1, -0.1], pitch_deg: -20}"
    _, env = make_env("sensors.read=[depth, segmentation]", camera)
    for _ in range(2):
        env.fly(np.full((4, 4), 2.0))  # so that it is tilted
    down, across = (np.indices((30, 40)) + 0.5 - [[[15]], [[20]]]) * np.tan(np.radians(50)) / 20
    cos, sin = np.cos(np.radians(20)), np.sin(np.radians(20))
    rays = np.stack([cos - sin * down, -across, -sin - cos * down], axis=-1)
    for drone, (position, rotation) in enumerate(zip(env.readings.position, env.readings.rotation, strict=True)):
        scene, depth = env.backend.scene(drone), env.readings.sensors["depth"][drone]

        shares = np.array([0.2, 0.5, 0.8, 0.99, 1])[:, None, None, None]
        points = position + ((0.2, 0.1, -0.1) + rays * shares * depth[..., None]).reshape(-1, 3) @ rotation.T
        to_shapes, to_walls = (
            brute_force.shape_distances(scene.shapes, points),
            brute_force.wall_distances(scene.bounds, points),
        )
        room = np.minimum(to_shapes, to_walls).reshape(5, -1)
        assert room[-1].max() < 5e-3 and room[:-1].min() > 0
        assert len(np.unique(env.readings.sensors["segmentation"][drone].reshape(-1, 3), axis=0)) > 4


def test_the_imu_feels_what_the_drone_does(empty_world):
    _, env = make_env(empty_world, "sensors.read=imu")
    for _ in range(15):
        env.fly(np.tile([0, 0, 0, 0.5], (4, 1)))
    before = env.readings.velocity[:, 2]
    env.fly(np.tile([0, 0, 1, 0.5], (4, 1)))
    imu = env.readings.sensors["imu"]
    np.testing.assert_allclose(imu[:, 2], 9.807 + (env.readings.velocity[:, 2] - before) / 0.2, atol=1e-3)
    np.testing.assert_allclose(imu[:, 3:], [[0, 0, 0.5]] * 4, atol=0.01)


@pytest.mark.parametrize("noise", [0, 2])
def test_instrument_noise_is_optional(empty_world, noise):
    _, env = make_env(empty_world, "sensors.read=barometer", f"sensors.noise={noise}", drones=400)
    assert env.readings.sensors["barometer"][:, 0].std() == pytest.approx(0.2 * noise, rel=0.15, abs=1e-9)


def in_weather(write, weather, *overrides):
    text = "bounds: {min: [-90, -90, 0], max: [90, 90, 4]}\n"
    text += f"starts: [{{position: [0, 0, 2], heading_deg: 0}}]\nweather: {weather}"
    return make_env(f"environment={write('w.yaml', text)}", *overrides)[1]


@pytest.mark.parametrize("gusts", [0, 3])
def test_wind_pushes_downwind_and_gusts_differ_between_drones(write, gusts):
    env = in_weather(write, f"{{wind: [0, 8, 0], gusts: {gusts}}}")
    for _ in range(40):
        env.fly(STILL)
    assert (env.readings.position[:, 1] > 0.5).all()
    assert (np.ptp(env.readings.position[:, 1]) > 0.1) == bool(gusts)


def test_rain_blurs_and_drops_lidar_and_depth(write):
    dry, wet = (in_weather(write, f"{{rain: {rain}}}", "sensors.read=depth").readings for rain in (0, 1))
    for clear, rained, nothing in ((dry.ranges, wet.ranges, 10), (dry.sensors["depth"], wet.sensors["depth"], 16_000)):
        hits = clear < 0.9 * nothing
        dropped = rained[hits] == nothing
        assert dropped.mean() == pytest.approx(0.1, abs=0.04)
        assert (rained[hits] / clear[hits])[~dropped].std() == pytest.approx(0.02, rel=0.2)


@given(st.integers(0, 2**32), st.sampled_from([20, 90, 165]))
def test_depth_agrees_with_casting_each_ray_at_any_attitude(seed, fov):
    geometry, random = random_world(seed)[0], np.random.default_rng(seed)
    origin, rotation = random.uniform(*BOUNDS), np.ascontiguousarray(Rotation.random(rng=random).as_matrix())
    assume(geometry.clearance(0, origin[None], 1.0)[0] > 0.01)
    depths, only = np.zeros((1, 21, 30), np.float32), np.zeros(1, np.int64)
    Lens(30, 21, fov).measure(geometry, STILL_WORLD, only, only, (origin[None], rotation[None]), depths)
    down, across = (np.indices((21, 30)) + 0.5 - [[[10.5]], [[15]]]) * np.tan(np.radians(fov / 2)) / 15
    rays = np.stack([np.ones_like(down), -across, -down], axis=-1).reshape(-1, 3)
    slant = np.linalg.norm(rays, axis=1)
    expected = cast(geometry, origin, rotation, rays / slant[:, None], 1000.0) / slant
    assert (abs(depths.ravel() - expected) > 0.01).sum() <= 1  # a ray may graze an edge


@pytest.mark.parametrize("world", ["forest_moving", "rooms"])
def test_depth_agrees_with_brute_force_marching(world):
    _, env = make_env(
        f"environment={world}", "sensors.read=depth", "camera={width: 16, height: 12, position: [0, 0, 0]}"
    )
    env.fly(np.full((4, 4), 1.0))
    down, across = (np.indices((12, 16)) + 0.5 - [[[6]], [[8]]]) / 8
    rays = np.stack([np.ones_like(down), -across, -down], axis=-1).reshape(-1, 3) @ env.readings.rotation[0].T
    scene, depths = env.backend.scene(0), np.zeros(len(rays))
    shapes = np.vstack([scene.shapes, env.backend.changing(0)])
    for _ in range(150):
        points = env.readings.position[0] + rays * depths[:, None]
        room = np.minimum(brute_force.shape_distances(shapes, points), brute_force.wall_distances(scene.bounds, points))
        depths += room / np.linalg.norm(rays, axis=1)
    assert (room < 1e-4).mean() > 0.95
    np.testing.assert_allclose(env.readings.sensors["depth"][0].ravel()[room < 1e-4], depths[room < 1e-4], atol=5e-3)
