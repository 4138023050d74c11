# The paper's world, vehicle and lidar, with MEP-DDPG at its best.

environment: threats_20    # or threats_10, threats_30

drone:
  type: point_mass
  radius: 0
  max_speed: 103
  control_period: 4        # each action is held for four of the paper's 1 s steps

lidar: {range: 50000, azimuths: 8, fov_deg: 140, channels: 4, elevation_deg: [-15, 15]}

task:
  observation: rays
  frame: body
  scale: 2000
  margin: 1000
  reward:
    collision: 10
    progress: 0.1
    low: 0.1               # with `time`, a cost that grows with height
    time: 0.11

agent:
  hidden: [64, 64]
  gamma: 0.98
  caution: 1
  saturation_penalty: 1e-3
  learning_rate_factor: {over: 30000}

train:
  seconds: 30
