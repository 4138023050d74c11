"""The plots that a run saves."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from uavel.engine.flight import FLOWN, TIME, Flight
from uavel.engine.journal import RECENT
from uavel.engine.link import Curves
from uavel.render import palette
from uavel.render.floorplan import floorplan
from uavel.render.sensed import SensedMap

_DPI = 130
_PLAN_PIXELS = 1200


def save_flight_plots(flight: Flight, folder: Path, name: str) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}_trajectory.png", folder / f"{name}_altitude.png"]
    for path, figure in zip(paths, (_trajectory(flight), _altitude(flight)), strict=True):
        figure.savefig(path, dpi=_DPI, bbox_inches="tight", pil_kwargs={"compress_level": 3})
    return paths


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
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=_DPI)


def _trajectory(flight: Flight) -> Figure:
    unit, metres = palette.length_unit(flight.scene.bounds)
    (west, south, _), (east, north, _) = flight.scene.bounds / metres
    shape = np.array([east - west, north - south]) / max(east - west, north - south)
    figure = Figure((7.5, 1.5 + 6.3 * shape[1]), layout="constrained")
    axes = figure.subplots()
    width, height = np.ceil(shape * _PLAN_PIXELS).astype(int).tolist()
    plan = floorplan(flight.scene, width, height, SensedMap().points(flight, len(flight.frames) - 1))
    axes.imshow(plan, "Greys", vmin=0, vmax=330, extent=(west, east, south, north))
    x, y, _ = flight.positions.T / metres
    if flight.goal is not None:
        goal = flight.goal / metres
        axes.add_patch(Circle((goal[0], goal[1]), flight.goal_radius / metres, color=palette.GOAL, label="Goal"))
    _path(axes, flight, x, y)
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})", xlim=(west, east), ylim=(south, north))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _altitude(flight: Flight) -> Figure:
    unit, metres = palette.length_unit(flight.scene.bounds)
    ground, ceiling = flight.scene.bounds[:, 2]
    figure = Figure((7.5, 3.4), layout="constrained")
    axes = figure.subplots()
    if flight.goal is not None:
        axes.axhline(
            (flight.goal[2] - ground) / metres, color=palette.GOAL, linestyle="--", label="Goal", clip_on=False
        )
    _path(axes, flight, flight.frames[:, TIME], flight.heights / metres)
    axes.set(xlabel="Time (s)", ylabel=f"Altitude ({unit})", ylim=(0, (ceiling - ground) / metres))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _path(axes: Axes, flight: Flight, x: np.ndarray, y: np.ndarray) -> None:
    axes.plot(x, y, color=palette.TRAIL, linewidth=2, label="Flight")
    axes.plot(x[0], y[0], "o", color=palette.START, markersize=8, label="Start")
    if flight.outcome == "collision":
        axes.plot(x[-1], y[-1], "X", color=palette.CRASH, markersize=11, label="Crash", clip_on=False)
    last = flight.frames[-1]
    ending = palette.OUTCOMES[flight.outcome] if flight.outcome else "Still flying"
    axes.set_title(f"{ending} after {palette.in_units(last[FLOWN], flight.scene.bounds)} and {last[TIME]:.0f} s")
