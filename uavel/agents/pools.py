"""Experience pools: one ring of transitions for each source of actions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uavel.agents import priorities
from uavel.agents.frames import Frames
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
    image_shape: tuple[int, int, int] | None = None  # with one, each observation ends with the number of its frame

    @property
    def sizes(self) -> tuple[int, ...]:
        observation = self.observation_size + bool(self.image_shape)
        return observation, self.action_size, observation, self.n_step * self.term_count, 1, 1, 1

    @property
    def width(self) -> int:
        return sum(self.sizes)


class Batches(NamedTuple):
    rows: Array  # [updates, width, batch]
    images: Array | None = None  # [updates, 2, batch, rows, columns, channels]: at the start and at the end
    weights: Array | None = None  # [updates, batch], if replay is prioritised
    picks: Array | None = None  # [updates, batch]: which transitions they are


_STEPS, _ALIVE, _BY_EXPERT = -3, -2, -1
OWN = 0  # the agent's pool; the experts' follow


class Pools:
    def __init__(self, layout: Layout, capacities: Sequence[int], drones: int, recorded: Sequence[Pools] = ()) -> None:
        """The last pool of each of `recorded` becomes one more expert pool, which never changes."""
        self.layout = layout
        self._frame_columns = [layout.observation_size, sum(layout.sizes[:3]) - 1]
        # Each drone's last steps, waiting for the rewards that follow them. A source of −1 marks a free place.
        self._open = np.zeros((drones, layout.n_step, layout.width), np.float32)
        self._open_sources = np.full((drones, layout.n_step), -1)
        self._showing = np.full(drones, -1)  # the frame that each drone's next step starts from, if it is stored
        self._lay_out(np.cumsum([0, *capacities, *(source.sizes[-1] for source in recorded)]))
        for pool, source in enumerate(recorded, len(capacities)):
            rows = source.rows(len(source.sizes) - 1).copy()
            if self.frames and source.frames:
                old, places = np.unique(rows[:, self._frame_columns].astype(int), return_inverse=True)
                rows[:, self._frame_columns] = self.frames.add(source.frames.images[old])[places].reshape(-1, 2)
            self.added[pool] = len(rows)
            self.rows(pool)[:] = rows

    @property
    def sizes(self) -> Array:
        return np.minimum(self.added, np.diff(self._edges))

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
        images: Array | None = None,
        following_images: Array | None = None,
        first: int = 0,
    ) -> None:
        """Takes a step of the drones from `first` on. A transition goes to the pool of whoever began it."""
        own = slice(first, first + len(lost))
        showing, open_rows, open_sources = self._showing[own], self._open[own], self._open_sources[own]
        if self.frames:
            assert images is not None and following_images is not None
            is_unseen, after = (showing < 0) & ~lost, np.full(len(lost), -1)
            numbers = self.frames.add(np.concatenate([images[is_unseen], following_images[~lost]]))
            showing[is_unseen], after[~lost] = np.split(numbers, [is_unseen.sum()])
            observations = np.concatenate([observations, showing[:, None]], axis=1, dtype=np.float32)
            following = np.concatenate([following, after[:, None]], axis=1, dtype=np.float32)
            showing[:] = np.where(ended, -1, after)
        _extend(open_rows, open_sources, sources, observations, actions, terms, following, terminal, lost)
        _close(open_rows, open_sources, ended, self._rows, self._edges, self.added, self._priorities)

    def forget_open(self) -> None:
        """For when the flights under way are abandoned."""
        self._open_sources[:] = self._showing[:] = -1

    def sample(
        self, random: np.random.Generator, updates: int, batch_size: int, k: float, is_prioritised: bool = False
    ) -> Batches:
        """The experts split a share k evenly, and an empty pool gives its share up."""
        sizes = self.sizes
        experts = np.flatnonzero(sizes[1:]) + 1
        from_experts = round((k if sizes[OWN] else 1) * batch_size) if len(experts) else 0
        pools = np.full((updates, batch_size), OWN)
        if from_experts:
            turns = np.arange(updates * from_experts) + random.integers(len(experts))
            pools[:, :from_experts] = experts[turns % len(experts)].reshape(updates, from_experts)
        picks, weights, images = (
            self._edges[pools] + (random.random(pools.shape) * sizes[pools]).astype(np.int64),
            None,
            None,
        )
        if is_prioritised:
            weights = priorities.redraw(picks, self._edges[pools], sizes[pools], self._priorities, random)
        rows = np.empty((updates, self.layout.width, batch_size), np.float32)
        _gather(self._rows, picks, rows)
        if self.frames:
            images = self.frames.images.take(rows[:, self._frame_columns].astype(np.int64), axis=0)
        return Batches(rows, images, weights, picks)

    def prioritise(self, picks: Array, added: Array, errors: Array) -> None:
        """`added` is as it was when they were picked: a row that has been overwritten since is left alone."""
        pools = np.searchsorted(self._edges, picks, "right") - 1
        age = (picks - self._edges[pools] - added[pools]) % np.diff(self._edges)[pools]
        is_same = age >= (self.added - added)[pools]
        self._priorities[picks[is_same]] = priorities.of_errors(errors[is_same])

    def state(self) -> State:
        """The rows are views, to spare memory: save them before the next step."""
        return {
            "rows": {str(pool): self.rows(pool) for pool in range(len(self.added))},
            "edges": self._edges,
            "added": self.added.copy(),
            "priorities": self._priorities.copy(),
            "frames": self.frames.state() if self.frames else None,
            "open": self._open.copy(),
            "sources": self._open_sources.copy(),
            "showing": self._showing.copy(),
        }

    def restore(self, state: State) -> None:
        """Recorded pools come back too, so a run outlives the recordings that it began with."""
        if not np.array_equal(self._edges, state["edges"]):
            self._lay_out(state["edges"])
        self.added[:], self._priorities[:] = state["added"], state["priorities"]
        for pool in range(len(self.added)):
            self.rows(pool)[:] = state["rows"][str(pool)]
        if self.frames:
            self.frames.restore(state["frames"])

    def restore_open(self, state: State) -> None:
        self._open[:], self._open_sources[:], self._showing[:] = state["open"], state["sources"], state["showing"]

    def _lay_out(self, edges: Array) -> None:
        self._edges, self.added = edges, np.zeros(len(edges) - 1, np.int64)
        self._rows = np.zeros((edges[-1], self.layout.width), np.float32)
        self._priorities = np.ones(edges[-1], np.float32)
        most, shape = most_frames(int(edges[-1]), *self._open_sources.shape), self.layout.image_shape
        self.frames = Frames(shape, most, self._frames_in_use) if shape else None

    def _frames_in_use(self) -> list[Array]:
        rows = [*map(self.rows, range(len(self.added))), self._open[self._open_sources >= 0]]
        return [self._showing[self._showing >= 0], *(each[:, self._frame_columns] for each in rows)]


def most_frames(transitions: int, drones: int, n_step: int) -> int:
    """If no two transitions shared one. Nearly all do, so about half of these are ever touched."""
    return 2 * transitions + drones * (2 * n_step + 3)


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
def _close(
    open_rows: Array, open_sources: Array, ended: Array, rows: Array, edges: Array, added: Array, priorities: Array
) -> None:
    """Moves the transitions that are full, or whose episode is over, into their pools."""
    n_step = open_rows.shape[1]
    for drone in range(len(ended)):
        for place in range(n_step):
            pool = open_sources[drone, place]
            if pool >= 0 and (ended[drone] or open_rows[drone, place, _STEPS] == n_step):
                row = edges[pool] + added[pool] % (edges[pool + 1] - edges[pool])
                _copy(open_rows[drone, place], rows[row], 0)
                priorities[row] = 1  # the highest, until it has been learned from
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
