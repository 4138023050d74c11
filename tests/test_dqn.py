import numpy as np
import pytest

from tests.conftest import ScriptedLink, uavel
from tests.test_training import outcome, resume, train
from uavel.agents.dqn import Dqn
from uavel.agents.networks import Encoder, tf
from uavel.agents.policy import Policy, convolved, windows_of
from uavel.agents.pools import Batches, Layout
from uavel.config.learning import AgentConfig, Convolution
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.errors import InputError

LAYOUT = Layout(observation_size=1, action_size=3, term_count=1, n_step=1)
UPDATES, BATCH = 150, 64
SEEING = [
    *("agent.type=dqn", "agent.prioritised=true", "task.type=explore", "task.inputs=[depth, imu, barometer]"),
    *("camera={width: 16, height: 8}", "sensors.noise=1", "agent.target_every=20", "train.worlds=4", "drone.count=2"),
    "environment=forest_moving",
]


def make(layout=LAYOUT, **keys):
    grid = {"x": [0], "y": [-1, 0, 1], "z": [0]}
    config = AgentConfig(type="dqn", hidden=(32,), gamma=0.8, critic_learning_rate=5e-3, actions=grid, **keys)
    return Dqn(config, layout, np.random.default_rng(0)), config


def transitions(reward, alive):
    """The action's y is off the grid by up to 0.3, as a recorded one may be."""
    random, rows = np.random.default_rng(1), np.zeros((UPDATES, LAYOUT.width, BATCH), np.float32)
    rows[:, 0], rows[:, 4] = random.uniform(-1, 1, (2, UPDATES, BATCH))
    turn = random.integers(-1, 2, (UPDATES, BATCH))
    rows[:, 2], rows[:, 5] = turn + random.uniform(-0.3, 0.3, turn.shape), reward(rows[:, 0], turn)
    rows[:, -3], rows[:, -2] = 1, alive
    return rows


def teach(learner, config, batches, rounds=1, copies=True):
    staged, knobs = learner.stage(batches), learner.knobs(config, 1.0, range(config.target_every * copies))
    return [learner.learn(staged, knobs, np.ones(1)) for _ in range(rounds)][-1]


@pytest.mark.parametrize("switches", [False, True])
def test_q_values_reach_their_closed_form(switches):
    learner, config = make(double_q=switches, duelling=switches)
    untrained, rows = learner.state(), Batches(transitions(lambda state, turn: turn, alive=1))
    states = np.float32([[-0.5], [0.5]])
    # The best action earns 1 for ever, which is worth 5; another earns its own reward first.
    np.testing.assert_allclose(teach(learner, config, rows, 25).policy.outputs(states), [[3, 4, 5]] * 2, atol=0.15)
    learner.restore(untrained)
    never_copied = teach(learner, config, rows, 5, copies=False).policy.outputs(states)
    np.testing.assert_allclose(never_copied, [[-1, 0, 1]] * 2, atol=0.1)
    learner.restore(untrained)
    ending = teach(learner, config, Batches(transitions(lambda state, turn: state * turn, alive=0)), 5).policy
    assert ending.act(states)[:, 1].tolist() == [-1, 1]
    assert learner.compiled.experimental_get_tracing_count() == 1


@pytest.mark.parametrize(("double_q", "expected"), [(False, 0.8 * 9), (True, 0.8 * 2)])
def test_double_q_lets_the_network_pick_and_the_target_value(double_q, expected):
    learner, config = make(double_q=double_q, duelling=False)
    state = learner.state()
    state["actor"] |= {"weight_2": np.zeros((3, 32), "f"), "weight_3": np.float32([[1], [0], [0]])}
    state["actor"] |= {"target_2": np.zeros((3, 32), "f"), "target_3": np.float32([[2], [9], [0]])}
    learner.restore(state)
    rows = transitions(lambda state, turn: 0, alive=1)[:1]
    rows[:, 2] = 1  # whose Q-value is 0
    lesson = teach(learner, config, Batches(rows))
    assert lesson.errors == pytest.approx(expected)
    assert lesson.metrics["critic_loss"] == pytest.approx(expected - 0.5)  # Huber's is linear out there


