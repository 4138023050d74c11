"""Wind with gusts, and what rain does to ranges."""

import math

import numpy as np

from uavel.kernels import Array

_GUST_SECONDS = 2.0  # for which a gust is remembered
_GUST_SHAPE = np.array([1, 1, 0.3])  # gusts are mostly level
_RAIN_ERROR, _RAIN_DROPOUT = 0.02, 0.1  # in the heaviest rain: of each range, and of all returns


def blow(gusts: Array, strength: float, seconds: float, random: np.random.Generator) -> None:
    """Moves `gusts` [drones, 3] on in time: a random walk that returns to calm, with deviation `strength`."""
    kept = math.exp(-seconds / _GUST_SECONDS)
    gusts[:] = kept * gusts + strength * math.sqrt(1 - kept**2) * _GUST_SHAPE * random.standard_normal(gusts.shape)


def rained_on(ranges: Array, rain: float, nothing: float, random: np.random.Generator) -> Array:
    """Blurs each return, and loses some. A lost one reads `nothing`, as a miss does."""
    if not rain:
        return ranges
    blurred = ranges * (1 + rain * _RAIN_ERROR * random.standard_normal(ranges.shape, np.float32))
    is_kept = (ranges < nothing) & (random.random(ranges.shape, np.float32) >= rain * _RAIN_DROPOUT)
    return np.where(is_kept, np.minimum(blurred, nothing), np.float32(nothing))
