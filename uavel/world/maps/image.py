"""Floorplans as pictures."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from uavel.kernels import Array
from uavel.world.grid import MAX_CELLS, Grid

_FORMATS = ["PPM", "PNG", "BMP", "JPEG"]
_FREE = 205  # map_server's grey for "unknown", which must be solid


def read_image(path: Path, is_upright: bool = False) -> Image.Image:
    """In 8 bits: grey, or else RGBA. Upright, it is turned as a viewer shows it."""
    if not path.is_file():
        raise ValueError("there is no such file")
    too_large = f"it has over {MAX_CELLS:,} pixels, which is the limit"
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as stored:
            if stored.width * stored.height > MAX_CELLS:
                raise ValueError(too_large)
            image = ImageOps.exif_transpose(stored) if is_upright else stored
            if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip
                return Image.fromarray(((np.asarray(image, np.uint32) + 128) // 257).astype(np.uint8))
            return image.convert("L" if image.mode in ("1", "L") and not image.has_transparency_data else "RGBA")
    except Image.DecompressionBombError:
        raise ValueError(too_large) from None
    except (SyntaxError, IndexError) as error:  # how Pillow meets some damage
        raise ValueError(f"it is damaged: {error}") from None


def mean_shade(image: Image.Image) -> Array:
    """Of red, green and blue, from 0 to 255."""
    return np.asarray(image if image.mode == "L" else image.convert("RGB").convert("L", (1 / 3, 1 / 3, 1 / 3, 0)))


def read_floorplan(path: Path, resolution: float, top: float) -> Grid:
    """White or transparent is free. The origin is the lower left corner."""
    image = read_image(path, is_upright=True)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    free = mean_shade(image) > _FREE
    if not free.any():
        raise ValueError("no pixel is free: draw dark walls on white")
    return Grid.from_solid(~free[::-1], (0.0, 0.0), 0.0, resolution, top)
