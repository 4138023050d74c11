"""The clock of the flight on screen. It paces the loop in `infer` and `move_around`, and trails it in `train`."""

from collections.abc import Callable

from uavel.engine.flight import Flight, Pose
from uavel.engine.link import Command, NextFlight, Order, Pace
from uavel.ui.actions import FLYING, SERVING, TRAINING, WATCHING

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256)
_HOLD = 1.5  # s for which an ending stays on screen
_LOOK_AHEAD = 0.06  # s of wall time: a step is asked for just before it is needed
_CROSSING = 25.0  # s: about how long a drone should take to cross the world


class Playback:
    def __init__(self, mode: str, send: Callable[[Command], None]) -> None:
        self._mode, self._send = mode, send
        self.flight: Flight | None = None
        self.paused = False
        self.speed: float = 1
        self._seconds = self._held = self._goal = 0.0
        self._has_asked = False  # for the next flight

    def take(self, flight: Flight) -> bool:
        """Whether it is a new flight."""
        if self.flight is None and self._mode in (TRAINING, WATCHING):
            length = (flight.scene.bounds[1] - flight.scene.bounds[0]).max()
            wanted = length / flight.platform.max_speed / _CROSSING
            self.speed = max(speed for speed in SPEEDS if speed <= max(wanted, 1))
        is_new = self.flight is None or flight.scene is not self.flight.scene
        if is_new:
            self._seconds = self._held = self._goal = 0.0
            self._has_asked = False
        self.flight = flight
        return is_new

    def tick(self, elapsed: float) -> Pose | None:
        if (flight := self.flight) is None:
            return None
        last = flight.seconds
        if self._mode == SERVING:  # its clients keep the time
            return flight.pose_at(last)
        self._seconds = min(max(self._goal, self._seconds + (0 if self.paused else elapsed * self.speed)), last)
        if self.paused or self._has_asked:
            pass
        elif flight.outcome is None:
            if (needed := self._seconds + _LOOK_AHEAD * self.speed) > last and self._mode != TRAINING:
                self._send(Pace(needed))
        elif self._seconds >= last:
            self._held += elapsed
            if self._held > _HOLD:
                self.next_flight(same_world=self._mode == FLYING and flight.outcome != "success")
        return flight.pose_at(self._seconds)

    def next_flight(self, same_world: bool = False) -> None:
        self._has_asked = True
        self._send(NextFlight(same_world))

    def toggle_pause(self) -> None:
        self.paused = not self.paused
        self._send(Order.PAUSE if self.paused else Order.RESUME)

    def step(self) -> None:
        self.paused = True
        self._send(Order.STEP)
        if self.flight:
            shown = self._seconds if self._mode == TRAINING else self.flight.seconds
            self._goal = max(self._goal, shown) + self.flight.platform.period

    def change_speed(self, notches: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + notches, 0), len(SPEEDS) - 1)]
