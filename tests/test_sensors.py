import numpy as np
import pytest

from tests import brute_force
from tests.conftest import make_env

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
