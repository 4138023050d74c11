# One floor of furnished rooms, drawn anew for each episode. The benchmark flies it with drone.max_speed=2.
bounds: {min: [-15, -15, 0], max: [15, 15, 3]}
rooms: {count: [9, 16], door_width: [1.6, 2.4]}
scatter:
  - {shape: box, count: 20, width: [0.5, 2], height: [0.5, 2.2]}
  - {shape: cylinder, count: 10, radius: [0.15, 0.4]}
mission:
  start_height: [1, 2]
  goal_height: [1, 2]
  distance: [10, 45]
  time_limit: 120
