"""A trained actor as plain arrays, with what its inputs and outputs mean. Flying one needs no TensorFlow."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uavel.kernels import Array
from uavel.storage import DamagedFileError, State, load_state, save_state

FORMAT = 1

Layers = list[tuple[Array, Array]]  # weights [outputs, inputs] and biases [outputs]


def forward(layers: Layers, observations: Array) -> Array:
    """The actor in NumPy: ReLU layers, then tanh. `networks.Network` is its twin in TensorFlow."""
    values = observations
    for weights, biases in layers[:-1]:
        values = np.maximum(values @ weights.T + biases, 0)
    weights, biases = layers[-1]
    return np.tanh(values @ weights.T + biases)


@dataclass(frozen=True)
class Policy:
    layers: Layers
    spec: dict[str, Any]  # the config keys that fix its inputs and outputs
    about: dict[str, Any]  # how it was trained, and how it scored

    def act(self, observations: Array) -> Array:
        return forward(self.layers, observations)

    def state(self) -> State:
        layers = {str(index): {"weights": w, "biases": b} for index, (w, b) in enumerate(self.layers)}
        return {"layers": layers, "spec": self.spec, "about": self.about}

    @staticmethod
    def from_state(state: State) -> "Policy":
        layers = [state["layers"][str(index)] for index in range(len(state["layers"]))]
        return Policy([(layer["weights"], layer["biases"]) for layer in layers], dict(state["spec"]), state["about"])

    def save(self, path: Path) -> None:
        save_state(path, "policy", FORMAT, self.state())

    @staticmethod
    def load(path: Path) -> "Policy":
        state = load_state(path, "policy", FORMAT)
        try:
            policy = Policy.from_state(state)
            is_sound = bool(np.isfinite(policy.act(np.ones((1, policy.layers[0][0].shape[1]), np.float32))).all())
        except (KeyError, IndexError, TypeError, ValueError, AttributeError):
            is_sound = False
        if not is_sound:
            raise DamagedFileError(f"{path}: damaged: its layers do not make a network.")
        return policy


def first_difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """The first key on which two specs disagree."""
    return next((key for key in wanted | stored if stored.get(key) != wanted.get(key)), None)
