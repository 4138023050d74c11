"""How every numba kernel is compiled and cached."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles on first use, without the GIL. A kernel may call the kernels of its own folder only."""
    users_folder = numba.config.CACHE_DIR
    source_folder = Path(inspect.getfile(function)).parent
    root = Path(users_folder) if users_folder else source_folder / "__pycache__"
    # numba's cache misses an edit to a callee in another file, so each state of the folder gets its own.
    numba.config.CACHE_DIR = str(root / f"kernels-{_digest(source_folder)}")
    try:
        # These two flags let loops vectorise, and change no rounding: runs stay the same bit for bit.
        return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"nnan", "nsz"})(function)
    finally:
        numba.config.CACHE_DIR = users_folder


@functools.cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(text for text in sources if b"@kernel" in text)).hexdigest()[:12]
