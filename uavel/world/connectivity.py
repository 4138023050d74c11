"""Proves that a ball can fly from one place to another, by finding a way."""

import heapq
import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.world.queries import FREE, Solids, sweep

_SIDE = 1 << 20  # lattice coordinates are packed into one integer
_MOVES = ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1))
_LONGEST_CUT = 60  # points; each one more means a longer sweep
_LAYER_COST = 30.0  # in lattice steps: try well around an obstacle before trying over it
_SWERVES = np.exp(1j * np.radians([0, 20, -20, 40, -40, 65, -65, 90, -90, 130, -130]))
_STRIDES = 2 + 3 * (np.arange(40) * 0.618 % 1)  # in lattice steps; uneven, or it would pace to and fro


@kernel
def _place(start: Array, node: int, spacing: float) -> tuple[float, float, float]:
    return (
        start[0] + (node % _SIDE - _SIDE // 2) * spacing,
        start[1] + (node // _SIDE % _SIDE - _SIDE // 2) * spacing,
        start[2] + (node // _SIDE // _SIDE - _SIDE // 2) * spacing,
    )


@kernel
def _can_swerve_there(
    solids: Solids, slot: int, start: Array, goal: Array, radius: float, spacing: float, found: Array
) -> bool:
    """Heads for the goal, turning aside as little as it must. Among scattered obstacles that is usually enough."""
    here, target = (start[0], start[1], start[2]), (goal[0], goal[1], goal[2])
    for stride in _STRIDES:
        ahead = complex(goal[0] - here[0], goal[1] - here[1])
        share = stride * spacing / max(abs(ahead), stride * spacing)
        if share > 0.3 and sweep(solids, slot, here, target, radius, found) == FREE:
            return True
        for swerve in _SWERVES:
            move = share * ahead * swerve
            there = (here[0] + move.real, here[1] + move.imag, here[2] + share * swerve.real * (goal[2] - here[2]))
            if sweep(solids, slot, here, there, radius, found) == FREE:
                here = there
                break
    return False


@kernel
def is_connected(
    solids: Solids, slot: int, start: Array, goal: Array, radius: float, spacing: float, budget: int
) -> bool:
    """Every leg is swept, so True is certain. False means that a greedy search over a lattice found no way either."""
    found = np.empty(solids[1].shape[1] + 1, np.int64)
    has_grid = solids[4].size > 0
    if not has_grid and _can_swerve_there(solids, slot, start, goal, radius, spacing, found):
        return True
    first = (_SIDE // 2) * (1 + _SIDE + _SIDE * _SIDE)
    target = (goal[0], goal[1], goal[2])
    frontier = [(0.0, first, first)]
    reached = {-1}
    while frontier and len(reached) <= budget:
        _, node, parent = heapq.heappop(frontier)
        here = _place(start, node, spacing)
        if node in reached or sweep(solids, slot, _place(start, parent, spacing), here, radius, found) != FREE:
            continue
        reached.add(node)
        left = math.hypot(here[0] - goal[0], here[1] - goal[1])
        if (node == first or left < 4 * spacing) and sweep(solids, slot, here, target, radius, found) == FREE:
            return True
        for east, north, up in _MOVES:
            neighbour = node + east + _SIDE * (north + _SIDE * up)
            if neighbour not in reached:
                x, y, z = _place(start, neighbour, spacing)
                cost = math.sqrt((x - goal[0]) ** 2 + (y - goal[1]) ** 2) + _LAYER_COST * abs(z - start[2])
                heapq.heappush(frontier, (cost, neighbour, node))
    return False


@kernel
def is_free(solids: Solids, slot: int, start: Array, end: Array, radius: float) -> bool:
    found = np.empty(solids[1].shape[1] + 1, np.int64)
    return sweep(solids, slot, (start[0], start[1], start[2]), (end[0], end[1], end[2]), radius, found) == FREE


@kernel
def straightened(solids: Solids, points: Array, rooms: Array, radius: float) -> Array:
    """The corners of a way through slot 0, less those that can be cut while keeping nearly the room that they have."""
    is_kept, last, room = np.ones(len(points), np.bool_), 0, rooms[0]
    for index in range(1, len(points) - 1):
        room = min(room, rooms[index], rooms[index + 1])
        is_alike = (
            rooms[index + 1] < 1.3 * room and rooms[last] < 1.3 * room
        )  # a narrow place is no reason to hug a wall
        if (
            index - last < _LONGEST_CUT
            and is_alike
            and is_free(solids, 0, points[last], points[index + 1], max(0.95 * room, radius))
        ):
            is_kept[index] = False
        else:
            last, room = index, rooms[index]
    return points[is_kept]
