"""Scores a pilot on the first episodes of a set of worlds, so that every pilot flies the same ones."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from uavel.engine.pilots import Pilot
from uavel.tasks.env import Env, Episode

BATCH = 256  # drones at once
CELL = 2.0  # m
_Z95 = 1.959964


def fly_episodes(
    env: Env, pilot: Pilot, count: int, after_step: Callable[[list[Episode]], None] | None = None
) -> list[Episode]:
    """Flies `count` episodes of a new Env, each to its end: stopping at the first to finish would favour short ones."""
    episodes: list[Episode] = []
    while env.active.any():
        step = env.step(pilot())
        episodes += step.episodes
        if after_step:
            after_step(step.episodes)
        if step.episodes:
            count += sum(episode.outcome == "lost" for episode in step.episodes)  # others are flown in their place
            env.reset(step.ended & (np.cumsum(step.ended) <= count - env.started))
    return sorted(episodes, key=lambda episode: episode.number)


class CellCounter:
    """Counts the distinct ground cells that each episode starts a step in, or ends in."""

    def __init__(self, env: Env) -> None:
        self._env = env
        self._visited: list[set[complex]] = [set() for _ in range(env.drones)]
        self.counts: list[int] = []

    def watching(self, pilot: Pilot) -> Pilot:
        def act() -> Any:
            self._visit(np.flatnonzero(self._env.active).tolist())
            return pilot()

        return act

    def close(self, episodes: list[Episode]) -> None:
        self._visit([episode.drone for episode in episodes])
        for episode in episodes:
            if episode.outcome != "lost":
                self.counts.append(len(self._visited[episode.drone]))
            self._visited[episode.drone].clear()

    def _visit(self, drones: list[int]) -> None:
        cells = self._env.readings.position[drones] // CELL
        for drone, cell in zip(drones, (cells[:, 0] + 1j * cells[:, 1]).tolist(), strict=True):
            self._visited[drone].add(cell)


def evaluate(
    env: Env, pilot: Pilot, count: int, watch: Callable[[list[Episode]], None] = lambda ended: None
) -> dict[str, Any]:
    """`watch` is given the episodes that each step ends."""
    cells = CellCounter(env)

    def after_step(ended: list[Episode]) -> None:
        watch(ended)
        cells.close(ended)

    episodes = fly_episodes(env, cells.watching(pilot), count, after_step)
    return scores(episodes) | {"cells": float(np.mean(cells.counts))}


def scores(episodes: Sequence[Episode]) -> dict[str, Any]:
    """Means over episodes. One that the simulator lost says nothing of the pilot, and is left out."""
    flown = [episode for episode in episodes if episode.outcome != "lost"]

    def mean(of: Callable[[Episode], float]) -> float:
        return math.fsum(map(of, flown)) / max(len(flown), 1)

    success = mean(lambda episode: episode.outcome == "success")
    return {
        "episodes": len(flown),
        "success": success,
        "collision": mean(lambda episode: episode.outcome == "collision"),
        "timeout": mean(lambda episode: episode.outcome == "timeout"),
        "success_ci95": wilson_interval(success, len(flown)),
        "spl": mean(lambda e: e.straight / max(e.distance, e.straight, 1e-9) if e.outcome == "success" else 0),
        "mean_speed": mean(lambda episode: episode.distance / episode.seconds),
        "mean_altitude": mean(lambda episode: episode.altitude),
        "distance": mean(lambda episode: episode.distance),
    }


def wilson_interval(share: float, count: int) -> list[float]:
    """95 %. Unlike the normal approximation, it stays honest near 0 and 1."""
    if count == 0:
        return [0.0, 1.0]
    pull = _Z95**2 / count
    middle = (share + pull / 2) / (1 + pull)
    half = _Z95 * math.sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull)
    return [max(min(middle - half, share), 0.0), min(max(middle + half, share), 1.0)]
