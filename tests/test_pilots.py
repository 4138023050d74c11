import dataclasses

import numpy as np
import pytest

from tests.conftest import ScriptedLink, make_env
from uavel.agents.expert import Expert
from uavel.config.loading import load_config
from uavel.engine import modes, pilots


def score(config, pilot, episodes, *overrides):
    return modes.evaluate(load_config(config, overrides), pilot, episodes, ScriptedLink())


@pytest.mark.parametrize("pilot", ["expert", "policy"])
def test_the_expert_and_the_shipped_policies_cross_their_worlds(pilot):
    assert score("config", pilot, 200)["success"] >= 0.9
    threats = score("threats", pilot, 200)
    assert threats["success"] >= 0.98 and threats["mean_altitude"] <= 3000


def test_the_worlds_are_as_hard_as_the_benchmarks_say():
    assert 0.17 < score("threats", "straight", 1000)["success"] < 0.25
    assert score("config", "straight", 500)["success"] < 0.03
    assert score("config", "random", 50)["success"] == 0


def test_the_expert_knows_only_what_the_lidar_hits():
    assert score("config", "expert", 50, "lidar.range=0.36")["collision"] > 0.9


def test_the_expert_forgets_the_last_episodes_hits(empty_world):
    def first_actions(haunted):
        config, env = make_env(empty_world)
        expert = Expert(config.agent.experts["mpc"], env.platform)
        if haunted:
            expert.sense(dataclasses.replace(env.readings, ranges=env.readings.ranges / 10), env.goals, env.fresh)
        expert.sense(env.readings, env.goals, env.fresh)
        return pilots.expert_actions(expert, env, env.goals, env.active, np.random.default_rng(0))

    assert np.array_equal(first_actions(True), first_actions(False))
    assert (first_actions(False)[:, 0] > 0.9).all()


@pytest.mark.parametrize("config", ["config", "threats"])
def test_a_cautious_expert_flies_slower_than_a_bold_one(config):
    bold, cautious = (score(config, "expert", 20, f"agent.experts={{one: {{speed: {speed}}}}}") for speed in (1, 0.6))
    assert cautious["mean_speed"] < 0.75 * bold["mean_speed"]
