"""What a pilot's test episodes add up to."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from uavel.engine.evaluation import scores
from uavel.engine.flight import Flight
from uavel.hal.backend import Platform
from uavel.kernels import Array
from uavel.studies.entries import Entry
from uavel.studies.history import History
from uavel.tasks.env import Episode

CAUSES = ("obstacle", "drone", "ground", "ceiling", "bounds", "timeout")
_RESAMPLES = 2000
_TOUCHING = 0.05  # m


class Outing(NamedTuple):
    """One policy, or one baseline, on the test episodes."""

    episodes: list[Episode]
    flights: list[Flight]  # the first few
    entry: Entry | None = None
    history: History | None = None

    def causes(self) -> list[str]:
        """Of each episode's failure; empty for a success."""
        platform = self.flights[0].platform
        teams = [self.episodes[first : first + platform.team] for first in range(0, len(self.episodes), platform.team)]
        return [_cause(episode, team, platform) for team in teams for episode in team]


class Contender(NamedTuple):
    label: str
    outings: list[Outing]  # one for each seed

    @property
    def is_baseline(self) -> bool:
        return self.outings[0].entry is None


def measures(outings: Sequence[Outing]) -> dict[str, Any]:
    """Means over seeds and episodes."""
    episodes = [episode for outing in outings for episode in outing.episodes]
    means, causes = scores(episodes), [cause for outing in outings for cause in outing.causes()]
    wins = np.array([[episode.outcome == "success" for episode in outing.episodes] for outing in outings], float)
    rooms = [episode.closest for episode in episodes if episode.outcome == "success"]
    result = {"seeds": len(outings), "episodes": wins.shape[1], "success": means["success"]}
    result |= dict(zip(("success_low", "success_high"), bootstrap_interval(wins), strict=True))
    result |= {"worst_seed": wins.mean(axis=1).min(), "best_seed": wins.mean(axis=1).max()}
    result |= {name: means[name] for name in ("spl", "mean_speed", "mean_altitude", "distance", "cells")}
    result |= {name: means.get(name) for name in ("cross_track", "path_ratio", "overrides")}
    result |= {"closest_approach": float(np.median(rooms)) if rooms else math.nan}
    result |= {f"failed_{cause}": causes.count(cause) / len(causes) for cause in CAUSES}
    if histories := [outing.history for outing in outings if outing.history]:
        result |= {name: np.mean([each.last()[name] for each in histories]) for name in histories[0].last()}
        totals = np.mean([each.totals for each in histories], axis=0)
        result |= dict(zip(("training_episodes", "training_steps", "training_seconds"), totals.tolist(), strict=True))
    return result


def bootstrap_interval(values: Array) -> list[float]:
    """95 % for the mean of `values` [seeds, episodes]. Both are resampled, so it holds the luck of training too."""
    random, (seeds, episodes) = np.random.default_rng(0), values.shape
    patterns, counts = np.unique(values, axis=1, return_counts=True)  # episodes that went alike are drawn together
    by_seed = random.multinomial(seeds, np.full(seeds, 1 / seeds), _RESAMPLES)
    means = [picked @ patterns @ random.multinomial(episodes, counts / episodes) for picked in by_seed]
    return list((np.quantile(means, [0.025, 0.975]) / values.size).tolist())


def _cause(episode: Episode, team: Sequence[Episode], platform: Platform) -> str:
    if episode.outcome != "collision":
        return "timeout" * (episode.outcome == "timeout")
    below, above = (np.abs(episode.end - platform.bounds) <= platform.radius + _TOUCHING).tolist()
    others = (other for other in team if other is not episode and other.steps == episode.steps)
    if any(math.dist(other.end, episode.end) <= 2 * platform.radius + _TOUCHING for other in others):
        return "drone"
    return "ground" if below[2] else "ceiling" if above[2] else "bounds" if any(below + above) else "obstacle"
