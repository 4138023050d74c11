mode: train
seed: 0
display: none
output: runs
environment: forest
starts: null
map:
  resolution: null
  height: null
  units: auto
  up: auto
  position: null
  yaw_deg: null
mission:
  waypoints: []
  route: false
backend:
  type: analytic
  host: 127.0.0.1
  port: 41451
  vehicles: 1
  launch: []
  settings: null
  clock_speed: 1
  view: follow
  timeout: 20.0
  startup_seconds: 180.0
  reconnect_seconds: 120.0
drone:
  type: quadrotor
  count: 1
  radius: 0.35
  max_speed: 3.0
  control_period: 0.2
  load_factor: 1.0
  max_yaw_rate_deg: 60.0
lidar:
  range: 10.0
  azimuths: 8
  fov_deg: 360.0
  channels: 8
  elevation_deg:
  - -49.0
  - 49.0
camera:
  width: 64
  height: 48
  fov_deg: 90.0
  position:
  - 0.25
  - 0.0
  - 0.0
  pitch_deg: 0.0
sensors:
  read: []
  noise: 0.0
task:
  type: reach
  inputs:
  - lidar
  action: auto
  observation: surround
  frame: goal
  corridors: 8
  scale: 1.5
  margin: 0.3
  speed_scale: null
  memory: 8.0
  cell: 2.0
  reward:
    arrival: 3.0
    collision: 20.0
    progress: 0.15
    time: 0.02
    closeness: 0.5
    heading: 0.0
    low: 0.0
    openness: 0.0
    speed: 0.0
  terms: {}
agent:
  type: mep_ddpg
  convolutions:
  - filters: 8
    size: 4
    stride: null
  - filters: 16
    size: 2
    stride: null
  hidden:
  - 16
  - 16
  gamma: 0.99
  batch_size: 32
  actor_learning_rate: 0.0015
  critic_learning_rate: 0.0025
  learning_rate_factor:
    start: 1.0
    end: 0.04
    over: 90000
    unit: updates
  averaging: 10000
  caution:
    start: 0.12
    end: 1.0
    over: 100000
    unit: updates
  actor_tau: 0.02
  critic_tau: 0.02
  noise: 0.25
  twin_critics: true
  n_step: 3
  saturation_penalty: 0.1
  imitation: 0.5
  pool_size: 200
  eta:
    start: 0.6
    end: 0.3
    over: 1000
    unit: steps
  k:
    start: 1.0
    end: 0.0
    over: 100
    unit: updates
  experts:
    bold:
      type: mpc_sa
      speed: 1.0
      safe_distance: null
      horizon: null
      progress_weight: 100.0
      obstacle_weight: 200.0
      iterations: 40
      memory: 3
      pool_size: 200
    cautious:
      type: mpc_sa
      speed: 0.5
      safe_distance: null
      horizon: null
      progress_weight: 100.0
      obstacle_weight: 200.0
      iterations: 40
      memory: 3
      pool_size: 200
  recordings: []
  initial_policy: null
  frozen_layers: 0
  actions:
    x:
    - 0.0
    - 0.5
    - 1.0
    y:
    - -1.0
    - -0.5
    - 0.0
    - 0.5
    - 1.0
    z:
    - -0.2
    - 0.0
    - 0.2
  epsilon:
    start: 0.5
    end: 0.02
    over: 500000
    unit: steps
  target_every: 500
  double_q: true
  duelling: true
  prioritised: false
train:
  steps: 320
  episodes: null
  seconds: null
  worlds: 8
  rollout: 4
  updates: 4
  evaluate_every: 320
  evaluate_episodes: 4
  checkpoint_seconds: 30.0
  device: cpu
  mix: []
  randomize:
    dynamics: 0.1
    latency: 0.1
    lidar_noise: 0.02
    velocity_noise: 0.02
infer:
  model: latest
  episodes: null
  safety: false
  gif: false
  csv: false
serve:
  walls: true
  jitter: 0.0
options: {}
