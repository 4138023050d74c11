# The MEP-DDPG paper's world with 10 threats, for the point mass. Units are metres and seconds.
bounds: {min: [-60000, -45000, 0], max: [60000, 45000, 10000]}
scatter:
  - {shape: sphere, count: 10, radius: [5000, 10000]}
mission:
  start_height: 3000
  start_clearance: 2000
  start_speed: 50
  goal_height: 0
  goal_clearance: 3000
  goal_radius: 3000
  distance: [50000, 200000]
  time_limit: 3000
