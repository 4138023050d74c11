"""Depth rays a second on one core, beside Embree on the same worlds and camera poses.

Embree gets each world as triangles, with its scene built and its rays made before the clock starts. Ours makes its own
rays, and is timed through the backend's own call.
"""

import statistics
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.peers.environments import call
from benchmarks.peers.table import Row

WIDTH, HEIGHT, FOV = 64, 48, 90
WORLDS, SIDES = 64, 16  # a trunk's mesh has this many sides


def contest(options: Namespace) -> Iterator[Row]:
    for world in ["forest", "rooms", "apartments"] + ([str(options.map.resolve())] if options.map else []):
        rounds = [call(both, world, seed, peer="embree", cores=1) for seed in options.seeds]
        own, theirs, _ = map(list, zip(*rounds, strict=True))
        yield Row(f"Million depth rays a second in `{Path(world).stem}`", own, "Embree", theirs, 2)


def wall_triangles(grid, ground: float) -> np.ndarray:
    """A floorplan's walls: two triangles for each straight run of faces between free and solid cells."""
    solid, ends = grid.cells[0] == 0, []
    for axis, cells in enumerate((solid, solid.T)):
        lines, places = np.nonzero(np.diff(np.diff(cells, axis=0), prepend=False, append=False))
        ends.append(np.column_stack([places, lines + 1])[:, :: 1 - 2 * axis])
    first, last = grid.to_world(np.concatenate(ends)).reshape(-1, 2, 2).transpose(1, 0, 2)
    a, b, c, d = (np.insert(end, 2, z, axis=1) for z in (ground, grid.pose[5]) for end in (first, last))
    return np.concatenate([np.stack([a, b, d], 1), np.stack([a, d, c], 1)]).astype(np.float32)


def triangles(rows: np.ndarray) -> np.ndarray:
    from uavel.world import shapes

    parts = []
    for row in rows:
        is_box = row[shapes.KIND] == shapes.BOX
        angles = (np.arange(count := 4 if is_box else SIDES) + 0.5) * 2 * np.pi / count
        ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * (np.sqrt(2) if is_box else 1)
        up = np.array([0, 0, 1.0])
        a, b, middle = ring, np.roll(ring, 1, axis=0), 0 * ring
        faces = [
            (a - up, b - up, b + up),
            (a - up, b + up, a + up),
            (a + up, b + up, middle + up),
            (a - up, b - up, middle - up),
        ]
        parts.append(row[shapes.CENTRE] + row[shapes.HALF] * np.concatenate([np.stack(face, 1) for face in faces]))
    return np.concatenate(parts).astype(np.float32)


def both(name: str, seed: int) -> tuple[float, float, float]:
    """Our rate, Embree's, and the share of pixels on which the two agree to 5 cm."""
    from embreex import rtcore_scene
    from embreex.mesh_construction import TriangleMesh

    from uavel.config.loading import load_config
    from uavel.engine.setup import open_world
    from uavel.hal.analytic.camera import Lens
    from uavel.hal.optics import focal_length
    from uavel.render.camera import looking
    from uavel.world import shapes
    from uavel.world.geometry import STILL
    from uavel.world.missions import Missions

    config, random = load_config("config", [f"environment={name}"]), np.random.default_rng(seed)
    world = open_world(config)
    missions, drones = Missions(world, WORLDS, config.drone.radius), np.arange(WORLDS)
    origins = np.array([missions.draw(drone, seed * WORLDS + drone).start for drone in range(WORLDS)])
    rotations = np.array([looking(random.uniform(-np.pi, np.pi), random.uniform(-0.2, 0.2)) for _ in drones])
    down, across = np.indices((HEIGHT, WIDTH)) + 0.5 - np.array([HEIGHT, WIDTH])[:, None, None] / 2
    rays = np.stack([np.ones_like(down), -across, -down], -1).reshape(-1, 3) / (1, *[focal_length(WIDTH, FOV)] * 2)
    scenes, walls = [], shapes.box(*world.bounds)
    for drone in drones:
        if world.is_random or not drone:
            mesh = triangles(np.vstack([missions.geometry.shapes(drone), walls]))
            mesh = np.concatenate([mesh, wall_triangles(world.grid, world.bounds[0, 2])]) if world.grid else mesh
            TriangleMesh(scene := rtcore_scene.EmbreeScene(), mesh)
        scenes.append(
            (scene, np.tile(np.float32(origins[drone]), (len(rays), 1)), np.float32(rays @ rotations[drone].T))
        )
    lens, depths = Lens(WIDTH, HEIGHT, FOV), np.zeros((WORLDS, HEIGHT, WIDTH), np.float32)

    def ours() -> np.ndarray:
        lens.measure(missions.geometry, STILL, missions.slots, drones, (origins, rotations), depths)
        return depths

    def theirs() -> list:
        return [scene.run(starts, directions, query="DISTANCE") for scene, starts, directions in scenes]

    agreement = np.mean(np.abs(ours().reshape(WORLDS, -1) - theirs()) < 0.05)
    rates: dict = {ours: [], theirs: []}
    for _ in range(21):
        for render, own in rates.items():
            began = time.perf_counter()
            render()
            own.append(depths.size / (time.perf_counter() - began) / 1e6)
    return *map(statistics.median, rates.values()), agreement
