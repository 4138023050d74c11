"""Gathers experience (Algorithm 1): the noisy policy or, with probability η, an expert, each into its own pool."""

from collections.abc import Sequence

import numpy as np

from uavel.agents.expert import Expert
from uavel.agents.policy import Policy, nearest_choices
from uavel.agents.pools import OWN, Pools
from uavel.config.schema import Config
from uavel.engine.pilots import expert_actions
from uavel.engine.setup import experts_of, layout_of, pool_sizes
from uavel.storage import State
from uavel.tasks.env import Env, Step


class Explorer:
    def __init__(self, config: Config, env: Env, demonstrations: Sequence[Pools]) -> None:
        self.env = env
        self.experts = {name: Expert(expert, env.platform) for name, expert in experts_of(config).items()}
        self.pools = Pools(layout_of(config), pool_sizes(config), env.drones, demonstrations)

    def step(self, policy: Policy, noise: float, eta: float, random: np.random.Generator) -> Step:
        """One step of every drone. The caller resets those that ended. For DQN, `noise` is ε."""
        env = self.env
        observation, image, choices = env.observation, env.image, policy.choices
        actions = policy.act(observation, image)
        if choices is None:
            actions = (actions + noise * random.standard_normal(actions.shape, np.float32)).clip(-1, 1)
        else:
            is_random = random.random(env.drones) < noise
            actions[is_random] = choices[random.integers(len(choices), size=is_random.sum())]
        sources = np.full(env.drones, OWN)
        if self.experts and eta > 0:
            draws = random.random(env.drones)
            sources = np.where(draws < eta, 1 + (draws / eta * len(self.experts)).astype(int), OWN)
            goals = env.task.waypoints(env.readings, env.goals)
            for pool, expert in enumerate(self.experts.values(), 1):
                expert.sense(env.readings, goals, env.fresh)
                if (mask := (sources == pool) & env.active).any():
                    actions[mask] = expert_actions(expert, env, goals, mask, random)[mask]
            actions = actions if choices is None else choices[nearest_choices(choices, actions)]
        else:
            for expert in self.experts.values():
                expert.forget()
        step = env.step(actions)
        self.pools.add(
            sources,
            observation,
            actions,
            step.terms,
            step.observation,
            step.terminal,
            step.ended,
            step.lost,
            image,
            step.image,
        )
        return step

    def state(self) -> State:
        experts = {name: expert.state() for name, expert in self.experts.items()}
        return {"env": self.env.state(), "pools": self.pools.state(), "experts": experts}

    def restore(self, state: State) -> None:
        """The flights under way go on if the backend can take them up; else new ones start."""
        self.pools.restore(state["pools"])
        if not self.env.restore(state["env"]):
            self._forget_flights()
            return
        self.pools.restore_open(state["pools"])
        for name, expert in self.experts.items():
            expert.restore(state["experts"][name])

    def start_over(self) -> None:
        """For when something else has been flying its drones."""
        self.env.restart(self.env.started)
        self._forget_flights()

    def _forget_flights(self) -> None:
        self.pools.forget_open()
        for expert in self.experts.values():
            expert.forget()
