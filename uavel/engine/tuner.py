"""Changes a running session's config: by an edit, or from its file. It also writes the edits into that file."""

from collections.abc import Callable, Mapping
from typing import Any

from uavel.config.config_file import ConfigFile
from uavel.config.document import parse_value
from uavel.config.loading import with_values
from uavel.config.schema import Config
from uavel.config.tuning import LIVE_KEYS, Value, live_changes, other_changes, value_of
from uavel.errors import InputError, suggest


class Tuner:
    """Each method returns a line for the user, or raises InputError and changes nothing."""

    def __init__(
        self, config: Config, file: ConfigFile | None, apply: Callable[[Config, dict[str, Value]], None]
    ) -> None:
        self._config, self._file, self._apply = config, file, apply
        self._unwritten: set[str] = set()

    def edit(self, key: str, text: str) -> str:
        if key not in LIVE_KEYS:
            raise InputError(f"{key}: cannot change during a run. {suggest(key, LIVE_KEYS)}")
        self._adopt({key: parse_value(text, key) or ""})
        self._unwritten.add(key)
        return f"{key} is now {value_of(self._config, key)}."

    def write(self) -> str:
        file = self._own_file()
        values = {key: value_of(self._config, key) for key in LIVE_KEYS if key in self._unwritten}
        if not values:
            return "Nothing has been tuned since the config file was last read or written."
        file.write(values)
        self._unwritten.clear()
        return f"Wrote {', '.join(values)} to {file.path}"

    def reload(self) -> str:
        file = self._own_file()
        stated = file.load()
        changes, others = live_changes(self._config, stated), other_changes(self._config, stated)
        self._adopt(changes)
        self._unwritten.clear()
        waiting = f" A new run is needed for {', '.join(others)}." if others else ""
        return f"Reloaded {file.path.name}: {', '.join(changes) or 'nothing'} changed.{waiting}"

    def _own_file(self) -> ConfigFile:
        if self._file is None:
            raise InputError("This run has no config file.")
        return self._file

    def _adopt(self, values: Mapping[str, Any]) -> None:
        config = with_values(self._config, values)
        if changes := live_changes(self._config, config):
            self._apply(config, changes)
            self._config = config
