"""Goals that move, or follow each other. A backend draws them, and an Env keeps track of whose turn it is."""

import numpy as np

from uavel.hal.backend import Goals
from uavel.hal.vectors import length
from uavel.kernels import Array
from uavel.storage import State
from uavel.world.missions import COURSE_WIDTH, DRIFT, JUMPS_AT, JUMPS_WITHIN, PLACE, Mission
from uavel.world.motion import bounced


class Assignments:
    """The missions that a backend's drones are on."""

    def __init__(self, drones: int, goal_count: int) -> None:
        self._courses, self._rules = np.zeros((drones, goal_count, COURSE_WIDTH)), np.zeros((2, drones))

    def assign(self, drone: int, mission: Mission) -> None:
        self._courses[drone], self._rules[:, drone] = mission.course, (mission.goal_radius, mission.time_limit)

    def goals(self) -> Goals:
        courses, (radius, time_limit) = self._courses, self._rules.copy()
        changes = courses.shape[1] > 1 or courses[..., DRIFT].any()
        return Goals(courses[:, 0, PLACE].copy(), radius, time_limit, courses.copy() if changes else None)


class Course:
    def __init__(self, drones: int, bounds: Array) -> None:
        self._bounds, self._drones = bounds, np.arange(drones)
        self._turns, self._since = np.zeros(drones, np.int64), np.zeros(drones)  # which goal, and from what second

    def begin(self, mask: Array) -> None:
        self._turns[mask] = self._since[mask] = 0

    def now(self, goals: Goals, seconds: Array) -> Goals:
        if goals.course is None:
            return goals
        rows = goals.course[self._drones, self._turns]
        position = bounced(rows[:, PLACE], rows[:, DRIFT] * (seconds - self._since)[:, None], *self._bounds)
        is_last = self._turns == goals.course.shape[1] - 1
        return Goals(position, goals.radius, goals.time_limit, goals.course, is_last, seconds == self._since)

    def pass_on(self, goals: Goals, seconds: Array, positions: Array, flying: Array) -> Array:
        """Hands over from each goal that has been reached or is due to jump, and says whose were."""
        assert goals.course is not None
        rows = goals.course[self._drones, self._turns]
        is_near = length(goals.position - positions) <= goals.radius + rows[:, JUMPS_WITHIN]
        passed = flying & np.logical_not(goals.is_last) & (is_near | (seconds >= rows[:, JUMPS_AT] - 1e-6))
        self._turns += passed
        self._since[passed] = seconds[passed]
        return passed

    def state(self) -> State:
        return {"turns": self._turns.copy(), "since": self._since.copy()}

    def restore(self, state: State) -> None:
        self._turns[:], self._since[:] = state["turns"], state["since"]
