"""The `infer` mode: a saved policy flies through worlds that training never draws."""

from collections.abc import Callable
from typing import Any

from uavel.config.schema import Config
from uavel.config.tuning import Value
from uavel.engine.evaluation import scores
from uavel.engine.flight import Flight
from uavel.engine.link import Command, Snapshot
from uavel.engine.pilots import Pilot
from uavel.engine.solo import Solo

HEADLESS_EPISODES = 10


class Inference:
    def __init__(self, solo: Solo, pilot: Pilot, is_watched: bool, landed: Callable[[Flight], None]) -> None:
        """`landed` is given each flight as it ends."""
        self._solo, self._pilot, self._is_watched, self._landed = solo, pilot, is_watched, landed

    @property
    def config(self) -> Config:
        return self._solo.config

    @property
    def finished(self) -> bool:
        return (self._done() or 0) >= 1

    @property
    def is_waiting(self) -> bool:
        return self._solo.is_waiting

    def advance(self) -> None:
        solo, env = self._solo, self._solo.env
        solo.prepare()
        solo.fly(env.task.commands(self._pilot(), env.readings, env.goals))
        if solo.recorder.outcome:
            self._landed(solo.recorder.flight())

    def handle(self, command: Command) -> None:
        self._solo.handle(command)

    def retune(self, config: Config, changes: dict[str, Value]) -> None:
        self._solo.retune(config)

    def snapshot(self) -> Snapshot:
        return self._solo.snapshot(self._done())

    def save(self) -> str:
        self._solo.folder.write_summary(self.finish())
        return f"Saved the scores so far in {self._solo.folder.path}"

    def finish(self) -> dict[str, Any]:
        self._solo.table.flush()
        return {"mode": "infer", **scores(self._solo.episodes)}

    def close(self) -> None:
        self._solo.table.close()

    def _done(self) -> float | None:
        limit = self.config.infer.episodes or (None if self._is_watched else HEADLESS_EPISODES)
        return len(self._solo.episodes) / limit if limit else None
