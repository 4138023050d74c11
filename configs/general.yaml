# One policy for many worlds, drone sizes and speeds. It fits the default config, and is how the shipped one is made.

environment: forest

# Narrow doors need a bolder pilot than forests do.
task:
  reward: {collision: 10, closeness: 0.25, time: 0.04}

agent:
  saturation_penalty: 0.03
  learning_rate_factor: {over: 120000}

train:
  steps: 6e6
  evaluate_episodes: 720
  randomize: {lidar_noise: 0.02}
  mix:
    - {environment: poles, radius: 0.2}
    - {environment: apartments, radius: 0.2, route: true}
    - {environment: forest_moving}
    - {environment: poles, radius: 0.15, max_speed: 1.5}
    - {environment: forest, radius: 0.45, max_speed: 2}
    - {environment: apartments, radius: 0.25, max_speed: 2, route: true}
    - {environment: forest}
    - {environment: rooms, radius: 0.3, max_speed: 2}
