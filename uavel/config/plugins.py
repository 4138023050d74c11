"""Users' own code, which a config names as `module:Name` or `path/to/file.py:Name`.

Reading a config never imports it. That waits until it is used, which is after the check for trust.
"""

import functools
import hashlib
import importlib
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator

from uavel.config.section import Text
from uavel.errors import InputError, suggest

_REFERENCE = re.compile(r"(.+\.py|[^\W\d]\w*(\.[^\W\d]\w*)*):[^\W\d]\w*")


class BuiltIn(tuple[str, ...]):
    """The choices of a key that may name a plug-in instead."""

    def __call__(self, stated: str) -> str:
        if is_plugin(stated := stated.strip()):
            return stated
        if stated.lower() not in self:
            ours = f"{suggest(stated, self)} " if self else ""
            raise ChoiceError(f"'{stated[:60]}' is not a choice here. {ours}Name your own as my_module:Name.")
        return stated.lower()


class ChoiceError(ValueError):
    """Its message is whole."""


def own_or(*choices: str) -> AfterValidator:
    return AfterValidator(BuiltIn(choices))


Reference = Annotated[Text, own_or()]


def is_plugin(name: object) -> bool:
    return isinstance(name, str) and _REFERENCE.fullmatch(name) is not None


def located(reference: str, folders: list[Path]) -> str:
    """With the module as an absolute path, if its file is in one of `folders`. Else it is an installed one."""
    if not is_plugin(reference):
        return reference
    module, _, name = reference.rpartition(":")
    file = module.replace("\\", "/") if module.endswith(".py") else f"{module}.py"
    found = (path for folder in folders if (path := folder / Path(file).expanduser()).is_file())
    return next((f"{path.resolve()}:{name}" for path in found), reference)


def short(reference: str) -> str:
    """The same wherever its file is."""
    module, _, name = reference.rpartition(":")
    return f"{Path(module).stem}:{name}" if module.endswith(".py") else reference


def load_plugin(reference: str, key: str) -> Any:
    module, _, name = reference.rpartition(":")
    if module.endswith(".py") and not Path(module).is_file():
        raise InputError(f"{key}: there is no file {module}. Paths count from the config's folder.")
    try:
        loaded = _from_file(Path(module)) if module.endswith(".py") else _installed(module)
    except (ImportError, SyntaxError) as error:
        raise InputError(
            f"{key}: {module} cannot be imported ({error}). Fix it, or put it beside the config."
        ) from None
    if not callable(plugin := getattr(loaded, name, None)):
        names = [each for each, value in vars(loaded).items() if callable(value) and not each.startswith("_")]
        raise InputError(f"{key}: {module} has no class or function {name}. {suggest(name, names)}")
    return plugin


def _installed(module: str) -> ModuleType:
    if Path(module.partition(".")[0]).is_dir():  # a package in the working folder, which the `uavel` command omits
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(module)


@functools.cache
def _from_file(path: Path) -> ModuleType:
    """Under a name of its own, so that it hides no other module. Its neighbours can be imported from it."""
    name = f"uavel_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module
