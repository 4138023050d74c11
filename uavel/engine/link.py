"""The seam between the loop and whoever watches it: commands go in between steps, and snapshots come out."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from uavel.config.schema import Config
from uavel.engine.flight import Flight
from uavel.kernels import Array


class Order(enum.Enum):
    PAUSE = enum.auto()
    RESUME = enum.auto()
    STEP = enum.auto()  # advance once, and stay paused
    SAVE = enum.auto()
    STOP = enum.auto()  # save, then end
    WRITE_CONFIG = enum.auto()
    RELOAD_CONFIG = enum.auto()
    RECORD = enum.auto()  # start or end a demonstration


class Tune(NamedTuple):
    key: str
    text: str


class Steer(NamedTuple):
    """Each from −1 to 1, in the drone's own level frame."""

    forward: float = 0
    left: float = 0
    up: float = 0
    turn_left: float = 0


class Pace(NamedTuple):
    """Lets the shown flight go on until its clock reads `seconds`. Training ignores it."""

    seconds: float


class NextFlight(NamedTuple):
    same_world: bool = False


class StoreStart(NamedTuple):
    position: tuple[float, float, float]
    heading: float  # rad


Command = Order | Tune | Steer | Pace | NextFlight | StoreStart


class Curves(NamedTuple):
    training: Array  # rows of step, success and return, each a mean over recent episodes
    evaluations: Array  # rows of step and success


@dataclass(frozen=True)
class Snapshot:
    """A moment of a run. It is never changed, and any one may be dropped."""

    config: Config
    folder: Path
    figures: Mapping[str, float]
    flight: Flight | None = None
    done: float | None = None  # the share of the run, if it has a limit
    seconds_left: float | None = None
    curves: Curves | None = None


class Link(Protocol):
    is_watched: bool  # someone sees the flights, and so paces them and asks for the next

    @property
    def is_stopping(self) -> bool:
        """Whether a STOP is on its way, for waits that are too long to sit out."""

    def commands(self, wait: bool) -> list[Command]:
        """Those that have arrived. With `wait`, it may block a moment for one."""

    def wants_snapshot(self) -> bool: ...

    def show(self, snapshot: Snapshot) -> None: ...

    def say(self, text: str, is_error: bool = False) -> None: ...


class Unwatched:
    """A Link with nobody at the other end."""

    is_watched = False

    def __init__(self, is_stopping: Callable[[], bool] = bool) -> None:
        self._is_stopping = is_stopping

    @property
    def is_stopping(self) -> bool:
        return self._is_stopping()

    def commands(self, wait: bool) -> list[Command]:
        return []

    def wants_snapshot(self) -> bool:
        return False

    def show(self, snapshot: Snapshot) -> None:
        """There is nobody to show it to."""

    def say(self, text: str, is_error: bool = False) -> None:
        """Nor anybody to tell."""
