"""The configs, worlds and policies that come with UAVEL, and how a name finds a file."""

import os
from collections.abc import Sequence
from pathlib import Path

from uavel.errors import InputError, suggest
from uavel.storage import replacing

_PACKAGE = Path(__file__).resolve().parent.parent
IS_INSTALLED = (_PACKAGE / "shipped").is_dir()  # from a wheel; else this is a clone
ROOT = _PACKAGE / "shipped" if IS_INSTALLED else _PACKAGE.parent
CONFIGS, ENVIRONMENTS, POLICIES = ROOT / "configs", ROOT / "environments", ROOT / "policies"
SWEEPS = CONFIGS / "sweeps"


def find_yaml(name: str, what: str, bases: Sequence[Path], folders: Sequence[Path]) -> Path:
    """`name` as a path from one of `bases`, or else as the name of a YAML file in one of `folders`."""
    for base in bases:
        for spelling in (name, name.replace("\\", "/")):
            if (path := base / os.path.expanduser(spelling)).is_file():  # noqa: PTH111 (Path's raises at a ~typo)
                return path
    known = {path.stem.lower(): path for folder in reversed(folders) for path in sorted(folder.glob("*.yaml"))}
    if found := known.get(name.lower().removesuffix(".yaml")):
        return found
    if any((base / name).is_dir() for base in bases):
        raise InputError(f"'{name}' is a folder. Give the path of the {what}'s file.")
    raise InputError(f"there is no file or shipped {what} named '{name}'. {suggest(Path(name).stem, sorted(known))}")


def copy_for_editing(target: Path) -> tuple[list[Path], list[Path]]:
    """Copies the shipped configs and worlds. Returns the files written, and those left as they were."""
    written, kept = [], []
    for folder in (CONFIGS, SWEEPS, ENVIRONMENTS):
        (target / folder.relative_to(ROOT)).mkdir(parents=True, exist_ok=True)
        for source in sorted([*folder.glob("*.yaml"), *folder.glob("*.png")]):
            copy = target / folder.relative_to(ROOT) / source.name
            if copy.exists():
                kept.append(copy)
            else:
                with replacing(copy) as file:  # half a copy would be kept as the user's own
                    file.write(source.read_bytes())
                written.append(copy)
    return written, kept
