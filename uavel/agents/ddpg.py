"""The DDPG update (Hu et al., equations 11 to 13). MEP-DDPG is this learner on batches from several pools."""

from typing import NamedTuple

import numpy as np

from uavel.agents.learner import Learner, Transitions
from uavel.agents.networks import Network, descend, tf
from uavel.agents.pools import Layout
from uavel.config.learning import AgentConfig

_CRITIC_WARM_UP = 2000  # updates for which a given policy is held still


class Knobs(NamedTuple):
    actor_learning_rate: float
    critic_learning_rate: float
    gamma: float
    actor_tau: float
    critic_tau: float
    saturation_penalty: float
    imitation: float


class Ddpg(Learner[Knobs]):
    knob_type, metrics = Knobs, ("critic_loss", "actor_loss", "q", "actor_learning_rate", "critic_learning_rate")

    def build(self, config: AgentConfig, layout: Layout, inputs: int, random: np.random.Generator) -> None:
        self.actor = Network([inputs, *config.hidden, layout.action_size], random, self._frozen_dense)
        sizes = [inputs + layout.action_size, *config.hidden, 1]
        self.critics = [Network(sizes, random) for _ in range(1 + config.twin_critics)]
        self.networks |= {"actor": self.actor} | {f"critic_{n}": critic for n, critic in enumerate(self.critics)}

    def knobs(self, config: AgentConfig, learning_rate_factor: float, updates: range) -> Knobs:
        actor_rate, critic_rate, *rest = (getattr(config, name) for name in Knobs._fields)
        actor_rate *= not (config.initial_policy and updates.start < _CRITIC_WARM_UP)
        return Knobs(actor_rate * learning_rate_factor, critic_rate * learning_rate_factor, *rest)

    def update(self, batch: Transitions, knobs: Knobs) -> tuple[tf.Tensor, tf.Tensor]:
        # Equation 11.
        following = self.seen(batch.following, batch.following_images, target=True)
        ahead = tf.concat([following, tf.tanh(self.actor(following, target=True))], 0)
        future = tf.reduce_min([critic(ahead, target=True) for critic in self.critics], axis=0)
        y = batch.reward + batch.alive * knobs.gamma**batch.steps * future
        with tf.GradientTape() as tape:
            state = self.seen(batch.state, batch.images)
            errors = [critic(tf.concat([state, batch.action], 0)) - y for critic in self.critics]
            critic_losses = [tf.reduce_mean(batch.weights * tf.square(error)) for error in errors]
            total = tf.add_n(critic_losses)
        # The critics teach the convolutions, at the pace of the actor, which sees through them too.
        encoder: dict[Network, float] = {self.encoder: knobs.actor_learning_rate} if self.encoder else {}
        descend(tape, total, {**dict.fromkeys(self.critics, knobs.critic_learning_rate), **encoder})

        # Equation 12. The paper has neither of the two penalties.
        with tf.GradientTape() as tape:
            output = self.actor(state)
            chosen = tf.tanh(output)
            q = tf.reduce_mean(self.critics[0](tf.concat([state, chosen], 0)))
            actor_loss = -q + knobs.saturation_penalty * tf.reduce_mean(tf.square(output))
            actor_loss += knobs.imitation * tf.reduce_mean(batch.by_expert * tf.square(chosen - batch.action))
        descend(tape, actor_loss, {self.actor: knobs.actor_learning_rate})

        for network in self.networks.values():
            network.soften(knobs.actor_tau if network is self.actor else knobs.critic_tau)
        metrics = [critic_losses[0], actor_loss, q, knobs.actor_learning_rate, knobs.critic_learning_rate]
        return tf.stack(metrics), tf.abs(errors[0])
