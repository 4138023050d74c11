# `python main.py` runs this file: a quadrotor learns to cross forests that it has never seen.
# Keys left out keep their defaults, which docs/config.md lists. KEY=VALUE on the command line overrides any key.

mode: train            # move_around | train | infer
environment: forest    # a name in environments/, or the path of a world file or a ROS map

train:
  seconds: 60          # or steps, or episodes: the first limit reached stops the run

# The keys that people tune first, at their defaults:
# seed: 0
# drone: {radius: 0.35, max_speed: 3.0}
# agent: {gamma: 0.99, noise: 0.5, actor_learning_rate: 1.5e-3, critic_learning_rate: 2.5e-3}
# task:
#   reward: {arrival: 3, collision: 20, progress: 0.15, time: 0.02, closeness: 0.5}
# infer: {model: latest}
