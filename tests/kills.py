"""Kills training runs at seeded moments, resumes them, and compares what they leave with an unbroken run."""

import collections
import contextlib
import multiprocessing
import os
import random
import signal
import sys
import time

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from uavel import cli
from uavel.agents.policy import Policy
from uavel.engine.checkpoints import FORMAT
from uavel.storage import load_state

MOMENTS = ("training", "saving", "resuming", "saving", "closing")  # of each run's kills, in turn


def checkpoints(run):
    return sorted((run / "checkpoints").glob("*.npz"))


def charts(run):
    events = EventAccumulator(str(run / "tensorboard"), purge_orphaned_data=False).Reload()
    return {tag: [(point.step, point.value) for point in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def outcome(run):
    """What a run has learned and logged, less clock times."""
    state = load_state(checkpoints(run)[-1], "checkpoint", FORMAT)
    return {
        "trainer": state["trainer"],
        "policy": Policy.load(run / "policy.npz").state(),
        "episodes": (run / "episodes.csv").read_text(),
        "log": [line for line in _log(run) if not line.startswith("#")],
        "charts": {tag: points for tag, points in charts(run).items() if not tag.startswith("speed")},
    }


def everything(run):
    """Its outcome, and all else that a kill must not change."""
    state = load_state(checkpoints(run)[-1], "checkpoint", FORMAT)
    evaluations = [line.split(",") for line in (run / "evaluations.csv").read_text().splitlines()]
    return outcome(run) | {
        "selection": state["selection"],
        "journal": state["journal"] | {"lengths": None},
        "last policy": Policy.load(run / "policy_last.npz").state(),
        "log": _log(run),
        "evaluations": [row[:2] + row[3:] for row in evaluations],
        "charted steps": {tag: [step for step, _ in points] for tag, points in charts(run).items()},
        "torn files": list(_torn(run)),
    }


def survive(words, output, unbroken, moments, seed):
    """Kills `uavel run WORDS` once at each of `moments`, then lets it end. Counts the kills that landed.

    It raises if a resume fails, or if the run ends unlike `unbroken`.
    """
    chance, wanted, landed = random.Random(seed), everything(unbroken), collections.Counter()
    last = len(outcome(unbroken)["log"])
    iterations = sorted(chance.sample(range(1, last), len(moments)))
    command, printed = ["run", *words, f"output={output}"], output.with_suffix(".txt")
    for moment, iteration in zip(moments, iterations, strict=True):
        # With 0 it saves at each iteration. Else saves are rare, and the logs run far ahead of the checkpoint.
        saving = f"train.checkpoint_seconds={0 if moment == 'saving' else chance.choice([0, 0.01])}"
        before = _stamps(output)
        with _started([*command, saving], printed) as process:
            _wait(process, lambda before=before: _stamps(output) not in (before, []))
            (run,) = output.iterdir()
            command, stale = ["resume", str(run)], _torn(run)
            if moment != "resuming":  # which is as its logs are cut back
                _wait_for_iteration(process, run, last if moment == "closing" else iteration)
            if moment == "saving":
                _wait(process, lambda run=run, stale=stale: _freeze_in_a_save(process, run, stale))
            else:
                time.sleep(chance.uniform(0, 0.002 if moment == "resuming" else 0.03))
        if process.exitcode == -signal.SIGKILL:
            landed["kills"] += 1
            landed["during a save"] += bool(_torn(run).items() - stale.items())
        else:
            assert process.exitcode == 0, printed.read_text("utf-8")
    with _started(command, printed) as process:
        process.join()
    assert process.exitcode == 0, printed.read_text("utf-8")
    np.testing.assert_equal(everything(run), wanted)
    return landed


@contextlib.contextmanager
def _started(words, printed):
    """The `uavel` command in a process of its own, forked from one that has done the slow imports and nothing else."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["uavel.engine.training", "uavel.api", "uavel.render.plots", __name__])
    process = context.Process(target=_command, args=(words, printed))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def _command(words, printed):
    sys.argv = ["uavel", *words]
    with (
        printed.open("w", encoding="utf-8") as file,
        contextlib.redirect_stdout(file),
        contextlib.redirect_stderr(file),
    ):
        cli.main()


def _wait(process, condition):
    while process.is_alive() and not condition():
        time.sleep(0.001)


def _wait_for_iteration(process, run, iteration):
    time.sleep(0.01)  # for the log to be cut back
    log = run / "train.log"
    _wait(process, lambda: log.exists() and log.read_bytes().count(b"iteration=") >= iteration)


def _freeze_in_a_save(process, run, stale):
    """Whether the process now stands still with a file half written."""
    if not _torn(run).items() - stale.items():
        return False
    os.kill(process.pid, signal.SIGSTOP)
    time.sleep(0.02)
    if _torn(run).items() - stale.items():
        return True
    os.kill(process.pid, signal.SIGCONT)
    return False


def _stamps(output):
    """They change when a run has been made, and when a resume has written its config."""
    return [(path.parent / "config.yaml").stat().st_mtime_ns for path in output.glob("*/checkpoints")]


def _torn(run):
    found = {}
    for path in [*run.glob(".*.partial"), *run.glob("*/.*.partial")]:
        with contextlib.suppress(FileNotFoundError):
            found[path.name] = path.stat().st_mtime_ns
    return found


def _log(run):
    return [line.split(" seconds=")[0] for line in (run / "train.log").read_text("utf-8").splitlines()]
