# The MEP-DDPG paper's first test: two threats appear on the way. Fly it with the `threats` config.
bounds: {min: [-60000, -45000, 0], max: [60000, 45000, 10000]}
obstacles:
  - {shape: sphere, center: [20000, -500, 0], radius: 5000, change: {appears: 250, appears_within: 3000}}
  - {shape: sphere, center: [-31000, 1300, 0], radius: 5000, change: {appears: 900, appears_within: 3000}}
scatter:
  - {shape: sphere, count: 10, radius: [5000, 10000]}
start: [50000, 1000, 3000]
goal: [-43000, -500, 0]
mission: {start_clearance: 2000, start_speed: 50, goal_clearance: 3000, goal_radius: 3000, time_limit: 3000}
