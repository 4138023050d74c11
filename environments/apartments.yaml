# A floorplan from a plain image, with some things in it that the plan does not show. Its doors suit drone.radius=0.2.
map: {file: apartments.png, resolution: 0.05}
scatter:
  - {shape: cylinder, count: 25, radius: [0.05, 0.25]}
  - {shape: box, count: 15, width: [0.3, 0.8], height: [0.8, 2.5]}
mission: {distance: [2, 14]}
