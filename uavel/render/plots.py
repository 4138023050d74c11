"""The plots that a run saves."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from uavel.engine.flight import STATES, Flight
from uavel.engine.journal import RECENT
from uavel.engine.link import Curves
from uavel.hal.vectors import length
from uavel.render import palette
from uavel.render.floorplan import floorplan
from uavel.render.sensed import SensedMap
from uavel.storage import replacing
from uavel.world import shapes

_DPI = 130
_PLAN_PIXELS = 1200


def save_flight_plots(flight: Flight, folder: Path, name: str) -> None:
    _save(_trajectory(flight), folder / f"{name}_trajectory.png", bbox_inches="tight")
    _save(_altitude(flight), folder / f"{name}_altitude.png", bbox_inches="tight")


def save_learning_curves(curves: Curves, path: Path) -> None:
    figure = Figure((7, 5.5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    steps, success, returns = curves.training.T
    top.plot(steps, 100 * success, label=f"Training, last {RECENT} episodes")
    top.plot(curves.evaluations[:, 0], 100 * curves.evaluations[:, 1], "o", label="The policy alone")
    top.set(ylabel="Success (%)", ylim=(-2, 102))
    top.legend(loc="best")
    bottom.plot(steps, returns)
    bottom.set(xlabel="Steps", ylabel="Return")
    for axes in (top, bottom):
        axes.grid(alpha=0.3)
    _save(figure, path)


def draw_plan(axes: Axes, flight: Flight, darkness: float = 0.77) -> float:
    """The world from above as the flight left it, with its goals. Returns the metres in a unit of the axes."""
    unit, metres = palette.length_unit(flight.scene.bounds)
    (west, south, _), (east, north, _) = flight.scene.bounds / metres
    shape = np.array([east - west, north - south]) / max(east - west, north - south)
    width, height = np.ceil(shape * _PLAN_PIXELS).astype(int).tolist()
    plan = floorplan(flight.scene, width, height, SensedMap().points(flight, len(flight.frames) - 1))
    axes.imshow(plan, "Greys", vmin=0, vmax=255 / darkness, extent=(west, east, south, north))
    for row, colour in zip(flight.frames["changing"][-1], palette.of_changing(flight), strict=True):
        (x, y, _), (half_x, half_y, _) = row[shapes.CENTRE] / metres, row[shapes.HALF] / metres
        if row[shapes.KIND] == shapes.BOX:
            axes.add_patch(Rectangle((x - half_x, y - half_y), 2 * half_x, 2 * half_y, color=colour))
        elif row[shapes.KIND] != shapes.ABSENT:
            axes.add_patch(Circle((x, y), half_x, color=colour))
    if flight.goal_radius is not None:
        goals, radius = flight.frames["goal"] / metres, flight.goal_radius / metres
        for x, y, _ in goals[:-1][length(np.diff(goals, axis=0)) > radius]:  # where one gave way to the next
            axes.add_patch(Circle((x, y), radius, color=palette.GOAL, alpha=0.35))
        line, label = (goals, None) if flight.route is None else (flight.route / metres, "Route")
        axes.plot(line[:, 0], line[:, 1], ":" if label is None else "--", color=palette.GOAL, linewidth=1, label=label)
        axes.add_patch(Circle((goals[-1, 0], goals[-1, 1]), radius, color=palette.GOAL, label="Goal"))
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})", xlim=(west, east), ylim=(south, north))
    return metres


def _save(figure: Figure, path: Path, bbox_inches: str | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=_DPI, bbox_inches=bbox_inches, pil_kwargs={"compress_level": 3})


def _trajectory(flight: Flight) -> Figure:
    size = (flight.scene.bounds[1] - flight.scene.bounds[0])[:2]
    figure = Figure((7.5, 1.5 + 6.3 * size[1] / size.max()), layout="constrained")
    axes = figure.subplots()
    metres = draw_plan(axes, flight)
    for index, mate in enumerate(flight.frames["mates"].T):
        x, y, _ = mate["position"].T / metres
        end = "X" if STATES[mate["state"][-1]] == "collision" else "."
        axes.plot(x, y, color=palette.of_mate(index), marker=end, markevery=[-1], markersize=9)
    x, y, _ = flight.positions.T / metres
    _path(axes, flight, x, y)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def _altitude(flight: Flight) -> Figure:
    unit, metres = palette.length_unit(flight.scene.bounds)
    ground, ceiling = flight.scene.bounds[:, 2]
    figure = Figure((7.5, 3.4), layout="constrained")
    axes = figure.subplots()
    times = flight.frames["time"]
    if flight.goal_radius is not None:
        heights = (flight.frames["goal"][:, 2] - ground) / metres
        axes.plot(times, heights, color=palette.GOAL, linestyle="--", label="Goal", clip_on=False)
    for index, mate in enumerate(flight.frames["mates"].T):
        axes.plot(times, (mate["position"][:, 2] - ground) / metres, color=palette.of_mate(index))
    _path(axes, flight, times, flight.heights / metres)
    axes.set(xlabel="Time (s)", ylabel=f"Altitude ({unit})", ylim=(0, (ceiling - ground) / metres))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def _path(axes: Axes, flight: Flight, x: np.ndarray, y: np.ndarray) -> None:
    axes.plot(x, y, color=palette.TRAIL, linewidth=2, label="Flight")
    axes.plot(x[0], y[0], "o", color=palette.START, markersize=8, label="Start")
    if flight.outcome == "collision":
        axes.plot(x[-1], y[-1], "X", color=palette.CRASH, markersize=11, label="Crash", clip_on=False)
    flown = palette.in_units(flight.frames["flown"][-1], flight.scene.bounds)
    axes.set_title(f"{palette.ending(flight)} after {flown} and {flight.seconds:.0f} s")
