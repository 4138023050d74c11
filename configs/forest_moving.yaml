# The default recipe for `forest_moving`. One scan does not show which trunks move, so it keeps more room from all.

environment: forest_moving

task:
  margin: 0.7
  reward: {progress: 0.1}

agent:
  learning_rate_factor: {over: 200000}

train:
  seconds: 600
