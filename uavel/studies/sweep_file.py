"""Every key of a sweep file. The tables in docs/studies.md are generated from this file."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from uavel.config.section import SPAN, Count, KeyProblem, Name, Section, Text, Texts, Whole, as_list

MAX_TRIALS = 2000

Seed = Annotated[Whole, Field(ge=0, lt=2**32)]
Number = Annotated[float, Field(ge=-1e18, le=1e18)]
Positive = Annotated[Number, Field(gt=0)]
Values = Annotated[dict[str, Any], BeforeValidator(lambda stated: stated or {})]


class Parameter(Section):
    """A list in its place is `values`."""

    values: tuple[Any, ...] | None = Field(None, min_length=1, max_length=MAX_TRIALS)
    """The values to try. A plain list means this."""
    uniform: Annotated[tuple[Number, Number], *SPAN] | None = None
    """Random search: any number from low to high."""
    log_uniform: Annotated[tuple[Positive, Positive], *SPAN] | None = None
    """The same, with each power of ten as likely as another."""
    whole: Annotated[tuple[Seed, Seed], *SPAN] | None = None
    """Random search: any whole number from low to high, both included."""

    @model_validator(mode="before")
    @classmethod
    def _listed(cls, stated: Any) -> Any:
        return {"values": as_list(stated)} if isinstance(stated, list | str) else stated

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in type(self).model_fields) != 1:
            raise ValueError("give a list of values, or one of uniform, log_uniform and whole")
        return self

    def draw(self, random: np.random.Generator) -> Any:
        if self.values:
            return self.values[random.integers(len(self.values))]
        if self.whole:
            return str(random.integers(*self.whole, endpoint=True))
        if self.log_uniform:
            return _rounded(math.exp(random.uniform(*np.log(self.log_uniform))), *self.log_uniform)
        assert self.uniform
        return _rounded(random.uniform(*self.uniform), *self.uniform)


def _rounded(value: float, low: float, high: float) -> str:
    """To four digits, or as many more as keep it in a narrow range and apart from other draws."""
    texts = (f"{value:.{digits}g}" for digits in range(4, 18))
    is_close = (text for text in texts if low <= float(text) <= high and abs(float(text) - value) <= (high - low) / 20)
    return next(is_close, str(low))


class SweepFile(Section):
    configs: Texts = Field(min_length=1, max_length=100)
    """Configs to train: names, or paths from this file's folder."""
    seeds: Annotated[tuple[Seed, ...], BeforeValidator(as_list)] = Field((1, 2, 3), min_length=1, max_length=1000)
    """Each setting is trained once with each of these."""
    set: Values = Field({}, max_length=200)
    """Config keys to override in every trial, like `{train.seconds: 60}`."""
    variants: dict[Name, Values] = Field({}, max_length=100)
    """Named groups of overrides, for keys that change together. Each config is tried with each."""
    parameters: dict[str, Parameter] = Field({}, max_length=50)
    """Config keys to vary, by their dotted names."""
    search: Literal["grid", "random"] = "grid"
    """Try every combination of the parameters, or draw `samples` of them."""
    samples: Count = Field(10, le=MAX_TRIALS)
    """Random search: how many. The same file always draws the same ones."""
    cores: Count = Field(2, le=1024)
    """Cores set aside for each trial. A run keeps up to two busy; with 1, more trials run at once, each slower."""
    output: Text = "runs"
    """The sweep's folder is made in here, and named after this file."""

    @model_validator(mode="after")
    def _is_a_search(self) -> Self:
        for key, parameter in self.parameters.items():
            if self.search == "grid" and not parameter.values:
                raise KeyProblem("search", f"a grid cannot draw {key} from a range. List its values, or set random.")
        grid = math.prod(len(each.values or ()) for each in self.parameters.values())
        settings = len(self.configs) * (len(self.variants) or 1) * (grid if self.search == "grid" else self.samples)
        if (trials := settings * len(self.seeds)) > MAX_TRIALS:
            raise KeyProblem("parameters", f"this makes {trials:,} trials, and the limit is {MAX_TRIALS:,}. Use fewer.")
        return self
