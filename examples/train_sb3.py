"""Trains Stable-Baselines3's PPO to cross forests, and scores it on the episodes that `uavel evaluate` uses.

pip install stable-baselines3
python examples/train_sb3.py [STEPS]
"""

import sys

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import uavel

if __name__ == "__main__":
    steps = int(float(sys.argv[1])) if len(sys.argv) > 1 else 1_000_000
    envs = DummyVecEnv([lambda: gymnasium.make("uavel:Uavel-v0", config="config")] * 8)
    model = PPO("MlpPolicy", envs, n_steps=256, batch_size=256, gamma=0.98, policy_kwargs={"log_std_init": -1}, seed=1)
    model.learn(steps)
    scores = uavel.evaluate("config", pilot=lambda env: model.predict(env.observation, deterministic=True)[0])
    print(f"Success {scores['success']:.1%} after {steps:,} steps")
