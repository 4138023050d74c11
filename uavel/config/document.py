"""YAML as plain data that remembers where each key was written.

Scalars stay text until a schema reads them, so `1e-4` is a number and `no` can be a name.
"""

import collections
import gc
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from uavel.errors import InputError

# All three hold with aliases expanded.
MAX_BYTES = 8 * 2**20
MAX_VALUES = 500_000
MAX_DEPTH = 20

KeyPath = tuple[str | int, ...]

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = {"", "~", "null"}


@dataclass
class Document:
    source: str
    data: dict[str, Any]
    lines: dict[KeyPath, int] = field(default_factory=dict)
    overridden: dict[KeyPath, str] = field(default_factory=dict)  # and where each override was written

    def override(self, key: str, value: Any, place: str = "command line") -> None:
        """Sets a dotted key, as the command line does."""
        *parents, leaf = path = tuple(part.strip().lower() for part in key.split("."))
        if len(path) > MAX_DEPTH:
            raise InputError(f"{place}: a key may have at most {MAX_DEPTH} parts.")
        node = self.data
        for parent in parents:
            child = node.get(parent)
            node[parent] = node = dict(child) if isinstance(child, dict) else {}  # copied: aliases share
        node[leaf] = value
        self.overridden[path] = place

    def is_overridden(self, path: KeyPath) -> bool:
        return any(path[: len(key)] == key for key in self.overridden)

    def problem(self, path: KeyPath, message: str) -> InputError:
        """An error that names the file, the line and the key."""
        stated = next((path[:end] for end in range(len(path), 0, -1) if path[:end] in self.lines), None)
        causes = [place for key, place in self.overridden.items() if path[: len(key)] == key]
        if not causes and path and stated != path:  # then an override may have made the section
            causes = [place for key, place in self.overridden.items() if key[: len(path)] == path]
        place = causes[-1] if causes else f"{self.source}, line {self.lines[stated]}" if stated else self.source
        return InputError(": ".join(filter(None, (place, dotted(path), message))))


def dotted(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in path).lstrip(".")


def read_document(path: Path) -> Document:
    try:
        if path.exists() and not path.is_file():  # a pipe or a device could keep us waiting for ever
            raise InputError(f"{path}: not a file. Give the path of a YAML file.")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    return parse_document(content, str(path))


def parse_document(content: bytes, source: str) -> Document:
    if len(content) > MAX_BYTES:
        raise InputError(f"{source}: larger than {MAX_BYTES >> 20} MB, the limit for a YAML file.")
    reader = _Reader(source)
    data = reader.read(content)
    if not isinstance(data, dict | None):
        raise InputError(f"{source}, line 1: expected `key: value` lines, with a space after each colon.")
    return Document(source, data or {}, reader.lines)


def parse_value(text: str, source: str) -> Any:
    """A value typed by itself. Only lists, maps and quotes are YAML, so any path can be given as it is."""
    text = text.strip()
    if text.startswith(("[", "{", "'", '"')):
        return _Reader(source).read(text.encode(errors="replace"))
    return None if text.lower() in _NULLS else text


class _Reader:
    def __init__(self, source: str) -> None:
        self.source = source
        self.lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, Any] = {}
        self._values = self._repeated_characters = 0
        self._events: Iterator[Any] = iter(())

    def read(self, content: bytes) -> Any:
        self._events = yaml.parse(content, _LOADER)
        data, was_collecting = None, gc.isenabled()
        gc.disable()  # a large file makes no cycles, and looking for them takes a third of the time
        try:
            for event in self._events:
                if isinstance(event, yaml.DocumentStartEvent):
                    value = self._value(next(self._events), ())
                    if data is not None and value is not None:
                        raise self._refusal(event, "a second document starts here. Remove the `---`.")
                    data = data if value is None else value
        except yaml.MarkedYAMLError as error:
            marks = [mark for mark in (error.context_mark, error.problem_mark) if mark]
            lines = " to ".join(dict.fromkeys(str(mark.line + 1) for mark in marks))
            # Quoting the lines shows up what an editor hides, such as a tab or a no-break space.
            written = content.decode(errors="replace").splitlines()[max(marks[-1].line - 1, 0) : marks[-1].line + 1]
            raise InputError(
                f"{self.source}, line {lines}: not valid YAML ({error.problem}) in {[each[:60] for each in written]}. "
                "Indent with plain spaces, not tabs, put one after each colon, and close every bracket and quote."
            ) from None
        except yaml.YAMLError:
            raise InputError(f"{self.source}: not UTF-8 text. Save it as UTF-8.") from None
        finally:
            if was_collecting:
                gc.enable()
        return data

    def _value(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if (name := event.anchor) not in self._anchors:
                raise self._refusal(event, f"*{name:.60} has no &{name:.60} before it.")
            self._count_again(event, self._anchors[name], len(path))
            return self._anchors[name]
        self._count(event, len(path))
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value.lower() in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                self.lines[here := (*path, len(value))] = item.start_mark.line + 1
                value.append(self._value(item, here))
        else:
            value = self._mapping(path)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _count(self, event: Any, depth: int) -> None:
        self._values += 1
        if depth > MAX_DEPTH:
            raise self._refusal(event, f"nested more than {MAX_DEPTH} deep, which is the limit.")
        if self._values > MAX_VALUES:
            raise self._refusal(event, f"more than {MAX_VALUES:,} values, which is the limit.")

    def _count_again(self, alias: Any, value: Any, depth: int) -> None:
        """As if it were written out in the alias's place."""
        self._count(alias, depth)
        if isinstance(value, str | dict):
            self._repeated_characters += len(value) if isinstance(value, str) else sum(map(len, value))
        if self._repeated_characters > MAX_BYTES:
            raise self._refusal(alias, f"aliases repeat more than {MAX_BYTES >> 20} MB, which is the limit.")
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self._count_again(alias, item, depth + 1)

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        values: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal(event, "a key must be a plain word.")
            key = event.value.strip().lower()
            here = (*path, key)
            if key in values:
                raise self._refusal(event, f"{dotted(here)}: already set on line {self.lines[here]}. Keep one.")
            self.lines[here] = line
            values[key] = self._value(next(self._events), here)
        if "<<" not in values:
            return values
        merged = values.pop("<<")
        merged = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(each, dict) for each in merged):
            raise self._refusal(event, f"{dotted((*path, '<<'))}: only `key: value` pairs can be merged.")
        return dict(collections.ChainMap(values, *merged))

    def _refusal(self, event: Any, message: str) -> InputError:
        return InputError(f"{self.source}, line {event.start_mark.line + 1}: {message}")
