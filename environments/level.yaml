# Any AirSim level: this says where to fly, and nothing of what is there. Starts and goals are found by probing.
# The origin is the level's PlayerStart; x is AirSim's X, y is its −Y, and z is up.
bounds: {min: [-30, -30, 0], max: [30, 30, 8]}
mission:
  start_height: [1.5, 5]
  start_clearance: 0.7
  goal_height: [1.5, 5]
  goal_clearance: 0.7
  distance: [15, 40]
