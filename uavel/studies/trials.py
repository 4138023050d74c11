"""The trials that a sweep file asks for, each checked and given an ordinary run folder."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uavel.config import shipped
from uavel.config.document import Document, KeyPath, read_document
from uavel.config.loading import config_from, to_yaml, with_values, world_path
from uavel.config.schema import Config
from uavel.config.validation import validate
from uavel.engine.run_folder import CONFIG_FILE, RunFolder, check_trust, is_in_a_run
from uavel.errors import InputError
from uavel.storage import write_text
from uavel.studies.sweep_file import SweepFile

MANIFEST, ERROR_FILE = "sweep.json", "error.txt"
_OURS = {"seed": "seeds", "output": "output"}  # config keys that the sweep sets, and from which of its own
_PATH_KEYS = ("environment", "starts", "agent.initial_policy", "backend.settings")


class Trial(NamedTuple):
    label: str  # shared by the seeds of one setting
    folder: Path
    config: Config

    @property
    def is_done(self) -> bool:
        return is_trained(self.folder)


def is_trained(folder: Path) -> bool:
    return bool(RunFolder(folder).read_summary().get("limits_reached"))


class Sweep(NamedTuple):
    file: SweepFile
    folder: Path
    trials: list[Trial]

    def lay_out(self) -> None:
        """Folders that are there already are kept, so a sweep that is run again goes on where it was."""
        for trial in self.trials:
            if not (trial.folder / CONFIG_FILE).exists():
                RunFolder(trial.folder).checkpoints.mkdir(parents=True, exist_ok=True)
                RunFolder(trial.folder).write_config(trial.config)
        trials = [{"label": trial.label, "folder": trial.folder.name} for trial in self.trials]
        write_text(self.folder / MANIFEST, json.dumps({"format": 1, "trials": trials}, indent=2) + "\n")


def read_sweep(name: str, trust: bool = False) -> Sweep:
    path = shipped.find_yaml(name, "sweep", [Path()], [Path("configs", "sweeps"), shipped.SWEEPS])
    document = read_document(path)
    file = validate(document, SweepFile)
    folder = Path(file.output).expanduser().resolve() / f"sweep_{_slug(path.stem)}"
    trials: dict[Path, Trial] = {}
    for label, config in _settings(document, file, path.parent, trust):
        world = hashlib.sha256(world_path(config).read_bytes())
        for seed in file.seeds:
            seeded = with_values(config, {"seed": seed, "display": "none", "output": "."})
            # An edited config or world is another trial, and must not take over this one's results.
            digest = hashlib.sha256(world.digest() + to_yaml(seeded).encode()).hexdigest()[:6]
            own = folder / f"{_slug(label)}_seed{seed}_{digest}"
            trials[own] = Trial(label, own, with_values(seeded, {"output": str(folder.parent)}))
    return Sweep(file, folder, list(trials.values()))


def listed_runs(folder: Path) -> list[tuple[str, Path]]:
    """The labels and folders of the trials that a sweep's folder was last run with."""
    try:
        trials = json.loads((folder / MANIFEST).read_bytes())["trials"]
        labels = ("".join(each if each.isprintable() else " " for each in str(trial["label"])) for trial in trials)
        return list(zip(labels, ((folder / Path(trial["folder"]).name).resolve() for trial in trials), strict=True))
    except ValueError, KeyError, TypeError, RuntimeError:
        raise InputError(f"{folder / MANIFEST}: damaged. Run the sweep again to rewrite it.") from None


def _settings(document: Document, file: SweepFile, home: Path, trust: bool) -> Iterator[tuple[str, Config]]:
    near = [home.resolve().parent] if home.resolve().name == "sweeps" else []
    for index, name in enumerate(file.configs):
        try:
            path = shipped.find_yaml(name, "config", [home, Path()], [*near, Path("configs"), shipped.CONFIGS])
        except InputError as error:
            raise document.problem(("configs", index), str(error)) from None
        stated = read_document(path)
        for (variant, values), point in itertools.product((file.variants or {"": {}}).items(), _points(file)):
            groups: list[tuple[KeyPath, dict[str, Any]]]
            groups = [(("set",), file.set), (("variants", variant), values), (("parameters",), point)]
            overrides = {(*place, key): value for place, group in groups for key, value in group.items()}
            words = [path.stem * (len(file.configs) > 1 or not variant), variant]
            words += [f"{key}={_as_text(value)}" for key, value in point.items()]
            yield " ".join(filter(None, words)), _config(document, home, stated, overrides, trust)


def _points(file: SweepFile) -> list[dict[str, Any]]:
    if file.search == "grid":
        rows = itertools.product(*(parameter.values or () for parameter in file.parameters.values()))
        return [dict(zip(file.parameters, row, strict=True)) for row in rows]
    random = np.random.default_rng(0)
    return [{key: each.draw(random) for key, each in file.parameters.items()} for _ in range(file.samples)]


def _config(sweep: Document, home: Path, stated: Document, overrides: dict[KeyPath, Any], trust: bool) -> Config:
    """Faults in the overrides are reported at their lines in the sweep file."""
    document = Document(stated.source, dict(stated.data), stated.lines)
    for place, value in overrides.items():
        for key, leaf in _leaves(str(place[-1]), value, stated_whole=place[0] == "parameters"):
            if key in _OURS:
                raise sweep.problem(place, f"the sweep sets this itself. Use its `{_OURS[key]}` key.")
            if key in _PATH_KEYS and isinstance(leaf, str) and (home / leaf).is_file():
                leaf = str((home / leaf).resolve())
            document.override(key, leaf, f"{sweep.source}, line {sweep.lines.get(place, 1)}")
    path = Path(stated.source)
    config = config_from(document, path.parent)
    if not trust and is_in_a_run(path.resolve()):
        check_trust(path, config, lambda key: document.is_overridden(tuple(key.split("."))))
    if config.mode != "train":
        raise sweep.problem(("configs",), f"{stated.source} has mode: {config.mode}. Add `set: {{mode: train}}`.")
    if not (config.train.steps or config.train.episodes or config.train.seconds):
        raise sweep.problem(("set",), f"{stated.source} would train for ever. Set train.steps, episodes or seconds.")
    return config


def _leaves(key: str, value: Any, stated_whole: bool) -> Iterator[tuple[str, Any]]:
    """`train: {seconds: 9}` sets one key and keeps the rest of `train`. A dotted key's value replaces what it names."""
    if isinstance(value, dict) and value and "." not in key and not stated_whole:
        yield from ((f"{key}.{inner}", leaf) for inner, leaf in value.items())
    else:
        yield key, value


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False).replace('"', "")


def _slug(text: str) -> str:
    return re.sub(r"[^\w.]+", "_", text)[:70].strip("_.")
