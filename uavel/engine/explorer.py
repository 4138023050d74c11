"""Gathers experience (Algorithm 1): the noisy policy or, with probability η, an expert, each into its own pool."""

from collections.abc import Sequence

import numpy as np

from uavel.agents.policy import Policy, nearest_choices
from uavel.agents.pools import OWN, Pools
from uavel.config.schema import Config
from uavel.engine.pilots import expert_actions
from uavel.engine.setup import experts_of, layout_of, make_expert, pool_sizes
from uavel.storage import State
from uavel.tasks.env import Env, Step

_EPISODES_APART = 24  # bits: each setting of the mix numbers its episodes from a start of its own


class Explorer:
    def __init__(self, config: Config, envs: Sequence[Env], demonstrations: Sequence[Pools]) -> None:
        """There is an Env for each setting of the mix, and all fill the same pools."""
        self.envs, named = envs, experts_of(config)
        self._experts = [{name: make_expert(each, env.platform) for name, each in named.items()} for env in envs]
        self.has_experts = bool(named)
        self.pools = Pools(layout_of(config), pool_sizes(config), sum(env.drones for env in envs), demonstrations)
        for turn, env in enumerate(envs[1:], 1):
            env.restart(turn << _EPISODES_APART)

    def step(self, turn: int, policy: Policy, noise: float, eta: float, random: np.random.Generator) -> Step:
        """One step of every drone of one Env. The caller resets those that ended. For DQN, `noise` is ε."""
        env, experts = self.envs[turn], self._experts[turn]
        observation, image, choices = env.observation, env.image, policy.choices
        actions = policy.act(observation, image)
        if choices is None:
            actions = (actions + noise * random.standard_normal(actions.shape, np.float32)).clip(-1, 1)
        else:
            is_random = random.random(env.drones) < noise
            actions[is_random] = choices[random.integers(len(choices), size=is_random.sum())]
        sources = np.full(env.drones, OWN)
        if experts and eta > 0:
            draws = random.random(env.drones)
            sources = np.where(draws < eta, 1 + (draws / eta * len(experts)).astype(int), OWN)
            goals = env.task.waypoints(env.readings, env.goals)
            for pool, expert in enumerate(experts.values(), 1):
                expert.sense(env.readings, goals, env.fresh)
                if (mask := (sources == pool) & env.active).any():
                    actions[mask] = expert_actions(expert, env, goals, mask, random)[mask]
            actions = actions if choices is None else choices[nearest_choices(choices, actions)]
        else:
            for expert in experts.values():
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
            turn * env.drones,
        )
        return step

    def state(self) -> State:
        first, *rest = (
            {"env": env.state(), "experts": {name: expert.state() for name, expert in experts.items()}}
            for env, experts in zip(self.envs, self._experts, strict=True)
        )
        return first | {"pools": self.pools.state(), "mix": {str(turn): each for turn, each in enumerate(rest)}}

    def restore(self, state: State) -> None:
        """The flights under way go on if the backends can take them up; else new ones start."""
        self.pools.restore(state["pools"])
        stored = [state, *state["mix"].values()]
        go_on = [env.restore(each["env"]) for env, each in zip(self.envs, stored, strict=False)]
        if not all(go_on) or len(stored) != len(self.envs):
            self._forget_flights()
            return
        self.pools.restore_open(state["pools"])
        for experts, each in zip(self._experts, stored, strict=True):
            for name, expert in experts.items():
                expert.restore(each["experts"][name])

    def start_over(self) -> None:
        """For when something else has been flying its drones."""
        for env in self.envs:
            env.restart(env.started)
        self._forget_flights()

    def _forget_flights(self) -> None:
        self.pools.forget_open()
        for experts in self._experts:
            for expert in experts.values():
                expert.forget()
