# A world written out by hand: copy it to make your own. Metres, with z up.
bounds: {min: [-20, -20, 0], max: [20, 20, 8]}    # leaving them is a crash; sensors see them as walls
obstacles:
  - {shape: cylinder, center: [-8, 0.3], radius: 0.5, height: 8}
  - {shape: cylinder, center: [3, 4], radius: 0.3, height: 8}
  - {shape: cylinder, center: [2, -3], radius: 0.8, height: 5}
  - {shape: box, min: [8, -1, 0], max: [10, 2, 6]}
  - {shape: box, min: [-4, -12, 0], max: [4, -9, 3]}
  - {shape: sphere, center: [0, 9, 0], radius: 3}
start: [-15, 0, 2]     # optional: without them, free and mutually reachable places are drawn
goal: [15, 0, 2]
