"""Recorded flights, as demonstrations for an expert pool."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uavel.agents.policy import first_difference, stored_numbers, upgraded
from uavel.agents.pools import Layout, Pools
from uavel.errors import InputError
from uavel.kernels import Array
from uavel.storage import DamagedFileError, load_state, save_state

FORMAT = 2


class Recording(NamedTuple):
    """One row per step. Reward terms are unweighted."""

    observations: Array
    actions: Array
    terms: Array
    following: Array
    terminal: Array  # a crash or an arrival
    ended: Array  # the next row does not follow on from this one
    images: Array | None = None
    following_images: Array | None = None

    def save(self, path: Path, spec: dict[str, Any]) -> None:
        save_state(path, "recording", FORMAT, {"spec": spec, "steps": self._asdict()})


def read_demonstrations(path: Path, spec: dict[str, Any], layout: Layout) -> Pools:
    """An expert pool of a recording, or of every recording in a folder or in its `recordings` folder."""
    files = sorted(path.glob("recordings/*.npz")) or sorted(path.glob("*.npz")) if path.is_dir() else [path]
    if not files or not all(file.is_file() for file in files):
        raise InputError(f"agent.recordings: there is no recording at {path}. Press R in move_around to make one.")
    recordings = [_load(file, spec, layout) for file in files]
    pools = Pools(layout, [1, sum(len(recording.ended) for recording in recordings)], drones=1)
    expert, not_lost = np.array([1]), np.array([False])
    for recording in recordings:
        for row in range(len(recording.ended)):
            step = Recording._make(None if column is None else column[row : row + 1] for column in recording)
            pools.add(expert, *step[:6], not_lost, step.images, step.following_images)
    return pools


def _load(path: Path, spec: dict[str, Any], layout: Layout) -> Recording:
    state = load_state(path, "recording", FORMAT)
    try:
        if key := first_difference(stored := upgraded(state["spec"]), spec):
            raise InputError(
                f"{path}: it was recorded with {key}={stored.get(key)}, and this config has {spec.get(key)}. "
                "Set the key back, or record again."
            )
        return _checked(Recording(**state["steps"]), layout)
    except KeyError, TypeError, ValueError, AttributeError:
        raise DamagedFileError(f"{path}: damaged: its steps do not match its own spec.") from None


def _checked(steps: Recording, layout: Layout) -> Recording:
    """Raises unless it has the layout, which the pools' kernels take on trust."""
    observations, actions, terms, following = (stored_numbers(column, 2) for column in steps[:4])
    terminal, ended = (stored_numbers(column, 1) != 0 for column in (steps.terminal, steps.ended))
    ended[-1] = True
    images = (steps.images, steps.following_images) if layout.image_shape else (None, None)
    checked = Recording(observations, actions, terms, following, terminal, ended, *images)
    widths = (layout.observation_size, layout.action_size, layout.term_count, layout.observation_size)
    shapes: list[tuple[int, ...]] = [*((width,) for width in widths), (), ()]
    shapes += [layout.image_shape] * 2 if layout.image_shape else []
    if [column.shape for column in checked if column is not None] != [(len(ended), *shape) for shape in shapes]:
        raise ValueError("a column has the wrong shape")
    if any(column is not None and column.dtype != np.uint8 for column in images):
        raise ValueError("its images are not bytes")
    return checked
