# `forest`, with 30 of its 240 trunks moving at up to 1 m/s.
bounds: {min: [-20, -20, 0], max: [20, 20, 8]}
scatter:
  - {shape: cylinder, count: 210, radius: [0.15, 0.5]}
  - {shape: cylinder, count: 30, radius: [0.15, 0.5], change: {speed: [0, 1]}}
  - {shape: box, count: 40, width: [1, 3], height: [0.3, 1], floating: true}
mission:
  start_height: [1, 5]
  start_clearance: 0.7
  goal_height: [1, 5]
  goal_clearance: 0.7
  goal_radius: 1
  distance: [25, 60]
  time_limit: 60
