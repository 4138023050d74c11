"""Asks a running simulator for its level as voxels, and writes a world file that lies where the level does."""

import contextlib
import math
import secrets
from pathlib import Path

import numpy as np
import yaml

from uavel.config.schema import Config
from uavel.errors import InputError, SimulatorError
from uavel.hal.airsim.client import Client
from uavel.hal.airsim.rpc import Connection, LinkError
from uavel.kernels import Array
from uavel.world.grid import MAX_CELLS
from uavel.world.world import World, load_world

_PATIENCE = 1800.0  # s: Unreal tests every voxel in turn
_KEPT = {"start", "starts", "goal", "goals", "mission", "weather"}  # of the world file that says where to scan


def scan(config: Config, world: World, resolution: float, path: Path, simulator_folder: str | None) -> World:
    """Covers the world's bounds. `simulator_folder` is the folder of `path` as the simulator's machine names it."""
    voxels = path.with_suffix(".binvox")
    for each in (path, voxels):
        if each.exists() or path == voxels:
            raise InputError(f"--output: {each} is there already. Give a new name that ends in .yaml.")
    (low, high), resolution = world.bounds, float(np.float32(resolution))  # as AirSim reads it
    sides = [max(math.ceil(side + resolution), 2) for side in (high - low).tolist()]  # whole metres
    counts = np.array([int(np.float32(side) / np.float32(resolution)) for side in sides])
    if counts.prod(dtype=float) > MAX_CELLS or counts.min() < 2:
        raise InputError(
            f"--resolution: it makes {' × '.join(map(str, counts))} voxels. Use from 2 a side to {MAX_CELLS:,} in all."
        )
    before = np.array([counts[0] // 2, counts[1] - 1 - counts[1] // 2, counts[2] // 2])  # voxels below the central one
    centre = low + (before + 0.5) * resolution  # so that voxels begin at the bounds
    path.parent.mkdir(parents=True, exist_ok=True)
    _fetch(config, centre, sides, resolution, voxels, simulator_folder)
    place = {"file": voxels.name, "resolution": round(resolution, 7), "position": centre.round(6).tolist()}
    stated = {"bounds": {"min": low.tolist(), "max": high.tolist()}, "map": place}
    stated |= world.file.model_dump(mode="json", include=_KEPT, exclude_defaults=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(
            "# A level, scanned by `uavel scan`. The origin is its PlayerStart; x is AirSim's X, and y its −Y.\n"
        )
        yaml.safe_dump(stated, file, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return load_world(path)


def _fetch(config: Config, centre: Array, sides: list[int], resolution: float, path: Path, folder: str | None) -> None:
    backend, partial = config.backend, path.resolve().with_name(f"scan_{secrets.token_hex(4)}.binvox")
    try:
        with contextlib.closing(Connection(backend.host, backend.port, backend.timeout)) as connection:
            (client := Client(connection)).detect_layout("")
            connection.timeout = max(backend.timeout, _PATIENCE)
            content = client.voxel_grid(
                centre, sides, resolution, f"{folder}/{partial.name}" if folder else str(partial)
            )
    except LinkError as error:
        raise SimulatorError(
            f"The simulator at {backend.host}:{backend.port} gave no voxels ({error}). Is it running?"
        ) from None
    if content:
        partial.write_bytes(content)
    if not partial.is_file():
        raise InputError(
            f"--simulator-folder: the simulator wrote nothing to {partial.parent}. It writes on its own machine, so "
            "put --output in a folder that both share, and give that folder's path there with this option."
        )
    partial.replace(path)
