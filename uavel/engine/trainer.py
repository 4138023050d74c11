"""One iteration of learning: updates on one core while the worlds step on another, in a fixed order.

Iteration i learns from the pools as iteration i − 1 left them, and flies the policy that i − 1 made. Its random
streams follow from the seed and i. So the result never depends on which thread is faster.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from uavel.agents.ddpg import Ddpg
from uavel.agents.dqn import Dqn
from uavel.agents.learner import Learner, Staged
from uavel.agents.policy import Layers, Policy
from uavel.agents.pools import Pools
from uavel.agents.schedules import Counts, scheduled
from uavel.config.plugins import load_plugin
from uavel.config.schema import Config
from uavel.cores import leave_a_core
from uavel.engine.explorer import Explorer
from uavel.errors import RunError
from uavel.kernels import Array
from uavel.storage import State
from uavel.tasks.env import Env, Step
from uavel.tasks.rewards import reward_weights

_WEIGHTS, _ACTING, _SAMPLING = range(2, 5)  # random streams; the backend has the first
_FIRST_ROLLOUT, _LAST_ROLLOUT, _UPDATES_PER_STEP_MORE = 4, 16, 5000
_LEARNERS: dict[str, type[Learner[Any]]] = {"mep_ddpg": Ddpg, "ddpg": Ddpg, "dqn": Dqn}


class NonFiniteError(RunError):
    def __init__(self, updates: int) -> None:
        super().__init__(
            f"Training stopped: the networks' values were not finite by update {updates:,}. The checkpoints and the "
            "policy are from before that. Resume with lower learning rates or smaller reward weights."
        )


class _Sampled(NamedTuple):
    staged: Staged
    picks: Array | None
    added: Array  # to each pool, by then


class Trainer:
    def __init__(
        self, config: Config, envs: Sequence[Env], demonstrations: Sequence[Pools], actor: Layers | None
    ) -> None:
        self.config, self.counts = config, Counts()
        self.explorer = Explorer(config, envs, demonstrations)
        kind: type[Learner[Any]] = _LEARNERS.get(config.agent.type) or load_plugin(config.agent.type, "agent.type")
        self.learner = kind(config.agent, self.explorer.pools.layout, self._random(_WEIGHTS), config.train.device)
        if actor:
            self.learner.adopt(actor)
        self.policy = self.averaged = self.learner.policy()  # the one that explores, and the one that is kept
        self.metrics: dict[str, float] = {}
        self._worker = ThreadPoolExecutor(1, "explorer", leave_a_core)
        self._batches: _Sampled | None = None  # the next iteration's, sampled ahead
        self._errors: State | None = None  # the last iteration's, which have yet to become priorities
        self._compile()

    def retune(self, config: Config) -> None:
        self.config, self._batches = config, None

    def schedules(self) -> dict[str, float]:
        agent = self.config.agent
        return ({"epsilon": scheduled(agent.epsilon, self.counts)} if self.policy.choices is not None else {}) | {
            "eta": scheduled(agent.eta, self.counts) * self.explorer.has_experts,
            "k": scheduled(agent.k, self.counts) * (len(self.explorer.pools.added) > 1),
            "learning_rate_factor": scheduled(agent.learning_rate_factor, self.counts),
            "caution": agent.caution.end if agent.initial_policy else scheduled(agent.caution, self.counts),
        }

    def iterate(self, before_step: Callable[[], None], after_step: Callable[[Step], None]) -> None:
        """`after_step` sees each step before the drones that ended in it are reset. Both run on another thread.

        The learner stays on this one: it is usually the slower, and so must never wait to be woken.
        """
        config, counts, schedules = self.config, self.counts, self.schedules()
        batches = self._sample() if self._batches is None else self._batches
        updates = range(counts.updates, counts.updates + config.train.updates * (batches is not None))
        knobs, counts.updates = (
            self.learner.knobs(config.agent, schedules["learning_rate_factor"], updates),
            updates.stop,
        )
        errors, self._errors = self._errors, None
        exploring = self._worker.submit(self._explore, self.policy, schedules, errors, before_step, after_step)
        try:
            if batches is not None:
                lesson = self.learner.learn(batches.staged, knobs, reward_weights(config.task, schedules["caution"]))
        finally:
            exploring.result()
        if batches is not None:
            self.policy, self.metrics = lesson.policy, lesson.metrics
            span = min(config.agent.averaging, counts.updates / 5)
            self.averaged = _blended(self.averaged, self.policy, len(updates) / max(span, len(updates)))
            if config.agent.prioritised:
                self._errors = {"picks": batches.picks, "added": batches.added, "errors": lesson.errors}
        if not math.isfinite(sum(self.metrics.values()) + sum(float(w.sum()) for w, _ in self.policy.layers)):
            raise NonFiniteError(counts.updates)

    def state(self) -> State:
        learner = self.learner.state()
        if not all(np.isfinite(values).all() for network in learner.values() for values in network.values()):
            raise NonFiniteError(self.counts.updates)
        counts = dataclasses.asdict(self.counts)
        parts = {"counts": counts, "learner": learner, "explorer": self.explorer.state(), "errors": self._errors}
        return parts | {"averaged": self.averaged.state()}

    def restore(self, state: State) -> None:
        self.counts, self._batches, self.metrics = Counts(**state["counts"]), None, {}
        self.learner.restore(state["learner"])
        self._errors = state["errors"]
        self.policy = self.learner.policy()
        averaged = Policy.from_state(state["averaged"]) if state["averaged"] else self.policy
        self.averaged = dataclasses.replace(self.policy, layers=averaged.layers)
        self.explorer.restore(state["explorer"])

    def close(self) -> None:
        self._worker.shutdown()

    def _explore(
        self,
        policy: Policy,
        schedules: dict[str, float],
        errors: State | None,
        before_step: Callable[[], None],
        after_step: Callable[[Step], None],
    ) -> None:
        counts, random, turn = self.counts, self._random(_ACTING), self.counts.iterations % len(self.explorer.envs)
        env = self.explorer.envs[turn]
        if errors:
            self.explorer.pools.prioritise(**errors)
        grown = _FIRST_ROLLOUT + min(counts.updates // _UPDATES_PER_STEP_MORE, _LAST_ROLLOUT - _FIRST_ROLLOUT)
        for _ in range(self.config.train.rollout or grown):
            before_step()
            flying = int(np.count_nonzero(env.active))
            step = self.explorer.step(
                turn, policy, schedules.get("epsilon", self.config.agent.noise), schedules["eta"], random
            )
            counts.steps += flying
            counts.episodes += len(step.episodes)
            after_step(step)
            if step.episodes:
                env.reset(env.idle)
        counts.iterations += 1
        self._batches = self._sample()

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.config.seed, stream, self.counts.iterations])

    def _sample(self, least: int | None = None) -> _Sampled | None:
        """None until the pools hold one batch."""
        pools, agent, random = self.explorer.pools, self.config.agent, self._random(_SAMPLING)
        if pools.sizes.sum() < (min(agent.batch_size, agent.pool_size) if least is None else least):
            return None
        k = self.schedules()["k"]
        batches = pools.sample(random, self.config.train.updates, agent.batch_size, k, agent.prioritised)
        return _Sampled(self.learner.stage(batches), batches.picks, pools.added.copy())

    def _compile(self) -> None:
        """Runs every kernel and the update once and undoes it, so that compiling counts as start-up."""
        config, untouched = self.config, self.state()
        self.explorer.step(0, self.policy, 0.0, 1.0, self._random(_ACTING))
        batches, knobs = self._sample(least=0), self.learner.knobs(config.agent, 0.0, range(0))
        assert batches
        self.learner.learn(batches.staged, knobs, reward_weights(config.task))
        self.restore(untouched)


def _blended(old: Policy, new: Policy, share: float) -> Policy:
    """`share` of the way from one's weights to the other's."""
    pairs = zip(old.layers, new.layers, strict=True)
    layers = [(w + (1 - share) * (old_w - w), b + (1 - share) * (old_b - b)) for (old_w, old_b), (w, b) in pairs]
    return dataclasses.replace(new, layers=layers)
