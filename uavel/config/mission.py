"""The config's keys for a map that is given directly, and for where to fly in a world."""

from typing import Literal

from pydantic import Field

from uavel.config.section import Length, Point, Section

MAX_GOALS = 100


class MapOptions(Section):
    resolution: float | None = Field(None, ge=1e-4, le=1e4)
    """Metres in a pixel of a plain image, which needs it, or in a voxel. Unset, a binvox file says; a mesh gets 0.1 m,
    or more if it is large."""
    height: Length | None = None
    """Of a floorplan's walls and, unless `bounds` says otherwise, of its ceiling. Unset, 3 m."""
    units: Literal["auto", "m", "cm", "mm", "in", "ft"] = "auto"
    """Of a mesh or a standard binvox file. `auto` is metres, if that gives a likely size."""
    up: Literal["auto", "y", "z"] = "auto"
    """Which of its axes points up. `auto` is y for glTF, and z for the rest."""
    position: Point | None = None
    """Where the file's origin is put in the world."""
    yaw_deg: float | None = Field(None, ge=-360, le=360)
    """How far it is turned about that place, anticlockwise."""

    @property
    def wall_height(self) -> float:
        return self.height or 3.0


class MissionConfig(Section):
    waypoints: tuple[Point, ...] = Field((), max_length=MAX_GOALS)
    """Places [x, y, z] to fly to in turn. They take the place of the world's goals."""
    route: bool = False
    """Plan a route to each goal on what the world file fixes, and have the policy follow it."""
