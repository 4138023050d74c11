"""The map of a level that has none: it builds up from the lidar's hits as a flight goes on."""

import numpy as np

from uavel.engine.flight import Flight
from uavel.hal.backend import Scene
from uavel.kernels import Array

_CELLS = 250  # along the longest side; one point is kept for each


class SensedMap:
    def __init__(self) -> None:
        self._scene: Scene | None = None
        self._points, self._next = np.zeros((0, 3)), 0
        self._taken: set[bytes] = set()

    def points(self, flight: Flight, frame: int) -> Array:
        """Those of earlier flights, and this flight's up to `frame`. The same array until there are new ones."""
        scene = flight.scene
        if scene is not self._scene:
            self._scene, self._next, self._taken = scene, 0, set()
            self._points = np.zeros((0, 3)) if scene.sensed is None else scene.sensed
        if frame >= self._next and scene.sensed is not None:
            hits, self._next = flight.sensed(self._next, frame), frame + 1
            cells = (hits * (_CELLS / (scene.bounds[1] - scene.bounds[0]).max())).astype(np.int32)
            new = {
                key: hit for cell, hit in zip(cells, hits, strict=True) if (key := cell.tobytes()) not in self._taken
            }
            self._taken.update(new)
            self._points = np.vstack([self._points, *new.values()])
        return self._points
