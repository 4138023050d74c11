"""A schema as Markdown tables, so that the docs list exactly the keys that there are."""

import json
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from uavel.config.plugins import BuiltIn
from uavel.config.section import Section
from uavel.config.validation import sections_in

_BOUNDS = {"gt": (">", max), "ge": ("≥", max), "lt": ("<", min), "le": ("≤", min)}


def reference_tables(model: type[Section], prefix: str = "", listed: set[type] | None = None) -> str:
    """A section that is used twice is listed where it comes first."""
    listed = set() if listed is None else listed
    listed.add(model)
    rows, nested = [], []
    for name, field in model.model_fields.items():
        sections = sections_in(field.annotation)
        if field.description:
            meaning = " ".join(field.description.split())
            rows.append(f"| `{name}` | {_default(field)} | {_allowed(field)} | {meaning} |")
        # A section with a default of its own, such as a schedule, is shown whole in its row.
        if (
            sections
            and sections[0] not in listed
            and not (isinstance(field.default, Section) and field.default.model_fields_set)
        ):
            marks: dict[type, str] = {dict: ".NAME", tuple: "[]"}
            item = marks.get(get_origin(field.annotation) or object, "")
            nested.append(reference_tables(sections[0], f"{prefix}{name}{item}.", listed))
    heading = f"### `{prefix[:-1]}`" if prefix else "### Top level"
    table = "\n".join([heading, "", "| Key | Default | Allowed | Meaning |", "|---|---|---|---|", *rows, ""])
    return "\n".join([table, *nested])


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value: Any = field.default
    if value is None or value == ():
        return "unset"
    if isinstance(value, Section):
        value = value.model_dump()
    elif isinstance(value, tuple) and isinstance(value[0], Section):
        value = [item.model_dump(exclude_unset=True) for item in value]
    elif isinstance(value, dict):
        value = {name: {} for name in value}
    return f"""`{json.dumps(value).replace('"', "")}`"""


def _allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
    for choices in (rule.func for rule in field.metadata if isinstance(getattr(rule, "func", None), BuiltIn)):
        return ", ".join(f"`{choice}`" for choice in (*choices, "module:Name"))
    limits = []
    for name, (sign, tightest) in _BOUNDS.items():
        if stated := [getattr(rule, name) for rule in field.metadata if hasattr(rule, name)]:
            limits.append(f"{sign} {tightest(stated):,.10g}")
    return ", ".join(limits)
