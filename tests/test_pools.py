import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uavel.agents.pools import Layout, Pools

NO, YES = np.array([False]), np.array([True])


def add(pools, time, source=0, terminal=NO, ended=NO, lost=NO):
    """Observation t leads to t + 1 by action −t, and earns the term 10 t."""
    now = np.float32([[time]])
    pools.add(np.array([source]), now, -now, 10 * now, now + 1, terminal, ended, lost)


def rows(pools, pool):
    return sorted(pools.state()["rows"][str(pool)].tolist())


@pytest.mark.parametrize(("terminal", "alive"), [(YES, 0), (NO, 1)], ids=["crash", "time limit"])
def test_transitions_span_n_steps_and_never_two_episodes(terminal, alive):
    pools = Pools(Layout(1, 1, 1, 2), [9, 9], 1)
    add(pools, 1)
    add(pools, 2, source=1)
    add(pools, 3, terminal=terminal, ended=YES)
    add(pools, 7)
    assert rows(pools, 0) == [[1, -1, 3, 10, 20, 2, 1, 0], [3, -3, 4, 30, 0, 1, alive, 0]]
    assert rows(pools, 1) == [[2, -2, 4, 20, 30, 2, alive, 1]]


def test_a_lost_step_stays_out_and_the_steps_before_it_stay_in():
    pools = Pools(Layout(1, 1, 1, 3), [9], 1)
    add(pools, 1)
    add(pools, 2, ended=YES, lost=YES)
    assert rows(pools, 0) == [[1, -1, 2, 10, 0, 0, 1, 1, 0]]


def test_a_full_pool_drops_its_oldest_and_spares_its_neighbour():
    pools = Pools(Layout(1, 1, 1, 1), [3, 3], 1)
    add(pools, 99, source=1)
    for time in range(5):
        add(pools, time)
    assert [[row[0] for row in rows(pools, pool)] for pool in (0, 1)] == [[2, 3, 4], [99]]


@pytest.mark.parametrize(
    ("filled", "k", "expected"),
    [
        ((0, 1, 2), 0.4, [0.6, 0.2, 0.2]),
        ((0, 1, 2), 1.0, [0, 0.5, 0.5]),
        ((0, 1, 2), 0.0, [1, 0, 0]),
        ((0, 2), 0.4, [0.6, 0, 0.4]),
        ((0,), 1.0, [1, 0, 0]),
        ((1,), 0.1, [0, 1, 0]),
    ],
)
def test_experts_split_a_share_k_of_every_batch(filled, k, expected):
    pools = Pools(Layout(1, 1, 1, 1), [9, 9, 9], 1)
    for pool in filled:
        for row in range(4):
            add(pools, 100 * pool + row, source=pool)
    batches = pools.sample(np.random.default_rng(0), 6, 50, k).rows
    for batch in batches:
        assert np.bincount(batch[0].astype(int) // 100, minlength=3) / 50 == pytest.approx(expected)
    assert (batches[:, 2] == batches[:, 0] + 1).all()
    assert set(np.unique(batches[:, 0] % 100)) == {0, 1, 2, 3}


def fly_with_images(pools, random, steps, drones=3):
    """Each observation is a number, and its image is filled with that number's two bytes."""
    now, newest = np.arange(drones), drones

    def seen(numbers):
        return np.float32(numbers[:, None]), np.uint8(np.column_stack(divmod(numbers, 256))).reshape(-1, 1, 2, 1)

    for _ in range(steps):
        (values, images), (following, following_images) = seen(now), seen(after := newest + np.arange(drones))
        ended, lost = random.random(drones) < 0.1, random.random(drones) < 0.03
        sources = (random.random(drones) < 0.02).astype(int)
        pools.add(sources, values, values, values, following, ended, ended | lost, lost, images, following_images)
        now, newest = np.where(ended | lost, after + drones, after), newest + 2 * drones


@given(st.integers(0, 2**32), st.integers(1, 4))
@settings(max_examples=8)
def test_every_transition_keeps_its_own_two_frames_as_the_store_is_reused(seed, n_step):
    random, pools = np.random.default_rng(seed), Pools(Layout(1, 1, 1, n_step, (1, 2, 1)), [40, 30], 3)
    fly_with_images(pools, random, 600)
    batches = pools.sample(random, 4, 100, 0.5)
    numbers = batches.images[..., 0, :, 0] @ [256, 1]
    assert (numbers == batches.rows[:, [0, 3]]).all()
    assert np.ptp(numbers) > 6 * 100  # the expert's pool still holds frames from long ago


def test_a_frame_is_stored_once_however_many_transitions_span_it():
    pools = Pools(Layout(1, 1, 1, 5, (1, 2, 1)), [9000, 9000], 3)
    fly_with_images(pools, np.random.default_rng(0), 1000)
    assert pools.sizes.sum() < pools.state()["frames"]["top"] < 1.2 * pools.sizes.sum()


def test_prioritised_replay_draws_by_error_and_weights_the_bias_away():
    pools, random = Pools(Layout(1, 1, 1, 1), [3], 1), np.random.default_rng(0)
    for time in range(3):
        add(pools, time)
    pools.prioritise(np.arange(3), pools.added.copy(), np.float32([0.1, 0.5, 7]))
    batches, chances = pools.sample(random, 10, 3000, 0, True), np.array([0.1, 0.5, 1]) ** 0.6
    assert np.bincount(batches.picks.ravel()) / 30_000 == pytest.approx(chances / chances.sum(), abs=0.01)
    weights = [batches.weights[batches.picks == row].mean() for row in range(3)]
    assert np.divide(weights, weights[2]) == pytest.approx(chances**-0.5, rel=0.01)


def test_an_error_does_not_pass_to_the_transition_that_took_its_place():
    pools = Pools(Layout(1, 1, 1, 1), [3], 1)
    for time in range(4):
        added = pools.added.copy()
        add(pools, time)
    pools.prioritise(np.arange(3), added, np.zeros(3, np.float32))
    assert (pools.state()["priorities"] < 1).tolist() == [False, True, True]
