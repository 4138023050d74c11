"""How a run learned, read back from its logs."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uavel.engine.journal import RECENT
from uavel.errors import InputError
from uavel.kernels import Array

AXES = ("episodes", "steps", "seconds")
_ITERATION = re.compile(rb"^iteration=\d+ step=(\d+) updates=\d+ episodes=(\d+) seconds=([\d.]+) ", re.MULTILINE)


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
    log = np.array([(0, 0, 0), *_ITERATION.findall((folder / "train.log").read_bytes())], float)

    def placed(steps: Array) -> Array:
        return np.array([np.interp(steps, log[:, 0], log[:, 1]), steps, np.interp(steps, log[:, 0], log[:, 2])])

    outcomes, *numbers = _columns(folder / "episodes.csv", "outcome", "step", "return", "steps")
    steps, returns, lengths = (column[outcomes != "lost"] for column in numbers)
    places = placed(steps)
    places[0] = 1 + np.arange(len(steps))
    scored_at, scores = _columns(folder / "evaluations.csv", "step", "success")
    return History(
        Series(places, (outcomes[outcomes != "lost"] == "success").astype(float)),
        Series(places, returns / np.maximum(lengths, 1)),
        Series(placed(scored_at), scores),
        log[-1, [1, 0, 2]],
    )


def running_mean(series: Series, window: int) -> Series:
    sums, ends = np.r_[0, np.cumsum(series.values)], 1 + np.arange(len(series.values))
    firsts = np.maximum(ends - window, 0)
    early = min(window, len(ends)) // 5  # too few episodes to mean anything
    return Series(series.places[:, early:], ((sums[ends] - sums[firsts]) / (ends - firsts))[early:])


def _columns(path: Path, *names: str) -> list[Array]:
    """A last row that a kill cut short is left out."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        rows = [row for row in rows[:-1] if row] + [row for row in rows[-1:] if len(row) == len(header)]
        places = {name: header.index(name) for name in names}
        return [np.array([row[at] for row in rows], str if name == "outcome" else float) for name, at in places.items()]
    except (ValueError, IndexError, csv.Error) as error:
        raise InputError(f"{path}: damaged, or saved by another program ({error}). Restore it.") from None
