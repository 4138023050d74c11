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


@kernel
def _place(start: Array, node: int, spacing: float) -> tuple[float, float, float]:
    return (
        start[0] + (node % _SIDE - _SIDE // 2) * spacing,
        start[1] + (node // _SIDE % _SIDE - _SIDE // 2) * spacing,
        start[2] + (node // _SIDE // _SIDE - _SIDE // 2) * spacing,
    )


@kernel
def is_connected(
    solids: Solids, slot: int, start: Array, goal: Array, radius: float, spacing: float, budget: int
) -> bool:
    """A greedy search over a lattice. Every leg is swept, so True is certain; False means that none was found."""
    found = np.empty(solids[1].shape[1] + 1, np.int64)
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
