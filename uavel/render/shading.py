"""The 3D view's pixels. They are packed as 0xRRGGBB, beside each one's range from the camera."""

import math

import numpy as np

from uavel.kernels import Array, kernel
from uavel.world.shapes import BOX, HALF_X, HALF_Y, HALF_Z, KIND, SPHERE, X, Y, Z

FAR = np.float32(1e12)
_HAZE, _ZENITH, _GROUND, _BEYOND = ((58.0, 76.0, 104.0), (14.0, 22.0, 42.0), (56.0, 78.0, 76.0), (24.0, 32.0, 42.0))


@kernel
def _pack(red: np.floating, green: np.floating, blue: np.floating) -> np.int32:
    return np.int32((np.int32(red) << 16) | (np.int32(green) << 8) | np.int32(blue))


@kernel
def _hazed(red: np.float32, green: np.float32, blue: np.float32, haze: np.float32) -> np.int32:
    single = np.float32
    return _pack(
        red + haze * (single(_HAZE[0]) - red),
        green + haze * (single(_HAZE[1]) - green),
        blue + haze * (single(_HAZE[2]) - blue),
    )


@kernel
def paint_backdrop(
    origin: Array,
    rotation: Array,
    focal: float,
    bounds: Array,
    light: Array,
    step: float,
    visibility: float,
    pixels: Array,
    ranges: Array,
) -> None:
    """Sky, and the ground with a line every `step` metres. Every loop but the shadows' look-up vectorises."""
    single, one, zero = np.float32, np.float32(1), np.float32(0)
    height, width = pixels.shape
    eye_x, eye_y, eye_z = single(origin[0]), single(origin[1]), single(max(origin[2] - bounds[0, 2], 1e-3))
    west, south, east, north = (single(bounds[0, 0]), single(bounds[0, 1]), single(bounds[1, 0]), single(bounds[1, 1]))
    aside_x, aside_y, aside_z = single(rotation[0, 1]), single(rotation[1, 1]), single(rotation[2, 1])
    per_step, per_focal, sight = single(1 / step), single(1 / focal), single(visibility)
    last_row, last_column = single(light.shape[0] - 1), single(light.shape[1] - 1)
    xs, ys, rises, shades = (
        np.empty(width, single),
        np.empty(width, single),
        np.empty(width, single),
        np.empty(width, single),
    )
    for row in range(height):
        down = (row + 0.5 - height / 2) / focal
        base_x, base_y = (
            single(rotation[0, 0] - rotation[0, 2] * down),
            single(rotation[1, 0] - rotation[1, 2] * down),
        )
        base_z, square = single(rotation[2, 0] - rotation[2, 2] * down), single(1 + down * down)
        line, depths = pixels[row], ranges[row]
        for column in range(width):
            across = (single(column) - single(width / 2 - 0.5)) * per_focal
            rise, length = base_z - aside_z * across, np.sqrt(square + across * across)
            along = eye_z / max(-rise, single(1e-6))
            xs[column], ys[column] = (
                eye_x + along * (base_x - aside_x * across),
                eye_y + along * (base_y - aside_y * across),
            )
            rises[column], depths[column] = rise / length, along * length if rise < 0 else FAR
        for column in range(width):
            u = min(max((xs[column] - west) * (last_column / (east - west)), zero), last_column)
            v = min(max((north - ys[column]) * (last_row / (north - south)), zero), last_row)
            shades[column] = light[np.uint32(v + single(0.5)), np.uint32(u + single(0.5))]
        for column in range(width):
            x, y, rise, depth = xs[column], ys[column], rises[column], depths[column]
            blur = depth * per_focal * per_step / np.sqrt(max(-rise, single(0.02)))  # a pixel, in grid steps
            off = min(abs(x * per_step - np.rint(x * per_step)), abs(y * per_step - np.rint(y * per_step)))
            ruled = max(one - off / blur, zero) * max(one - single(5) * blur, zero)
            shade = shades[column] * (one + single(0.5) * ruled)
            inside = (x >= west) & (x <= east) & (y >= south) & (y <= north)
            up = min(single(2.2) * rise, one)
            red = single(_ZENITH[0]) if rise >= 0 else single(_GROUND[0]) * shade if inside else single(_BEYOND[0])
            green = single(_ZENITH[1]) if rise >= 0 else single(_GROUND[1]) * shade if inside else single(_BEYOND[1])
            blue = single(_ZENITH[2]) if rise >= 0 else single(_GROUND[2]) * shade if inside else single(_BEYOND[2])
            line[column] = _hazed(red, green, blue, (one - up) * (one - up) if rise >= 0 else depth / (depth + sight))


