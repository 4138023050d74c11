"""Deep Q-learning over a grid of actions, after Liaq and Byun (2019), with four later refinements as switches."""

from typing import NamedTuple

import numpy as np

from uavel.agents.learner import Learner, Staged, Transitions
from uavel.agents.networks import Network, descend, tf
from uavel.agents.policy import grid_of
from uavel.agents.pools import Layout
from uavel.config.learning import AgentConfig
from uavel.kernels import Array


class Knobs(NamedTuple):
    learning_rate: float
    gamma: float
    copies_target: float  # 1 if this iteration ends with a copy to the target network


class Dqn(Learner[Knobs]):
    knob_type, metrics = Knobs, ("critic_loss", "q", "critic_learning_rate")

    choices: Array

    def build(self, config: AgentConfig, layout: Layout, inputs: int, random: np.random.Generator) -> None:
        self.choices = grid_of(config.actions)
        self._is_double, self._is_duelling = config.double_q, config.duelling
        outputs, mask = len(self.choices) + config.duelling, None
        if config.duelling:  # the value reads the first half of the last hidden layer, and the advantages the second
            mask = np.equal.outer(np.arange(outputs) == 0, np.arange(config.hidden[-1]) < config.hidden[-1] // 2)
        self.actor = Network([inputs, *config.hidden, outputs], random, self._frozen_dense, mask)
        self.networks["actor"] = self.actor

    def knobs(self, config: AgentConfig, learning_rate_factor: float, updates: range) -> Knobs:
        is_due = updates.stop // config.target_every > updates.start // config.target_every
        return Knobs(config.critic_learning_rate * learning_rate_factor, config.gamma, is_due)

    def q_values(self, values: tf.Tensor, images: tf.Tensor | None, target: bool = False) -> tf.Tensor:
        """[actions, batch]."""
        outputs = self.actor(self.seen(values, images, target), target)
        if self._is_duelling:
            return outputs[:1] + outputs[1:] - tf.reduce_mean(outputs[1:], axis=0, keepdims=True)
        return outputs

    def update(self, batch: Transitions, knobs: Knobs) -> tuple[tf.Tensor, tf.Tensor]:
        # A recorded action may be off the grid: it counts as the nearest one.
        likeness = tf.matmul(self.choices, batch.action) - np.square(self.choices).sum(axis=1, keepdims=True) / 2
        ahead = self.q_values(batch.following, batch.following_images, target=True)
        ranking = self.q_values(batch.following, batch.following_images) if self._is_double else ahead
        y = batch.reward + batch.alive * knobs.gamma**batch.steps * _at_largest(ahead, ranking)
        with tf.GradientTape() as tape:
            q = _at_largest(self.q_values(batch.state, batch.images), likeness)
            error = tf.abs(q - y)
            near = tf.minimum(error, 1.0)
            loss = tf.reduce_mean(batch.weights * near * (error - near / 2))  # Huber's
        descend(tape, loss, dict.fromkeys(self.networks.values(), knobs.learning_rate))
        return tf.stack([loss, tf.reduce_mean(q), knobs.learning_rate]), error

    def _updates(self, batches: Staged, values: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor, tf.Tensor]:
        result = super()._updates(batches, values)
        for network in self.networks.values():
            network.copy_to_target(values[Knobs._fields.index("copies_target")] > 0)
        return result


def _at_largest(values: tf.Tensor, ranking: tf.Tensor) -> tf.Tensor:
    """[1, batch]: in each column, the value in the row where `ranking` is largest."""
    chosen = tf.one_hot(tf.argmax(ranking, 0, tf.int32), ranking.shape[0], axis=0)
    return tf.reduce_sum(values * chosen, axis=0, keepdims=True)
