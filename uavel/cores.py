"""Shares a kernel's drones among the machine's cores. No drone's result depends on another's, so none changes."""

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from uavel.kernels import Array

_LEAST_SECONDS = 3e-4  # of work for each thread, or waking it costs more than it saves
_thread = threading.local()


def spread(work: Callable[[Array], object], drones: Array, seconds_each: float) -> None:
    """Calls `work` on parts of `drones`. `seconds_each` is a rough cost, which decides how many parts there are."""
    cores = numba.config.NUMBA_NUM_THREADS - getattr(_thread, "reserved", 0)
    parts = min(cores, len(drones), int(len(drones) * seconds_each / _LEAST_SECONDS))
    if parts < 2:
        work(drones)
        return
    own, *others = np.array_split(drones, parts)
    futures = [_pool(os.getpid()).submit(work, part) for part in others]
    try:
        work(own)
    finally:
        for future in futures:
            future.result()


def leave_a_core() -> None:
    """From now on, this thread's work leaves one core to the learner."""
    _thread.reserved = 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: a user's fork, as in Gymnasium's AsyncVectorEnv, inherits no threads."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "kernels")
