"""Runs a sweep's trials on Ray Tune. Each trial resumes its own run folder, so Ray holds no state that matters."""

import contextlib
import io
import signal
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import filelock

from uavel.engine.link import Command, Order, Snapshot, Unwatched
from uavel.engine.run_folder import RunFolder, stored_config
from uavel.errors import InputError, RunError, StoppedError
from uavel.storage import write_text
from uavel.studies import cluster
from uavel.studies.trials import ERROR_FILE, Sweep, Trial, is_trained

_REPORT_SECONDS = 5.0
_PROGRESS_SECONDS = 60.0


def run_sweep(sweep: Sweep, address: str | None, say: Callable[[str], None]) -> None:
    """Trains the trials that are not done. One that fails leaves an error.txt, and is tried again the next time.

    At Ctrl-C, those under way save and stop.
    """
    pending = [trial for trial in sweep.trials if not trial.is_done]
    say(f"{len(sweep.trials)} trials, {len(pending)} still to train, in {sweep.folder}")
    sweep.folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(sweep.folder / ".lock", blocking=False):
            sweep.lay_out()
            if pending:
                with cluster.connected(address) as ray, contextlib.redirect_stdout(io.StringIO()):  # Tune chatters
                    _tune(ray, pending, sweep.file.cores, say)
    except filelock.Timeout:
        raise InputError(f"{sweep.folder}: another process is running this sweep. Stop that one first.") from None


def _tune(ray: ModuleType, trials: list[Trial], cores: int, say: Callable[[str], None]) -> None:
    tune, folders = ray.tune, [str(trial.folder) for trial in trials]
    largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])

    class Progress(tune.Callback):  # type: ignore[name-defined]
        ended, said_at = 0, time.monotonic()
        saving: list[Any] | None = None  # the trials that were under way at Ctrl-C

        def on_step_end(self, iteration: int, trials: list[Any], **_: Any) -> None:
            if self.saving is None and stop_file.exists():
                self.saving = [each for each in trials if each.status == "RUNNING"]
                self._say("Saving the trials under way…")

        def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: Any, **_: Any) -> None:
            if time.monotonic() - self.said_at > _PROGRESS_SECONDS:
                shares = [f"{each.last_result.get('share', 0):.0%}" for each in trials if each.status == "RUNNING"]
                self._say(f"Training: {', '.join(shares)}")

        def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
            folder = Path(trial.config["folder"])
            if trial.status == "ERROR" or (folder / ERROR_FILE).exists():
                self.ended += 1
                self._say(f"Failed {folder.name}: {_note_failure(folder, trial)}")
            elif is_trained(folder):
                self.ended += 1
                self._say(f"Trained {folder.name}")

        on_trial_error = on_trial_complete

        def _say(self, text: str) -> None:
            self.said_at = time.monotonic()
            say(f"[{self.ended}/{len(folders)}] {text}")

    class OnceSaved(tune.Stopper):  # type: ignore[name-defined]
        def __call__(self, trial_id: str, result: Any) -> bool:
            return False

        def stop_all(self) -> bool:
            return progress.saving is not None and all(each.status != "RUNNING" for each in progress.saving)

    for folder in folders:
        Path(folder, ERROR_FILE).unlink(missing_ok=True)
    is_exclusive = any(trial.config.backend.type == "airsim" for trial in trials)  # they would fly the same vehicles
    with tempfile.TemporaryDirectory(dir=trials[0].folder.parent, prefix=".ray") as scratch:
        progress, stop_file = Progress(), Path(scratch, "stop")  # a file, as every node sees this folder
        tuner = tune.Tuner(
            tune.with_resources(_train, {"cpu": min(cores, largest or cores)}),
            param_space={"folder": tune.grid_search(folders), "stop_file": str(stop_file)},
            tune_config=tune.TuneConfig(
                max_concurrent_trials=1 if is_exclusive else None,
                reuse_actors=True,  # TensorFlow takes seconds to load
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="sweep", storage_path=scratch, verbose=0, callbacks=[progress], stop=OnceSaved()
            ),
        )
        with _at_interrupt(stop_file.touch):
            tuner.fit()


@contextlib.contextmanager
def _at_interrupt(act: Callable[[], None]) -> Iterator[None]:
    before = signal.signal(signal.SIGINT, lambda *_: act())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _note_failure(folder: Path, trial: Any) -> str:
    """A trial writes its own reason, unless its process died or could not see the folder."""
    path = folder / ERROR_FILE
    if not path.exists():
        write_text(path, f"{trial.get_error() or 'Its process ended.'}\n")
    return path.read_text(encoding="utf-8").strip().splitlines()[-1]


class _TuneLink(Unwatched):
    """Tells Ray how far a trial has come, and the trial when to stop."""

    def __init__(self, stop_file: Path) -> None:
        super().__init__(stop_file.exists)
        self._shown_at = time.monotonic()

    def commands(self, wait: bool) -> list[Command]:
        return [Order.STOP] if self.is_stopping else []

    def wants_snapshot(self) -> bool:
        return time.monotonic() - self._shown_at > _REPORT_SECONDS

    def show(self, snapshot: Snapshot) -> None:
        from ray import tune

        self._shown_at = time.monotonic()
        tune.report({**snapshot.figures, "share": snapshot.done or 0})


def _train(parameters: dict[str, str]) -> None:
    from uavel.render.plotted_runs import run_mode

    folder, link = Path(parameters["folder"]), _TuneLink(Path(parameters["stop_file"]))
    if link.is_stopping:
        return
    if not RunFolder(folder).checkpoints.is_dir():
        raise RunError(f"This node cannot see {folder}. Set `output` to a folder that all nodes share at that path.")
    try:
        run_mode(stored_config(folder, []).load(), None, folder, link)
    except StoppedError:
        pass
    except Exception as error:
        is_expected = isinstance(error, InputError | RunError | OSError)
        write_text(folder / ERROR_FILE, f"{error}\n" if is_expected else traceback.format_exc())