@kernel
def paint_shapes(
    shapes: Array,
    colours: Array,
    origin: Array,
    rotation: Array,
    focal: float,
    visibility: float,
    ranges: Array,
    seen: Array,
    pixels: Array,
) -> None:
    """Lights the pixels where `seen` names a shape."""
    height, width = pixels.shape
    single, per_focal = np.float32, 1 / focal
    for row in range(height):
        down = (row + 0.5 - height / 2) * per_focal
        base_x, base_y = rotation[0, 0] - rotation[0, 2] * down, rotation[1, 0] - rotation[1, 2] * down
        base_z = rotation[2, 0] - rotation[2, 2] * down
        for column in range(width):
            if seen[row, column] < 0:
                continue
            index, depth, across = (
                np.uint32(seen[row, column]),
                ranges[row, column],
                (column + 0.5 - width / 2) * per_focal,
            )
            along = depth / np.sqrt(single(1 + down * down + across * across))
            # The hit in the shape's own frame, where its surface is at 1.
            x = single(origin[0] + along * (base_x - rotation[0, 1] * across) - shapes[index, X]) / single(
                shapes[index, HALF_X]
            )
            y = single(origin[1] + along * (base_y - rotation[1, 1] * across) - shapes[index, Y]) / single(
                shapes[index, HALF_Y]
            )
            z = single(origin[2] + along * (base_z - rotation[2, 1] * across) - shapes[index, Z]) / single(
                shapes[index, HALF_Z]
            )
            rise = z
            if shapes[index, KIND] == BOX:
                most = max(abs(x), abs(y), abs(z))
                x, y, z = x * (abs(x) == most), y * (abs(y) == most), z * (abs(z) == most)
            elif shapes[index, KIND] != SPHERE:
                is_side = x * x + y * y > z * z
                x, y, z = x * is_side, y * is_side, z * (not is_side)
            sun = single(0.33) * z - single(0.13) * x - single(0.22) * y
            shade = min(max(single(0.62) + sun + single(0.1) * rise, single(0.2)), single(1))
            haze = depth / (depth + single(visibility))
            pixels[row, column] = _hazed(
                colours[index, 0] * shade, colours[index, 1] * shade, colours[index, 2] * shade, haze
            )


@kernel
def _mean(one: np.int32, other: np.int32) -> np.int32:
    return np.int32((one & other) + (((one ^ other) & 0xFEFEFE) >> 1))


@kernel
def soften_edges(pixels: Array, softened: Array) -> None:
    """Blends each pixel a little with its neighbours, which takes the steps out of slanted edges."""
    height, width = pixels.shape
    for row in range(height):
        above, here, below = pixels[max(row - 1, 0)], pixels[row], pixels[min(row + 1, height - 1)]
        out = softened[row]
        out[0], out[width - 1] = here[0], here[width - 1]
        left, middle, right, above, below, out = (here[:-2], here[1:-1], here[2:], above[1:-1], below[1:-1], out[1:-1])
        for column in range(width - 2):
            around = _mean(_mean(left[column], right[column]), _mean(above[column], below[column]))
            out[column] = _mean(middle[column], around)


@kernel
def _clipped(first: float, last: float, begin: float, end: float, limit: float) -> tuple[float, float]:
    """Narrows the shares first..last of a line from `begin` to `end` to where it lies within 0..limit."""
    slope = end - begin if abs(end - begin) > 1e-9 else 1e-9
    low, high = -begin / slope, (limit - begin) / slope
    return max(first, min(low, high)), min(last, max(low, high))


@kernel
def paint_lines(ends: Array, styles: Array, focal: float, near: float, ranges: Array, pixels: Array) -> None:
    """Smooth lines between `ends` [lines, 2, 3] in the camera's frame.

    A style is red, green, blue, width in pixels, opacity, and opacity where something hides the line.
    """
    height, width = pixels.shape
    for line in range(len(ends)):
        a0, l0, u0 = ends[line, 0, 0], ends[line, 0, 1], ends[line, 0, 2]
        a1, l1, u1 = ends[line, 1, 0], ends[line, 1, 1], ends[line, 1, 2]
        if a0 < a1:
            a0, l0, u0, a1, l1, u1 = a1, l1, u1, a0, l0, u0
        if a0 <= near:
            continue
        if a1 < near:
            share = (a0 - near) / (a0 - a1)
            a1, l1, u1 = near, l0 + share * (l1 - l0), u0 + share * (u1 - u0)
        x0, y0 = width / 2 - focal * l0 / a0, height / 2 - focal * u0 / a0
        x1, y1 = width / 2 - focal * l1 / a1, height / 2 - focal * u1 / a1
        first, last = _clipped(0.0, 1.0, x0, x1, width - 1.0)
        first, last = _clipped(first, last, y0, y1, height - 1.0)
        is_steep = abs(y1 - y0) > abs(x1 - x0)
        run = max(abs(x1 - x0), abs(y1 - y0), 1e-6)
        half = styles[line, 3] / 2 * math.hypot(x1 - x0, y1 - y0) / run + 0.5
        for tick in range(int((last - first) * run) + 1 if last >= first else 0):
            share = first + tick / run
            x, y = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
            slant = math.sqrt(1 + ((x - width / 2) ** 2 + (y - height / 2) ** 2) / focal**2)
            depth, middle = 0.98 * slant / ((1 - share) / a0 + share / a1), x if is_steep else y
            for across in range(
                max(int(middle - half + 0.5), 0), min(int(middle + half + 0.5), width if is_steep else height)
            ):
                row, column = (int(y), across) if is_steep else (across, int(x))
                cover = min(max(half - abs(across + 0.5 - middle), 0.0), 1.0)
                cover *= styles[line, 4] if depth < ranges[row, column] else styles[line, 5]
                red, green, blue = (
                    pixels[row, column] >> 16,
                    pixels[row, column] >> 8 & 255,
                    pixels[row, column] & 255,
                )
                pixels[row, column] = _pack(
                    red + cover * (styles[line, 0] - red),
                    green + cover * (styles[line, 1] - green),
                    blue + cover * (styles[line, 2] - blue),
                )
