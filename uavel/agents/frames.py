"""The images of the pools. Each is stored once, as bytes, and transitions hold its number."""

from collections.abc import Callable, Iterable

import numpy as np

from uavel.kernels import Array
from uavel.storage import State

MOST_FRAMES = 2**24  # a float32 holds each number below this exactly
_BLOCK = 4096


class Frames:
    """The lowest free numbers are taken first, so memory is touched only for as many frames as are in use."""

    def __init__(self, shape: tuple[int, ...], most: int, in_use: Callable[[], Iterable[Array]]) -> None:
        """`in_use` lists the numbers that are still referred to, of which there are at most `most`."""
        self.images, self._in_use = np.zeros((most + 1, *shape), np.uint8), in_use
        self._free = np.zeros(0, np.int64)
        self._top = 0

    def add(self, images: Array) -> Array:
        """Their numbers. They must be in use by the next call."""
        if len(self._free) < len(images):
            wanted = max(len(images), _BLOCK, self._top // 50)  # so that the search costs the same for any size of pool
            is_free = np.ones(min(self._top + wanted, len(self.images)), bool)
            for numbers in self._in_use():
                is_free[numbers.astype(np.int64)] = False
            self._free = np.flatnonzero(is_free)[:wanted]
        numbers, self._free = self._free[: len(images)], self._free[len(images) :]
        self.images[numbers], self._top = images, max(self._top, int(numbers.max(initial=0)) + 1)
        return numbers

    def state(self) -> State:
        """The blocks are views, to spare memory: save them before the next step."""
        blocks = {
            str(first): self.images[first : min(first + _BLOCK, self._top)] for first in range(0, self._top, _BLOCK)
        }
        return {"blocks": blocks, "free": self._free.copy(), "top": self._top}

    def restore(self, state: State) -> None:
        """It takes each block out of `state` as it goes, so that the frames are never held twice."""
        self._free, self._top = state["free"].copy(), state["top"]
        while state["blocks"]:
            first, block = state["blocks"].popitem()
            self.images[int(first) :][: len(block)] = block
