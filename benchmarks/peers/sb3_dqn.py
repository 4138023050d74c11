"""dqn_depth.yaml's inputs and convolutions, for Stable-Baselines3."""

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

VALUES, BATCH = 80, 64
OBSERVATIONS = spaces.Dict(depth=spaces.Box(0, 255, (1, 48, 64), np.uint8), values=spaces.Box(-1, 1, (VALUES,)))
ACTIONS = spaces.Discrete(45)


class Features(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16 * 6 * 8 + VALUES)
        layers = [torch.nn.Conv2d(1, 8, 4, 4), torch.nn.ReLU(), torch.nn.Conv2d(8, 16, 2, 2), torch.nn.ReLU()]
        self.convolutions = torch.nn.Sequential(*layers, torch.nn.Flatten())

    def forward(self, seen):
        return torch.cat([seen["values"], self.convolutions(seen["depth"])], 1)
