"""Floorplans in the format of ROS map_server: a YAML file and an image."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from PIL import Image
from pydantic import ConfigDict, Field, model_validator

from uavel.config.document import Document
from uavel.config.section import Fraction, KeyProblem, Point, Section, Text
from uavel.config.validation import validate
from uavel.kernels import Array
from uavel.world.grid import Grid
from uavel.world.maps.image import mean_shade, read_image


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
    def _has_one_meaning(self) -> Self:
        if self.free_thresh > self.occupied_thresh:
            raise KeyProblem("free_thresh", "must not be above occupied_thresh. Are the two swapped?")
        if self.mode == "raw" and self.negate:
            raise KeyProblem("negate", "ROS 1 inverts a raw map, and Nav2 does not. Set it to 0, with black for free.")
        return self


def read_ros_map(document: Document, folder: Path, top: float) -> Grid:
    """Every cell that Nav2's map_server would not report as 0, free, is solid."""
    settings = validate(document, RosMap)
    path = folder / settings.image.replace("\\", "/")
    try:
        image = read_image(path)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise document.problem(("image",), f"cannot read {path} ({reason}). Name a PGM, PNG or BMP file.") from None
    free = _free_cells(settings, image)
    if not free.any():
        raise document.problem(("free_thresh",), f"no pixel of {path.name} is free. Check this, negate and mode.")
    x, y, yaw = settings.origin
    return Grid.from_solid(~free[::-1], (x, y), yaw, settings.resolution, top)


def _free_cells(settings: RosMap, image: Image.Image) -> Array:
    is_free = _free_shades(settings)
    free = is_free[mean_shade(image)]
    if image.mode == "RGBA":
        free &= is_free[np.asarray(image.convert("L"))]  # Nav2 weighs the colours, and ROS 1 does not: both must agree
        if settings.mode != "raw":
            free &= np.asarray(image.getchannel("A")) == 255
    return free


def _free_shades(settings: RosMap) -> Array:
    """For each of the 256."""
    shades = np.arange(256)
    if settings.mode == "raw":
        return shades == 0
    # Scale mode grades cells from 0 to 100 between the thresholds, and the lowest grades round to 0.
    graded = 0.005 * (settings.occupied_thresh - settings.free_thresh) * (settings.mode == "scale")
    return (shades if settings.negate else 255 - shades) / 255 <= settings.free_thresh + graded
