"""The DDPG update (Hu et al., equations 11 to 13). MEP-DDPG is this learner on batches from several pools."""

from typing import NamedTuple

import numpy as np

from uavel.agents.networks import Network, device_named, tf
from uavel.agents.policy import Layers
from uavel.agents.pools import Layout
from uavel.config.schema import AgentConfig
from uavel.kernels import Array
from uavel.storage import State


class Knobs(NamedTuple):
    """What may change between updates. They enter the graph as a tensor, so a change compiles nothing."""

    actor_learning_rate: float
    critic_learning_rate: float
    gamma: float
    actor_tau: float
    critic_tau: float
    saturation_penalty: float
    imitation: float

    @staticmethod
    def of(config: AgentConfig, learning_rate_factor: float) -> "Knobs":
        actor_rate, critic_rate, *rest = (getattr(config, name) for name in Knobs._fields)
        return Knobs(actor_rate * learning_rate_factor, critic_rate * learning_rate_factor, *rest)


METRICS = ("critic_loss", "actor_loss", "q", "actor_learning_rate", "critic_learning_rate")


class Ddpg:
    def __init__(self, config: AgentConfig, layout: Layout, random: np.random.Generator, device: str = "cpu") -> None:
        self._layout, self._device = layout, device_named(device)
        observation, action = layout.observation_size, layout.action_size
        with tf.device(self._device):
            self.actor = Network([observation, *config.hidden, action], random)
            self.critics = [
                Network([observation + action, *config.hidden, 1], random) for _ in range(1 + config.twin_critics)
            ]
        self.compiled = tf.function(self._updates, jit_compile=True, autograph=False)

    def stage(self, batches: Array) -> tf.Tensor:
        """Hands batches to TensorFlow ahead of time, so that `learn` need not wait for the copy."""
        with tf.device(self._device):
            return tf.convert_to_tensor(batches)

    def learn(self, batches: tf.Tensor, knobs: Knobs, reward_weights: Array) -> tuple[Layers, dict[str, float]]:
        """One update for each of `batches` [updates, row, batch]. Returns the new actor, and mean metrics."""
        discounted = np.outer(knobs.gamma ** np.arange(self._layout.n_step), reward_weights)
        with tf.device(self._device):
            weights, metrics = self.compiled(batches, np.array([*knobs, *discounted.flat], np.float32))
        return _as_layers(weights), dict(zip(METRICS, metrics.numpy().tolist(), strict=True))

    def layers(self) -> Layers:
        return _as_layers(self.actor.weights)

    def state(self) -> State:
        return {name: network.state() for name, network in self._networks().items()}

    def restore(self, state: State) -> None:
        for name, network in self._networks().items():
            network.restore(state[name])

    def _networks(self) -> dict[str, Network]:
        return {"actor": self.actor} | {f"critic_{index}": critic for index, critic in enumerate(self.critics)}

    def _updates(self, batches: tf.Tensor, values: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor]:
        count = len(Knobs._fields)
        knobs, discounted = Knobs(*tf.unstack(values[:count])), values[count:, None]
        _, totals = tf.while_loop(
            lambda index, _: index < batches.shape[0],
            lambda index, totals: (index + 1, totals + self._update(batches[index], knobs, discounted)),
            (0, tf.zeros(len(METRICS))),
        )
        return [tf.identity(weight) for weight in self.actor.weights], totals / batches.shape[0]

    def _update(self, batch: tf.Tensor, knobs: Knobs, discounted_weights: tf.Tensor) -> tf.Tensor:
        state, action, following, terms, steps, alive, by_expert = tf.split(batch, self._layout.sizes)

        # Equation 11. `alive` is 0 after a crash or an arrival, and 1 at a time limit.
        reward = tf.reduce_sum(discounted_weights * terms, axis=0, keepdims=True)
        ahead = tf.concat([following, tf.tanh(self.actor(following, target=True))], 0)
        future = tf.reduce_min([critic(ahead, target=True) for critic in self.critics], axis=0)
        y = reward + alive * knobs.gamma**steps * future
        critic_losses = []
        for critic in self.critics:
            with tf.GradientTape() as tape:
                critic_losses.append(tf.reduce_mean(tf.square(critic(tf.concat([state, action], 0)) - y)))
            critic.descend(tape, critic_losses[-1], knobs.critic_learning_rate)

        # Equation 12. The paper has neither of the two penalties.
        with tf.GradientTape() as tape:
            output = self.actor(state)
            chosen = tf.tanh(output)
            q = tf.reduce_mean(self.critics[0](tf.concat([state, chosen], 0)))
            actor_loss = -q + knobs.saturation_penalty * tf.reduce_mean(tf.square(output))
            actor_loss += knobs.imitation * tf.reduce_mean(by_expert * tf.square(chosen - action))
        self.actor.descend(tape, actor_loss, knobs.actor_learning_rate)

        self.actor.soften(knobs.actor_tau)
        for critic in self.critics:
            critic.soften(knobs.critic_tau)
        return tf.stack([critic_losses[0], actor_loss, q, knobs.actor_learning_rate, knobs.critic_learning_rate])


def _as_layers(weights: list[tf.Tensor]) -> Layers:
    return [(matrix.numpy(), bias.numpy()[:, 0]) for matrix, bias in zip(weights[::2], weights[1::2], strict=True)]
