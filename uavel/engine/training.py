"""The `train` mode: the trainer, with its limits, journal, evaluations and checkpoints."""

import dataclasses
import functools
import time
from typing import Any

from uavel.config.schema import Config
from uavel.config.tuning import Value
from uavel.engine.checkpoints import save_checkpoint
from uavel.engine.journal import Journal
from uavel.engine.link import Command, Curves, NextFlight, Snapshot
from uavel.engine.recorder import FlightRecorder
from uavel.engine.run_folder import RunFolder
from uavel.engine.selection import Selection
from uavel.engine.trainer import Trainer
from uavel.errors import SimulatorError, StoppedError
from uavel.storage import State
from uavel.tasks.env import Step
from uavel.tasks.rewards import reward_weights

_SAVING_SHARE = 0.025  # of the time, at most


class Training:
    is_waiting = False  # training never slows down for its watcher

    def __init__(self, trainer: Trainer, selection: Selection, folder: RunFolder, checkpoint: State | None) -> None:
        self._trainer, self._selection, self._folder = trainer, selection, folder
        self.seconds = checkpoint["seconds"] if checkpoint else 0.0  # of training, over all resumes
        if checkpoint:
            trainer.restore(checkpoint["trainer"])
            selection.restore(checkpoint["selection"])
        folder.write_config(trainer.config)
        self._journal = Journal(
            folder.path, checkpoint["journal"] if checkpoint else None, trainer.explorer.envs[0].task
        )
        self._figures: dict[str, float] = self._journal.means()
        self._began = (self.seconds, dataclasses.replace(trainer.counts))
        self._saved_at, self._saving_took = self.seconds, 0.0
        self._recorder = self._record()
        self._wants_next_flight = False

    @property
    def config(self) -> Config:
        return self._trainer.config

    @property
    def curves(self) -> Curves:
        return self._journal.curves

    @property
    def finished(self) -> bool:
        return any(now >= limit for _, now, limit in self._limits().values())

    def advance(self) -> None:
        began, trainer, train = time.perf_counter(), self._trainer, self.config.train
        counts, schedules, updates = trainer.counts, trainer.schedules(), trainer.counts.updates
        steps, weights = counts.steps, reward_weights(self.config.task)
        is_shown = counts.iterations % len(trainer.explorer.envs) == 0

        def before_step() -> None:
            if self._wants_next_flight and trainer.explorer.envs[0].fresh[0]:
                self._recorder, self._wants_next_flight = self._record(), False

        def after_step(step: Step) -> None:
            if is_shown:
                self._recorder.follow(step)
            for episode in step.episodes:
                self._journal.episode(episode, counts.steps, weights)

        trainer.iterate(before_step, after_step)
        took = time.perf_counter() - began
        self._figures = (
            self._journal.means()
            | {f"learner/{name}": value for name, value in trainer.metrics.items()}
            | {f"schedule/{name}": value for name, value in schedules.items()}
            | {"speed/steps_per_second": (counts.steps - steps) / took}
            | {"speed/updates_per_second": (counts.updates - updates) / took}
        )
        self._journal.iteration(counts, self.seconds + took, self._figures)
        if counts.updates and counts.steps // self._selection.every > steps // self._selection.every:
            self._selection.consider(functools.partial(self._journal.evaluation, counts, self.seconds + took))
            if self._selection.is_slow:
                trainer.explorer.start_over()
                self._recorder = self._record()
        self.seconds += time.perf_counter() - began
        wait = train.checkpoint_seconds and max(train.checkpoint_seconds, self._saving_took / _SAVING_SHARE)
        if self.seconds - self._saved_at >= wait and not self.finished:
            self.save()

    def handle(self, command: Command) -> None:
        self._wants_next_flight |= isinstance(command, NextFlight)

    def retune(self, config: Config, changes: dict[str, Value]) -> None:
        self._folder.write_config(config)  # which is what a resume reads
        self._trainer.retune(config)
        self._journal.tuned(self._trainer.counts.steps, changes)

    def snapshot(self) -> Snapshot:
        counts, spent = self._trainer.counts, self.seconds - self._began[0]
        figures = self._figures | dataclasses.asdict(counts) | {"seconds": self.seconds}
        figures |= {f"schedule/{name}": value for name, value in self._trainer.schedules().items()}
        if best := self._selection.best:
            figures["best_success"] = best.about["validation"]["success"]
        limits = self._limits().values()
        done = max((min(now / limit, 1.0) for _, now, limit in limits), default=None)
        left = min(
            (spent * max(limit - now, 0) / (now - first) for first, now, limit in limits if now > first), default=None
        )
        return Snapshot(self.config, self._folder.path, figures, self._recorder.flight(), done, left, self.curves)

    def save(self) -> str:
        began = time.perf_counter()
        state = {
            "trainer": self._trainer.state(),
            "journal": self._journal.state(),
            "seconds": self.seconds,
            "selection": self._selection.state(),
        }
        save_checkpoint(self._folder.checkpoints, self._trainer.counts.iterations, self.config, state)
        self._saving_took = time.perf_counter() - began
        self._saved_at = self.seconds = self.seconds + self._saving_took
        return f"Saved a checkpoint at step {self._trainer.counts.steps:,}."

    def finish(self) -> dict[str, Any]:
        """Saves, then gives the last actor its chance to be the policy.

        That closing evaluation comes after the checkpoint, so a run that stops and resumes is the unbroken run.
        """
        counts, seconds = self._trainer.counts, self.seconds
        self.save()
        self._journal.plot(counts.steps)
        report = functools.partial(self._journal.evaluation, counts, seconds)
        try:
            best = self._selection.conclude(report if self.finished or not self._selection.is_slow else None)
        except SimulatorError, StoppedError:
            best = self._selection.conclude(None)
        reached = [unit for unit, (_, now, limit) in self._limits().items() if now >= limit]
        summary = {"mode": "train", "seconds": seconds, **dataclasses.asdict(counts), "limits_reached": reached}
        return summary | {"recent": self._journal.means(), "policy": best.about if best else None}

    def close(self) -> None:
        self._journal.close()

    def _record(self) -> FlightRecorder:
        return FlightRecorder(self._trainer.explorer.envs[0], lambda: self._trainer.policy)

    def _limits(self) -> dict[str, tuple[float, float, float]]:
        """For each limit that is set: the count when this process began, the count now, and the limit."""
        train, counts, (first_seconds, first) = self.config.train, self._trainer.counts, self._began
        limits = {
            "steps": (first.steps, counts.steps, train.steps),
            "episodes": (first.episodes, counts.episodes, train.episodes),
            "seconds": (first_seconds, self.seconds, train.seconds),
        }
        return {unit: (began, now, limit) for unit, (began, now, limit) in limits.items() if limit is not None}
