"""All that moves in a batch of worlds: the changing obstacles, and then the drones that share each world."""

import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.storage import State
from uavel.world.geometry import Moving
from uavel.world.motion import APPEARS, PLAN_WIDTH, WITHIN, follow_plans
from uavel.world.queries import CONTACT, FREE, meets
from uavel.world.shapes import ABSENT, CENTRE, HALF, HALF_X, KIND, SPHERE, WIDTH, X, shape_distance
from uavel.world.world import World


class Traffic:
    def __init__(self, world: World, drones: int, team: int, radius: float, has_drones: bool = True) -> None:
        """Without `has_drones`, the drones' rows stay absent: another simulator answers for them."""
        self._bounds, self._team, self._radius = world.bounds, team, radius
        self.obstacles, self._has_drones = world.file.changing, has_drones and team > 1
        self.is_empty = not (self.obstacles or self._has_drones)
        self._plans = np.zeros((drones // team, self.obstacles, PLAN_WIDTH))
        self._clocks = np.zeros(drones // team)
        self._shapes = np.zeros((drones // team, self.obstacles + team * (team > 1), WIDTH))
        self._shapes[..., KIND], self._shapes[:, self.obstacles :, HALF] = ABSENT, radius

    @property
    def moving(self) -> Moving:
        return self._shapes, self._team

    def begin(self, drone: int, plans: Array) -> None:
        world = drone // self._team
        self._plans[world], self._clocks[world] = plans, 0
        follow_plans(self._plans, np.array([world]), self._clocks, self._bounds, self._shapes)

    def place(self, drones: Array, positions: Array, is_there: Array | bool = True) -> None:
        """Puts these drones at their rows of `positions`."""
        if self._has_drones:
            rows = (drones // self._team, self.obstacles + drones % self._team)
            self._shapes[*rows, KIND] = np.where(is_there, SPHERE, ABSENT)
            self._shapes[*rows, CENTRE] = positions[drones]

    def fly(self, drones: Array, paths: Array, seconds: float) -> Array:
        """Moves the drones' worlds on while they fly `paths`. Says who touched something; their paths end there."""
        touched, worlds, legs = np.zeros(len(paths), bool), np.unique(drones // self._team), paths.shape[1] - 1
        self._shapes[:, self.obstacles :, KIND] = ABSENT  # a drone leaves its world when its episode ends
        self.place(drones, paths[:, 0])
        for leg in range(legs):
            before = self._shapes.copy()
            self._clocks[worlds] += seconds / legs
            _spring(self._plans, self._team, drones, paths[:, leg + 1], self._clocks)
            follow_plans(self._plans, worlds, self._clocks, self._bounds, self._shapes)
            self.place(drones, paths[:, leg + 1])
            _sweep(before, self._shapes, self._team, drones, paths, leg, self._radius, touched)
        return touched

    def changing(self, drone: int) -> Array:
        """The obstacles of the drone's world as they are now, absent ones too."""
        return self._shapes[drone // self._team, : self.obstacles].copy()

    def sudden(self, drone: int) -> tuple[bool, ...]:
        return tuple((self._plans[drone // self._team, :, APPEARS] > 0).tolist())

    def met_by(self, drone: int) -> Array:
        """The shapes that the drone can see."""
        indices = [index for index in range(self._shapes.shape[1]) if meets(self._shapes, self._team, drone, index)]
        return self._shapes[drone // self._team, indices]

    def state(self) -> State:
        return {"plans": self._plans.copy(), "clocks": self._clocks.copy(), "shapes": self._shapes.copy()}

    def restore(self, state: State) -> None:
        self._plans[:], self._clocks[:], self._shapes[:] = state["plans"], state["clocks"], state["shapes"]


@kernel
def _spring(plans: Array, team: int, drones: Array, positions: Array, clocks: Array) -> None:
    """An obstacle that a drone has come near appears now."""
    for drone in drones:
        own, now = plans[drone // team], clocks[drone // team]
        x, y, z = positions[drone, 0], positions[drone, 1], positions[drone, 2]
        for index in range(len(own)):
            if own[index, APPEARS] > now and shape_distance(own, index, x, y, z) < own[index, WITHIN]:
                own[index, APPEARS] = now


@kernel
def _meeting(before: Array, after: Array, start: Array, end: Array, radius: float, shape: Array) -> float:
    """The share of a leg at which a ball touches a shape that changes evenly over it, or FREE. `shape` is scratch."""
    closing = growing = 0.0
    for axis in range(3):
        closing += (end[axis] - start[axis] - after[X + axis] + before[X + axis]) ** 2
        growing += max(after[HALF_X + axis] - before[HALF_X + axis], 0.0)
    fastest = math.sqrt(closing) + growing  # the gap cannot close by more over the whole leg
    share = 1.0 if before[KIND] == ABSENT else 0.0
    shape[0, KIND] = after[KIND]
    while share <= 1:
        for column in range(X, WIDTH):
            shape[0, column] = before[column] + share * (after[column] - before[column])
        x, y = start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
        room = shape_distance(shape, 0, x, y, start[2] + share * (end[2] - start[2])) - radius
        if room < CONTACT:
            return share
        share += room / max(fastest, 1e-12)
    return FREE


@kernel
def _sweep(
    before: Array, after: Array, team: int, drones: Array, paths: Array, leg: int, radius: float, touched: Array
) -> None:
    scratch = np.empty((1, WIDTH))
    for drone in drones:
        world, start, end, share = drone // team, paths[drone, leg], paths[drone, leg + 1], FREE
        for index in range(after.shape[1] if not touched[drone] else 0):
            if meets(after, team, drone, index):
                share = min(share, _meeting(before[world, index], after[world, index], start, end, radius, scratch))
        if share != FREE:
            touched[drone] = True
            for axis in range(3):
                paths[drone, leg + 1 :, axis] = start[axis] + share * (end[axis] - start[axis])
