"""The base of every schema. Values arrive as text, and each key's type decides how it is read."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

MAX_ITEMS = 10_000  # in a list with no limit of its own
_LARGEST_WHOLE = 1e18  # sums of a few still fit in 64 bits


class KeyProblem(ValueError):
    """A rule between keys is broken. `key` is the one to change, relative to the section that raised."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, stated: Any) -> Any:
        if stated is None:  # a heading with nothing under it
            return {}
        if not isinstance(stated, dict):
            return stated
        values = dict(stated)
        for key, value in stated.items():
            if (field := cls.model_fields.get(key)) is None:
                continue
            if isinstance(field.default, Section) and isinstance(value, dict | None):
                values[key] = field.default.model_dump(exclude_unset=True) | (value or {})
            elif isinstance(value, str) and get_origin(field.annotation) is Literal:
                values[key] = value.strip().lower()
            elif isinstance(value, str) and value.lower() == "none" and type(None) in get_args(field.annotation):
                values[key] = None
        return values


def _whole(value: Any) -> Any:
    """Reads `1e6` as a whole number."""
    try:
        number = float(value)
    except ValueError, TypeError:
        return value
    if number > _LARGEST_WHOLE:
        raise ValueError(f"should be at most {_LARGEST_WHOLE:g}")
    return number if isinstance(value, str) and "e" in value.lower() else value


def _has_a_home(text: str) -> str:
    try:
        Path(text).expanduser()
    except RuntimeError:
        raise ValueError("starts with the home folder of no known user. Put a / after the ~") from None
    return text


def _as_pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def as_list(value: Any) -> Any:
    """One item needs no brackets."""
    if isinstance(value, list) and len(value) > MAX_ITEMS:  # each bad one would be worded, which takes seconds
        raise ValueError(f"should have at most {MAX_ITEMS:,} items")
    return [value] if isinstance(value, str) else value or ()


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("put the lower value first")
    return pair


LONGEST = 1e7  # metres

Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]{1,40}$")]
Text = Annotated[
    str, StringConstraints(min_length=1, max_length=4096, pattern=r"^[^\x00]*$"), AfterValidator(_has_a_home)
]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Whole = Annotated[int, BeforeValidator(_whole)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Coordinate = Annotated[float, Field(ge=-LONGEST, le=LONGEST)]
Length = Annotated[float, Field(ge=1e-3, le=LONGEST)]
Margin = Annotated[float, Field(ge=0, le=LONGEST)]
Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate, Coordinate]

# A span is [low, high], or one number for both.
SPAN = (BeforeValidator(_as_pair), AfterValidator(_ordered))
Span = Annotated[tuple[Coordinate, Coordinate], *SPAN]
LengthSpan = Annotated[tuple[Length, Length], *SPAN]
