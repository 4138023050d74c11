# DDPG as published: paper_mep_ddpg.yaml without its expert (Hu et al., Sensors 20(7):1890, 2020).
# docs/algorithms.md lists what we chose where the paper is silent. For a policy that flies well, use threats.yaml.

environment: threats_20

drone: {type: point_mass, radius: 0, max_speed: 103, control_period: 1}
lidar: {range: 50000, azimuths: 8, fov_deg: 140, channels: 4, elevation_deg: [-15, 15]}

task:
  observation: paper_closeness    # `paper` divides the ranges by 50 km instead, and learns less well
  scale: 2000
  frame: world
  reward:                  # equation 15
    arrival: 100
    collision: 200
    progress: 20
    heading: 20
    low: 1                 # the paper's 10, 40 and 10, on terms scaled to at most 0.1
    openness: 4
    speed: 1
    time: 0
    closeness: 0

agent:
  type: ddpg
  hidden: [100, 100]
  gamma: 0.9
  actor_learning_rate: 1e-4
  critic_learning_rate: 1e-3
  actor_tau: 0.1
  critic_tau: 0.2
  batch_size: 256
  noise: 0.2
  pool_size: 50000
  # Our additions, switched off.
  learning_rate_factor: 1
  n_step: 1
  saturation_penalty: 0
  imitation: 0
  twin_critics: false
  averaging: 0
  caution: 1

train:
  episodes: 5000
  worlds: 1
  rollout: 50              # one update a step, in chunks of 50
  updates: 50
  randomize: {dynamics: 0, latency: 0}
  evaluate_every: 100000
  evaluate_episodes: 100
