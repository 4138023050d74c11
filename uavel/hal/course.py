"""Goals that move or follow each other, and routes. A backend draws them, and an Env keeps track of them."""

import math

import numpy as np

from uavel.hal.backend import Goals, Platform
from uavel.hal.vectors import length
from uavel.kernels import Array, kernel
from uavel.storage import State
from uavel.world.missions import (
    COURSE_WIDTH,
    DRIFT,
    GOAL,
    JUMPS_AT,
    JUMPS_WITHIN,
    LAST_GOAL,
    ON_THE_WAY,
    PLACE,
    ROLE,
    Mission,
)
from uavel.world.motion import NEVER, bounced

_LOOK_AHEAD = 1.4  # m along a route, or more for a drone that needs it to brake. Any farther, it cuts corners
_PATIENCE = 1.5  # s at one point of a route, after which the look-ahead grows: something unmapped may stand on it
_GROWTH = 0.5  # of the look-ahead, each second


class Assignments:
    """The missions that a backend's drones are on. A short course is filled up with copies of its last goal."""

    def __init__(self, drones: int) -> None:
        self._courses, self._rules = np.zeros((drones, 1, COURSE_WIDTH)), np.zeros((2, drones))

    def assign(self, drone: int, mission: Mission) -> None:
        if (lacking := len(mission.course) - self._courses.shape[1]) > 0:
            self._courses = np.pad(self._courses, [(0, 0), (0, lacking), (0, 0)], "edge")
        self._courses[drone] = mission.course[-1]
        self._courses[drone, : len(mission.course)] = mission.course
        self._rules[:, drone] = mission.goal_radius, mission.time_limit

    def goals(self) -> Goals:
        courses, (radius, time_limit) = self._courses, self._rules.copy()
        changes = courses.shape[1] > 1 or courses[..., DRIFT].any()
        return Goals(courses[:, 0, PLACE].copy(), radius, time_limit, courses.copy() if changes else None)


class Course:
    """A route is followed by pure pursuit: the policy's goal is the first of its points that is not yet near."""

    def __init__(self, platform: Platform) -> None:
        self._bounds, self._drones = platform.bounds, np.arange(platform.drones)
        self._look_ahead = max(_LOOK_AHEAD, platform.max_speed * platform.motion.braking_time / 4.5)
        self._turns = np.zeros(platform.drones, np.int64)  # which row of the course
        self._since = np.zeros(platform.drones)  # from what second
        self._starts = np.zeros((platform.drones, 3))
        self._strayed = np.zeros(platform.drones)  # the distance from the planned line, summed over the steps

    def begin(self, mask: Array, goals: Goals, positions: Array) -> None:
        self._turns[mask] = self._since[mask] = self._strayed[mask] = 0
        self._starts[mask] = positions[mask]
        if goals.course is not None:
            self._pursue(goals, np.zeros(len(mask)), positions, mask)

    def now(self, goals: Goals, seconds: Array) -> Goals:
        if goals.course is None:
            return goals
        rows = goals.course[self._drones, self._turns]
        position = bounced(rows[:, PLACE], rows[:, DRIFT] * (seconds - self._since)[:, None], *self._bounds)
        is_last = rows[:, ROLE] == LAST_GOAL
        return Goals(position, goals.radius, goals.time_limit, goals.course, is_last, seconds == self._since)

    def pass_on(self, goals: Goals, seconds: Array, positions: Array, flying: Array) -> Array:
        """Hands over from each goal that has been reached or is due to jump, and says whose were."""
        assert goals.course is not None
        rows = goals.course[self._drones, self._turns]
        self._strayed += _distances_to_lines(self._starts, goals.course, self._turns, positions) * flying
        is_near = length(goals.position - positions) <= goals.radius + rows[:, JUMPS_WITHIN]
        passed = flying & (rows[:, ROLE] == GOAL) & (is_near | (seconds >= rows[:, JUMPS_AT] - 1e-6))
        self._turns += passed
        self._since[passed] = seconds[passed]
        self._pursue(goals, seconds, positions, flying)
        return passed

    def planned(self, goals: Goals, drone: int) -> Array | None:
        """The line from the start through the whole course. There is none to one goal, or to goals that wander."""
        if goals.course is None:
            return None
        rows = goals.course[drone, : 1 + np.argmax(goals.course[drone, :, ROLE] == LAST_GOAL)]
        wanders = rows[:, DRIFT].any() or rows[:, JUMPS_WITHIN].any() or (rows[:, JUMPS_AT] < NEVER).any()
        return None if wanders else np.vstack([self._starts[drone], rows[:, PLACE]])

    def fidelity(self, goals: Goals, drone: int, steps: int) -> tuple[float, float]:
        """The planned line's length, and the flight's mean distance from it. Both are 0 with no such line."""
        if (line := self.planned(goals, drone)) is None:
            return 0.0, 0.0
        return float(length(np.diff(line, axis=0)).sum()), float(self._strayed[drone]) / max(steps, 1)

    def next_goal(self, goals: Goals, drone: int) -> Array:
        """The one that a route leads to."""
        if goals.course is None or goals.course[drone, self._turns[drone], ROLE] != ON_THE_WAY:
            return goals.position[drone]
        rows = goals.course[drone, self._turns[drone] :]
        return rows[np.argmax(rows[:, ROLE] != ON_THE_WAY), PLACE]

    def state(self) -> State:
        return {name: getattr(self, f"_{name}").copy() for name in ("turns", "since", "starts", "strayed")}

    def restore(self, state: State) -> None:
        for name, values in state.items():
            getattr(self, f"_{name}")[:] = values

    def _pursue(self, goals: Goals, seconds: Array, positions: Array, flying: Array) -> None:
        assert goals.course is not None
        reach = self._look_ahead * (1 + _GROWTH * np.maximum(seconds - self._since - _PATIENCE, 0))
        while True:
            rows = goals.course[self._drones, self._turns]
            is_due = (length(rows[:, PLACE] - positions) <= reach) | (seconds >= rows[:, JUMPS_AT] - 1e-6)
            if not (passed := flying & (rows[:, ROLE] == ON_THE_WAY) & is_due).any():
                return
            self._turns += passed
            self._since[passed] = seconds[passed]


@kernel
def _distances_to_lines(starts: Array, courses: Array, turns: Array, positions: Array) -> Array:
    """To the nearest of the segments that lead up to each drone's present row."""
    result = np.full(len(turns), 1e18)
    for drone in range(len(turns)):
        for row in range(turns[drone] + 1):
            first, last = courses[drone, row - 1, :3] if row else starts[drone], courses[drone, row, :3]
            along = span = square = 0.0
            for axis in range(3):
                step, offset = last[axis] - first[axis], positions[drone, axis] - first[axis]
                along, span, square = along + step * offset, span + step * step, square + offset * offset
            share = min(max(along / max(span, 1e-18), 0.0), 1.0)
            result[drone] = min(result[drone], math.sqrt(max(square - share * (2 * along - share * span), 0.0)))
    return result
