# Trunks and floating boxes, drawn anew for each episode. Units are metres and seconds.
bounds: {min: [-20, -20, 0], max: [20, 20, 8]}
scatter:
  - {shape: cylinder, count: 240, radius: [0.15, 0.5]}
  - {shape: box, count: 40, width: [1, 3], height: [0.3, 1], floating: true}
mission:
  start_height: [1, 5]
  start_clearance: 0.7
  goal_height: [1, 5]
  goal_clearance: 0.7
  goal_radius: 1
  distance: [25, 60]
  time_limit: 60
