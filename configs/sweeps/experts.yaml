# What the expert pools are worth in our own recipe: no expert, one, or two, on `forest`.
configs: [config]
seeds: [1, 2, 3]
set:
  train: {seconds: null, steps: 200000, evaluate_every: 10000, evaluate_episodes: 300}
variants:
  no_expert: {agent.type: ddpg}
  one_expert: {}
  two_experts:
    agent.experts: {bold: {}, cautious: {speed: 0.7, safe_distance: 0.6}}
