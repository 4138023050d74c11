"""The colours and units that every picture shares."""

from PIL import ImageColor

from uavel.engine.flight import Flight
from uavel.kernels import Array

TRAIL = "#f59e0b"
START = "#38bdf8"
GOAL = "#22c55e"
CRASH = "#ef4444"
SUDDEN, MOVING = "#fde047", "#e08a5e"  # obstacles that have appeared, and the others that change
MATES = ("#e879f9", "#2dd4bf", "#a78bfa", "#fb7185", "#a3e635")
RAY, RAY_HIT = "#4da3ff", "#ff4545"

PAGE, CARD, RAISED, LINE = "#0d1117", "#161c26", "#263041", "#303b4e"
TEXT, MUTED, ACCENT = "#e8edf4", "#97a4b8", "#4da3ff"

_OUTCOMES = {"success": "Reached the goal", "collision": "Crashed", "timeout": "Ran out of time", "lost": "Cut short"}


def ending(flight: Flight) -> str:
    if flight.outcome == "success" and flight.goal_radius is None:
        return "Lasted to the end"
    return _OUTCOMES[flight.outcome] if flight.outcome else "Still flying"


def of_mate(index: int) -> str:
    return MATES[index % len(MATES)]


def of_changing(flight: Flight) -> list[str]:
    return [SUDDEN if is_sudden else MOVING for is_sudden in flight.scene.sudden]


def rgb(colour: str) -> tuple[int, ...]:
    return ImageColor.getrgb(colour)


def length_unit(bounds: Array) -> tuple[str, float]:
    """The unit that suits a world, and the metres in it."""
    return ("km", 1000.0) if (bounds[1] - bounds[0]).max() >= 5000 else ("m", 1.0)


def in_units(metres: float, bounds: Array) -> str:
    name, size = length_unit(bounds)
    return f"{metres / size:,.1f} {name}"
