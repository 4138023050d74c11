import numpy as np
import pytest

from tests.conftest import make_env
from tests.recorded_flights import flights, rms, velocity_errors
from uavel.hal.analytic.quadrotor import Fit
from uavel.tasks.env import Worlds

ONE = np.ones(1, bool)


def test_the_quadrotor_follows_a_recorded_flight_that_it_was_not_fitted_to():
    (flight,) = flights("responses_random.csv")
    assert (rms(velocity_errors(flight, Fit())) <= (0.05, 0.05, 0.1)).all()
    assert (rms(velocity_errors(flight, Fit(speed_gain=0.3))) > 0.2).any()


@pytest.mark.parametrize("flight", list(flights("responses_steps.csv")), ids=lambda flight: flight[0])
def test_the_quadrotor_follows_each_step_response(flight):
    assert (rms(velocity_errors(flight, Fit())) <= (0.05, 0.05, 0.15)).all()


def test_a_positive_yaw_rate_turns_the_nose_left(empty_world):
    _, env = make_env(empty_world, drones=1)
    yaws = [env.backend.step(np.array([[0, 0, 0, 0.5]]), ONE).yaw[0] for _ in range(20)]
    assert np.diff(np.unwrap(yaws))[-1] == pytest.approx(0.5 * 0.2, rel=0.02)


@pytest.mark.parametrize("period", [1, 4])
def test_the_point_mass_obeys_the_papers_equations(period):
    _, env = make_env(f"drone.control_period={period}", config="paper_ddpg", drones=1)
    position, velocity = env.readings.position[0], env.readings.velocity[0]
    assert np.linalg.norm(velocity) == pytest.approx(50)
    load = np.array([*np.sign(velocity[:2]), 0.2])
    for _ in range(12 // period):
        env.step(load[None])
    for _ in range(12):
        velocity = velocity + load * 9.8
        velocity *= min(1, 103 / np.linalg.norm(velocity))
        position = position + velocity
    np.testing.assert_allclose(env.readings.position[0], position)
    np.testing.assert_allclose(env.readings.rotation[0, :, 0], velocity / 103)


@pytest.mark.parametrize(
    ("key", "reading"),
    [
        ("dynamics=0.2", "position"),
        ("latency=0.2", "position"),
        ("lidar_noise=0.1", "ranges"),
        ("velocity_noise=0.1", "velocity"),
    ],
)
@pytest.mark.parametrize("drone", ["quadrotor", "point_mass"])
def test_only_training_is_randomised(key, reading, drone):
    def flown(worlds, *overrides):
        plain = "train.randomize={dynamics: 0, latency: 0, lidar_noise: 0, velocity_noise: 0}"
        _, env = make_env(f"drone.type={drone}", plain, *overrides, worlds=worlds)
        env.step(np.full((4, 3), 0.5))
        return getattr(env.readings, reading)

    assert not np.array_equal(flown(Worlds.TRAINING), flown(Worlds.TRAINING, f"train.randomize.{key}"))
    assert np.array_equal(flown(Worlds.TEST), flown(Worlds.TEST, f"train.randomize.{key}"))


def test_a_randomised_quadrotor_still_starts_in_a_hover(empty_world):
    _, env = make_env(empty_world, "train.randomize.dynamics=0.3", drones=32, worlds=Worlds.TRAINING)
    for _ in range(25):
        env.fly(np.zeros((32, 4)))
    assert abs(env.readings.position - (0, 0, 20)).max() < 0.1
