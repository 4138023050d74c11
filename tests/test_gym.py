import contextlib
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import uavel
from tests.servers import serving

NAME = "uavel:Uavel-v0"


@pytest.mark.parametrize(
    ("config", "backend"),
    [
        ("config", "analytic"),
        ("threats", "analytic"),
        ("dqn_depth", "analytic"),
        ("config", "airsim"),
        ("dqn_depth", "airsim"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_it_passes_gymnasiums_own_checks(config, backend):
    with contextlib.ExitStack() as stack:
        overrides = [f"backend.type={backend}"]
        if backend == "airsim":
            overrides += [f"backend.port={stack.enter_context(serving(config=config)).port}"]
        env = stack.enter_context(gymnasium.make(NAME, config=config, overrides=overrides, render_mode="rgb_array"))
        check_env(env.unwrapped, skip_render_check=backend == "airsim", skip_close_check=backend == "airsim")
        assert env.reset()[0] in env.observation_space


def test_test_worlds_are_the_episodes_that_evaluate_scores():
    policy, env = uavel.load("config", ["infer.model=forest"]), gymnasium.make(NAME, worlds="test")
    starts = []
    for seed in (3, None):
        observation, info = env.reset(seed=seed)
        starts.append(env.unwrapped._drones.env.readings.position[0])
        while not info:
            observation, reward, terminated, truncated, info = env.step(policy.predict(observation))
        assert (terminated, truncated, reward, info["is_success"]) == (True, False, 3, True)
    flights = uavel.fly(overrides=["seed=3"], pilot=policy, episodes=2)
    np.testing.assert_allclose(starts, [flight.positions[0] for flight in flights])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros(3))


@pytest.mark.parametrize("count", [1, 2])
def test_a_batch_resets_each_drone_in_the_step_after_it_ends(count):
    envs = gymnasium.make_vec(NAME, num_envs=6, overrides=[f"drone.count={count}"], render_mode="rgb_array")
    assert type(envs).__name__ == "DroneVectorEnv"
    envs.reset(seed=0)
    ended, crashes = np.zeros(6, bool), 0
    for _ in range(120):
        observations, rewards, terminated, truncated, infos = envs.step(np.tile([1.0, 0, 0], (6, 1)))
        assert observations in envs.observation_space
        assert not (rewards[ended].any() or terminated[ended].any() or observations[ended, 5:8].any())
        assert (rewards[terminated] == -20).all() and (infos.get("_outcome", terminated) == terminated).all()
        ended, crashes = terminated | truncated, crashes + terminated.sum()
        assert (ended[::count] == ended.reshape(-1, count).T).all() and (count > 1 or not truncated.any())
    assert crashes > 12 and envs.render()[0].shape == (360, 640, 3)


def test_a_batch_can_reset_in_the_same_step_and_keeps_where_each_episode_ended():
    now, later = (gymnasium.make_vec(NAME, 4, autoreset_mode=mode) for mode in ("SameStep", "NextStep"))
    now.reset(seed=0), later.reset(seed=0)
    ended, ahead = np.zeros(4, bool), np.tile([1.0, 0, 0], (4, 1))
    while not ended.any():
        (fresh, rewards, ended, _, infos), (last, later_rewards, *_) = now.step(ahead), later.step(ahead)
    np.testing.assert_array_equal(np.stack(infos["final_obs"][ended]), last[ended])
    np.testing.assert_array_equal(fresh[ended], later.step(ahead)[0][ended])
    assert (rewards == later_rewards).all() and set(infos["final_info"]["outcome"][ended]) == {"collision"}


def test_a_batch_reports_its_episodes_as_gymnasiums_own_would():
    ours, theirs = (gymnasium.make_vec(NAME, 2, vectorization_mode=mode) for mode in ("vector_entry_point", "sync"))
    layouts = []
    for envs in (ours, theirs):
        infos = envs.reset(seed=0)[1]
        while not infos:
            infos = envs.step(np.array([[0, 0, -1.0], [0, 0, 0]]))[-1]
        layouts.append({name: (values.dtype, values.tolist()) for name, values in infos.items()})
    assert layouts[0] == layouts[1]


def test_a_batch_refuses_what_it_would_get_wrong():
    envs = gymnasium.make_vec(NAME, 2, discrete=True)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="from 0 to 44"):
        envs.step(np.array([0, -1]))
    with pytest.raises(uavel.InputError, match="reset_mask"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(uavel.InputError, match=r"num_envs: .* the limit is 2 GB"):
        gymnasium.make_vec(NAME, 1_000_000)


def test_a_batch_flies_several_airsim_vehicles():
    with serving("backend.vehicles=2") as server:
        envs = gymnasium.make_vec(NAME, num_envs=2, overrides=["backend.type=airsim", f"backend.port={server.port}"])
        with contextlib.closing(envs):
            envs.reset(seed=0)
            for _ in range(3):
                observations, *_ = envs.step(np.array([[0, 0, 0.3], [0, 0, -0.3]]))
    assert observations[0, 7] > 0.1 and observations[1, 7] < -0.1


def test_it_needs_no_import_first_and_never_loads_tensorflow():
    program = f"import gymnasium, sys; gymnasium.make({NAME!r}).reset(); assert 'tensorflow' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", program], cwd=uavel.__path__[0] + "/..").returncode == 0
