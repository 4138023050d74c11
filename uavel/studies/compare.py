"""Flies every run's policy, and the baselines, through the same unseen episodes."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

from uavel.config.schema import Config
from uavel.engine import modes
from uavel.engine.link import Link, Unwatched
from uavel.engine.models import find_policy
from uavel.engine.run_folder import new_folder
from uavel.errors import InputError
from uavel.studies.entries import Arena, Entry
from uavel.studies.history import read_history
from uavel.studies.measures import Contender, Outing
from uavel.studies.report import Row, write_report

_BASELINES = {"Expert": "expert", "Straight line": "straight"}
_SAMPLES = 3  # flights that are drawn


def compare(
    arenas: Sequence[Arena], episodes: int, notes: Sequence[str], output: Path | None, link: Link
) -> tuple[Path, list[Row]]:
    """Returns the report's folder, which is made only once all has been flown, and its results."""
    if output and output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"--output: {output} is there already. Name a new or an empty folder.")
    entries = [entry for arena in arenas for group in arena.groups for entry in group.entries]
    for entry in entries:
        find_policy(entry.flown)
    histories = {entry.folder: read_history(entry.folder) for entry in entries}
    flights = len(entries) + len(arenas) * len(_BASELINES)
    link.say(f"Flying {episodes:,} episodes with each of {flights} pilots…")

    def fly(config: Config, pilot: str, entry: Entry | None = None) -> Outing:
        flown, samples = modes.fly_test(config, pilot, episodes, Unwatched(lambda: link.is_stopping), _SAMPLES)
        flown = [episode for episode in flown if episode.outcome != "lost"]
        return Outing(flown, samples, entry, histories[entry.folder] if entry else None)

    is_exclusive = any(entry.flown.backend.type == "airsim" for entry in entries)
    with threadpool_limits(1), ThreadPoolExecutor(1 if is_exclusive else min(os.cpu_count() or 1, 8)) as pool:
        jobs = {}
        for arena in arenas:
            first = arena.groups[0].entries[0].flown
            baselines = [(label, [pool.submit(fly, first, pilot)]) for label, pilot in _BASELINES.items()]
            groups = [(g.label, [pool.submit(fly, e.flown, "policy", e) for e in g.entries]) for g in arena.groups]
            jobs[arena.name] = groups + baselines
        try:
            flown = {
                name: [Contender(label, [future.result() for future in futures]) for label, futures in pilots]
                for name, pilots in jobs.items()
            }
        finally:
            pool.shutdown(cancel_futures=True)
    link.say("Drawing the report…")
    folder = output or new_folder(Path("runs"), "compare")
    folder.mkdir(parents=True, exist_ok=True)
    method = (
        f"In each world, every pilot flew the same {episodes:,} episodes, which neither training nor the choice of the "
        "best policy saw. Policies flew alone, with no noise and no expert."
    )
    return folder, write_report(flown, [method, *notes], folder)
