# Readings of what the paper leaves open, on short runs. The paper configs have `closeness_small_bonuses`.
configs: [paper_mep_ddpg, paper_ddpg]
seeds: [0]
set:
  train: {episodes: null, steps: 200000, evaluate_every: 50000}
  agent.eta: {start: 0.9, end: 0, over: 100000, unit: steps}
  task.observation: paper
  task.reward.low: 10
  task.reward.openness: 40
  task.reward.speed: 10
variants:
  plain: {}
  step_terms_tenth: {task.reward.progress: 2, task.reward.heading: 2, task.reward.low: 1, task.reward.openness: 4, task.reward.speed: 1}
  heading_leads: {task.reward.progress: 2, task.reward.low: 0.1, task.reward.openness: 0.4, task.reward.speed: 0.1}
  progress_tenfold: {task.reward.progress: 200}
  openness_fivefold: {task.reward.openness: 200}
  steps_of_4_s: {drone.control_period: 4}
  closeness: {task.observation: paper_closeness}
  closeness_small_bonuses: {task.observation: paper_closeness, task.reward.low: 1, task.reward.openness: 4, task.reward.speed: 1}
  closeness_heading_leads: {task.observation: paper_closeness, task.reward.progress: 2, task.reward.low: 1, task.reward.openness: 4, task.reward.speed: 1}
cores: 1
