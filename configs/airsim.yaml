# Flies your newest policy, or the shipped one, in any AirSim level. docs/airsim.md walks through it.

mode: infer            # move_around | train | infer
environment: level     # bounds only: edit environments/level.yaml to choose where to fly

backend:
  type: airsim
  # launch: Blocks/LinuxNoEditor/Blocks.sh    # a packaged level to start; without it, start AirSim yourself
  # clock_speed: 1
  # vehicles: 1

# With mode: train, it goes on from the shipped policy, since Unreal gives only a few steps a second.
agent:
  initial_policy: forest
  eta: {start: 0.3, over: 5000}
  noise: 0.25
  learning_rate_factor: 0.04

train:
  seconds: 3600
  rollout: 8
  updates: 16
