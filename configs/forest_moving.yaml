# The default recipe for `forest_moving`. One scan does not show which trunks move, so it keeps more room from all.

environment: forest_moving

task:
  margin: 0.7
  reward: {progress: 0.1}

agent:
  pool_size: 500000
  imitation: 0.3
  k: {end: 0.05}
  learning_rate_factor: {over: 280000}

train:
  seconds: 600
  evaluate_every: 1e6
