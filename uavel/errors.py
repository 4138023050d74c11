"""The failures that reach users as one message, without a traceback."""

import difflib
from collections.abc import Iterable

EXTRAS = {"export": "tf2onnx>=1.17", "meshes": "trimesh>=5.2", "sweep": "ray[tune]>=2.61"}  # as in pyproject.toml


class InputError(Exception):
    """Something the user gave us is wrong. The message names the file, the key and the fix."""


class RunError(Exception):
    """A run cannot go on, through no fault in its input."""


class SimulatorError(RunError):
    """The simulator is gone for good. What was learned until then is sound."""


class StoppedError(Exception):
    """The user asked to stop during a long wait."""


def missing_extra(extra: str, purpose: str) -> InputError:
    """Naming the package works from a clone, a wheel and a git URL alike."""
    return InputError(
        f'{purpose} needs the `{extra}` extra. Run `pip install "{EXTRAS[extra]}"`, '
        f"or in a clone `uv sync --inexact --extra {extra}`."
    )


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that points at the likeliest choice, or lists them all."""
    names = list(choices)
    close = difflib.get_close_matches(word[:100].lower(), names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(names)}."
