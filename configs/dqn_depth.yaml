# The thesis's task: DQN learns to explore rooms that it has never seen, by depth camera, without touching anything.

environment: rooms

drone: {max_speed: 2}      # add `count: 3` for several drones in each world
camera: {width: 64, height: 48, fov_deg: 90}
sensors: {noise: 1}
lidar: {azimuths: 48, channels: 5, elevation_deg: [-24, 24]}    # for the reward and the expert; the policy has none

task:
  type: explore
  inputs: [depth, imu, gps, barometer, magnetometer]
  margin: 0.45
  reward: {collision: 3, progress: 0.011, closeness: 0.6, time: 0}

agent:
  type: dqn
  experts: {}              # or `{mpc: {}}` for an expert pool
  actions: {x: [-0.15, 0.35, 0.75], z: [-0.12, 0, 0.12]}    # by five turn rates
  hidden: [128, 128]
  gamma: 0.96
  caution: 1
  averaging: 0
  batch_size: 64
  pool_size: 200000
  critic_learning_rate: 5e-4
  learning_rate_factor: {end: 0.05, over: 300000}
  epsilon: {over: 200000}

train:
  seconds: 600
  worlds: 64
  rollout: 8
  updates: 32
