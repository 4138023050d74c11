"""Experience pools: one ring of transitions for each source of actions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uavel.kernels import Array, kernel
from uavel.storage import State


class Layout(NamedTuple):
    """A transition is a float32 row: observation, action, next observation, reward terms, steps, alive, by expert.

    It spans up to `n_step` steps, and keeps each one's terms unweighted, so that weights and γ can change later.
    """

    observation_size: int
    action_size: int
    term_count: int
    n_step: int

    @property
    def sizes(self) -> tuple[int, ...]:
        observation = self.observation_size
        return observation, self.action_size, observation, self.n_step * self.term_count, 1, 1, 1

    @property
    def width(self) -> int:
        return sum(self.sizes)


_STEPS, _ALIVE, _BY_EXPERT = -3, -2, -1
OWN = 0  # the agent's pool; the experts' follow


class Pools:
    def __init__(self, layout: Layout, capacities: Sequence[int], drones: int, recorded: Sequence[Array] = ()) -> None:
        """Each of `recorded` holds the rows of one more expert pool, which never changes."""
        self.layout = layout
        self._lay_out(np.cumsum([0, *capacities, *map(len, recorded)]))
        for pool, rows in enumerate(recorded, len(capacities)):
            self._added[pool] = len(rows)
            self.rows(pool)[:] = rows
        # Each drone's last steps, waiting for the rewards that follow them. A source of −1 marks a free place.
        self._open = np.zeros((drones, layout.n_step, layout.width), np.float32)
        self._open_sources = np.full((drones, layout.n_step), -1)

    @property
    def sizes(self) -> Array:
        return np.minimum(self._added, np.diff(self._edges))

    def rows(self, pool: int) -> Array:
        return self._rows[self._edges[pool] :][: self.sizes[pool]]

    def add(
        self,
        sources: Array,
        observations: Array,
        actions: Array,
        terms: Array,
        following: Array,
        terminal: Array,
        ended: Array,
        lost: Array,
    ) -> None:
        """Takes one step of every drone. A transition goes to the pool of whoever chose its first action."""
        _extend(self._open, self._open_sources, sources, observations, actions, terms, following, terminal, lost)
        _close(self._open, self._open_sources, ended, self._rows, self._edges, self._added)

    def forget_open(self) -> None:
        """For when the flights under way are abandoned."""
        self._open_sources[:] = -1

    def sample(self, random: np.random.Generator, updates: int, batch_size: int, k: float) -> Array:
        """[updates, width, batch_size]. The experts split a share k evenly, and an empty pool gives its share up."""
        sizes = self.sizes
        experts = np.flatnonzero(sizes[1:]) + 1
        from_experts = round((k if sizes[OWN] else 1) * batch_size) if len(experts) else 0
        pools = np.full((updates, batch_size), OWN)
        if from_experts:
            turns = np.arange(updates * from_experts) + random.integers(len(experts))
            pools[:, :from_experts] = experts[turns % len(experts)].reshape(updates, from_experts)
        picks = self._edges[pools] + (random.random(pools.shape) * sizes[pools]).astype(np.int64)
        batches = np.empty((updates, self.layout.width, batch_size), np.float32)
        _gather(self._rows, picks, batches)
        return batches

    def state(self) -> State:
        """The rows are views, to spare memory: save them before the next step."""
        return {
            "rows": {str(pool): self.rows(pool) for pool in range(len(self._added))},
            "edges": self._edges,
            "added": self._added.copy(),
            "open": self._open.copy(),
            "sources": self._open_sources.copy(),
        }

    def restore(self, state: State) -> None:
        """Recorded pools come back too, so a run outlives the recordings that it began with."""
        if not np.array_equal(self._edges, state["edges"]):
            self._lay_out(state["edges"])
        self._added[:] = state["added"]
        for pool in range(len(self._added)):
            self.rows(pool)[:] = state["rows"][str(pool)]

    def restore_open(self, state: State) -> None:
        self._open[:], self._open_sources[:] = state["open"], state["sources"]

    def _lay_out(self, edges: Array) -> None:
        self._edges, self._added = edges, np.zeros(len(edges) - 1, np.int64)
        self._rows = np.zeros((edges[-1], self.layout.width), np.float32)


@kernel
def _copy(source: Array, target: Array, at: int) -> int:
    for index in range(len(source)):
        target[at + index] = source[index]
    return at + len(source)


@kernel
def _extend(
    open_rows: Array,
    open_sources: Array,
    sources: Array,
    observations: Array,
    actions: Array,
    terms: Array,
    following: Array,
    terminal: Array,
    lost: Array,
) -> None:
    """Opens a transition for this step, and lengthens every open one by it. A lost step does neither."""
    following_at = observations.shape[1] + actions.shape[1]
    for drone in range(len(sources)):
        if lost[drone]:
            continue
        place = int(np.argmin(open_sources[drone]))
        row = open_rows[drone, place]
        row[:] = 0
        _copy(actions[drone], row, _copy(observations[drone], row, 0))
        open_sources[drone, place], row[_BY_EXPERT] = sources[drone], sources[drone] != OWN
        for place in range(open_rows.shape[1]):
            if open_sources[drone, place] >= 0:
                row = open_rows[drone, place]
                terms_at = _copy(following[drone], row, following_at)
                _copy(terms[drone], row, terms_at + int(row[_STEPS]) * terms.shape[1])
                row[_STEPS] += 1
                row[_ALIVE] = not terminal[drone]


@kernel
def _close(open_rows: Array, open_sources: Array, ended: Array, rows: Array, edges: Array, added: Array) -> None:
    """Moves the transitions that are full, or whose episode is over, into their pools."""
    n_step = open_rows.shape[1]
    for drone in range(len(ended)):
        for place in range(n_step):
            pool = open_sources[drone, place]
            if pool >= 0 and (ended[drone] or open_rows[drone, place, _STEPS] == n_step):
                _copy(open_rows[drone, place], rows[edges[pool] + added[pool] % (edges[pool + 1] - edges[pool])], 0)
                added[pool] += 1
                open_sources[drone, place] = -1


@kernel
def _gather(rows: Array, picks: Array, batches: Array) -> None:
    """Transposes as it gathers, a cache line of the output at a time."""
    updates, width, batch_size = batches.shape
    block = np.empty((16, width), np.float32)
    for update in range(updates):
        for first in range(0, batch_size, 16):
            count = min(16, batch_size - first)
            for item in range(count):
                _copy(rows[picks[update, first + item]], block[item], 0)
            for column in range(width):
                for item in range(count):
                    batches[update, column, first + item] = block[item, column]
