"""UAVEL teaches drones to fly through unknown worlds. docs/extending.md describes the names that are offered here."""

import importlib
from typing import Any

import gymnasium

gymnasium.register("Uavel-v0", entry_point="uavel.gym:DroneEnv", vector_entry_point="uavel.gym:DroneVectorEnv")

# Each is imported when it is first used: some bring numba, and some TensorFlow.
_HOMES = {
    "api": ("train", "load", "fly", "evaluate"),
    "errors": ("InputError", "RunError"),
    "agents.policy": ("Policy",),
    "agents.expert": ("Adviser",),
    "agents.learner": ("Learner",),
    "agents.networks": ("Network", "descend"),
    "agents.ddpg": ("Ddpg",),
    "agents.dqn": ("Dqn",),
    "tasks.task": ("Task", "Progress"),
    "tasks.reach": ("Reach",),
    "tasks.explore": ("Explore",),
    "hal.analytic.backend": ("AnalyticBackend",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for names in _HOMES.values() for name in names]
