import numpy as np
import pytest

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
    batches = pools.sample(np.random.default_rng(0), 6, 50, k)
    for batch in batches:
        assert np.bincount(batch[0].astype(int) // 100, minlength=3) / 50 == pytest.approx(expected)
    assert (batches[:, 2] == batches[:, 0] + 1).all()
    assert set(np.unique(batches[:, 0] % 100)) == {0, 1, 2, 3}
