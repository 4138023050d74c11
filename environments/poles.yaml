# A dense field of thin poles, with gaps that are mostly under a metre. Fly it with a small drone: drone.radius=0.2.
bounds: {min: [-8, -8, 0], max: [8, 8, 4]}
scatter:
  - {shape: cylinder, count: 260, radius: [0.03, 0.12]}
mission:
  start_clearance: 0.3
  goal_clearance: 0.3
  goal_radius: 0.5
  distance: [10, 20]
