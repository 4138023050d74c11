"""Scores a pilot on the first episodes of a set of worlds, so that every pilot flies the same ones."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from uavel.config.schema import Config
from uavel.engine.pilots import Pilot
from uavel.engine.setup import drone_bytes
from uavel.tasks.env import Env, Episode, Step
from uavel.world.world import World

_BATCH, _BATCH_BYTES = 256, 2**29
_MOST_REPLACED = 3  # lost episodes, for each one that was asked for
_Z95 = 1.959964


def batch_for(config: Config, world: World) -> int:
    """How many drones to fly at once: fewer where their images or worlds are large."""
    return min(max(_BATCH_BYTES // drone_bytes(config, world), 1), _BATCH)


def fly_episodes(env: Env, pilot: Pilot, count: int, after_step: Callable[[Step], None] | None = None) -> list[Episode]:
    """Flies `count` episodes of a new Env, each to its end: stopping at the first to finish would favour short ones."""
    episodes: list[Episode] = []
    most = count + _MOST_REPLACED * max(count, 3)  # or a simulator that fails often would be flown for ever
    while env.active.any():
        step = env.step(pilot())
        episodes += step.episodes
        if after_step:
            after_step(step)
        if step.episodes:
            count = min(count + sum(episode.outcome == "lost" for episode in step.episodes), most)  # replaces them
            idle, wanted = env.idle, count - env.started
            env.reset(idle & (np.cumsum(idle) <= wanted + -wanted % env.platform.team))
    return sorted(episodes, key=lambda episode: episode.number)[:count]  # the last team may have had more


def scores(episodes: Sequence[Episode]) -> dict[str, Any]:
    """Means over episodes. One that the simulator lost says nothing of the pilot, and is left out."""
    flown = [episode for episode in episodes if episode.outcome != "lost"]

    def mean(of: Callable[[Episode], float]) -> float:
        return math.fsum(map(of, flown)) / max(len(flown), 1)

    success = mean(lambda episode: episode.outcome == "success")
    result: dict[str, Any] = {
        "episodes": len(flown),
        "success": success,
        "collision": mean(lambda episode: episode.outcome == "collision"),
        "timeout": mean(lambda episode: episode.outcome == "timeout"),
        "success_ci95": wilson_interval(success, len(flown)),
        "spl": mean(spl),
        "mean_speed": mean(lambda episode: episode.distance / episode.seconds),
        "mean_altitude": mean(lambda episode: episode.altitude),
        "distance": mean(lambda episode: episode.distance),
        "cells": mean(lambda episode: episode.cells),
    }
    if followed := [episode for episode in flown if episode.planned]:
        ratios = [episode.distance / episode.planned for episode in followed if episode.outcome == "success"]
        result["cross_track"] = statistics.fmean(episode.cross_track for episode in followed)
        result["planned_distance"] = statistics.fmean(episode.planned for episode in followed)
        result["path_ratio"] = statistics.fmean(ratios) if ratios else None
    if flown and flown[0].overrides is not None:
        result["overrides"] = mean(lambda episode: episode.overrides or 0)
        result["overridden"] = result["overrides"] / mean(lambda episode: episode.steps)
    return result


def spl(episode: Episode) -> float:
    """Success, weighted by straight-line over flown distance."""
    return episode.straight / max(episode.distance, episode.straight, 1e-9) * (episode.outcome == "success")


def wilson_interval(share: float, count: int) -> list[float]:
    """95 %. Unlike the normal approximation, it stays honest near 0 and 1."""
    if count == 0:
        return [0.0, 1.0]
    pull = _Z95**2 / count
    middle = (share + pull / 2) / (1 + pull)
    half = _Z95 * math.sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull)
    return [max(min(middle - half, share), 0.0), min(max(middle + half, share), 1.0)]
