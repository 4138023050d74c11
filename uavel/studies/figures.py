"""The figures of a comparison. Each is of one arena."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from uavel.engine.flight import Flight
from uavel.engine.journal import RECENT
from uavel.render import palette
from uavel.render.plots import draw_plan
from uavel.render.solids import draw_solids
from uavel.studies.history import AXES, Series, running_mean
from uavel.studies.measures import CAUSES, Contender

STYLE: Any = {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 9}  # a $ in a name stays a $
MOST_SHOWN = 8  # groups in a figure of lines
MOST_BARS = 40  # and in one of bars, whose height grows with them

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c510a")
_BASELINE_COLOURS = ("#111111", "#8a8a8a")
_CURVE_POINTS = 300
_X_LABELS = {"episodes": "Episodes", "steps": "Steps", "seconds": "Wall clock (s)"}

Coloured = list[tuple[Contender, str]]


def best(contenders: Sequence[Contender], table: Sequence[Mapping[str, Any]], most: int) -> list[int]:
    """The places of the groups that did best, in their own order, and then of the baselines."""
    groups = [index for index, contender in enumerate(contenders) if not contender.is_baseline]
    baselines = [index for index, contender in enumerate(contenders) if contender.is_baseline]
    return sorted(sorted(groups, key=lambda index: -table[index]["success"])[:most]) + baselines


def coloured(contenders: Sequence[Contender], table: Sequence[Mapping[str, Any]]) -> Coloured:
    shown = [contenders[index] for index in best(contenders, table, MOST_SHOWN)]
    groups, baselines = iter(_COLOURS), iter(_BASELINE_COLOURS)
    return [(each, next(baselines if each.is_baseline else groups)) for each in shown]


def learning(shown: Coloured) -> Figure:
    figure = Figure((11, 8), layout="constrained")
    grid = figure.subplots(3, 3, sharex="col", sharey="row")
    histories = [[outing.history for outing in contender.outings if outing.history] for contender, _ in shown]
    fewest = min(len(history.success.values) for group in histories for history in group)
    window = min(RECENT, max(fewest // 5, 1))
    for group, (contender, colour) in zip(histories, shown, strict=True):
        if contender.is_baseline:
            wins = np.mean([episode.outcome == "success" for episode in contender.outings[0].episodes])
            for axes in grid[0]:
                axes.axhline(100 * wins, color=colour, linestyle="--", linewidth=1)
            continue
        rows = [
            ([history.evaluations for history in group], 100),
            ([running_mean(history.success, window) for history in group], 100),
            ([running_mean(history.reward, window) for history in group], 1),
        ]
        for row, (series, scale) in zip(grid, rows, strict=True):
            for axis, axes in enumerate(row):
                _band(axes, [each for each in series if len(each.values)], axis, scale, colour)
    grid[0, 0].set(ylabel="Success of the policy alone (%)", ylim=(-2, 102))
    grid[1, 0].set(ylabel=f"Success in training (%),\nlast {window} episodes", ylim=(-2, 102))
    grid[2, 0].set(ylabel=f"Mean reward per step,\nlast {window} episodes")
    for axes, name in zip(grid[2], AXES, strict=True):
        axes.set(xlabel=_X_LABELS[name], xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    for axes in grid.flat:
        axes.grid(alpha=0.3)
    _legend(figure, shown)
    return figure


def results(contenders: Sequence[Contender], table: Sequence[Mapping[str, Any]], has_goal: bool) -> Figure:
    figure = Figure((11, 1.6 + 0.34 * len(table)), layout="constrained")
    success, *others, failures = figure.subplots(1, 5, sharey=True, width_ratios=(1.6, 1, 1, 1, 1.6))
    rows, colours = np.arange(len(table)), ["#8a8a8a" if each.is_baseline else _COLOURS[0] for each in contenders]

    def column(name: str) -> np.ndarray:
        return np.array([row[name] for row in table], float)

    success.barh(rows, 100 * column("success"), 0.6, color=colours)
    success.hlines(rows, 100 * column("success_low"), 100 * column("success_high"), color="black", linewidth=1.5)
    success.set(xlabel="Success (%), 95 % interval", xlim=(0, 101), ylim=(len(rows) - 0.5, -0.5))
    success.set_yticks(rows, [_short(each.label) for each in contenders])
    labels = {"spl": "SPL"} if has_goal else {"cells": "Cells"}
    labels |= {"mean_speed": "Speed (m/s)", "closest_approach": "Closest approach (m)"}
    for axes, (name, label) in zip(others, labels.items(), strict=True):
        axes.barh(rows, np.nan_to_num(column(name)), 0.6, color=colours)
        axes.set_xlabel(label)
    left = np.zeros(len(rows))
    for cause, colour in zip(CAUSES, matplotlib.colormaps["Set2"](range(len(CAUSES))), strict=True):
        if (shares := 100 * column(f"failed_{cause}")).any():
            failures.barh(rows, shares, 0.6, left, color=colour, label=cause)
            left = left + shares
    failures.set_xlabel("Failures (%), by cause")
    if left.any():
        figure.legend(loc="outside upper right", ncols=len(CAUSES), frameon=False)
    return figure


def speeds(shown: Coloured) -> Figure:
    figure = Figure((7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    flown = [[e.distance / e.seconds for outing in each.outings for e in outing.episodes] for each, _ in shown]
    slowest, fastest = np.quantile(np.concatenate(flown), [0.02, 1])  # a few early crashes would squeeze the rest
    edges = np.histogram_bin_edges([slowest, fastest], 50)
    for own, (contender, colour) in zip(flown, shown, strict=True):
        shares = 100 * np.histogram(np.maximum(own, edges[0]), edges)[0] / len(own)
        axes.stairs(shares, edges, color=colour, linewidth=1.5, linestyle="--" if contender.is_baseline else "-")
    axes.set(xlabel="Mean speed of a flight (m/s)", ylabel="Share of flights (%)")
    _legend(figure, shown)
    return figure


def trajectories(shown: Coloured) -> Figure:
    count = len(shown[0][0].outings[0].flights)
    figure = Figure((11, 7), layout="constrained")
    for sample in range(count):
        flights = [contender.outings[0].flights[sample] for contender, _ in shown]
        world = max(flights, key=lambda flight: (flight.outcome == "success", flight.seconds))  # the most was seen
        above = figure.add_subplot(2, count, 1 + sample, title=f"Episode {world.number}")
        aslant = figure.add_subplot(2, count, 1 + count + sample, projection="3d", computed_zorder=False)
        metres = draw_plan(above, world, darkness=0.4)
        draw_solids(aslant, world)
        for flight, (_, colour) in zip(flights, shown, strict=True):
            _draw_flight(above, flight, 2, metres, colour)
            _draw_flight(aslant, flight, 3, metres, colour)
    _legend(figure, shown)
    return figure


def _draw_flight(axes: Axes, flight: Flight, dimensions: int, metres: float, colour: str) -> None:
    mates = flight.frames["mates"].T
    for points in (flight.positions, *mates["position"]):
        axes.plot(*points.T[:dimensions] / metres, color=colour, linewidth=1.3, zorder=3)
    axes.plot(*flight.positions[:1].T[:dimensions] / metres, "o", color=palette.START, zorder=4)
    if flight.outcome == "collision":
        axes.plot(*flight.positions[-1:].T[:dimensions] / metres, "X", color=colour, markersize=7, zorder=4)


def _band(axes: Axes, seeds: list[Series], axis: int, scale: float, colour: str) -> None:
    """The mean over seeds, in a band from the worst to the best. It spans what all seeds reached, if
    they overlap: else a curve would end on its longest seed alone."""
    if not seeds:
        return
    places = np.unique(np.concatenate([seed.places[axis] for seed in seeds]))
    first, last = max(seed.places[axis][0] for seed in seeds), min(seed.places[axis][-1] for seed in seeds)
    places = places[(places >= first) & (places <= last)] if first <= last else places
    places = np.linspace(places[0], places[-1], _CURVE_POINTS) if len(places) > _CURVE_POINTS else places
    values = scale * np.array([np.interp(places, seed.places[axis], seed.values, np.nan, np.nan) for seed in seeds])
    is_known = ~np.isnan(values).all(axis=0)
    places, values = places[is_known], values[:, is_known]
    axes.fill_between(places, np.nanmin(values, axis=0), np.nanmax(values, axis=0), color=colour, alpha=0.18, lw=0)
    axes.plot(places, np.nanmean(values, axis=0), color=colour, linewidth=1.5, marker="." if len(places) < 20 else "")


def _legend(figure: Figure, shown: Coloured) -> None:
    lines = [Line2D([], [], color=colour, linewidth=2) for _, colour in shown]
    labels = [f" {_short(contender.label)}" for contender, _ in shown]  # a leading _ would hide it
    columns = max(min(int(12 * figure.get_figwidth()) // (max(map(len, labels)) + 8), len(labels)), 1)
    figure.legend(lines, labels, loc="outside lower center", ncols=columns, frameon=False)


def _short(label: str) -> str:
    return label if len(label) <= 64 else f"{label[:30]}…{label[-33:]}"
