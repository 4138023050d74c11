"""The runs to compare, in groups that differ only by seed, and in arenas whose episodes they can share."""

import collections
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from uavel.config.loading import with_values
from uavel.config.mission import MapOptions
from uavel.config.schema import Config
from uavel.engine.run_folder import CONFIG_FILE, RunFolder, config_file_of, load_trusted
from uavel.errors import InputError
from uavel.studies.trials import MANIFEST, listed_runs

TEST_SEED = 0  # of the episodes that everyone flies
_INCIDENTAL = ("seed", "output", "display", "infer.", "serve.", "train.checkpoint_seconds")
_ARENA_KEYS = (
    *("environment", "starts", "task.type", "task.cell", "backend.type"),
    *("mission.route", "mission.waypoints", *(f"map.{key}" for key in MapOptions.model_fields)),
    *("drone.type", "drone.count", "drone.radius", "drone.max_speed", "drone.load_factor"),
)
_KEYS_IN_A_NAME = 3


class Entry(NamedTuple):
    folder: Path
    trained: Config
    flown: Config  # with the user's overrides, its own policy, and the test's seed


class Group(NamedTuple):
    label: str
    entries: list[Entry]


class Arena(NamedTuple):
    name: str
    groups: list[Group]


def find_arenas(
    folders: Sequence[Path], overrides: Sequence[str], use_last: bool, trust: bool, leave_out: Callable[[str], None]
) -> list[Arena]:
    """`leave_out` is told of each run that has no policy yet."""
    arenas: dict[str, dict[str, list[tuple[str, Entry]]]] = collections.defaultdict(dict)
    for folder, label in {run.resolve(): label for each in folders for label, run in _runs_in(each)}.items():
        policy = RunFolder(folder).last_policy if use_last else RunFolder(folder).policy
        if not policy.is_file():
            leave_out(f"{folder.name} is left out: it has no {policy.name}.")
            continue
        file = config_file_of(str(folder), [f"seed={TEST_SEED}", *overrides])
        flown = with_values(load_trusted(file, trust), {"infer.model": str(policy)})
        entry = Entry(folder, config_file_of(str(folder), []).load(), flown)
        arena = arenas[json.dumps(_arena_values(entry))]
        arena.setdefault(json.dumps(_setting(entry)), []).append((label, entry))
    if not arenas:
        raise InputError(f"{folders[0]}: there is no trained policy to compare. Train further, or name other runs.")
    names = _names([json.loads(key) for key in arenas], always="environment")
    return [Arena(name, _groups(arena)) for name, arena in zip(names, arenas.values(), strict=True)]


def _runs_in(folder: Path) -> list[tuple[str, Path]]:
    if (folder / MANIFEST).is_file():
        return listed_runs(folder)
    if RunFolder(folder).checkpoints.is_dir() or RunFolder(folder).policy.is_file():
        runs = [folder]
    else:
        runs = sorted(path.parent for path in folder.glob("*/checkpoints"))
    if not runs or not all((run / CONFIG_FILE).is_file() for run in runs):
        raise InputError(f"{folder}: not a training run. Give runs' folders, a folder of them, or a sweep's.")
    return [("", run) for run in runs]


def _arena_values(entry: Entry) -> dict[str, Any]:
    values = entry.flown.flat()
    return {key: values[key] for key in _ARENA_KEYS}


def _setting(entry: Entry) -> dict[str, Any]:
    return {key: value for key, value in entry.trained.flat().items() if not key.startswith(_INCIDENTAL)}


def _groups(arena: dict[str, list[tuple[str, Entry]]]) -> list[Group]:
    """A sweep's own labels stand, less the words that they all share."""
    members = list(arena.values())
    labels = _names([_setting(group[0][1]) for group in members], always="agent.type")
    stated = [group[0][0].split() for group in members]
    if all(stated) and len({" ".join(words) for words in stated}) == len(stated):
        shared = set.intersection(*map(set, stated)) if len(stated) > 1 else set()
        labels = [" ".join(word for word in words if word not in shared) or " ".join(words) for words in stated]
    return [Group(label, [entry for _, entry in group]) for label, group in zip(labels, members, strict=True)]


def _names(settings: list[dict[str, Any]], always: str) -> list[str]:
    """The value of one key, and then as few others as tell the settings apart."""
    names = [Path(str(setting[always])).stem for setting in settings]
    added = 0
    for key in dict.fromkeys(key for setting in settings for key in setting):
        values = [str(setting.get(key)) for setting in settings]
        if key != always and added < _KEYS_IN_A_NAME and len({*zip(names, values, strict=True)}) > len({*names}):
            shown = [Path(value).name if Path(value).is_absolute() else value for value in values]
            names, added = [f"{name} {key}={value}" for name, value in zip(names, shown, strict=True)], added + 1
    return [f"{name} ({names[: n + 1].count(name)})" if names.count(name) > 1 else name for n, name in enumerate(names)]
