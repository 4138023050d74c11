"""One iteration of learning: updates on one core while the worlds step on another, in a fixed order.

Iteration i learns from the pools as iteration i − 1 left them, and flies the actor that i − 1 made. Its random
streams follow from the seed and i. So the result never depends on which thread is faster.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from uavel.agents.ddpg import Ddpg, Knobs
from uavel.agents.policy import Layers
from uavel.agents.schedules import Counts, scheduled
from uavel.config.schema import Config
from uavel.engine.explorer import Explorer
from uavel.errors import RunError
from uavel.kernels import Array
from uavel.storage import State
from uavel.tasks.env import Env, Step
from uavel.tasks.rewards import reward_weights

_WEIGHTS, _ACTING, _SAMPLING = range(2, 5)  # random streams; the backend has the first
_CRITIC_WARM_UP = 2000  # updates


class NonFiniteError(RunError):
    def __init__(self, updates: int) -> None:
        super().__init__(
            f"Training stopped: the networks' values were not finite by update {updates:,}. The checkpoints and the "
            "policy are from before that. Resume with lower learning rates or smaller reward weights."
        )


class Trainer:
    def __init__(self, config: Config, env: Env, demonstrations: Sequence[Array], actor: Layers | None) -> None:
        self.config, self.counts = config, Counts()
        self.explorer = Explorer(config, env, demonstrations)
        self.learner = Ddpg(config.agent, self.explorer.pools.layout, self._random(_WEIGHTS), config.train.device)
        if actor:
            self.learner.actor.adopt(actor)
        self.actor = self.learner.layers()
        self.metrics: dict[str, float] = {}
        self._worker = ThreadPoolExecutor(1, "explorer")
        self._batches: Any = None  # the next iteration's, sampled ahead
        self._compile()

    def retune(self, config: Config) -> None:
        self.config, self._batches = config, None

    def schedules(self) -> dict[str, float]:
        agent = self.config.agent
        return {
            "eta": scheduled(agent.eta, self.counts) * bool(self.explorer.experts),
            "k": scheduled(agent.k, self.counts) * (agent.type == "mep_ddpg"),
            "learning_rate_factor": scheduled(agent.learning_rate_factor, self.counts),
        }

    def iterate(self, before_step: Callable[[], None], after_step: Callable[[Step], None]) -> None:
        """`after_step` sees each step before the drones that ended in it are reset. Both run on another thread.

        The learner stays on this one: it is usually the slower, and so must never wait to be woken.
        """
        config, counts, schedules = self.config, self.counts, self.schedules()
        batches = self._sample() if self._batches is None else self._batches
        knobs = Knobs.of(config.agent, schedules["learning_rate_factor"])
        if config.agent.initial_policy and counts.updates < _CRITIC_WARM_UP:
            knobs = knobs._replace(actor_learning_rate=0.0)
        counts.updates += config.train.updates * (batches is not None)
        exploring = self._worker.submit(self._explore, self.actor, schedules["eta"], before_step, after_step)
        try:
            if batches is not None:
                self.actor, self.metrics = self.learner.learn(batches, knobs, reward_weights(config.task.reward))
        finally:
            exploring.result()
        if not math.isfinite(sum(self.metrics.values()) + sum(float(w.sum()) for w, _ in self.actor)):
            raise NonFiniteError(counts.updates)

    def state(self) -> State:
        learner = self.learner.state()
        if not all(np.isfinite(values).all() for network in learner.values() for values in network.values()):
            raise NonFiniteError(self.counts.updates)
        return {"counts": dataclasses.asdict(self.counts), "learner": learner, "explorer": self.explorer.state()}

    def restore(self, state: State) -> None:
        self.counts, self._batches, self.metrics = Counts(**state["counts"]), None, {}
        self.learner.restore(state["learner"])
        self.actor = self.learner.layers()
        self.explorer.restore(state["explorer"])

    def close(self) -> None:
        self._worker.shutdown()

    def _explore(
        self, actor: Layers, eta: float, before_step: Callable[[], None], after_step: Callable[[Step], None]
    ) -> None:
        counts, env, random = self.counts, self.explorer.env, self._random(_ACTING)
        for _ in range(self.config.train.rollout):
            before_step()
            step = self.explorer.step(actor, self.config.agent.noise, eta, random)
            counts.steps += env.drones
            counts.episodes += len(step.episodes)
            after_step(step)
            if step.episodes:
                env.reset(step.ended)
        counts.iterations += 1
        self._batches = self._sample()

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.config.seed, stream, self.counts.iterations])

    def _sample(self) -> Any:
        """None until the pools hold one batch."""
        pools, agent = self.explorer.pools, self.config.agent
        if pools.sizes.sum() < min(agent.batch_size, agent.pool_size):
            return None
        k = self.schedules()["k"]
        return self.learner.stage(pools.sample(self._random(_SAMPLING), self.config.train.updates, agent.batch_size, k))

    def _compile(self) -> None:
        """Runs every kernel and the update once and undoes it, so that compiling counts as start-up."""
        config, explorer, untouched = self.config, self.explorer, self.state()
        explorer.step(self.actor, 0.0, 1.0, self._random(_ACTING))
        batches = explorer.pools.sample(self._random(_SAMPLING), config.train.updates, config.agent.batch_size, 0.0)
        self.learner.learn(self.learner.stage(batches), Knobs.of(config.agent, 0.0), reward_weights(config.task.reward))
        self.restore(untouched)
