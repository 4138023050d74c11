"""The seam between the loop and whoever watches it: commands go in between steps, and snapshots come out."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from uavel.engine.flight import Flight


class Order(enum.Enum):
    PAUSE = enum.auto()
    RESUME = enum.auto()
    STEP = enum.auto()  # advance once, and stay paused
    SAVE = enum.auto()
    STOP = enum.auto()  # save, then end


Command = Order


@dataclass(frozen=True)
class Snapshot:
    """A moment of a run. It is never changed, and any one may be dropped."""

    done: float | None  # the share of the run, if it has a limit
    seconds_left: float | None
    figures: Mapping[str, float] = field(default_factory=dict)
    flight: Flight | None = None


class Link(Protocol):
    def commands(self, wait: bool) -> list[Command]:
        """Those that have arrived. With `wait`, it may block a moment for one."""

    def wants_snapshot(self) -> bool: ...

    def show(self, snapshot: Snapshot) -> None: ...

    def say(self, text: str) -> None: ...
