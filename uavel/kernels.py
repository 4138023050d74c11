"""How every numba kernel is compiled and cached."""

import contextlib
import functools
import hashlib
import inspect
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.misc.appdirs import user_cache_dir

Array = np.ndarray[Any, np.dtype[Any]]

_QUIET_SECONDS = 3.0


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles on first use, without the GIL. A kernel may call the kernels of its own folder only."""
    users_folder = numba.config.CACHE_DIR
    cache = _cache_of(Path(inspect.getfile(function)).parent, users_folder)
    numba.config.CACHE_DIR = cache
    try:
        # These two flags let loops vectorise, and change no rounding: runs stay the same bit for bit.
        return numba.njit(cache=bool(cache), nogil=True, error_model="numpy", fastmath={"nnan", "nsz"})(function)
    finally:
        numba.config.CACHE_DIR = users_folder


class _Announcer(event.Listener):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._count, self._said = say, 0, time.monotonic()

    def on_start(self, _: event.Event) -> None:
        if time.monotonic() - self._said > _QUIET_SECONDS:
            self._say(f"Compiling kernels, which happens only once: {self._count} so far…")
            self._said = time.monotonic()

    def on_end(self, _: event.Event) -> None:
        self._count += 1


def announcing(say: Callable[[str], None]) -> contextlib.AbstractContextManager[Any]:
    """Within it, compiling reports its progress. A kernel that comes from the cache is silent."""
    return event.install_listener("numba:compile", _Announcer(say))


@functools.cache
def _cache_of(sources: Path, users_folder: str) -> str:
    """The first place that can be written: NUMBA_CACHE_DIR, beside the sources, or the user's cache. Else empty."""
    # numba's cache misses an edit to a callee in another file, so each state of the sources gets its own.
    texts = (path.read_bytes() for path in sorted(sources.glob("*.py")))
    digest = hashlib.sha256(b"".join(text for text in texts if b"@kernel" in text)).hexdigest()[:12]
    roots = (users_folder, str(sources / "__pycache__"), user_cache_dir("uavel", appauthor=False))
    for root in filter(None, roots):
        with contextlib.suppress(OSError):
            (cache := Path(root, f"kernels-{digest}")).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=cache).close()
            return str(cache)
    return ""
