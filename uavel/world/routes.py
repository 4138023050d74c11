"""Shortest paths on a lattice of the places where the drone fits: at one height, or at all."""

import heapq
import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.world.geometry import Geometry

MAX_NODES, MAX_NODES_IN_LAYERS = 4_000_000, 1_500_000
_CHEAP_NODES = 20_000  # a small map gets this many, however wide the drone
# With knight's moves, a lattice path is at most 2.8 % longer than the straight line.
_LEVEL_MOVES = [(x, y, 0) for x in range(-2, 3) for y in range(-2, 3) if math.gcd(x, y) == 1]
_MOVES = np.array([*_LEVEL_MOVES, (0, 0, 1), (0, 0, -1)])
_LONGEST_MOVE = math.sqrt(5)  # and the distance between layers
_CRAMPED = 4.0  # what a way with no room at all counts for, beyond its length
_NEAR = 6  # nodes to each side, in which a place looks for one to join


class RouteMap:
    """The plan of slot 0. Nodes are numbered row by row, and layer by layer."""

    def __init__(self, geometry: Geometry, height: float | None, radius: float, room: float) -> None:
        """With no `height`, it has layers. `room` is the most clearance, from the drone's centre, that is of use."""
        from scipy import ndimage  # slow to import, and only maps need it

        (low, high), size = geometry.bounds, geometry.bounds[1] - geometry.bounds[0]
        area = size[0] * size[1]
        fine = min(0.4 * radius, math.sqrt(area / _CHEAP_NODES))
        fewest = math.cbrt(size.prod() / _LONGEST_MOVE / MAX_NODES_IN_LAYERS) if height is None else 0
        self.spacing = max(fine, 0.04, math.sqrt(area / MAX_NODES), fewest)
        self._steps = self.spacing * np.array([1, 1, _LONGEST_MOVE])
        # Two blocked rings keep every move inside the lattice.
        self._corner = np.array([*(low[:2] - 2 * self.spacing), low[2] if height is None else height])
        self._counts = np.ceil(size / self._steps).astype(int) + np.array([5, 5, 1])
        self._counts[2] = self._counts[2] if height is None else 1
        # Two nodes with this much room have a free line between them.
        needed = math.hypot(radius, _LONGEST_MOVE * self.spacing / 2) + 2e-3
        points, axes = self.points(np.arange(self._counts.prod())), 3 if height is None else 2
        walls = np.minimum(points - low, high - points)[:, :axes].min(axis=1)
        self.clearance = np.minimum(geometry.clearance(0, points, max(needed, room)), walls)
        self.open = self.clearance >= needed
        joins = np.zeros((3, 3, 3), bool)
        joins[1] = joins[:, 1, 1] = True
        self.region = ndimage.label(self.open.reshape(self._counts[::-1]), joins)[0].ravel()  # 0 where blocked
        self._lengths, self._parents = np.full(len(points), np.inf), np.zeros(len(points), np.int32)

    def points(self, nodes: Array) -> Array:
        return self._corner + self._steps * np.stack(np.unravel_index(nodes, self._counts[::-1])[::-1], axis=-1)

    def places(self, nodes: Array) -> Array:
        return self.points(nodes)[..., :2]

    def nodes(self, places: Array) -> Array:
        """The nearest node of the first layer to each (x, y); a blocked one for places off the plan."""
        cells = np.clip(np.rint((places - self._corner[:2]) / self.spacing).astype(int), 0, self._counts[:2] - 1)
        return cells[..., 1] * self._counts[0] + cells[..., 0]

    def nearest_open(self, place: Array, geometry: Geometry, radius: float) -> int:
        """The nearest that the drone can fly straight to, or −1."""
        middle = np.rint((place[:3] - self._corner) / self._steps).astype(int).clip(0, self._counts - 1)
        spans = (
            np.arange(max(at - _NEAR, 0), min(at + _NEAR + 1, n)) for at, n in zip(middle, self._counts, strict=True)
        )
        nodes = np.ravel_multi_index(np.ix_(*[*spans][::-1]), self._counts[::-1]).ravel()
        nodes = nodes[self.open[nodes]]
        points = self.points(nodes)
        points[:, 2] = points[:, 2] if self._counts[2] > 1 else place[2]
        nearest = np.argsort(np.square(points - place[:3]).sum(axis=1), kind="stable")[:50]
        return next((int(nodes[n]) for n in nearest if geometry.is_free(0, place[:3], points[n], radius)), -1)

    def length(self, start: int, goal: int, limit: float) -> float:
        """Of the shortest path, or infinity if it is over `limit`."""
        node, length = self._search(start, goal, limit) if self._are_joined(start, goal) else (-2, 0)
        return length if node == goal else math.inf

    def farthest(self, start: int, limit: float = math.inf) -> tuple[int, float]:
        return self._search(start, -1, limit)

    def roomy_path(self, start: int, goal: int, radius: float, comfort: float) -> Array:
        """The nodes of a short way that keeps `comfort` from obstacles where it can. Empty if there is none."""
        if not self._are_joined(start, goal) or self._search(start, goal, math.inf, (radius, comfort))[0] != goal:
            return np.zeros(0, int)
        nodes = [goal]
        while nodes[-1] != start:
            nodes.append(int(self._parents[nodes[-1]]))
        return np.array(nodes[::-1])

    def _are_joined(self, start: int, goal: int) -> bool:
        return min(start, goal) >= 0 and self.region[start] == self.region[goal]

    def _search(
        self, start: int, goal: int, limit: float, rooms: tuple[float, float] = (-1.0, 0.0)
    ) -> tuple[int, float]:
        lattice = (self.open, self.clearance, self._counts, self._lengths, self._parents)
        node, steps = _search(*lattice, start, goal, limit / self.spacing, rooms)
        return node, steps * self.spacing


