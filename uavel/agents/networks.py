"""Networks in TensorFlow, each with its target copy and its Adam state.

Batches are [features, batch]. The batch then fills the processor's vector lanes whatever the layer's width, which
makes the paper's update about a quarter faster than it is with Keras layers.
"""

import itertools
import os
import sys
from collections.abc import Mapping, Sequence

import numpy as np

from uavel.agents.policy import Layers, windows_of
from uavel.config.learning import Convolution
from uavel.errors import InputError
from uavel.kernels import Array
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
    def __init__(
        self, sizes: Sequence[int], random: np.random.Generator, frozen: int = 0, last_mask: Array | None = None
    ) -> None:
        """The first `frozen` layers never change. The last one has weights only where `last_mask` is true."""
        shapes = [(outputs, inputs) for inputs, outputs in itertools.pairwise(sizes)]
        initial = _drawn(shapes, [inputs**-0.5 for inputs in sizes[:-2]] + [_LAST_LAYER_LIMIT], random)
        self._mask = None if last_mask is None else last_mask.astype(np.float32)
        initial[-2] *= 1 if self._mask is None else self._mask
        self._hold(initial, frozen)

    def __call__(self, inputs: tf.Tensor, target: bool = False) -> tf.Tensor:
        """ReLU layers, then a linear one."""
        weights = self._targets if target else self.weights
        for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            inputs = tf.nn.relu(matrix @ inputs + bias)
        return (weights[-2] if self._mask is None else weights[-2] * self._mask) @ inputs + weights[-1]

    def step(self, gradients: list[tf.Tensor], learning_rate: tf.Tensor) -> None:
        """One step of Adam, for the gradients of `trained`."""
        decays, first = self._decays.assign(self._decays * [_BETA_1, _BETA_2]), len(self.weights) - len(self.trained)
        moments = (self._means[first:], self._squares[first:])
        for weight, mean, square, gradient in zip(self.trained, *moments, gradients, strict=True):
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

    def copy_to_target(self, is_due: tf.Tensor) -> None:
        for target, weight in zip(self._targets, self.weights, strict=True):
            target.assign(tf.where(is_due, weight, target))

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

    def _hold(self, initial: list[Array], frozen: int) -> None:
        self.weights = [tf.Variable(value) for value in initial]
        self.trained = self.weights[2 * frozen :]
        self._targets = [tf.Variable(value) for value in initial]
        self._means = [tf.Variable(np.zeros_like(value)) for value in initial]
        self._squares = [tf.Variable(np.zeros_like(value)) for value in initial]
        self._decays = tf.Variable([1.0, 1.0])  # β₁ᵗ and β₂ᵗ

    def _variables(self) -> dict[str, tf.Variable]:
        groups = {"weight": self.weights, "target": self._targets, "mean": self._means, "square": self._squares}
        named = {f"{name}_{index}": each for name, group in groups.items() for index, each in enumerate(group)}
        return named | {"decays": self._decays}


class Encoder(Network):
    """Convolutions, each one matrix product over all of its windows. On a CPU, XLA's own are ten times slower."""

    def __init__(
        self, shape: Sequence[int], layers: Sequence[Convolution], random: np.random.Generator, frozen: int = 0
    ) -> None:
        self._windows, (rows, columns, channels), shapes = windows_of(layers), shape, []
        for layer, (size, stride) in zip(layers, self._windows, strict=True):
            shapes.append((layer.filters, size * size * channels))
            rows, columns, channels = (rows - size) // stride + 1, (columns - size) // stride + 1, layer.filters
        self.size = rows * columns * channels
        self._hold(_drawn(shapes, [(3 / inputs) ** 0.5 for _, inputs in shapes], random), frozen)

    def __call__(self, inputs: tf.Tensor, target: bool = False) -> tf.Tensor:
        """From bytes [batch, rows, columns, channels] to [features, batch]."""
        weights = self._targets if target else self.weights
        for matrix, bias, (size, stride) in zip(weights[::2], weights[1::2], self._windows, strict=True):
            patches = _patches(inputs, size, stride)
            flat = tf.reshape(patches, (-1, matrix.shape[1]))
            flat = tf.cast(flat, tf.float32) / 128 - 1 if flat.dtype == tf.uint8 else flat
            flat = tf.nn.relu(tf.matmul(flat, matrix, transpose_b=True) + bias[:, 0])
            inputs = tf.reshape(flat, (*patches.shape[:3], -1))
        return tf.transpose(tf.reshape(inputs, (inputs.shape[0], -1)))


def descend(tape: tf.GradientTape, loss: tf.Tensor, learning_rates: Mapping[Network, tf.Tensor]) -> None:
    gradients = tape.gradient(loss, [network.trained for network in learning_rates])
    for (network, rate), own in zip(learning_rates.items(), gradients, strict=True):
        network.step(own, rate)


def _drawn(shapes: list[tuple[int, int]], limits: list[float], random: np.random.Generator) -> list[Array]:
    """A matrix and a bias for each layer."""
    return [
        random.uniform(-limit, limit, part).astype(np.float32)
        for shape, limit in zip(shapes, limits, strict=True)
        for part in (shape, (shape[0], 1))
    ]


def _patches(images: tf.Tensor, size: int, stride: int) -> tf.Tensor:
    """[batch, rows, columns, …]: each window's pixels, row by row."""
    batch, height, width, channels = images.shape
    rows, columns = (height - size) // stride + 1, (width - size) // stride + 1
    if size == stride:
        tiles = tf.reshape(images[:, : rows * size, : columns * size], (batch, rows, size, columns, size * channels))
        return tf.transpose(tiles, (0, 1, 3, 2, 4))
    across = tf.concat([images[:, :, x : x + (columns - 1) * stride + 1 : stride] for x in range(size)], 3)
    return tf.concat([across[:, y : y + (rows - 1) * stride + 1 : stride] for y in range(size)], 3)
