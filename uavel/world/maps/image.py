"""Floorplans as pictures."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from uavel.kernels import Array
from uavel.world.grid import MAX_CELLS, Grid

UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
_FREE = 0.804  # brightness; map_server's usual threshold, which leaves its grey for "unknown" solid


def read_pixels(path: Path, is_upright: bool = False) -> tuple[Array, Array | None]:
    """Brightness and, if the image has it, opacity; both from 0 to 1. Upright, it is turned as a viewer shows it."""
    with warnings.catch_warnings(action="ignore"), Image.open(path, formats=["PPM", "PNG", "BMP", "JPEG"]) as stored:
        if stored.width * stored.height > MAX_CELLS:
            raise ValueError(f"it has over {MAX_CELLS:,} pixels, which is the limit")
        image = ImageOps.exif_transpose(stored) if is_upright else stored
        if image.mode.startswith("I"):  # 16-bit grey
            return np.asarray(image) / 65535, None
        if image.mode == "L" and not image.has_transparency_data:
            return np.asarray(image) / 255, None
        pixels = np.asarray(image.convert("RGBA"))
        return pixels[..., :3].sum(axis=2) / 765, pixels[..., 3] / 255 if image.has_transparency_data else None


def read_floorplan(path: Path, resolution: float, top: float) -> Grid:
    """White or transparent is free. The origin is the lower left corner."""
    shade, alpha = read_pixels(path, is_upright=True)
    free = (shade if alpha is None else 1 - alpha * (1 - shade)) > _FREE
    if not free.any():
        raise ValueError("no pixel is free: draw dark walls on white")
    return Grid.from_solid(~free[::-1], (0.0, 0.0), 0.0, resolution, top)
