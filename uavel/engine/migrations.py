"""Brings a checkpoint of an earlier format up to today's."""

import numpy as np

from uavel.agents.policy import upgraded
from uavel.storage import State
from uavel.tasks.visits import Visits


def upgraded_checkpoint(state: State) -> State:
    state["trainer"].setdefault("averaged", None)  # formats 1 and 2 kept no mean of the actor: it starts afresh
    explorer = state["trainer"]["explorer"]
    if "active" in explorer["env"]:
        return state
    # Format 1 had one task, one goal, one drone to a world, no images, and even replay.
    drones = len(explorer["env"]["tally"])
    explorer["env"] |= {
        "active": np.ones(drones, bool),
        "marks": None,
        "closest": np.full(drones, np.inf),
        "course": {},
        "visits": Visits(drones, 1).state(),
        "senses": {"ground": 0},
    }
    explorer["pools"] |= {"priorities": 1, "showing": -1}
    explorer["mix"] = {}
    state["trainer"]["errors"] = None
    state["fixed"] = upgraded(state["fixed"]) | {"agent.frozen_layers": 0}
    return state
