import keras
import numpy as np
import pytest

from uavel.agents.ddpg import Ddpg
from uavel.agents.networks import Network, descend, tf
from uavel.agents.pools import Batches, Layout
from uavel.config.learning import AgentConfig

CONFIG = AgentConfig(hidden=(32, 32), gamma=0.8, actor_tau=0.1, critic_tau=0.1, critic_learning_rate=3e-3, imitation=0)
LAYOUT = Layout(observation_size=2, action_size=1, term_count=2, n_step=2)
UPDATES, BATCH = 600, 64


@pytest.fixture(scope="module")
def compiled():
    learner = Ddpg(CONFIG, LAYOUT, np.random.default_rng(0))
    return learner, learner.state()


@pytest.fixture
def learner(compiled):
    compiled[0].restore(compiled[1])
    return compiled[0]


def batches(reward, alive, steps=1, by_expert=0, action=None):
    random = np.random.default_rng(1)
    rows = np.zeros((UPDATES, LAYOUT.width, BATCH), np.float32)
    rows[:, :5] = random.uniform(-1, 1, (UPDATES, 5, BATCH))
    if action:
        rows[:, 2] = action(rows[:, 0])
    for step in range(steps):
        rows[:, 5 + 2 * step], rows[:, 6 + 2 * step] = (reward(rows[:, 0], rows[:, 2]), 100)  # the second is unweighted
    rows[:, -3], rows[:, -2], rows[:, -1] = steps, alive, by_expert
    return rows


def learn(learner, rows, weight=1.0, **knobs):
    return learner.learn(
        learner.stage(Batches(rows)), learner.knobs(CONFIG, 1.0, range(0))._replace(**knobs), np.array([weight, 0.0])
    )


@pytest.mark.parametrize(
    ("alive", "steps", "gamma", "weight", "value"),
    [(1, 1, 0.8, 1, 5), (1, 2, 0.8, 1, 5), (0, 1, 0.8, 1, 1), (0, 2, 0.8, 1, 1.8), (1, 2, 0.5, -3, -6)],
)
def test_a_constant_reward_is_worth_its_discounted_sum(learner, alive, steps, gamma, weight, value):
    rows = batches(lambda state, action: 1, alive, steps)
    learn(learner, rows, weight, gamma=gamma)
    assert learn(learner, rows, weight, gamma=gamma)[1]["q"] == pytest.approx(value, rel=0.04)
    assert learner.compiled.experimental_get_tracing_count() == 1


def test_the_actor_learns_the_best_action_of_a_toy_task(learner):
    rows = batches(lambda state, action: -np.square(action - state / 2), alive=0)
    learn(learner, rows)
    states = np.float32([[-0.8, 0], [0, 0.5], [0.8, -0.5]])
    np.testing.assert_allclose(learn(learner, rows).policy.act(states)[:, 0], [-0.4, 0, 0.4], atol=0.08)


@pytest.mark.parametrize("by_expert", [0, 1])
def test_imitation_follows_experts_only(learner, by_expert):
    rows = batches(lambda state, action: 0, alive=0, by_expert=by_expert, action=lambda state: -0.7 * state)
    policy = learn(learner, rows, imitation=1.0, saturation_penalty=0.0).policy
    assert (abs(policy.act(np.float32([[1, 0], [-1, 0]]))[:, 0] - (-0.7, 0.7)).max() < 0.1) == by_expert


def test_the_numpy_actor_equals_the_tensorflow_one(learner):
    policy = learn(learner, batches(lambda state, action: state * action, alive=0)).policy
    states = np.float32(np.random.default_rng(2).uniform(-1, 1, (100, 2)))
    expected = tf.tanh(learner.actor(tf.constant(states.T))).numpy().T
    assert expected.std() > 0.3
    np.testing.assert_allclose(policy.act(states), expected, atol=1e-5)


def test_descent_is_adam_and_targets_trail_by_tau():
    ours, theirs = (Network([3, 4, 1], np.random.default_rng(0)) for _ in range(2))
    optimizer, inputs, first = (keras.optimizers.Adam(0.01, epsilon=1e-8), tf.ones((3, 5)), ours.state()["weight_0"])
    for _ in range(5):
        with tf.GradientTape(persistent=True) as tape:
            our_loss, their_loss = (tf.reduce_mean(tf.square(network(inputs) - 1)) for network in (ours, theirs))
        descend(tape, our_loss, {ours: tf.constant(0.01)})
        optimizer.apply_gradients(zip(tape.gradient(their_loss, theirs.weights), theirs.weights, strict=True))
    ours.soften(0.2)
    state = ours.state()
    assert abs(state["weight_0"] - first).max() > 0.01
    np.testing.assert_allclose(state["weight_0"], theirs.state()["weight_0"], atol=1e-5)
    np.testing.assert_allclose(state["target_0"], 0.2 * state["weight_0"] + 0.8 * first, atol=1e-6)
