"""A run as seen from a terminal: a progress bar, messages, and Ctrl-C."""

import datetime
import signal
import time
from types import FrameType
from typing import TYPE_CHECKING, Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

if TYPE_CHECKING:
    from rich.progress import TaskID

    from uavel.engine.link import Command, Snapshot

_BAR_SECONDS, _LINE_SECONDS = 0.25, 10.0


class Terminal:
    """A Link. Inside `with`, Ctrl-C and SIGTERM ask the loop to save and stop."""

    is_watched = False

    def __init__(self) -> None:
        self.console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.interrupted = False
        self._bar = Progress(
            BarColumn(20),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=self.console,
            auto_refresh=False,
        )
        self._task: TaskID | None = None
        self._shown_at = -float("inf")
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        self._handlers = {number: signal.signal(number, self._interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        if self._task is not None:
            self._bar.stop()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    @property
    def is_stopping(self) -> bool:
        return self.interrupted

    def commands(self, wait: bool) -> list[Command]:
        from uavel.engine.link import Order  # not above: Ctrl-C must be caught before numba loads

        return [Order.STOP] if self.interrupted else []

    def wants_snapshot(self) -> bool:
        return time.monotonic() - self._shown_at >= (_BAR_SECONDS if self.console.is_terminal else _LINE_SECONDS)

    def show(self, snapshot: Snapshot) -> None:
        self._shown_at = time.monotonic()
        if "steps" not in snapshot.figures:
            return
        if not self.console.is_terminal:
            self.say(describe(snapshot) if snapshot.done is None else f"{snapshot.done:4.0%}  {describe(snapshot)}")
            return
        if self._task is None:
            self._task = self._bar.add_task("", total=None if snapshot.done is None else 1)
            self._bar.start()
        self._bar.update(self._task, completed=snapshot.done or 0, description=describe(snapshot), refresh=True)

    def say(self, text: str, is_error: bool = False) -> None:
        self.console.print(text)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        # Never raise, however often it comes: `uv run` passes each Ctrl-C on again, and a save may be under way.
        self.interrupted = True


def describe(snapshot: Snapshot) -> str:
    figures, parts = snapshot.figures, []
    if "episode/success" in figures:
        parts.append(f"success {figures['episode/success']:.0%}")
    if "best_success" in figures:
        parts.append(f"best {figures['best_success']:.0%}")
    parts.append(f"{figures.get('steps', 0):,.0f} steps")
    if snapshot.seconds_left is not None:
        parts.append(f"{datetime.timedelta(seconds=round(snapshot.seconds_left))} left")
    return ", ".join(parts)
