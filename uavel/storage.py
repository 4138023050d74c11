"""Stored files: written whole or not at all, and made of arrays and JSON, never pickle."""

import contextlib
import errno
import json
import os
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from uavel.errors import InputError, RunError

State = dict[str, Any]  # nested dicts whose leaves are arrays or JSON values

_HEADER = "header.json"


class DamagedFileError(InputError):
    """The file is cut short, corrupt, or not one of ours."""


class WriteError(OSError, RunError):
    def __str__(self) -> str:
        is_full = self.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        return f"{self.filename}: cannot be written ({self.strerror})." + " Make room on that disk." * is_full


@contextlib.contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """A failed write names its file, which the system's own error does not."""
    try:
        yield
    except OSError as error:
        raise WriteError(error.errno, error.strerror or str(error), str(path)) from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        if path.exists() and not os.access(path, os.W_OK):  # a rename would not ask
            raise PermissionError(errno.EACCES, "it is read-only")
        try:
            partial.unlink(missing_ok=True)  # in a stranger's folder, it could be a link to one of the user's files
            with partial.open("xb") as file:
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
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            is_compressed = any(entry.compress_type != zipfile.ZIP_STORED for entry in entries)
            if is_compressed or sum(entry.file_size for entry in entries) > path.stat().st_size:
                raise ValueError("it is compressed")  # so memory is bounded by the size of the file
            header = json.loads(_read_array(archive, _HEADER).tobytes())
            if header["kind"] != kind:
                raise InputError(f"{path}: this is a {header['kind']}, and a {kind} is needed.")
            if header["format"] > version:
                raise InputError(f"{path}: a newer UAVEL wrote it (format {header['format']}). Upgrade UAVEL.")
            state: State = header["state"]
            for name in (entry.filename.removesuffix(".npy") for entry in entries):
                if name != _HEADER:
                    *parents, leaf = name.split("/")
                    node = state
                    for parent in parents:
                        node = node[parent]
                    node[leaf] = _read_array(archive, name)
            return state
    except InputError:
        raise
    except Exception as error:  # zipfile and NumPy meet damage with errors of a dozen kinds
        raise DamagedFileError(f"{path}: damaged, or not a UAVEL {kind} ({error}).") from None


def _read_array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(f"{name}.npy") as entry:
        array = np.lib.format.read_array(entry, allow_pickle=False)
        if entry.read(1):  # the checksum is compared only at an entry's end
            raise ValueError(f"{name} is longer than its shape")
    return array
