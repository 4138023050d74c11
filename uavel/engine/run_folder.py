"""The folder that holds everything a run makes."""

import contextlib
import itertools
import json
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import filelock

from uavel.config.config_file import ConfigFile
from uavel.config.document import read_document
from uavel.config.loading import find_config, to_yaml
from uavel.config.schema import Config
from uavel.errors import InputError, RunError
from uavel.storage import WriteError, write_text

CONFIG_FILE, POLICY_FILE = "config.yaml", "policy.npz"
_ADDED_KEYS = {"averaging": 0, "caution": 1}  # with checkpoint format 3


class RunFolder:
    """A context manager: one process at a time may hold a folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy, self.checkpoints, self.plots = path / POLICY_FILE, path / "checkpoints", path / "plots"
        self.starts, self.last_policy = path / "starts.yaml", path / "policy_last.npz"
        self.flights, self.recordings = path / "flights", path / "recordings"
        self._lock = filelock.FileLock(path / ".lock", blocking=False, thread_local=False)

    @staticmethod
    def create(config: Config) -> RunFolder:
        """Always a new folder."""
        world = re.sub(r"\W+", "_", Path(config.environment).stem)[:40]
        folder = RunFolder(new_folder(Path(config.output).expanduser(), f"{config.mode}_{world}"))
        folder.write_config(config)
        if config.mode == "train":
            folder.checkpoints.mkdir()
        return folder

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"{self.path}: another process is running it. Stop that one first.") from None
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot write there ({error.strerror}). Copy the run to a folder of your own."
            ) from None
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._lock.release()
        if isinstance(error, WriteError) and self.checkpoints.is_dir():
            raise RunError(f"{error} To go on from the last checkpoint, resume {self.path}") from None

    def write_config(self, config: Config) -> None:
        write_text(self.path / CONFIG_FILE, to_yaml(config))

    def read_summary(self) -> dict[str, Any]:
        """Empty until the run has ended or been stopped."""
        try:
            return dict(json.loads((self.path / "summary.json").read_bytes()))
        except OSError, ValueError, TypeError, RecursionError:
            return {}

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_text(self.path / "summary.json", json.dumps({"format": 1} | summary, indent=2) + "\n")


def new_folder(output: Path, name: str) -> Path:
    """Named for the present time, and never one that is there already."""
    name = f"{time.strftime('%Y-%m-%d_%H%M%S')}_{name}"
    try:
        output.mkdir(parents=True, exist_ok=True)
        for copy in itertools.count(1):
            with contextlib.suppress(FileExistsError):
                (path := output / (name if copy == 1 else f"{name}_{copy}")).mkdir()
                break
    except OSError as error:
        raise InputError(f"output: cannot make a folder in {output} ({error.strerror}). Name another.") from None
    return path


def config_file_of(name: str | None, overrides: Sequence[str]) -> ConfigFile:
    """A run's folder stands for its config; a training run's is set to fly its own policy."""
    if name is None or not (Path(name) / CONFIG_FILE).is_file():
        return ConfigFile(find_config(name), overrides)
    run = RunFolder(Path(name))
    own = [f"infer.model={Path(name).resolve()}"] if run.checkpoints.is_dir() or run.policy.is_file() else []
    return stored_config(Path(name), [*own, *overrides])


def stored_config(folder: Path, overrides: Sequence[str]) -> ConfigFile:
    """A run states every key that its release had. Those added since are set to how it trained without them."""
    stated = read_document(folder / CONFIG_FILE).lines
    lacking = [f"agent.{key}={value}" for key, value in _ADDED_KEYS.items() if ("agent", key) not in stated]
    return ConfigFile(folder / CONFIG_FILE, [*lacking, *overrides], is_of_a_run=True)


def trusted_config(name: str | Path | None, overrides: Sequence[str], trust: bool) -> Config:
    file = config_file_of(str(name) if name else None, [overrides] if isinstance(overrides, str) else overrides)
    return load_trusted(file, trust)


def load_trusted(file: ConfigFile, trust: bool) -> Config:
    config = file.load()
    if not trust and (file.is_of_a_run or is_in_a_run(file.path)):
        check_trust(file.path, config, file.is_overridden)
    return config


def check_resumable(folder: Path) -> None:
    if not RunFolder(folder).checkpoints.is_dir():
        raise InputError(f"{folder}: not a training run. Give a folder that holds config.yaml and checkpoints/.")


def is_in_a_run(path: Path) -> bool:
    marks = (POLICY_FILE, "checkpoints", "episodes.csv", "summary.json", ".lock")
    return any((path.parent / mark).exists() for mark in marks)


def check_trust(path: Path, config: Config, is_overridden: Callable[[str], bool]) -> None:
    """A run folder may be a stranger's, so it cannot by itself run code, start a program or reach another machine."""
    if own := [(key, name) for key, name in config.plugins().items() if not is_overridden(key)]:
        wish = "{}: this run would import and run {!r}".format(*own[0])
    elif config.backend.type == "airsim" and config.backend.launch and not is_overridden("backend.launch"):
        wish = f"backend.launch: this run would start {' '.join(config.backend.launch)!r}"
    elif config.backend.host not in ("127.0.0.1", "localhost", "::1") and not is_overridden("backend.host"):
        wish = f"backend.host: this run would use the address {config.backend.host!r}"
    else:
        return
    raise InputError(f"{path}: {wish}. If you trust it, add --trust, or in Python trust=True.")
