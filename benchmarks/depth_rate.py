"""Depth rays per second on one core, beside Embree on the same worlds and camera poses.

Run from the repository's root, on an idle machine: uv run --with embreex python -m benchmarks.depth_rate
Embree gets each world as triangles, with its scene built and its rays made before the clock starts. Ours makes its own
rays, and is timed through the backend's own call.
"""

import argparse
import statistics
import time

import numpy as np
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

WIDTH, HEIGHT, FOV = 64, 48, 90
WORLDS, SIDES = 64, 16  # a trunk's mesh has this many sides


def triangles(rows: np.ndarray) -> np.ndarray:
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


def measure(name: str, rounds: int) -> None:
    config, random = load_config("config", [f"environment={name}"]), np.random.default_rng(0)
    world = open_world(config)
    missions, drones = Missions(world, WORLDS, config.drone.radius), np.arange(WORLDS)
    origins = np.array([missions.draw(drone, drone).start for drone in range(WORLDS)])
    rotations = np.array([looking(random.uniform(-np.pi, np.pi), random.uniform(-0.2, 0.2)) for _ in drones])
    down, across = np.indices((HEIGHT, WIDTH)) + 0.5 - np.array([HEIGHT, WIDTH])[:, None, None] / 2
    rays = np.stack([np.ones_like(down), -across, -down], -1).reshape(-1, 3) / (1, *[focal_length(WIDTH, FOV)] * 2)
    scenes, walls = [], shapes.box(*world.bounds)
    for drone in drones:
        TriangleMesh(
            scene := rtcore_scene.EmbreeScene(), triangles(np.vstack([missions.geometry.shapes(drone), walls]))
        )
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
    for _ in range(rounds):
        for render, own in rates.items():
            began = time.perf_counter()
            render()
            own.append(depths.size / (time.perf_counter() - began) / 1e6)
    uavel, embree = map(statistics.median, rates.values())
    print(
        f"{name}: UAVEL {uavel:.1f}, Embree {embree:.1f} M rays/s: {uavel / embree:.1f}×. {agreement:.1%} agree to 5 cm"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    for world in ("forest", "rooms"):
        measure(world, parser.parse_args().rounds)
