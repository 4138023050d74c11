"""One world flown episode after episode, at the pace of whoever watches. `infer` and `move_around` are built on it."""

import math

from uavel.agents.policy import Policy
from uavel.config.schema import Config
from uavel.engine.link import Command, NextFlight, Pace, Snapshot
from uavel.engine.logs import EpisodeTable
from uavel.engine.recorder import FlightRecorder
from uavel.engine.run_folder import RunFolder
from uavel.kernels import Array
from uavel.tasks.env import Env, Episode, Step
from uavel.tasks.rewards import reward_weights


class Solo:
    def __init__(
        self, config: Config, env: Env, folder: RunFolder, is_watched: bool, policy: Policy | None = None
    ) -> None:
        self.config, self.env, self.folder = config, env, folder
        self.episodes: list[Episode] = []
        self._landed: list[Episode] = []  # while the rest of their team fly on
        self._policy = (lambda: policy) if policy else None
        self.recorder = FlightRecorder(env, self._policy)
        self.table = EpisodeTable(folder.path, {}, env.task)
        self._first_pace = self._pace = 0.0 if is_watched else math.inf
        self._steps, self._return = 0, 0.0

    @property
    def is_waiting(self) -> bool:
        return self._pace < math.inf and (
            self.recorder.outcome is not None or self.recorder.frames.seconds >= self._pace
        )

    def prepare(self) -> None:
        """Call it before choosing a step's commands."""
        if self.recorder.outcome:
            self.handle(NextFlight())

    def fly(self, commands: Array) -> Step:
        step, weights = self.env.fly(commands), reward_weights(self.config.task)
        self._steps += 1
        self._return += float(step.terms[0] @ weights) * (not step.lost[0])
        self.recorder.follow(step)
        self._landed += step.episodes
        for episode in self._landed if self.recorder.outcome else ():
            self.episodes.append(episode)
            self.table.add(episode, self._steps, weights)
        return step

    def handle(self, command: Command) -> None:
        match command:
            case Pace(seconds):
                self._pace = seconds
            case NextFlight(same_world):
                self.env.restart(self.env.started - same_world)
                self.recorder, self._landed = FlightRecorder(self.env, self._policy), []
                self._pace, self._return = self._first_pace, 0.0

    def retune(self, config: Config) -> None:
        self.folder.write_config(config)
        self.config = config

    def snapshot(self, done: float | None, **own: float) -> Snapshot:
        figures = {"episodes": len(self.episodes), "steps": self._steps, "return": self._return, **own}
        if self.episodes:
            for outcome in ("success", "collision"):
                figures[f"episode/{outcome}"] = sum(e.outcome == outcome for e in self.episodes) / len(self.episodes)
        return Snapshot(self.config, self.folder.path, figures, self.recorder.flight(), done)
