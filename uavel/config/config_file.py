"""A user's config file while a run goes on: read again, or written back with tuned values."""

import codecs
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uavel.config import shipped
from uavel.config.document import Document, parse_document, read_document
from uavel.config.loading import config_from
from uavel.config.schema import Config
from uavel.errors import InputError
from uavel.storage import replacing


class ConfigFile:
    def __init__(self, path: Path, overrides: Sequence[str] = (), is_of_a_run: bool = False) -> None:
        self.is_of_a_run = is_of_a_run
        self.path, self._overrides = path.resolve(), list(overrides)
        self._stated: dict[str, Any] | None = None  # the file as it was last loaded
        self._seen: dict[str, Any] = {}  # keys that have been written since, or whose edit has been reported

    def is_overridden(self, key: str) -> bool:
        return any(_overlap(key, ".".join(_key_of(each))) for each in self._overrides)

    def load(self) -> Config:
        """An override stands until its key is edited in the file."""
        document = read_document(self.path)
        stated, before = document.data, self._stated or document.data
        overrides = [each for each in self._overrides if _lookup(stated, each) == _lookup(before, each)]
        config = self._config(document, overrides)
        self._stated, self._seen, self._overrides = stated, {}, overrides
        return config

    def write(self, values: Mapping[str, Any]) -> None:
        """Sets dotted keys in the file as it is on disk now. All else in it stays, comments and order included."""
        document = read_document(self.path)
        before = self._config(document, self._overrides).flat()
        if not self.is_of_a_run:  # a run rewrites its own
            self._check_for_edits(document, list(values))
        content = _with_values(self.path.read_bytes(), values, self.path)
        overrides = [each for each in self._overrides if not any(_overlap(each, key) for key in values)]
        edited = parse_document(content, str(self.path))
        after = self._config(edited, overrides).flat()
        for key in before:
            if before[key] != after.get(key) and not any(_overlap(key, written) for written in values):
                raise InputError(f"{self.path}: writing would change {key} too, through an alias. Edit it by hand.")
        target = self.path
        if shipped.IS_INSTALLED and target.parent == shipped.CONFIGS:  # an upgrade would lose it there
            target = Path("configs", target.name).resolve()
            if target.exists():
                raise InputError(f"{target} exists already, and is not the file that this run began with.")
            target.parent.mkdir(exist_ok=True)
        with replacing(target) as file:
            file.write(content)
        self.path, self._overrides = target, overrides
        self._seen |= {key: _lookup(edited.data, key) for key in values}

    def _check_for_edits(self, document: Document, keys: Sequence[str]) -> None:
        """Someone else's edit of a key is reported once, before it can be replaced."""
        now = {key: _lookup(document.data, key) for key in keys}
        edited = [key for key in keys if now[key] != self._seen.get(key, _lookup(self._stated, key))]
        self._seen |= now
        if edited:
            raise InputError(
                f"{self.path}: {', '.join(edited)} changed in the file meanwhile, so nothing was written. "
                "Reload to take the file's values, or write again to replace them."
            )

    def _config(self, document: Document, overrides: Sequence[str]) -> Config:
        untouched = Document(document.source, dict(document.data), document.lines)
        return config_from(untouched, self.path.parent, overrides)


def _key_of(override: str) -> list[str]:
    return [part.strip().lower() for part in override.partition("=")[0].split(".")]


def _overlap(override: str, key: str) -> bool:
    """Whether the override sets that key, or a part of it."""
    return _key_of(override)[: key.count(".") + 1] == key.split(".")


def _lookup(data: Any, override: str) -> Any:
    for part in _key_of(override):
        data = data.get(part) if isinstance(data, dict) else data
    return data


def _with_values(content: bytes, values: Mapping[str, Any], path: Path) -> bytes:
    from ruamel.yaml import YAML, YAMLError
    from ruamel.yaml.comments import CommentedMap

    editor = YAML()
    editor.preserve_quotes, editor.width = True, 10_000
    editor.representer.add_representer(
        type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        root = editor.load(text)
    except UnicodeDecodeError, YAMLError:
        raise InputError(f"{path}: only plain YAML in UTF-8 can be edited in place. Save it as UTF-8.") from None
    indents = [len(line) - len(line.lstrip()) for line in text.splitlines() if line.strip()[:1] not in ("", "#", "-")]
    step = min(filter(None, indents), default=2)
    editor.indent(mapping=step, sequence=step + 2, offset=step)
    edited = io.StringIO()
    if root is None:  # comments alone, which the editor would drop
        edited.write(text.rstrip("\n") + "\n" * bool(text.strip()))
        root = CommentedMap()
    for key, value in values.items():
        node = root
        for depth, part in enumerate(parts := key.split("."), 1):
            name = next((name for name in node if str(name).strip().lower() == part), part)
            if depth == len(parts):
                _set(node, name, value)
            elif not isinstance(node.get(name), dict):
                node[name] = CommentedMap()
            node = node[name]
    editor.dump(root, edited)
    result = edited.getvalue().replace("\n", "\r\n" if b"\r\n" in content else "\n")
    return result.encode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8")


def _set(node: Any, name: str, value: Any) -> None:
    """A schedule written out as a block keeps its lines, and so its comments."""
    if isinstance(node.get(name), dict) and not node[name].fa.flow_style():
        for end in ("start", "end"):
            node[name][next((key for key in node[name] if str(key).lower() == end), end)] = value
    else:
        node[name] = value
