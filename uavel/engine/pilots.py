"""Whoever chooses the actions."""

from collections.abc import Callable

import numpy as np

from uavel.agents.expert import Adviser
from uavel.agents.policy import Policy
from uavel.config.learning import ExpertConfig
from uavel.config.schema import Config
from uavel.engine.setup import make_expert
from uavel.hal.backend import Goals
from uavel.hal.vectors import length
from uavel.kernels import Array
from uavel.tasks.env import Env

Pilot = Callable[[], Array]  # the next actions for the Env that it was made for
Flyer = str | Policy | Callable[[Env], Array]  # a pilot's name, a policy, or a user's own function


def policy_pilot(env: Env, policy: Policy) -> Pilot:
    return lambda: policy.act(env.observation, env.image)


def expert_pilot(env: Env, config: Config) -> Pilot:
    expert = make_expert(next(iter(config.agent.experts.values()), ExpertConfig()), env.platform)
    random = np.random.default_rng(config.seed)

    def act() -> Array:
        goals = env.task.waypoints(env.readings, env.goals)
        expert.sense(env.readings, goals, env.fresh)
        return expert_actions(expert, env, goals, env.active, random)

    return act


def expert_actions(expert: Adviser, env: Env, goals: Goals, mask: Array, random: np.random.Generator) -> Array:
    """[drones, action]; only the rows in `mask` mean anything."""
    commands = np.zeros((env.drones, 3))
    commands[mask] = expert.plan(np.flatnonzero(mask), env.readings, goals, random)
    return env.task.actions(commands, env.readings, env.goals)


def straight_pilot(env: Env, config: Config) -> Pilot:
    """Makes for the goal or, with none, straight ahead: at top speed, and blind."""
    platform = env.platform

    def act() -> Array:
        way = env.task.course(env.readings, env.goals)
        commands = way * (platform.max_speed / np.maximum(length(way), 1e-9))[:, None]
        if not platform.commands_velocity:
            commands = (commands - env.readings.velocity) / platform.period
            commands /= np.maximum(length(commands) / platform.command_limit, 1)[:, None]
        return env.task.actions(commands, env.readings, env.goals)

    return act


def random_pilot(env: Env, config: Config) -> Pilot:
    random = np.random.default_rng(config.seed)
    return lambda: random.uniform(-1, 1, (env.drones, env.task.action_size))


BASELINES = {"expert": expert_pilot, "straight": straight_pilot, "random": random_pilot}
