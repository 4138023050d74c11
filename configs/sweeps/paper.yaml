# The paper's comparison at its three threat densities, cut to 500 episodes: about an hour on one core.
configs: [paper_mep_ddpg, paper_ddpg]
seeds: [1, 2, 3]
set:
  train.episodes: 500
  train.worlds: 10         # still an update a step in chunks of 50, with less of Python's time in each
  train.rollout: 5
  agent.eta.over: 250      # gone by the second half, as in the full run
parameters:
  environment: [threats_10, threats_20, threats_30]
cores: 1
