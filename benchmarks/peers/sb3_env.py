"""UAVEL's vector env, as Stable-Baselines3 and SBX want one."""

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv


class Drones(VecEnv):
    def __init__(self, count: int, seed: int, overrides: list[str]) -> None:
        self._envs = gymnasium.make_vec("uavel:Uavel-v0", count, autoreset_mode="SameStep", overrides=overrides)
        self._seed = seed
        super().__init__(count, self._envs.single_observation_space, self._envs.single_action_space)

    def reset(self):
        return self._envs.reset(seed=self._seed)[0]

    def step_async(self, actions):
        self._actions = actions

    def step_wait(self):
        observations, rewards, terminated, truncated, info = self._envs.step(self._actions)
        ended, infos = terminated | truncated, [{} for _ in range(self.num_envs)]
        for drone in np.flatnonzero(ended):
            infos[drone] = {"terminal_observation": info["final_obs"][drone], "TimeLimit.truncated": truncated[drone]}
        return observations, rewards, ended, infos

    def close(self):
        self._envs.close()

    def get_attr(self, attr_name, indices=None):
        return [getattr(self._envs, attr_name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    set_attr = env_method = None  # abstract there, and unused in training