@kernel
def _search(
    is_open: Array,
    clearance: Array,
    counts: Array,
    lengths: Array,
    parents: Array,
    start: int,
    goal: int,
    limit: float,
    rooms: tuple[float, float],
) -> tuple[int, float]:
    """A* or, with no goal, Dijkstra. Returns the last node settled, and leaves `lengths` as it found it.

    A move counts for more the further its clearance is below the second of `rooms`, down to the first.
    """
    columns, layer = counts[0], counts[0] * counts[1]
    frontier, touched = [(0.0, 0.0, start)], [start]
    lengths[start] = 0.0
    last, last_length = start, 0.0
    while frontier and last != goal:
        _, length, node = heapq.heappop(frontier)
        if length > lengths[node]:
            continue
        last, last_length = node, length
        to_x, to_y = goal % columns - node % columns, goal % layer // columns - node % layer // columns
        to_z = goal // layer - node // layer
        for move in range(len(_MOVES) if counts[2] > 1 else len(_MOVES) - 2):
            east, north, up = _MOVES[move, 0], _MOVES[move, 1], _MOVES[move, 2]
            neighbour = node + up * layer + north * columns + east
            if not (0 <= neighbour < len(is_open) and is_open[neighbour]):
                continue
            cramped = max(rooms[1] - clearance[neighbour], 0.0) / (rooms[1] - rooms[0])
            longer = length + math.sqrt(east * east + north * north + 5 * up * up) * (1 + _CRAMPED * cramped * cramped)
            if longer < lengths[neighbour] - 1e-9:
                left = _open_length(to_x - east, to_y - north) + _LONGEST_MOVE * abs(to_z - up) if goal >= 0 else 0.0
                if longer + left <= limit:
                    lengths[neighbour], parents[neighbour] = longer, node
                    touched.append(neighbour)
                    heapq.heappush(frontier, (longer + left - 1e-6 * longer, longer, neighbour))  # ties: go deep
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
