# The paper's comparison at full length: 5,000 episodes of each, at 20 threats.
configs: [paper_mep_ddpg, paper_ddpg]
seeds: [1]
