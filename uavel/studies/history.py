"""How a run learned, read back from its logs."""

import csv
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uavel.engine.journal import RECENT
from uavel.errors import InputError
from uavel.kernels import Array

AXES = ("episodes", "steps", "seconds")
_OUTCOMES = {"success": 1, "collision": 0, "timeout": 0, "lost": -1}
_LARGEST = 1e30
_ITERATION = re.compile(rb"^iteration=\d+ step=(\d+) updates=\d+ episodes=(\d+) seconds=(\d+\.?\d*) ", re.MULTILINE)


class Series(NamedTuple):
    places: Array  # [AXES, points]
    values: Array


class History(NamedTuple):
    success: Series  # of each training episode, with noise and experts
    reward: Series  # its mean reward per step
    evaluations: Series  # success of the policy alone
    totals: Array  # [AXES]

    def last(self) -> dict[str, float]:
        """The paper's two measures, over the last 500 episodes."""
        series = {"training_success": self.success, "training_reward_per_step": self.reward}
        return {
            name: float(each.values[-RECENT:].mean()) if len(each.values) else np.nan for name, each in series.items()
        }


def read_history(folder: Path) -> History:
    """A run that was passed on without its logs has an empty one."""
    path = folder / "train.log"
    log = _numbers(path, [(0, 0, 0), *(_ITERATION.findall(path.read_bytes()) if path.is_file() else ())])

    def placed(steps: Array) -> Array:
        return np.array([np.interp(steps, log[:, 0], log[:, 1]), steps, np.interp(steps, log[:, 0], log[:, 2])])

    episodes = _table(folder / "episodes.csv", "outcome", "step", "return", "steps")
    wins, steps, returns, lengths = episodes[episodes[:, 0] >= 0].T
    places = placed(steps)
    places[0] = 1 + np.arange(len(steps))
    scored_at, scores = _table(folder / "evaluations.csv", "step", "success").T
    return History(
        Series(places, wins),
        Series(places, returns / np.maximum(lengths, 1)),
        Series(placed(scored_at), scores),
        log[-1, [1, 0, 2]] if len(log) > 1 else np.full(len(AXES), np.nan),
    )


def running_mean(series: Series, window: int) -> Series:
    sums, ends = np.r_[0, np.cumsum(series.values)], 1 + np.arange(len(series.values))
    firsts = np.maximum(ends - window, 0)
    early = min(window, len(ends)) // 5  # too few episodes to mean anything
    return Series(series.places[:, early:], ((sums[ends] - sums[firsts]) / (ends - firsts))[early:])


def _table(path: Path, *names: str) -> Array:
    """[rows, names]. A last row that a kill cut short is left out."""
    if not path.is_file():
        return np.zeros((0, len(names)))
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        rows = [row for row in rows[:-1] if row] + [row for row in rows[-1:] if len(row) == len(header)]
        places = [header.index(name) for name in names]
        return _numbers(path, [[_OUTCOMES.get(row[at], row[at]) for at in places] for row in rows]).reshape(
            -1, len(names)
        )
    except (ValueError, IndexError, csv.Error) as error:
        raise _damaged(path, error) from None


def _numbers(path: Path, rows: list[Any]) -> Array:
    values = np.array(rows, float)
    if not (np.abs(values) < _LARGEST).all():
        raise _damaged(path, "a number is out of all range")
    return values


def _damaged(path: Path, reason: object) -> InputError:
    return InputError(f"{path}: damaged, or saved by another program ({reason!s:.100}). Restore it, or remove it.")
