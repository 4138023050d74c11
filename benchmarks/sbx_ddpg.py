"""Prints SBX's updates per second with the paper's networks. update_rate.py runs it in SBX's own environment."""

import sys
import time

import gymnasium
import numpy as np
import sbx


class FreeTask(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (38,))
    action_space = gymnasium.spaces.Box(-1, 1, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(38, np.float32), {}

    def step(self, action):
        self.steps += 1
        return self.np_random.random(38, np.float32), 1.0, False, self.steps >= 1000, {}


if __name__ == "__main__":
    steps, chunk = map(int, sys.argv[1:])
    model = sbx.DDPG(
        "MlpPolicy",
        FreeTask(),
        buffer_size=50_000,
        batch_size=256,
        gamma=0.9,
        learning_starts=300,
        train_freq=chunk,
        gradient_steps=chunk,
        policy_kwargs={"net_arch": [100, 100]},
    )
    model.learn(600)  # compiles
    began = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    print(steps / (time.perf_counter() - began))
