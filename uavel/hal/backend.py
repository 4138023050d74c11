"""The Backend protocol and its batched types.

Frame: right-handed, z up; metres, seconds and radians. A drone's own x is its nose and its y is to its left.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from uavel.kernels import Array
from uavel.storage import State
from uavel.world.depth import FAR
from uavel.world.world import Scene

__all__ = ["Scene"]  # offered on, so that the layers above need not import `uavel.world`

# A command is [x, y, z, yaw rate]. Its first three, in the world frame, are a velocity for a quadrotor and an
# acceleration for a point mass, which has no use for the fourth.
COMMAND_SIZE, YAW_RATE = 4, 3
GRAVITY = 9.8
SKY_DEPTH = FAR  # m: what a depth image holds where it sees nothing


@dataclass(frozen=True)
class MotionModel:
    """A rough linear model for planning. Over one `step`, on each axis:

    acceleration ← kept · acceleration + damping · velocity + gain · command, then velocity and position follow.
    """

    step: float
    kept: Array  # [3]
    damping: Array  # [3]
    gain: Array  # [3]
    braking_time: float  # s, from top speed


@dataclass(frozen=True)
class Platform:
    """What stays the same for a backend's whole life."""

    drones: int
    team: int  # each run of this many drones shares a world, and is reset together
    commands_velocity: bool  # else acceleration
    command_limit: float  # on a velocity's length, or on each axis of an acceleration
    max_yaw_rate: float
    max_speed: float
    radius: float
    period: float  # nominal seconds in a step
    rays: Array  # [3, rays] unit directions in the drone's frame
    lidar_range: float
    bounds: Array  # [2, 3]
    motion: MotionModel
    is_exclusive: bool  # a second backend would fly the same vehicles, so evaluation has to borrow this one


@dataclass(frozen=True)
class Readings:
    """One row per drone. The arrays are the caller's to keep: a backend never writes to them again."""

    position: Array  # [drones, 3] world frame, whatever origin the simulator gives each vehicle
    velocity: Array  # [drones, 3] world frame
    rotation: Array  # [drones, 3, 3] from the drone's frame to the world's
    ranges: Array  # [drones, rays] float32; the lidar's range where nothing is hit. The bounds are walls
    collided: Array  # [drones] touched something, or left the bounds, during the last step
    elapsed: Array  # [drones] simulated seconds that the last step really took; 0 after a reset
    lost: Array  # [drones] the simulator failed during the last step: the row means nothing, and needs a reset
    # Those that `sensors.read` and `task.inputs` name, each with a row per drone:
    #   depth [height, width] m along the camera's axis; color and segmentation [height, width, 3] RGB
    #   imu: specific force and angular velocity; magnetometer: gauss; both in the drone's frame
    #   gps: latitude, longitude, altitude, velocity; barometer: altitude, pascals
    sensors: Mapping[str, Array]

    @functools.cached_property
    def yaw(self) -> Array:
        return np.arctan2(self.rotation[:, 1, 0], self.rotation[:, 0, 0])

    @functools.cached_property
    def nearest(self) -> Array:
        """[drones] the least of `ranges`."""
        return np.minimum.reduce(self.ranges, axis=1)


@dataclass(frozen=True)
class Goals:
    position: Array  # [drones, 3]
    radius: Array  # [drones]
    time_limit: Array  # [drones] s
    course: Array | None = None  # [drones, goals, …] if goals move or follow each other: see `hal.course`
    is_last: Array | bool = True  # so that reaching it is a success
    is_new: Array | bool = False  # it took over in the last step


class Surroundings(NamedTuple):
    """What a backend may ask of the run that opens it."""

    folder: Callable[[], Path]  # the run's, made when it is first asked for
    say: Callable[[str], None]
    check_for_stop: Callable[[], None]  # raises StoppedError; for use in long waits


class Backend(Protocol):
    """A batch of drones in lock-step: the world stands still between calls."""

    platform: Platform

    def reset(self, mask: Array, seeds: Array) -> tuple[Readings, Goals]:
        """Starts an episode for each drone in `mask`, from its seed alone. The others fly on undisturbed.

        The mask holds whole teams.
        """

    def step(self, commands: Array, active: Array) -> Readings:
        """Holds `commands` [drones, 4] for one period. Drones not `active` are done with; their rows are stale.

        Commands past the platform's limits are clipped. A non-finite one raises ValueError, and nothing moves.
        """

    def scene(self, drone: int) -> Scene:
        """What is known of the drone's world, for drawing only."""

    def changing(self, drone: int) -> Array:
        """The changing obstacles of that world as they are now, for drawing only."""

    def state(self) -> State:
        """All that `restore` needs."""

    def restore(self, state: State) -> tuple[Readings, Goals] | None:
        """Returns to a saved moment. None says that it cannot, and every drone needs a reset."""

    def close(self) -> None: ...
