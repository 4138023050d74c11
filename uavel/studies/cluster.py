"""Starts Ray, or joins a cluster, without a word to any other machine."""

import contextlib
import logging
import os
import secrets
import shlex
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType

from uavel.errors import RunError, missing_extra

# Ray reads some of these as it is imported.
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or, under `uv run`, it uploads the working folder and installs it anew
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # run folders have their own logs
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # it would end trials before they have saved
    "RAY_worker_niceness": "0",  # a trial is as urgent as any other run
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new one prints even when told not to
}
LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # it holds on Linux too
    "RAY_AUTH_MODE": "token",  # or other users of this machine could run code through its ports
}


def private_home(folder: Path) -> dict[str, str]:
    """The environment for a new Ray. Even with usage reporting off, it asks three cloud providers' metadata
    addresses where it is, unless it finds this file in its home."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    home = {"HOME": str(folder), "USERPROFILE": str(folder)}
    # What `pip install --user` put in the true home, Ray itself perhaps, must still be found.
    return home | {"PYTHONUSERBASE": site.getuserbase(), "RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[ModuleType]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(_environment(QUIET | ({} if address else LOOPBACK_ONLY)))
        try:
            import ray
            import ray.tune
        except ImportError:
            raise missing_extra("sweep", "A sweep") from None
        own: dict[str, object] = {}
        if not address:
            stack.enter_context(_environment(private_home(Path(stack.enter_context(tempfile.TemporaryDirectory())))))
            own = {"include_dashboard": False, "object_store_memory": 80 * 2**20}  # trials share no objects
            if os.name == "posix":  # Ray hands this path to a shell as it is, and waits for ever if it has a space
                own["runtime_env"] = {"py_executable": shlex.quote(sys.executable)}
        stack.callback(ray.shutdown)
        try:
            ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **own)
        except (ConnectionError, ValueError) as error:
            fault = f"--address: no Ray cluster was joined at {address}" if address else "Ray did not start"
            raise RunError(f"{fault} ({error}).") from None
        yield ray


@contextlib.contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
