"""A trained network as plain arrays, with what its inputs and outputs mean. Flying one needs no TensorFlow."""

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uavel.config.learning import ActionGrid, Convolution
from uavel.kernels import Array
from uavel.storage import DamagedFileError, State, load_state, save_state

FORMAT = 2
MAX_WIDTH = 16_384  # of a stored layer: a small file must not make a large batch of values
_MOST_GAIN = 1e35  # from inputs of about 1 to any value, which leaves room in a float32
_FORMAT_1_SPEC = {"task.inputs": ["lidar"], "task.action": "direct"}  # it had no such keys, and no other choice

Layers = list[tuple[Array, Array]]  # weights [outputs, inputs] and biases [outputs]
Windows = list[tuple[int, int]]  # the size and the stride of each convolution


def forward(layers: Layers, values: Array) -> Array:
    """ReLU layers, then a linear one. `networks.Network` is its twin in TensorFlow."""
    for weights, biases in layers[:-1]:
        values = np.maximum(values @ weights.T + biases, 0)
    weights, biases = layers[-1]
    return values @ weights.T + biases


def convolved(layers: Layers, windows: Windows, images: Array) -> Array:
    """From bytes [batch, rows, columns, channels] to features. `networks.Encoder` is its twin in TensorFlow."""
    values = images
    for (weights, biases), (size, stride) in zip(layers, windows, strict=True):
        patches = np.moveaxis(sliding_window_view(values, (size, size), (1, 2))[:, ::stride, ::stride], 3, 5)
        flat = patches.reshape(-1, weights.shape[1])
        flat = flat * np.float32(1 / 128) - np.float32(1) if values is images else flat
        values = np.maximum(flat @ weights.T + biases, 0).reshape(*patches.shape[:3], -1)
    return values.reshape(len(images), -1)


def windows_of(convolutions: Sequence[Convolution]) -> Windows:
    return [(layer.size, layer.stride or layer.size) for layer in convolutions]


def grid_of(actions: ActionGrid) -> Array:
    return np.array(list(itertools.product(actions.x, actions.y, actions.z)), np.float32)


def nearest_choices(choices: Array, actions: Array) -> Array:
    """For each of `actions` [n, 3], the index of the nearest of `choices`."""
    return (actions @ choices.T - np.square(choices).sum(axis=1) / 2).argmax(axis=1)


@dataclass(frozen=True)
class Policy:
    layers: Layers  # the convolutions, if there are `windows`, and then the dense ones
    windows: Windows = field(default_factory=list)
    choices: Array | None = None  # DQN's actions [n, 3]. With none, the outputs are the action
    spec: dict[str, Any] = field(default_factory=dict)  # the config keys that fix its inputs and outputs
    about: dict[str, Any] = field(default_factory=dict)  # how it was trained, and how it scored

    def act(self, observations: Array, images: Array | None = None) -> Array:
        outputs = self.outputs(observations, images)
        return np.tanh(outputs) if self.choices is None else self.choices[outputs.argmax(axis=1)]

    def predict(self, observation: Array | dict[str, Array]) -> Array:
        """The action for a Gymnasium observation, or for a batch of them."""
        values, image = (
            (observation["values"], observation["image"]) if isinstance(observation, dict) else (observation, None)
        )
        if values.ndim == 2:
            return self.act(values, image)
        return self.act(values[None], None if image is None else image[None])[0]

    def outputs(self, observations: Array, images: Array | None = None) -> Array:
        """DQN's Q-values, or the actor's output before its tanh."""
        depth = len(self.windows)
        if images is not None and depth:
            observations = np.concatenate([observations, convolved(self.layers[:depth], self.windows, images)], axis=1)
        outputs = forward(self.layers[depth:], observations)
        if self.choices is not None and outputs.shape[1] > len(self.choices):  # duelling: a value, then advantages
            return outputs[:, :1] + outputs[:, 1:] - outputs[:, 1:].mean(axis=1, keepdims=True)
        return outputs

    def state(self) -> State:
        layers = {str(index): {"weights": w, "biases": b} for index, (w, b) in enumerate(self.layers)}
        windows = [list(window) for window in self.windows]
        return {"layers": layers, "windows": windows, "choices": self.choices, "spec": self.spec, "about": self.about}

    @staticmethod
    def from_state(state: State) -> Policy:
        stored = [state["layers"][str(index)] for index in range(len(state["layers"]))]
        layers = [(layer["weights"], layer["biases"]) for layer in stored]
        windows = [(int(size), int(stride)) for size, stride in state.get("windows", ())]
        return Policy(layers, windows, state.get("choices"), upgraded(state["spec"]), dict(state["about"]))

    def save(self, path: Path) -> None:
        save_state(path, "policy", FORMAT, self.state())

    @staticmethod
    def load(path: Path) -> Policy:
        state = load_state(path, "policy", FORMAT)
        try:
            return _checked(Policy.from_state(state))
        except LookupError, TypeError, ValueError, AttributeError, OverflowError:
            raise DamagedFileError(f"{path}: damaged: its layers do not make a network.") from None


def stored_numbers(values: Any, dimensions: int) -> Array:
    """An array from a file that may be anyone's, as finite float32. Raises ValueError if it is anything else."""
    if not (isinstance(values, np.ndarray) and values.dtype.kind in "fiub" and values.ndim == dimensions):
        raise ValueError("not an array of numbers")
    if not values.size or not (np.abs(values) <= np.finfo(np.float32).max).all():
        raise ValueError("empty, or not finite")
    return values.astype(np.float32, copy=False)


def _checked(policy: Policy) -> Policy:
    """Raises unless each part is of its kind and within our limits. Whether they fit together shows when it acts."""
    layers = [(stored_numbers(weights, 2), stored_numbers(biases, 1)) for weights, biases in policy.layers]
    choices = None if policy.choices is None else stored_numbers(policy.choices, 2)
    for (weights, _), (size, stride) in zip(layers, policy.windows, strict=False):
        Convolution(filters=len(weights), size=size, stride=stride)
    json.dumps([policy.spec, policy.about])  # they hold no arrays
    if len(layers) <= len(policy.windows) or any(not len(w) == len(b) <= MAX_WIDTH for w, b in layers):
        raise ValueError("the layers have the wrong sizes")
    gains = (float(np.abs(w).sum(axis=1, dtype=float).max()) + float(np.abs(b).max()) + 1 for w, b in layers)
    if math.prod(gains) > _MOST_GAIN:
        raise ValueError("its values could overflow")
    if choices is not None and (np.abs(choices).max() > 1 or len(layers[-1][1]) - len(choices) not in (0, 1)):
        raise ValueError("the choices do not match the last layer")
    return replace(policy, layers=layers, choices=choices)


def upgraded(spec: dict[str, Any]) -> dict[str, Any]:
    """A stored spec of any format, in today's."""
    return _FORMAT_1_SPEC | dict(spec)


def first_difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """The first key on which two specs disagree."""
    return next((key for key in wanted | stored if stored.get(key) != wanted.get(key)), None)
