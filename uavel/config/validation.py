"""Checks a document against a schema, and words the first fault so that it can be fixed."""

import re
import reprlib
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from uavel.config.document import Document, KeyPath
from uavel.config.plugins import ChoiceError
from uavel.config.section import KeyProblem, Section
from uavel.errors import suggest

_SHAPES = {
    "model_type": "should hold `key: value` pairs",
    "dict_type": "should hold `key: value` pairs",
    "tuple_type": "should be a list, like [1, 2]",
    "list_type": "should be a list",
    "bool_parsing": "should be true or false",
    "bool_type": "should be true or false",
    "float_parsing": "should be a number, with a decimal point and no unit",
    "float_type": "should be a number",
    "int_parsing": "should be a whole number, with no commas or unit",
    "int_type": "should be a whole number",
    "int_from_float": "should be a whole number",
    "string_type": "should be text",
    "string_pattern_mismatch": "should be a short name of letters, digits and underscores",
    "string_unicode": "should be UTF-8 text",
}


def validate[Model: Section](document: Document, model: type[Model]) -> Model:
    try:
        return model.model_validate(document.data)
    except ValidationError as error:
        faults = error.errors(include_url=False)
        # A misspelt key also leaves the right one missing: the misspelling is the cause.
        fault = min(faults, key=lambda fault: fault["type"] != "extra_forbidden")
        raise document.problem(*_explain(fault, model)) from None


def sections_in(annotation: Any) -> list[type[Section]]:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, Section):
        return [annotation]
    return [section for argument in get_args(annotation) for section in sections_in(argument)]


def _explain(fault: ErrorDetails, model: type[Section]) -> tuple[KeyPath, str]:
    path, holder = _follow(fault["loc"], model)
    kind, context, given = fault["type"], fault.get("ctx", {}), fault["input"]
    if kind == "extra_forbidden":
        return path, f"unknown key. {_suggest_key(str(path[-1]), holder, model)}"
    if kind == "missing" and isinstance(path[-1], int):
        return path[:-1], f"too few values in {_show(given)}. Add one for each axis."
    if kind == "missing":
        about = holder.model_fields[str(path[-1])].description or ""
        return path, f"missing. Add it. {about}".strip()
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return path, f"{_show(given)} is not a choice here. {suggest(str(given), choices)}"
    if isinstance(cause := context.get("error"), KeyProblem):
        return (*path, *cause.key.split(".")), str(cause)
    if isinstance(cause, ChoiceError):
        return path, str(cause)
    if kind == "value_error":
        return path, f"{cause}; got {_show(given)}."
    rule = _SHAPES.get(kind) or re.sub(r"^(Input|Tuple|List|Dictionary|String) | after validation", "", fault["msg"])
    return path, f"{rule}; got {_show(given)}."


def _follow(location: KeyPath, model: type[Section]) -> tuple[KeyPath, type[Section]]:
    """The key's path, and the section that holds its last part."""
    path = tuple(part for part in location if part != "[key]")
    holder = model
    for part in path[:-1]:
        if part in holder.model_fields:
            holder = next(iter(sections_in(holder.model_fields[str(part)].annotation)), holder)
    return path, holder


def _suggest_key(key: str, holder: type[Section], root: type[Section]) -> str:
    if ":" in key:
        return "Put a space after the colon."
    homes = [name for name in _all_keys(root) if name == key or name.endswith(f".{key}")]
    if homes and "." in key:
        return f"In a file, nest it: `{key.replace('.', ': {')}: …{'}' * key.count('.')}`."
    if homes:
        return f"Did you mean {' or '.join(repr(home) for home in homes[:3])}? Check its indentation."
    return suggest(key, holder.model_fields)


def _all_keys(model: type[Section]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield name
        if isinstance(field.default, Section):
            yield from (f"{name}.{key}" for key in _all_keys(type(field.default)))


def _show(value: Any) -> str:
    return "nothing" if value is None else reprlib.repr(value)
