"""The `infer` mode: one drone flies a saved policy through worlds that training never draws."""

from collections.abc import Callable
from typing import Any

from uavel.config.schema import Config
from uavel.engine.evaluation import scores
from uavel.engine.flight import Flight, FlightRecorder
from uavel.engine.link import Snapshot
from uavel.engine.logs import EpisodeTable
from uavel.engine.pilots import Pilot
from uavel.engine.run_folder import RunFolder
from uavel.tasks.env import Env, Episode
from uavel.tasks.rewards import reward_weights


class Inference:
    def __init__(
        self, config: Config, env: Env, pilot: Pilot, folder: RunFolder, landed: Callable[[Flight], None]
    ) -> None:
        """`landed` is given each flight as it ends."""
        self.config, self._env, self._pilot, self._landed = config, env, pilot, landed
        self._table = EpisodeTable(folder.path, {})
        self._recorder = FlightRecorder(env)
        self._episodes: list[Episode] = []
        self._steps = 0

    @property
    def finished(self) -> bool:
        return len(self._episodes) >= self.config.infer.episodes

    def advance(self) -> None:
        if self._recorder.outcome:
            self._env.reset(~self._env.active)
            self._recorder = FlightRecorder(self._env)
        step = self._env.step(self._pilot())
        self._steps += 1
        self._recorder.follow(step)
        for episode in step.episodes:
            self._episodes.append(episode)
            self._table.add(episode, self._steps, reward_weights(self.config.task.reward))
            self._landed(self._recorder.flight())

    def snapshot(self) -> Snapshot:
        figures: dict[str, float] = {"episodes": len(self._episodes), "steps": self._steps}
        if self._episodes:
            figures["episode/success"] = sum(e.outcome == "success" for e in self._episodes) / len(
                self._episodes
            )
        return Snapshot(
            len(self._episodes) / self.config.infer.episodes, None, figures, self._recorder.flight()
        )

    def save(self) -> None:
        self._table.flush()

    def finish(self) -> dict[str, Any]:
        return {"mode": "infer", **scores(self._episodes)}

    def close(self) -> None:
        self._table.close()
