"""What training writes down: train.log, episodes.csv, evaluations.csv and TensorBoard."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from uavel.agents.schedules import Counts
from uavel.config.tuning import Value
from uavel.engine.link import Curves
from uavel.engine.logs import EpisodeTable, Lengths, TensorBoardLog, TextLog
from uavel.kernels import Array
from uavel.storage import State
from uavel.tasks.env import Episode
from uavel.tasks.rewards import term_names
from uavel.tasks.task import Task

RECENT = 500  # episodes in each running mean, as in the paper
_CHART_EVERY = 20  # iterations
_CURVE_POINTS = 300  # each time that the steps grow by a factor of e
_SCORES = ("success", "collision", "timeout", "spl", "mean_speed", "mean_altitude")
_MEANS = ("success", "collision", "timeout", "return", "reward_per_step", "length", "mean_speed", "mean_altitude")


class Journal:
    def __init__(self, folder: Path, state: State | None, task: Task) -> None:
        self._own = () if task.has_goal else ("distance", "cells")  # of an Episode, and of the scores
        self._scores = (*_SCORES, *self._own)
        self._tags = [f"episode/{name}" for name in _MEANS] + [f"reward/{term}" for term in term_names(task.config)]
        self._tags += [f"episode/{name}" for name in self._own]
        lengths: Lengths = state["lengths"] if state else {}
        self._recent = state["recent"] if state else np.zeros((RECENT, len(self._tags)))
        self._count: int = state["count"] if state else 0
        self.curves = Curves(**state["curves"]) if state else Curves(np.zeros((0, 3)), np.zeros((0, 2)))
        self._log = TextLog(folder / "train.log", lengths)
        self._episodes = EpisodeTable(folder, lengths, task)
        self._evaluations = TextLog(folder / "evaluations.csv", lengths, ("step", "updates", "seconds", *self._scores))
        self._charts = TensorBoardLog(folder / "tensorboard", lengths)
        self._files = (self._log, self._episodes, self._evaluations, self._charts)

    def note(self, text: str) -> None:
        self._log.line(f"# {text}")

    def episode(self, episode: Episode, step: int, weights: Array) -> None:
        self._episodes.add(episode, step, weights)
        if episode.outcome != "lost":
            rewards = (episode.terms * weights).tolist()
            outcomes = [episode.outcome == outcome for outcome in _MEANS[:3]]
            flight = (episode.steps, episode.distance / episode.seconds, episode.altitude)
            self._recent[self._count % RECENT] = (
                *outcomes,
                sum(rewards),
                sum(rewards) / episode.steps,
                *flight,
                *rewards,
                *(getattr(episode, name) for name in self._own),
            )
            self._count += 1

    def means(self) -> dict[str, float]:
        """Over the last 500 episodes, by TensorBoard tag. Empty until one has ended."""
        return (
            dict(zip(self._tags, self._recent[: self._count].mean(axis=0).tolist(), strict=True)) if self._count else {}
        )

    def iteration(self, counts: Counts, seconds: float, figures: Mapping[str, float]) -> None:
        values = {tag: value for tag, value in figures.items() if not tag.startswith(("episode/", "reward/"))}
        shown = {tag: figures[tag] for tag in ("episode/success", "episode/return") if tag in figures} | values
        self._log.line(
            f"iteration={counts.iterations} step={counts.steps} updates={counts.updates} episodes={counts.episodes} "
            f"seconds={seconds:.2f} " + " ".join(f"{tag.partition('/')[2]}={value:.4g}" for tag, value in shown.items())
        )
        if counts.iterations % _CHART_EVERY == 1:
            self.chart(counts.steps, figures)
            self.plot(counts.steps)

    def plot(self, step: int) -> None:
        """Adds a point to the curves, which stay short by growing coarser."""
        curve, means = self.curves.training, self.means()
        if means and not (len(curve) and step - curve[-1, 0] < step / _CURVE_POINTS):
            point = (step, means["episode/success"], means["episode/return"])
            self.curves = self.curves._replace(training=np.vstack([curve, point]))

    def tuned(self, step: int, changes: Mapping[str, Value]) -> None:
        for key, value in changes.items():
            self.note(f"tuned at step {step}: {key} = {value}")
        self.chart(step, {f"tuned/{key}": value for key, value in changes.items() if isinstance(value, int | float)})

    def evaluation(self, counts: Counts, seconds: float, scores: Mapping[str, Any]) -> None:
        point = (counts.steps, scores["success"])
        self.curves = self.curves._replace(evaluations=np.vstack([self.curves.evaluations, point]))
        self._evaluations.row((counts.steps, counts.updates, seconds, *(scores[name] for name in self._scores)))
        self.note(
            f"evaluation at step {counts.steps}: success {scores['success']:.1%} of {scores['episodes']} episodes"
        )
        self.chart(counts.steps, {f"evaluation/{name}": scores[name] for name in self._scores})

    def chart(self, step: int, values: Mapping[str, float]) -> None:
        self._charts.add(step, values)
        self.flush()

    def flush(self) -> Lengths:
        return {name: length for file in self._files for name, length in file.flush().items()}

    def state(self) -> State:
        return {
            "lengths": self.flush(),
            "recent": self._recent.copy(),
            "count": self._count,
            "curves": self.curves._asdict(),
        }

    def close(self) -> None:
        for file in self._files:
            file.close()
