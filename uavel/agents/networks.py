"""Dense networks in TensorFlow, each with its target copy and its Adam state.

Batches are [features, batch]. The batch then fills the processor's vector lanes whatever the layer's width, which
makes the paper's update about a quarter faster than it is with Keras layers.
"""

import itertools
import os
import sys
from collections.abc import Sequence

import numpy as np

from uavel.agents.policy import Layers
from uavel.errors import InputError
from uavel.storage import State

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # XLA does not use it, and it prints a notice
_IS_OURS = "tensorflow" not in sys.modules  # else the program that imported it has chosen its threads

import tensorflow as tf  # noqa: E402

if _IS_OURS:
    # Matrices this small are slower when split, and one thread keeps every sum in the same order.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
_LAST_LAYER_LIMIT = 3e-3  # so that the first actions and values are near zero


def device_named(name: str) -> str:
    if name == "gpu" and not tf.config.list_physical_devices("GPU"):
        raise InputError("train.device: TensorFlow sees no GPU. Set it to cpu, or install tensorflow[and-cuda].")
    return f"/{name.upper()}:0"


class Network:
    def __init__(self, sizes: Sequence[int], random: np.random.Generator) -> None:
        initial = []
        for layer, (inputs, outputs) in enumerate(itertools.pairwise(sizes), 2):
            limit = _LAST_LAYER_LIMIT if layer == len(sizes) else inputs**-0.5
            initial += [
                random.uniform(-limit, limit, shape).astype(np.float32) for shape in ((outputs, inputs), (outputs, 1))
            ]
        self.weights = [tf.Variable(value) for value in initial]
        self._targets = [tf.Variable(value) for value in initial]
        self._means = [tf.Variable(np.zeros_like(value)) for value in initial]
        self._squares = [tf.Variable(np.zeros_like(value)) for value in initial]
        self._decays = tf.Variable([1.0, 1.0])  # β₁ᵗ and β₂ᵗ

    def __call__(self, inputs: tf.Tensor, target: bool = False) -> tf.Tensor:
        """ReLU layers, then a linear one."""
        weights = self._targets if target else self.weights
        for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            inputs = tf.nn.relu(matrix @ inputs + bias)
        return weights[-2] @ inputs + weights[-1]

    def descend(self, tape: tf.GradientTape, loss: tf.Tensor, learning_rate: tf.Tensor) -> None:
        """One step of Adam."""
        gradients = tape.gradient(loss, self.weights)
        decays = self._decays.assign(self._decays * [_BETA_1, _BETA_2])
        for weight, mean, square, gradient in zip(self.weights, self._means, self._squares, gradients, strict=True):
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=mean.handle,
                v=square.handle,
                beta1_power=decays[0],
                beta2_power=decays[1],
                lr=learning_rate,
                beta1=_BETA_1,
                beta2=_BETA_2,
                epsilon=_EPSILON,
                grad=gradient,
            )

    def soften(self, tau: tf.Tensor) -> None:
        """θ′ ← τθ + (1 − τ)θ′ (equation 13)."""
        for target, weight in zip(self._targets, self.weights, strict=True):
            target.assign_add(tau * (weight - target))

    def adopt(self, layers: Layers) -> None:
        values = [value for matrix, bias in layers for value in (matrix, bias[:, None])]
        for weight, target, value in zip(self.weights, self._targets, values, strict=True):
            target.assign(weight.assign(value))

    def state(self) -> State:
        return {name: variable.numpy() for name, variable in self._variables().items()}

    def restore(self, state: State) -> None:
        for name, variable in self._variables().items():
            variable.assign(state[name])

    def _variables(self) -> dict[str, tf.Variable]:
        groups = {"weight": self.weights, "target": self._targets, "mean": self._means, "square": self._squares}
        named = {f"{name}_{index}": each for name, group in groups.items() for index, each in enumerate(group)}
        return named | {"decays": self._decays}
