"""The three questions asked of any world: how much room is here, is this path free, and what do these rays hit.

`solids` is (bounds, shapes, starts, tiling, cells, pose), with `shapes` and `starts` batched over world slots.
`moving` is `Traffic.shapes`, in which each `team` of drones has a world.
"""

import math
from typing import Any

import numpy as np

from uavel.kernels import Array, kernel
from uavel.world.grid import grid_distance, shorten_rays_on_grid
from uavel.world.shapes import ABSENT, DX, DY, KIND, PER_DX, PER_LEVEL, shape_distance, shorten_rays
from uavel.world.tiles import gather

Solids = tuple[Any, ...]

CONTACT = 1e-3  # m; a hull this near a surface is touching it
FREE = 2.0  # a sweep's answer when nothing is touched


@kernel
def _obstacle_distance(
    shapes: Array, found: Array, count: int, cells: Array, pose: Any, x: float, y: float, z: float, cap: float
) -> float:
    for index in range(count):
        cap = min(cap, shape_distance(shapes, found[index], x, y, z))
    return grid_distance(cells, pose, x, y, z, cap) if cells.size else cap


@kernel
def clearances(solids: Solids, slot: int, points: Array, cap: float) -> Array:
    """From each point to the nearest obstacle, up to `cap`. The bounds do not count."""
    _, all_shapes, all_starts, tiling, cells, pose = solids
    shapes, starts = all_shapes[slot], all_starts[slot]
    found, result = np.empty(len(shapes) + 1, np.int64), np.empty(len(points))
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        count = gather(shapes, starts, tiling, x, y, cap, found)
        result[index] = _obstacle_distance(shapes, found, count, cells, pose, x, y, z, cap)
    return result


@kernel
def next_pair(solids: Solids, slot: int, pairs: Array, first: int, apart: tuple[float, float], rooms: Array) -> int:
    """The next of pairs[first:], [n, 2, 3], whose ends are that far apart and each have their room. Else −1."""
    for index in range(first, len(pairs)):
        ends, square = pairs[index], 0.0
        for axis in range(3):
            square += (ends[1, axis] - ends[0, axis]) ** 2
        if apart[0] <= math.sqrt(square) <= apart[1]:
            room = clearances(solids, slot, ends, max(rooms[0], rooms[1]))
            if room[0] >= rooms[0] and room[1] >= rooms[1]:
                return index
    return -1


@kernel
def sweep(solids: Solids, slot: int, start: Any, end: Any, radius: float, found: Array) -> float:
    """The share of a straight path that a ball flies before it touches anything, the bounds included, or FREE.

    It advances by the room around it, so it cannot step over a wall, however thin.
    """
    bounds, all_shapes, all_starts, tiling, cells, pose = solids
    shapes = all_shapes[slot]
    dx, dy, dz = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    length = math.sqrt(dx * dx + dy * dy + dz * dz)
    reach = length / 2 + radius + 2 * CONTACT
    count = gather(shapes, all_starts[slot], tiling, start[0] + dx / 2, start[1] + dy / 2, reach, found)
    flown = 0.0
    while True:
        share = flown / length if length > 0 else 0.0
        x, y, z = start[0] + share * dx, start[1] + share * dy, start[2] + share * dz
        room = min(x - bounds[0, 0], y - bounds[0, 1], z - bounds[0, 2])
        room = min(room, bounds[1, 0] - x, bounds[1, 1] - y, bounds[1, 2] - z)
        room = min(room, length - flown + radius + 2 * CONTACT)
        room = _obstacle_distance(shapes, found, count, cells, pose, x, y, z, room) - radius
        if room < CONTACT:
            return share
        if flown + room > length + CONTACT:
            return FREE
        flown = min(flown + room, length)


@kernel
def sweep_paths(solids: Solids, slots: Array, drones: Array, paths: Array, radius: float, touched: Array) -> None:
    """Flies each drone's path [points, 3]. On contact, the path's last point becomes the place of contact."""
    found = np.empty(solids[1].shape[1] + 1, np.int64)
    for drone in drones:
        touched[drone] = False
        for leg in range(paths.shape[1] - 1):
            start = (paths[drone, leg, 0], paths[drone, leg, 1], paths[drone, leg, 2])
            end = (paths[drone, leg + 1, 0], paths[drone, leg + 1, 1], paths[drone, leg + 1, 2])
            share = sweep(solids, slots[drone], start, end, radius, found)
            if share != FREE:
                touched[drone] = True
                for axis in range(3):
                    paths[drone, -1, axis] = start[axis] + share * (end[axis] - start[axis])
                break


@kernel
def aim_rays(bounds: Array, origin: Array, rotation: Array, directions: Array, rays: Array, ranges: Array) -> None:
    """Turns unit `directions` [3, rays] into a ray bundle in the world, and cuts `ranges` short at the bounds."""
    single, tiny = np.float32, np.float32(1e-9)
    for axis in range(3):
        a, b, c = single(rotation[axis, 0]), single(rotation[axis, 1]), single(rotation[axis, 2])
        back, ahead = single(bounds[0, axis] - origin[axis]), single(bounds[1, axis] - origin[axis])
        for ray in range(len(ranges)):
            step = a * directions[0, ray] + b * directions[1, ray] + c * directions[2, ray]
            rays[DX + axis, ray] = step if abs(step) > tiny else tiny
        for ray in range(len(ranges)):
            per_step = single(1) / rays[DX + axis, ray]
            rays[PER_DX + axis, ray] = per_step
            ranges[ray] = max(min(ranges[ray], max(back * per_step, ahead * per_step)), single(0))
    for ray in range(len(ranges)):
        rays[PER_LEVEL, ray] = single(1) / (rays[DX, ray] * rays[DX, ray] + rays[DY, ray] * rays[DY, ray])


@kernel
def meets(moving: Array, team: int, drone: int, index: int) -> bool:
    """Whether one of the `moving` shapes of the drone's world is there, and is not the drone itself."""
    is_own = team > 1 and index == moving.shape[1] - team + drone % team
    return not is_own and moving[drone // team, index, KIND] != ABSENT


@kernel
def cast(
    solids: Solids,
    moving: Array,
    team: int,
    slots: Array,
    drones: Array,
    origins: Array,
    rotations: Array,
    directions: Array,
    reach: float,
    ranges: Array,
) -> None:
    """Fills ranges[drone] for unit `directions` [3, rays] in each drone's own frame. The bounds are walls."""
    bounds, all_shapes, all_starts, tiling, cells, pose = solids
    found = np.empty(all_shapes.shape[1] + 1, np.int64)
    rays = np.empty((7, directions.shape[1]), np.float32)
    for drone in drones:
        shapes, own = all_shapes[slots[drone]], ranges[drone]
        own[:] = reach
        aim_rays(bounds, origins[drone], rotations[drone], directions, rays, own)
        x, y, z = origins[drone, 0], origins[drone, 1], origins[drone, 2]
        for index in range(gather(shapes, all_starts[slots[drone]], tiling, x, y, reach, found)):
            shorten_rays(shapes, found[index], x, y, z, rays, own, 0, len(own))
        for index in range(moving.shape[1]):
            if meets(moving, team, drone, index) and shape_distance(moving[drone // team], index, x, y, z) < reach:
                shorten_rays(moving[drone // team], index, x, y, z, rays, own, 0, len(own))
        if cells.size:
            shorten_rays_on_grid(cells, pose, x, y, z, rays, own)
