"""Obstacles from a world file's words: as listed, scattered at random, or laid out as rooms."""

import itertools
from collections.abc import Sequence

import numpy as np

from uavel.errors import InputError
from uavel.kernels import Array, kernel
from uavel.world import shapes
from uavel.world.schema import SMALLEST_ROOM, Obstacle, Rooms, Scatter
from uavel.world.shapes import BOX, HALF_X, HALF_Z, KIND, KINDS, SPHERE, WIDTH, X, Z

SHAPES_PER_ROOM = 4  # a planar graph has under three doorways a room, and each room adds one wall
_EXTRA_DOOR = 0.5  # chance of a doorway between neighbours that are connected already
_TO_THE_CEILING = (0.0, 0.0)

Span = tuple[float, float]
Room = tuple[list[float], list[float]]  # low and high corners on the ground


def listed(obstacles: Sequence[Obstacle], bounds: Array) -> Array:
    rows = []
    ground, ceiling = bounds[:, 2].tolist()
    for obstacle in obstacles:
        if obstacle.center is None or obstacle.radius is None:
            rows.append(shapes.box(np.array(obstacle.min), np.array(obstacle.max)))
            continue
        x, y, z = (*obstacle.center, ground)[:3]
        half_height = obstacle.radius
        if obstacle.shape == "cylinder":
            half_height = (obstacle.height or max(ceiling - z, 0)) / 2
            z += half_height
        rows.append([KINDS[obstacle.shape], x, y, z, obstacle.radius, obstacle.radius, half_height])
    return np.array(rows, float).reshape(-1, WIDTH)


def scatter(group: Scatter, bounds: Array, keep_clear: Array, random: np.random.Generator) -> Array:
    """`keep_clear` holds places (x, y, z, room). An obstacle that crowds one is drawn again."""
    rows = _scattered(group, group.count, bounds, random)
    for _ in range(200):
        if not len(keep_clear) or not (crowds := shapes.crowding(rows, keep_clear)).any():
            return rows
        rows[crowds] = _scattered(group, int(crowds.sum()), bounds, random)
    raise InputError(f"scatter: the {group.shape}s cannot keep clear of start, goal and doorways. Make them smaller.")


def _scattered(group: Scatter, count: int, bounds: Array, random: np.random.Generator) -> Array:
    draws = 3 + bool(group.width) + bool(group.height) + group.floating
    sizes, heights = group.width or group.radius, group.height or _TO_THE_CEILING
    assert sizes
    return _laid_out(random.random((draws, count)), KINDS[group.shape], bounds, sizes, heights, group.floating)


@kernel
def _laid_out(draws: Array, kind: int, bounds: Array, sizes: Span, heights: Span, is_floating: bool) -> Array:
    """`draws` [n, shapes] are uniform: x, y, the radius or both widths, then any height and any altitude."""
    rows, widths = np.empty((draws.shape[1], WIDTH)), draws[2:].ravel()
    ground, headroom = bounds[0, 2], bounds[1, 2] - bounds[0, 2]
    for index in range(len(rows)):
        rows[index, KIND] = kind
        for axis in range(2):
            rows[index, X + axis] = _between((bounds[0, axis], bounds[1, axis]), draws[axis, index])
            width = _between(sizes, widths[2 * index + axis]) if kind == BOX else 2 * _between(sizes, draws[2, index])
            rows[index, HALF_X + axis] = width / 2
        height = headroom if heights == _TO_THE_CEILING else _between(heights, draws[3 + (kind == BOX), index])
        rows[index, HALF_Z] = rows[index, HALF_X] if kind == SPHERE else height / 2
        standing = 0.0 if kind == SPHERE else height / 2
        rows[index, Z] = ground + (headroom * draws[-1, index] if is_floating else standing)
    return rows


@kernel
def _between(span: Span, share: float) -> float:
    return span[0] + (span[1] - span[0]) * share


def rooms(plan: Rooms, bounds: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Walls, and their doorways as places (x, y, z, room) for furniture to keep clear of."""
    spaces, walls = _split(plan, bounds, random)
    doors = _doors(plan, spaces, random)
    ground, ceiling = bounds[:, 2]
    boxes = []
    for axis, at, begin, end in walls:
        gaps = sorted(gap for door_axis, door_at, *gap in doors if (door_axis, door_at) == (axis, at))
        edges = [begin, *(edge for gap in gaps if begin < gap[0] < end for edge in gap), end]
        for first, last in zip(edges[::2], edges[1::2], strict=True):
            low, high = np.array([first, first, ground]), np.array([last, last, ceiling])
            low[axis], high[axis] = at - plan.wall_thickness / 2, at + plan.wall_thickness / 2
            boxes.append(shapes.box(low, high))
    places = [
        (*((at, (first + last) / 2) if axis == 0 else ((first + last) / 2, at)), ground, plan.door_width[1] * 0.6)
        for axis, at, first, last in doors
    ]
    return np.array(boxes).reshape(-1, WIDTH), np.array(places).reshape(-1, 4)


def _split(
    plan: Rooms, bounds: Array, random: np.random.Generator
) -> tuple[list[Room], list[tuple[int, float, float, float]]]:
    """Cuts the longest room in two until there are enough. A wall is (axis across it, where, begin, end)."""
    spaces: list[Room] = [(bounds[0, :2].tolist(), bounds[1, :2].tolist())]
    walls = []
    smallest = SMALLEST_ROOM * plan.door_width[1] + plan.wall_thickness
    for _ in range(random.integers(plan.count[0], plan.count[1] + 1) - 1):
        side, index, axis = max(
            (high[axis] - low[axis], index, axis) for index, (low, high) in enumerate(spaces) for axis in (0, 1)
        )
        low, high = spaces.pop(index)
        if side < 2 * smallest:
            raise InputError(f"rooms.count: the bounds cannot hold {plan.count[1]} rooms. Lower it, or widen them.")
        edge = max(smallest, 0.35 * side)
        at = random.uniform(low[axis] + edge, high[axis] - edge)
        near_high, far_low = list(high), list(low)
        near_high[axis] = far_low[axis] = at
        spaces += [(low, near_high), (far_low, high)]
        walls.append((axis, at, low[1 - axis], high[1 - axis]))
    return spaces, walls


def _doors(plan: Rooms, spaces: list[Room], random: np.random.Generator) -> list[tuple[int, float, float, float]]:
    """A spanning tree of doorways between neighbours, and some more. A doorway is laid out like a wall."""
    shared = []
    for (one, (low, high)), (other, (other_low, other_high)) in itertools.permutations(enumerate(spaces), 2):
        for axis in (0, 1):
            if high[axis] == other_low[axis]:
                begin = max(low[1 - axis], other_low[1 - axis]) + plan.wall_thickness / 2
                end = min(high[1 - axis], other_high[1 - axis]) - plan.wall_thickness / 2
                if end - begin >= plan.door_width[1]:
                    shared.append((one, other, axis, high[axis], begin, end))
    group = list(range(len(spaces)))
    doors = []
    for index in random.permutation(len(shared)):
        one, other, axis, at, begin, end = shared[index]
        if group[one] != group[other] or random.random() < _EXTRA_DOOR:
            group = [group[one] if member == group[other] else member for member in group]
            width = random.uniform(*plan.door_width)
            first = random.uniform(begin, end - width)
            doors.append((axis, at, first, first + width))
    return doors
