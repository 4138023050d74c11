"""Training, loading, flying and scoring from Python. Each takes what its command takes."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from uavel.agents.policy import Policy
from uavel.config.loading import with_values
from uavel.engine import modes
from uavel.engine.flight import Flight
from uavel.engine.link import Link, Unwatched
from uavel.engine.models import find_policy
from uavel.engine.pilots import Flyer
from uavel.engine.run_folder import check_resumable, trusted_config
from uavel.errors import InputError, StoppedError
from uavel.render.plotted_runs import run_mode
from uavel.ui.terminal import Terminal

Source = str | Path | None  # a config's name or path, or a run's folder


class Run(NamedTuple):
    folder: Path
    summary: dict[str, Any]


def train(config: Source = None, overrides: Sequence[str] = (), *, resume: bool = False, trust: bool = False) -> Run:
    """With no window. With `resume`, `config` is the folder of a run to go on with."""
    if resume:
        check_resumable(Path(config or ""))
    loaded = with_values(trusted_config(config, overrides, trust), {"mode": "train"})
    with _link() as link:
        folder, summary, _ = run_mode(loaded, None, Path(config or "") if resume else None, link)
    return Run(folder, summary)


def load(config: Source = None, overrides: Sequence[str] = (), *, trust: bool = False) -> Policy:
    """The policy in a file, or the one that a run or a config flies."""
    if config and Path(config).suffix == ".npz":
        return Policy.load(Path(config))
    return find_policy(trusted_config(config, overrides, trust))[0]


def fly(
    config: Source = None,
    overrides: Sequence[str] = (),
    *,
    pilot: Flyer = "policy",
    episodes: int = 1,
    trust: bool = False,
) -> list[Flight]:
    """The first episodes that `evaluate` scores, step by step."""
    with _link() as link:
        return modes.fly_test(trusted_config(config, overrides, trust), pilot, _counted(episodes), link, episodes)[1]


def evaluate(
    config: Source = None,
    overrides: Sequence[str] = (),
    *,
    pilot: Flyer = "policy",
    episodes: int = 1000,
    trust: bool = False,
) -> dict[str, Any]:
    """What `uavel evaluate --json` prints."""
    with _link() as link:
        return modes.evaluate(trusted_config(config, overrides, trust), pilot, _counted(episodes), link)


def _counted(episodes: int) -> int:
    if episodes < 1:
        raise InputError(f"episodes: should be at least 1; got {episodes}.")
    return episodes


@contextlib.contextmanager
def _link() -> Iterator[Link]:
    """Ctrl-C saves first, and is then raised as usual. Only the main thread can catch it, or own the terminal."""
    if threading.current_thread() is not threading.main_thread():
        yield Unwatched()
        return
    with Terminal() as terminal, contextlib.suppress(StoppedError):
        yield terminal
    if terminal.interrupted:
        raise KeyboardInterrupt
