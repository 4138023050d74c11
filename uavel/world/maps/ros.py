"""Floorplans in the format of ROS map_server: a YAML file and an image."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from uavel.config.document import Document
from uavel.config.section import Fraction, KeyProblem, Point, Section, Text
from uavel.config.validation import validate
from uavel.kernels import Array
from uavel.world.grid import Grid
from uavel.world.maps.image import UNREADABLE, read_pixels


class RosMap(Section):
    model_config = ConfigDict(extra="ignore")  # as map_server does: other tools add keys of their own

    image: Text
    """The image file, from this file's folder."""
    resolution: float = Field(ge=1e-4, le=1e4)
    """Metres per pixel."""
    origin: Point
    """[x, y, yaw] of the lower-left pixel's corner, with yaw in radians."""
    negate: bool
    """0 where white is free, 1 where black is."""
    occupied_thresh: Fraction
    """Cells likelier than this to be occupied are walls; 0.65 is usual."""
    free_thresh: Fraction
    """Cells less likely than this to be occupied are free; 0.196 is usual."""
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @model_validator(mode="after")
    def _thresholds_in_order(self) -> Self:
        if self.free_thresh > self.occupied_thresh:
            raise KeyProblem("free_thresh", "must not be above occupied_thresh. Are the two swapped?")
        return self


def read_ros_map(document: Document, folder: Path, top: float) -> Grid:
    """Every cell that map_server would not report as 0, free, is solid."""
    settings = validate(document, RosMap)
    path = folder / settings.image.replace("\\", "/")
    try:
        shade, alpha = read_pixels(path)
    except UNREADABLE as error:
        reason = getattr(error, "strerror", None) or error
        raise document.problem(("image",), f"cannot read {path} ({reason}). Name a PGM, PNG or BMP file.") from None
    free = _free_cells(settings, shade, alpha)
    if not free.any():
        raise document.problem(("free_thresh",), f"no pixel of {path.name} is free. Check this, negate and mode.")
    x, y, yaw = settings.origin
    return Grid.from_solid(~free[::-1], (x, y), yaw, settings.resolution, top)


def _free_cells(settings: RosMap, shade: Array, alpha: Array | None) -> Array:
    if settings.mode == "raw":
        return np.rint(shade * 255) == 0
    if settings.mode == "trinary" and alpha is not None:
        shade = (3 * shade + alpha) / 4
    occupancy = shade if settings.negate else 1 - shade
    if settings.mode == "trinary":
        return occupancy < settings.free_thresh
    # Scale mode grades cells from 0 to 100 between the thresholds, and makes any transparent one unknown.
    free = occupancy <= settings.free_thresh + 0.005 * (settings.occupied_thresh - settings.free_thresh)
    return free if alpha is None else free & (alpha == 1)
