# The MEP-DDPG paper's second test: the target jumps three times, early if the drone is about to arrive.
# Fly it with the `threats` config.
bounds: {min: [-60000, -45000, 0], max: [60000, 45000, 10000]}
scatter:
  - {shape: sphere, count: 10, radius: [5000, 10000]}
start: [20000, 20000, 3000]
goals:
  - {position: [-17000, -41000, 0], jumps_at: 900, jumps_within: 500}
  - {position: [-45000, 30000, 0], jumps_at: 1800, jumps_within: 500}
  - {position: [15000, 20000, 0], jumps_at: 2700, jumps_within: 500}
  - [50000, -40000, 0]
mission: {start_clearance: 2000, start_speed: 50, goal_clearance: 3000, goal_radius: 3000, time_limit: 5000}
