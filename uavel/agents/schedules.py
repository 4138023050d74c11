"""Values that change with the amount of training, never with the clock."""

from dataclasses import dataclass

from uavel.config.learning import Schedule


@dataclass
class Counts:
    iterations: int = 0
    steps: int = 0
    updates: int = 0
    episodes: int = 0


def scheduled(schedule: Schedule, counts: Counts) -> float:
    done: float = min(getattr(counts, schedule.unit) / schedule.over, 1.0)
    return schedule.start * (1 - done) + schedule.end * done
