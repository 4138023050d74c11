"""The ground cells that each drone has been over in its episode. It knows this from its own position alone."""

import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.storage import State
from uavel.tasks.frame import to_world

_EMPTY = 0


class Visits:
    """A hash set for each drone, so its size follows the flight and not the world."""

    def __init__(self, drones: int, cell: float) -> None:
        self._cell, self._keys = cell, np.zeros((drones, 256), np.int64)
        self.counts = np.zeros(drones, np.int64)

    def begin(self, mask: Array, positions: Array) -> None:
        self._keys[mask] = self.counts[mask] = 0
        self.visit(mask, positions)

    def visit(self, mask: Array, positions: Array) -> Array:
        """Who has entered a new cell."""
        is_new, is_crowded = _visit(self._keys, self.counts, mask, positions, self._cell)
        if is_crowded:
            self._keys = _doubled(self._keys)
        return is_new

    def around(self, positions: Array, headings: Array, offsets: Array) -> Array:
        """[drones, places]: 1 where a place is in a cell not yet visited. `offsets` [places, 2] are in cells."""
        return _unvisited(self._keys, positions, headings, offsets, self._cell)

    def state(self) -> State:
        return {"keys": self._keys.copy(), "counts": self.counts.copy()}

    def restore(self, state: State) -> None:
        self._keys, self.counts[:] = state["keys"].copy(), state["counts"]


@kernel
def _key(x: float, y: float) -> int:
    """Never _EMPTY."""
    return ((math.floor(x) & 0x7FFFFFFF) << 31 | math.floor(y) & 0x7FFFFFFF) + 1


@kernel
def _find(keys: Array, key: int) -> int:
    """Where the key is, or would go."""
    place = ((key >> 31) * 40_503 + (key & 0x7FFFFFFF) * 2_654_435_761 >> 7) & len(keys) - 1
    while keys[place] != key and keys[place] != _EMPTY:
        place = place + 1 & len(keys) - 1
    return place


@kernel
def _visit(keys: Array, counts: Array, mask: Array, positions: Array, cell: float) -> tuple[Array, bool]:
    is_new = np.zeros(len(mask), np.bool_)
    for drone in range(len(mask)):
        if mask[drone]:
            key = _key(positions[drone, 0] / cell, positions[drone, 1] / cell)
            place = _find(keys[drone], key)
            is_new[drone], keys[drone, place] = keys[drone, place] == _EMPTY, key
            counts[drone] += is_new[drone]
    return is_new, 2 * counts.max() > keys.shape[1]


@kernel
def _doubled(keys: Array) -> Array:
    wider = np.zeros((len(keys), 2 * keys.shape[1]), np.int64)
    for drone in range(len(keys)):
        for key in keys[drone]:
            wider[drone, _find(wider[drone], key)] = key
    return wider


@kernel
def _unvisited(keys: Array, positions: Array, headings: Array, offsets: Array, cell: float) -> Array:
    result = np.empty((len(keys), len(offsets)), np.float32)
    for drone in range(len(keys)):
        cos, sin, own = math.cos(headings[drone]), math.sin(headings[drone]), keys[drone]
        for index in range(len(offsets)):
            east, north = to_world(cos, sin, offsets[index, 0], offsets[index, 1])
            key = _key(positions[drone, 0] / cell + east, positions[drone, 1] / cell + north)
            result[drone, index] = own[_find(own, key)] == _EMPTY
    return result
