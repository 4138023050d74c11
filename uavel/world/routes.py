"""Shortest paths over a floorplan, on a lattice of the places where the drone fits."""

import heapq
import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.world.geometry import Geometry

MAX_NODES = 4_000_000
_CHEAP_NODES = 20_000  # a small map gets this many, however wide the drone
# With knight's moves, a lattice path is at most 2.8 % longer than the straight line.
_MOVES = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3) if math.gcd(x, y) == 1])
_LONGEST_MOVE = math.sqrt(5)


class RouteMap:
    """The plan of slot 0 at one height. Nodes are numbered row by row."""

    def __init__(self, geometry: Geometry, height: float, radius: float, room: float) -> None:
        """`room` is the most clearance, from the drone's centre, that a caller will ask about."""
        from scipy import ndimage  # slow to import, and only maps need it

        low, size = geometry.bounds[0, :2], (geometry.bounds[1] - geometry.bounds[0])[:2]
        fine = min(0.4 * radius, math.sqrt(size.prod() / _CHEAP_NODES))
        self.spacing = max(fine, 0.04, math.sqrt(size.prod() / MAX_NODES))
        self._corner = low - 2 * self.spacing  # two blocked rings keep every move inside the lattice
        self._columns, self._rows = (np.ceil(size / self.spacing).astype(int) + 5).tolist()
        # Two nodes with this much room have a free line between them.
        needed = math.hypot(radius, _LONGEST_MOVE * self.spacing / 2) + 2e-3
        places = self.places(np.arange(self._columns * self._rows))
        points = np.column_stack([places, np.full(len(places), height)])
        walls = np.minimum(places - low, low + size - places).min(axis=1)
        self.clearance = np.minimum(geometry.clearance(0, points, max(needed, room)), walls)
        self.open = self.clearance >= needed
        labels, _ = ndimage.label(self.open.reshape(self._rows, self._columns), np.ones((3, 3)))
        self.region = labels.ravel()  # 0 where blocked
        self._lengths = np.full(len(places), np.inf)

    def places(self, nodes: Array) -> Array:
        return self._corner + self.spacing * np.stack([nodes % self._columns, nodes // self._columns], axis=-1)

    def nodes(self, places: Array) -> Array:
        """The nearest node to each (x, y); a blocked one for places off the plan."""
        cells = np.rint((places - self._corner) / self.spacing).astype(int)
        cells = np.clip(cells, 0, (self._columns - 1, self._rows - 1))
        return cells[..., 1] * self._columns + cells[..., 0]

    def nearest_open(self, place: Array) -> int:
        nodes = np.flatnonzero(self.open)
        return int(nodes[np.square(self.places(nodes) - place[:2]).sum(axis=1).argmin()])

    def length(self, start: int, goal: int, limit: float) -> float:
        """Of the shortest path, or infinity if it is over `limit`."""
        node, length = self._search(start, goal, limit)
        return length if node == goal else math.inf

    def farthest(self, start: int) -> tuple[int, float]:
        return self._search(start, -1, math.inf)

    def _search(self, start: int, goal: int, limit: float) -> tuple[int, float]:
        node, steps = _search(self.open, self._columns, start, goal, limit / self.spacing, self._lengths)
        return node, steps * self.spacing


@kernel
def _search(is_open: Array, columns: int, start: int, goal: int, limit: float, lengths: Array) -> tuple[int, float]:
    """A* or, with no goal, Dijkstra. Returns the last node settled, and leaves `lengths` as it found it."""
    frontier, touched = [(0.0, 0.0, start)], [start]
    lengths[start] = 0.0
    last, last_length = start, 0.0
    while frontier and last != goal:
        _, length, node = heapq.heappop(frontier)
        if length > lengths[node]:
            continue
        last, last_length = node, length
        to_x, to_y = goal % columns - node % columns, goal // columns - node // columns
        for move in range(len(_MOVES)):
            east, north = _MOVES[move, 0], _MOVES[move, 1]
            neighbour = node + north * columns + east
            longer = length + math.sqrt(east * east + north * north)
            if is_open[neighbour] and longer < lengths[neighbour] - 1e-9:
                estimate = longer + (_open_length(to_x - east, to_y - north) if goal >= 0 else 0.0)
                if estimate <= limit:
                    lengths[neighbour] = longer
                    touched.append(neighbour)
                    heapq.heappush(frontier, (estimate - 1e-6 * longer, longer, neighbour))  # ties: go deep
    for node in touched:
        lengths[node] = np.inf
    return last, last_length


@kernel
def _open_length(east: int, north: int) -> float:
    """The shortest lattice path with nothing in the way."""
    long, short = max(abs(east), abs(north)), min(abs(east), abs(north))
    if 2 * short <= long:
        return short * _LONGEST_MOVE + long - 2 * short
    return (long - short) * _LONGEST_MOVE + (2 * short - long) * math.sqrt(2)
