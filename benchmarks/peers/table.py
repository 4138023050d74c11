"""A contest's result, as a row of the table in docs/performance.md."""

import math
import statistics
from typing import NamedTuple

HEADING = "| Work | UAVEL | Peer | Its figure | Ratio | Aim |\n|---|---|---|---|---|---|"


class Row(NamedTuple):
    work: str
    ours: list[float]
    peer: str
    theirs: list[float]
    aim: float | None
    is_time: bool = False  # so less is better

    def __str__(self) -> str:
        ratio = (statistics.median(self.ours) / statistics.median(self.theirs)) ** (-1 if self.is_time else 1)
        cells = (self.work, spread(self.ours), self.peer, spread(self.theirs), f"{ratio:.2f}", self.aim or "")
        return f"| {' | '.join(map(str, cells))} |"


def spread(values: list[float]) -> str:
    """The median, and the range."""
    middle, low, high = (_short(each) for each in (statistics.median(values), min(values), max(values)))
    return middle if low == high else f"{middle} ({low}–{high})"


def _short(value: float) -> str:
    return "not in time" if math.isinf(value) else f"{value:,.0f}" if value >= 100 else f"{value:.1f}"