def test_it_learns_from_an_image_and_its_numpy_twin_agrees():
    layout, random = LAYOUT._replace(image_shape=(8, 12, 1)), np.random.default_rng(0)
    learner, config = make(layout, convolutions=[{"filters": 4, "size": 4}, {"filters": 4, "size": 2, "stride": 1}])
    side = random.choice([-1, 1], (UPDATES, BATCH))
    images = random.integers(0, 100, (UPDATES, 2, BATCH, 8, 12, 1), np.uint8)
    images[:, 0, ..., :6, :] += np.uint8(150 * (side > 0))[..., None, None, None]
    rows = np.insert(transitions(lambda state, turn: side * turn, alive=0), [1, 5], 0, axis=1)
    policy = teach(learner, config, Batches(rows, images), 2).policy
    assert (policy.act(rows[0, :1].T, images[0, 0])[:, 1] == side[0]).all()
    expected = learner.q_values(tf.constant(rows[0, :1]), tf.constant(images[0, 0])).numpy().T
    np.testing.assert_allclose(policy.outputs(rows[0, :1].T, images[0, 0]), expected, atol=1e-5)


@pytest.mark.parametrize("layers", [[(5, 4, 4), (3, 2, 2)], [(5, 5, 2), (3, 3, 1)], [(4, 2, 3)]])
def test_both_convolutions_equal_tensorflows_own(layers):
    random = np.random.default_rng(0)
    stated = [Convolution(filters=filters, size=size, stride=stride) for filters, size, stride in layers]
    encoder, images = Encoder((19, 26, 3), stated, random), random.integers(0, 256, (2, 19, 26, 3), np.uint8)
    pairs = [(w.numpy(), b.numpy()[:, 0]) for w, b in zip(encoder.weights[::2], encoder.weights[1::2], strict=True)]
    expected = np.float32(images) / 128 - 1
    for (weights, biases), (filters, size, stride) in zip(pairs, layers, strict=True):
        expected = tf.nn.relu(
            tf.nn.conv2d(expected, weights.T.reshape(size, size, -1, filters), stride, "VALID") + biases
        )
    np.testing.assert_allclose(encoder(tf.constant(images)).numpy().T, expected.numpy().reshape(2, -1), atol=1e-5)
    np.testing.assert_allclose(convolved(pairs, windows_of(stated), images), expected.numpy().reshape(2, -1), atol=1e-5)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(*SEEING, "train.steps=1500", f"output={tmp_path_factory.mktemp('seeing')}")


def test_a_resume_changes_no_bit_with_frames_priorities_teams_and_moving_obstacles(unbroken):
    run = train(*SEEING, "train.steps=700")
    uavel("resume", run, "train.steps=1500")
    whole = outcome(unbroken)
    np.testing.assert_equal(outcome(run), whole)
    pools = whole["trainer"]["explorer"]["pools"]
    assert (pools["added"] > 200).all() and pools["priorities"].min() < 1
    assert {"episode/cells", "evaluation/distance", "schedule/epsilon"} <= whole["charts"].keys()
    assert whole["episodes"].splitlines()[0].endswith(",cells")


def test_fine_tuning_leaves_the_frozen_layers_as_they_were(unbroken):
    run = train(*SEEING, "train.steps=300", f"agent.initial_policy={unbroken}", "agent.frozen_layers=3")
    before, after = (Policy.load(folder / "policy.npz").layers for folder in (unbroken, run))
    assert [np.array_equal(a[0], b[0]) for a, b in zip(before, after, strict=True)] == [True] * 3 + [False] * 2
    with pytest.raises(InputError, match=r"^agent\.frozen_layers: this run was made with 3"):
        resume(run, "agent.frozen_layers=1")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("agent.type=mep_ddpg", r"^agent\.type: .* trained by DQN"),
        ("agent.duelling=false", r"^agent\.duelling: "),
        ("agent.actions.z=[0]", r"^agent\.actions: .*'z': \[-0\.2, 0\.0, 0\.2\]"),
        ("agent.convolutions=[{filters: 8, size: 4}]", r"^agent\.convolutions: "),
        ("camera.fov_deg=60", r"trained with camera\.fov_deg=90"),
    ],
)
def test_a_policy_to_start_from_must_fit(unbroken, override, message):
    with pytest.raises(InputError, match=message):
        train(*SEEING, f"agent.initial_policy={unbroken}", override)


def test_dqn_learns_to_cross_a_forest_by_lidar():
    overrides = ["agent.type=dqn", "train.seconds=null", "train.steps=300000", "train.evaluate_episodes=100"]
    assert (
        modes.train(load_config("config", overrides), ScriptedLink()).summary["policy"]["validation"]["success"] > 0.4
    )


def test_dqn_keeps_its_experts_longer_unless_told_otherwise():
    def agent(*overrides):
        return load_config("config", ["agent.type=dqn", *overrides]).agent

    assert agent().k.over > AgentConfig().k.over and agent().eta.over > AgentConfig().eta.over
    assert agent("agent.k.end=0.2").k == agent().k.model_copy(update={"end": 0.2})
    assert (agent("agent.k.over=7").k.over, agent("agent.eta=0.3").eta.end) == (7, 0.3)
