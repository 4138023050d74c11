"""Prints Stable-Baselines3's updates per second with dqn_depth.yaml's network. update_rate.py runs it, apart."""

import sys
import time

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

IMAGE, VALUES, ACTIONS, BATCH = (1, 48, 64), 80, 45, 64


class FreeTask(gymnasium.Env):
    observation_space = gymnasium.spaces.Dict(
        depth=gymnasium.spaces.Box(0, 255, IMAGE, np.uint8), values=gymnasium.spaces.Box(-1, 1, (VALUES,))
    )
    action_space = gymnasium.spaces.Discrete(ACTIONS)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        self.seen = {
            "depth": self.np_random.integers(0, 256, IMAGE, np.uint8),
            "values": self.np_random.random(VALUES, np.float32),
        }
        return self.seen, {}

    def step(self, action):
        self.steps += 1
        return self.seen, 1.0, False, self.steps >= 600, {}


class Features(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16 * 6 * 8 + VALUES)
        layers = [torch.nn.Conv2d(1, 8, 4, 4), torch.nn.ReLU(), torch.nn.Conv2d(8, 16, 2, 2), torch.nn.ReLU()]
        self.convolutions = torch.nn.Sequential(*layers, torch.nn.Flatten())

    def forward(self, seen):
        return torch.cat([seen["values"], self.convolutions(seen["depth"])], 1)


if __name__ == "__main__":
    updates, threads = map(int, sys.argv[1:])
    torch.set_num_threads(threads)
    model = DQN(
        "MultiInputPolicy",
        FreeTask(),
        buffer_size=20_000,
        batch_size=BATCH,
        learning_starts=100,
        train_freq=1,  # one free step for each 32 updates, where ours flies and renders many
        gradient_steps=32,
        device="cpu",
        policy_kwargs={"features_extractor_class": Features, "net_arch": [128, 128]},
    )
    model.learn(105)
    before, began = model._n_updates, time.perf_counter()
    model.learn(updates // 32, reset_num_timesteps=False)
    print((model._n_updates - before) / (time.perf_counter() - began))
