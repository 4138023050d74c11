"""Stored files: written whole or not at all, and made of arrays and JSON, never pickle."""

import contextlib
import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from uavel.errors import InputError

State = dict[str, Any]  # nested dicts whose leaves are arrays or JSON values

_HEADER = "header.json"


class DamagedFileError(InputError):
    """The file is cut short, corrupt, or not one of ours."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def save_state(path: Path, kind: str, version: int, state: State) -> None:
    """Writes an .npz: each array under its path in `state`, and all else as JSON in `header.json`."""
    arrays: dict[str, Any] = {}

    def without_arrays(node: State, prefix: str) -> State:
        rest = {}
        for key, value in node.items():
            if isinstance(value, np.ndarray):
                arrays[prefix + key] = value
            else:
                rest[key] = without_arrays(value, f"{prefix}{key}/") if isinstance(value, dict) else value
        return rest

    header = json.dumps({"kind": kind, "format": version, "state": without_arrays(state, "")})
    arrays[_HEADER] = np.frombuffer(header.encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, **arrays)


def load_state(path: Path, kind: str, version: int) -> State:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            assert archive.zip
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.zip.infolist()):
                raise ValueError("it is compressed")  # so memory is bounded by the size of the file
            header = json.loads(archive[_HEADER].tobytes())
            if header["kind"] != kind:
                raise InputError(f"{path}: this is a {header['kind']}, and a {kind} is needed.")
            if header["format"] > version:
                raise InputError(f"{path}: a newer UAVEL wrote it (format {header['format']}). Upgrade UAVEL.")
            state: State = header["state"]
            for name in archive.files:
                if name != _HEADER:
                    *parents, leaf = name.split("/")
                    node = state
                    for parent in parents:
                        node = node[parent]
                    node[leaf] = archive[name]
            return state
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, TypeError, EOFError, MemoryError) as error:
        raise DamagedFileError(f"{path}: damaged, or not a UAVEL {kind} ({error}).") from None
