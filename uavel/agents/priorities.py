"""Prioritised replay (Schaul et al., 2016), by rejection.

Errors count up to 1, as in Huber's loss, so a priority is a probability: a transition that is drawn evenly is kept
with that chance. That takes a few draws for each, however large the pool.
"""

import numpy as np

from uavel.kernels import Array

_ALPHA, _BETA = 0.6, 0.5
_LEAST_ERROR = 0.02


def of_errors(errors: Array) -> Array:
    return errors.clip(_LEAST_ERROR, 1) ** np.float32(_ALPHA)


def redraw(picks: Array, firsts: Array, counts: Array, priorities: Array, random: np.random.Generator) -> Array:
    """Draws each of `picks` [updates, batch] again from its own pool, until it is kept. Returns the weights."""
    flat, firsts, counts, waiting = picks.reshape(-1), firsts.ravel(), counts.ravel(), np.arange(picks.size)
    while len(waiting := waiting[random.random(len(waiting)) >= priorities[flat[waiting]]]):
        flat[waiting] = firsts[waiting] + (random.random(len(waiting)) * counts[waiting]).astype(np.int64)
    weights = priorities[picks] ** np.float32(-_BETA)
    return weights / weights.mean(axis=1, keepdims=True)
