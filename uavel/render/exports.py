"""A flight as a file to share: an animated GIF, or a table."""

import csv
import io
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from uavel.engine.flight import Flight
from uavel.hal.vectors import length
from uavel.kernels import Array
from uavel.render import palette
from uavel.render.camera import CameraRig
from uavel.render.view3d import View3d
from uavel.storage import replacing, write_text

_SIZE = (640, 360)
_FRAME_MS, _MOST_FRAMES, _LAST_FRAME_MS = 80, 150, 1500  # a longer flight is sped up
_PALETTE_FRAMES = 6


def save_gif(flight: Flight, path: Path) -> None:
    count = min(math.ceil(flight.seconds * 1000 / _FRAME_MS) + 1, _MOST_FRAMES)
    view, rig, pictures = View3d(), CameraRig(), []
    if len(flight.frames["mates"][0]) or palette.length_unit(flight.scene.bounds)[0] == "km":
        rig.view = "Orbit"  # so that everyone, and every change, is in the picture
    for seconds in np.linspace(0, flight.seconds, count):
        pose = flight.pose_at(seconds)
        pixels = view.draw(flight, pose, rig.camera(flight, pose, flight.seconds / count), _SIZE, lidar=False)
        picture = Image.frombytes("RGB", _SIZE, pixels.astype("<i4").tobytes(), "raw", "BGRX")
        if pose.scan["picture"].size:
            inset = Image.fromarray(pose.scan["picture"])
            zoom = min(_SIZE[1] / 4 / inset.height, _SIZE[0] / 2 / inset.width)
            inset = inset.resize(
                (math.ceil(inset.width * zoom), math.ceil(inset.height * zoom)), Image.Resampling.NEAREST
            )
            picture.paste(inset, (8, _SIZE[1] - inset.height - 8))
        caption = f"{seconds:.0f} s   {palette.in_units(pose.flown, flight.scene.bounds)}"
        caption += f"   {palette.ending(flight)}" * bool(pose.outcome)
        ImageDraw.Draw(picture).text(
            (10, 8), caption, palette.TEXT, font_size=16, stroke_width=2, stroke_fill=palette.PAGE
        )
        pictures.append(picture)
    # One palette for all, or still parts would flicker.
    samples = np.vstack([np.asarray(picture) for picture in pictures[:: -max(count // _PALETTE_FRAMES, 1)]])
    colours = Image.fromarray(samples).quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (picture.quantize(palette=colours, dither=Image.Dither.NONE) for picture in pictures)
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    with replacing(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def save_table(flight: Flight, path: Path) -> None:
    """A row for each step, in metres, seconds and degrees. Team-mates add three columns each."""
    frames, turn = flight.frames, flight.frames["rotation"]
    angles = {
        "roll": np.arctan2(turn[:, 2, 1], turn[:, 2, 2]),
        "pitch": np.arcsin(turn[:, 2, 0].clip(-1, 1)),  # nose up
        "yaw": np.arctan2(turn[:, 1, 0], turn[:, 0, 0]),
    }
    columns = {"time": frames["time"]} | _by_axis("", flight.positions) | _by_axis("v", frames["velocity"])
    columns |= {f"{name}_deg": np.degrees(values) for name, values in angles.items()}
    columns |= {"speed": length(frames["velocity"]), "flown": frames["flown"], "nearest_range": frames["ranges"].min(1)}
    columns |= {} if flight.goal_radius is None else _by_axis("goal_", frames["goal"])
    for number, mate in enumerate(frames["mates"].T, 2):
        columns |= _by_axis(f"drone{number}_", mate["position"])
    rows = np.column_stack([*columns.values()]).round(4) + 0.0  # adding turns −0 into 0
    csv.writer(table := io.StringIO()).writerows([columns, *rows.tolist()])
    write_text(path, table.getvalue())


def _by_axis(prefix: str, vectors: Array) -> dict[str, Array]:
    return {prefix + axis: values for axis, values in zip("xyz", vectors.T, strict=True)}
