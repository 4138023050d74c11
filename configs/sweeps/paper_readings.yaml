# Readings of what the paper leaves open. The paper configs ship `closeness_small_bonuses`.
configs: [paper_mep_ddpg, paper_ddpg]
seeds: [0]
set:
  train: {episodes: null, steps: 200000, evaluate_every: 50000}
  agent.eta: {start: 0.9, end: 0, over: 100000, unit: steps}
  task: {observation: paper, reward: {low: 10, openness: 40, speed: 10}}
variants:
  plain: {}
  step_terms_tenth: {task.reward: {progress: 2, heading: 2, low: 1, openness: 4, speed: 1}}
cores: 1
