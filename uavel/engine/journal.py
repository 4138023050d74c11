"""What training writes down: train.log, episodes.csv, evaluations.csv and TensorBoard."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from uavel.agents.schedules import Counts
from uavel.engine.logs import EpisodeTable, Lengths, TensorBoardLog, TextLog
from uavel.kernels import Array
from uavel.storage import State
from uavel.tasks.env import Episode
from uavel.tasks.rewards import TERMS

RECENT = 500  # episodes in each running mean, as in the paper
_CHART_EVERY = 20  # iterations
_SCORES = ("success", "collision", "timeout", "spl", "mean_speed", "mean_altitude")
_MEANS = (
    "success",
    "collision",
    "timeout",
    "return",
    "reward_per_step",
    "length",
    "mean_speed",
    "mean_altitude",
)
_TAGS = (*(f"episode/{name}" for name in _MEANS), *(f"reward/{term}" for term in TERMS))


class Journal:
    def __init__(self, folder: Path, state: State | None) -> None:
        lengths: Lengths = state["lengths"] if state else {}
        self._recent = state["recent"] if state else np.zeros((RECENT, len(_TAGS)))
        self._count: int = state["count"] if state else 0
        self._log = TextLog(folder / "train.log", lengths)
        self._episodes = EpisodeTable(folder, lengths)
        self._evaluations = TextLog(
            folder / "evaluations.csv", lengths, ("step", "updates", "seconds", *_SCORES)
        )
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
            )
            self._count += 1

    def means(self) -> dict[str, float]:
        """Over the last 500 episodes, by TensorBoard tag. Empty until one has ended."""
        return (
            dict(zip(_TAGS, self._recent[: self._count].mean(axis=0).tolist(), strict=True))
            if self._count
            else {}
        )

    def iteration(self, counts: Counts, seconds: float, figures: Mapping[str, float]) -> None:
        values = {tag: value for tag, value in figures.items() if not tag.startswith(("episode/", "reward/"))}
        shown = {
            tag: figures[tag] for tag in ("episode/success", "episode/return") if tag in figures
        } | values
        self._log.line(
            f"iteration={counts.iterations} step={counts.steps} updates={counts.updates} episodes={counts.episodes} "
            f"seconds={seconds:.2f} "
            + " ".join(f"{tag.partition('/')[2]}={value:.4g}" for tag, value in shown.items())
        )
        if counts.iterations % _CHART_EVERY == 1:
            self.chart(counts.steps, figures)

    def evaluation(self, counts: Counts, seconds: float, scores: Mapping[str, Any]) -> None:
        self._evaluations.row((counts.steps, counts.updates, seconds, *(scores[name] for name in _SCORES)))
        self.note(
            f"evaluation at step {counts.steps}: success {scores['success']:.1%} of {scores['episodes']} episodes"
        )
        self.chart(counts.steps, {f"evaluation/{name}": scores[name] for name in _SCORES})

    def chart(self, step: int, values: Mapping[str, float]) -> None:
        self._charts.add(step, values)
        self.flush()

    def flush(self) -> Lengths:
        return {name: length for file in self._files for name, length in file.flush().items()}

    def state(self) -> State:
        return {"lengths": self.flush(), "recent": self._recent.copy(), "count": self._count}

    def close(self) -> None:
        for file in self._files:
            file.close()
