"""Keeps the best policy of a training run, by scoring the actor alone on validation worlds."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from uavel.agents.policy import Policy
from uavel.config.schema import Config
from uavel.engine import evaluation
from uavel.engine.pilots import policy_pilot
from uavel.engine.run_folder import RunFolder
from uavel.engine.setup import env_over
from uavel.engine.trainer import Trainer
from uavel.hal.backend import Surroundings
from uavel.hal.factory import open_backend
from uavel.storage import State
from uavel.tasks.env import Worlds
from uavel.tasks.spec import policy_spec
from uavel.world.world import World

# Steps between evaluations, and episodes in each.
_USUAL, _USUAL_WHEN_COSTLY, _USUAL_WHEN_SLOW = (1_000_000, 1000), (500_000, 100), (5000, 10)


class Selection:
    def __init__(
        self, trainer: Trainer, settings: Sequence[tuple[Config, World]], folder: RunFolder, surroundings: Surroundings
    ) -> None:
        self._trainer, self._folder, self._around = trainer, folder, surroundings
        config, env = trainer.config, trainer.explorer.envs[0]
        self.is_slow = env.platform.is_exclusive  # it borrows the training drones, which fly in real time
        self._has_goal = env.task.has_goal
        is_costly = bool(config.task.images) or not self._has_goal
        every, episodes = _USUAL_WHEN_SLOW if self.is_slow else _USUAL_WHEN_COSTLY if is_costly else _USUAL
        self.every, self._episodes = (config.train.evaluate_every or every, config.train.evaluate_episodes or episodes)
        self._episodes = math.ceil(self._episodes / len(settings))  # in each
        drones = min(self._episodes, *(evaluation.batch_for(*each) for each in settings))
        self._configs = [each for each, _ in settings]
        self._backends = [
            env.backend if self.is_slow else open_backend(*each, drones, surroundings) for each in settings
        ]
        self._untouched = [backend.state() for backend in self._backends]
        # Scores from another arena do not compare.
        self._arena = " ".join([config.backend.type, *(world.fingerprint() for _, world in settings)])
        self._arena += f" in teams of {config.team}" * (config.team > 1)
        self.best: Policy | None = None  # of the periodic evaluations
        self._scored_at = 0

    def consider(self, report: Callable[[dict[str, Any]], None]) -> None:
        self.best, self._scored_at = self._better(report), self._trainer.counts.steps
        self.best.save(self._folder.policy)

    def conclude(self, report: Callable[[dict[str, Any]], None] | None) -> Policy | None:
        """Gives the last actor its chance too; with no `report`, unscored. The state stays as it is."""
        counts, best = self._trainer.counts, self.best
        if counts.updates:
            self._actor().save(self._folder.last_policy)
        if counts.updates and self._scored_at != counts.steps:
            best = self._better(report) if report else best or self._actor()
        if best:
            best.save(self._folder.policy)
        return best

    def state(self) -> State:
        return {"arena": self._arena, "best": self.best and self.best.state(), "scored_at": self._scored_at}

    def restore(self, state: State) -> None:
        if state["arena"] == self._arena:
            self.best, self._scored_at = (state["best"] and Policy.from_state(state["best"]), state["scored_at"])
        elif self._folder.policy.exists():
            kept = self._folder.policy.with_stem(f"policy_until_step_{self._trainer.counts.steps}")
            if not kept.exists():
                Policy.load(self._folder.policy).save(kept)
            self._around.say(
                f"The world has changed, so the choice of the best starts again. The last is kept as {kept}"
            )

    def close(self) -> None:
        for backend in () if self.is_slow else self._backends:
            backend.close()

    def _actor(self) -> Policy:
        """As yet unscored."""
        config, counts = self._trainer.config, self._trainer.counts
        about = {"seed": config.seed, "steps": counts.steps, "updates": counts.updates, "validation": None}
        about |= {"any_speed": True} if len({each.drone.max_speed for each in self._configs}) > 1 else {}
        return dataclasses.replace(self._trainer.averaged, spec=policy_spec(config), about=about)

    def _better(self, report: Callable[[dict[str, Any]], None]) -> Policy:
        actor, episodes = self._actor(), []
        may_stop = (lambda _: self._around.check_for_stop()) if self.is_slow else None
        for backend, untouched, config in zip(self._backends, self._untouched, self._configs, strict=True):
            if not self.is_slow:
                backend.restore(untouched)  # or its noise would depend on the evaluations that this process has made
            env = env_over(backend, config, Worlds.VALIDATION)
            episodes += evaluation.fly_episodes(env, policy_pilot(env, actor), self._episodes, may_stop)
        scores = evaluation.scores(episodes)
        report(scores)
        if self.best and self._merit(self.best.about["validation"]) > self._merit(scores):
            return self.best
        return dataclasses.replace(actor, about=actor.about | {"validation": scores})

    def _merit(self, scores: dict[str, Any]) -> float:
        """Hovering would survive `explore`, so there cells count too: a point of success weighs about 4 % of them."""
        return scores["success"] if self._has_goal else scores["cells"] * (0.05 + scores["success"]) ** 4
