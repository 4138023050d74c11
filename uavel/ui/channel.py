"""Both ends of the line between the window and the loop.

The loop runs in a process of its own, because importing TensorFlow would freeze a window in the same one.
"""

import dataclasses
import multiprocessing
import queue
from collections.abc import Callable, Iterator
from multiprocessing.queues import Queue
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from uavel.errors import InputError, RunError, StoppedError
from uavel.ui.terminal import Terminal

if TYPE_CHECKING:
    from uavel.engine.flight import Flight
    from uavel.engine.link import Command, Link, Snapshot
    from uavel.engine.modes import Result

type Job = Callable[[Link], Result]  # it must pickle

_READY = "ready"  # the window has taken the last snapshot


class Message(NamedTuple):
    text: str
    is_error: bool


class Ending(NamedTuple):
    """The loop's last word: a run's folder and summary, or why it failed."""

    folder: Path | None
    summary: dict[str, Any]
    error: Exception | None = None
    interrupted: bool = False


class _Update(NamedTuple):
    snapshot: Snapshot  # without its flight
    flight: Flight | None  # only when it is a new one
    frames: Any  # those that the window lacks
    outcome: str | None


class LoopProcess:
    """The window's end."""

    def __init__(self, job: Job) -> None:
        context = multiprocessing.get_context("spawn")
        self._commands: Queue[Any] = context.Queue()
        self._commands.cancel_join_thread()
        self._news: Queue[Any] = context.Queue()
        self._process = context.Process(target=_run_loop, args=(job, self._commands, self._news))
        self._process.start()
        self._flight: Flight | None = None

    def send(self, command: Command) -> None:
        self._commands.put(command)

    def news(self) -> Iterator[Snapshot | Message | Ending]:
        is_alive = self._process.is_alive()
        for item in _drain(self._news, wait=False):
            if isinstance(item, _Update):
                self._commands.put(_READY)
                yield self._whole(item)
            else:
                yield item
        if not is_alive:  # after its own Ending, if it left one
            yield Ending(None, {}, RunError(f"The run's process ended with status {self._process.exitcode}."))

    def close(self) -> None:
        """Waits for the loop to save and end."""
        from uavel.engine.link import Order

        self.send(Order.STOP)
        while self._process.is_alive():
            list(_drain(self._news, wait=True))

    def _whole(self, update: _Update) -> Snapshot:
        if update.flight:
            self._flight = update.flight
        elif self._flight and (len(update.frames) or update.outcome != self._flight.outcome):
            frames = np.concatenate([self._flight.frames, update.frames])
            self._flight = dataclasses.replace(self._flight, frames=frames, outcome=update.outcome)
        return dataclasses.replace(update.snapshot, flight=self._flight)


class _WindowLink:
    """The loop's end. It feeds the terminal too."""

    is_watched = True

    def __init__(self, terminal: Terminal, commands: Queue[Any], news: Queue[Any]) -> None:
        self._terminal, self._commands, self._news = terminal, commands, news
        self._is_ready = True
        self._arrived: list[Any] = []
        self._sent: Flight | None = None

    @property
    def is_stopping(self) -> bool:
        from uavel.engine.link import Order

        self._arrived = self.commands(wait=False)
        return Order.STOP in self._arrived

    def commands(self, wait: bool) -> list[Command]:
        window = multiprocessing.parent_process()
        if window and not window.is_alive():
            self._news.cancel_join_thread()
            self._terminal.interrupted = True
        arrived, self._arrived = [*self._arrived, *_drain(self._commands, wait and not self._arrived)], []
        self._is_ready |= _READY in arrived
        return [command for command in arrived if command != _READY] + self._terminal.commands(wait)

    def wants_snapshot(self) -> bool:
        return self._is_ready

    def show(self, snapshot: Snapshot) -> None:
        flight, sent, bare = snapshot.flight, self._sent, dataclasses.replace(snapshot, flight=None)
        if flight and sent and flight.scene is sent.scene:
            self._news.put(_Update(bare, None, flight.frames[len(sent.frames) :], flight.outcome))
        else:
            self._news.put(_Update(bare, flight, (), None))
        self._is_ready, self._sent = False, flight
        if snapshot.done is not None and self._terminal.wants_snapshot():
            self._terminal.show(snapshot)

    def say(self, text: str, is_error: bool = False) -> None:
        self._terminal.say(text)
        self._news.put(Message(text, is_error))


def _drain(source: Queue[Any], wait: bool) -> Iterator[Any]:
    try:
        yield source.get(wait, 0.1)
        while True:
            yield source.get_nowait()
    except queue.Empty:
        return


def _run_loop(job: Job, commands: Queue[Any], news: Queue[Any]) -> None:
    with Terminal() as terminal:
        try:
            folder, summary, _ = job(_WindowLink(terminal, commands, news))
            news.put(Ending(folder, summary, None, terminal.interrupted))
        except (InputError, RunError, StoppedError, OSError) as error:
            news.put(Ending(None, {}, error))
