"""What DDPG and DQN share: the convolutions, and one compiled call that makes an iteration's updates."""

import abc
from typing import Any, ClassVar, NamedTuple

import numpy as np

from uavel.agents.networks import Encoder, Network, device_named, tf
from uavel.agents.policy import Layers, Policy, windows_of
from uavel.agents.pools import Batches, Layout
from uavel.config.learning import AgentConfig
from uavel.kernels import Array
from uavel.storage import State

Staged = tuple[tf.Tensor | None, ...]  # rows, images and weights


class Transitions(NamedTuple):
    """One batch. All but the images are [values, batch]."""

    state: tf.Tensor
    images: tf.Tensor | None
    action: tf.Tensor
    following: tf.Tensor
    following_images: tf.Tensor | None
    reward: tf.Tensor  # discounted over `steps`
    steps: tf.Tensor
    alive: tf.Tensor  # 0 after a crash or an arrival, and 1 at a time limit
    by_expert: tf.Tensor
    weights: tf.Tensor | float  # they undo the bias of prioritised replay


class Lesson(NamedTuple):
    policy: Policy
    metrics: dict[str, float]  # means over the updates
    errors: Array  # [updates, batch] of each transition's value


class Learner[Knobs: tuple[float, ...]](abc.ABC):
    """Its knobs enter the graph as a tensor, so a change compiles nothing."""

    knob_type: ClassVar[Any]
    metrics: ClassVar[tuple[str, ...]]
    actor: Network  # with the encoder, it is the policy
    choices: Array | None = None

    def __init__(self, config: AgentConfig, layout: Layout, random: np.random.Generator, device: str = "cpu") -> None:
        self._layout, self._device = layout, device_named(device)
        self.networks: dict[str, Network] = {}
        self.encoder: Encoder | None = None
        self._windows = windows_of(config.convolutions) if layout.image_shape else []
        self._frozen_dense = max(config.frozen_layers - len(self._windows), 0)
        with tf.device(self._device):
            if layout.image_shape:
                self.encoder = Encoder(layout.image_shape, config.convolutions, random, config.frozen_layers)
                self.networks["encoder"] = self.encoder
            self.build(config, layout, layout.observation_size + (self.encoder.size if self.encoder else 0), random)
        self.compiled = tf.function(self._updates, jit_compile=True, autograph=False)

    @abc.abstractmethod
    def knobs(self, config: AgentConfig, learning_rate_factor: float, updates: range) -> Knobs:
        """For an iteration that makes these updates."""

    @abc.abstractmethod
    def build(self, config: AgentConfig, layout: Layout, inputs: int, random: np.random.Generator) -> None:
        """Makes `actor`, and puts it and any others into `networks`. `inputs` is the size of what `seen` gives."""

    @abc.abstractmethod
    def update(self, batch: Transitions, knobs: Knobs) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the metrics, and each transition's error as [1, batch]."""

    def stage(self, batches: Batches) -> Staged:
        """Hands batches to TensorFlow ahead of time, so that `learn` need not wait for the copy."""
        with tf.device(self._device):
            parts = (batches.rows, batches.images, batches.weights)
            return tuple(None if part is None else tf.convert_to_tensor(part) for part in parts)

    def learn(self, batches: Staged, knobs: Knobs, reward_weights: Array) -> Lesson:
        gamma = knobs[self.knob_type._fields.index("gamma")]
        discounted = np.outer(gamma ** np.arange(self._layout.n_step), reward_weights)
        with tf.device(self._device):
            weights, metrics, errors = self.compiled(batches, np.array([*knobs, *discounted.flat], np.float32))
        means = dict(zip(self.metrics, metrics.numpy().tolist(), strict=True))
        return Lesson(self._as_policy(weights), means, errors.numpy())

    def policy(self) -> Policy:
        return self._as_policy(self._policy_weights())

    def adopt(self, layers: Layers) -> None:
        if self.encoder:
            self.encoder.adopt(layers[: len(self._windows)])
        self.actor.adopt(layers[len(self._windows) :])

    def state(self) -> State:
        return {name: network.state() for name, network in self.networks.items()}

    def restore(self, state: State) -> None:
        for name, network in self.networks.items():
            network.restore(state[name])

    def seen(self, values: tf.Tensor, images: tf.Tensor | None, target: bool = False) -> tf.Tensor:
        """The other sensors' values, joined with the image's features."""
        return tf.concat([values, self.encoder(images, target)], 0) if self.encoder else values

    def _updates(self, batches: Staged, values: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor, tf.Tensor]:
        count, (updates, _, batch_size) = len(self.knob_type._fields), tf.convert_to_tensor(batches[0]).shape
        knobs, discounted = self.knob_type(*tf.unstack(values[:count])), values[count:, None]

        def update(index: tf.Tensor, totals: tf.Tensor, errors: tf.TensorArray) -> tuple[Any, ...]:
            metrics, error = self.update(self._transitions(batches, index, discounted), knobs)
            return index + 1, totals + metrics, errors.write(index, error[0])

        first = (0, tf.zeros(len(self.metrics)), tf.TensorArray(tf.float32, updates, element_shape=[batch_size]))
        _, totals, errors = tf.while_loop(lambda index, *_: index < updates, update, first)
        return [tf.identity(weight) for weight in self._policy_weights()], totals / updates, errors.stack()

    def _transitions(self, batches: Staged, index: tf.Tensor, discounted_weights: tf.Tensor) -> Transitions:
        rows, images, weights = (None if part is None else part[index] for part in batches)
        state, action, following, terms, *ending = tf.split(rows, self._layout.sizes)
        reward = tf.reduce_sum(discounted_weights * terms, axis=0, keepdims=True)
        (now, then), size = (None, None) if images is None else tf.unstack(images), self._layout.observation_size
        steps, alive, by_expert = ending
        scale = 1.0 if weights is None else weights[None]
        return Transitions(state[:size], now, action, following[:size], then, reward, steps, alive, by_expert, scale)

    def _policy_weights(self) -> list[tf.Variable]:
        return [*(self.encoder.weights if self.encoder else ()), *self.actor.weights]

    def _as_policy(self, weights: list[tf.Tensor]) -> Policy:
        pairs = zip(weights[::2], weights[1::2], strict=True)
        return Policy([(matrix.numpy(), bias.numpy()[:, 0]) for matrix, bias in pairs], self._windows, self.choices)
