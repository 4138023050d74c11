"""Runs a config's mode for a user: the engine, and the plots of what it flew."""

import functools
from pathlib import Path

from uavel.config.config_file import ConfigFile
from uavel.config.schema import Config
from uavel.engine import modes
from uavel.engine.flight import Flight
from uavel.engine.link import Link
from uavel.engine.run_folder import RunFolder

PLOTTED_FLIGHTS = 20  # a plot takes longer than the flight


def run_mode(config: Config, file: ConfigFile | None, resume: Path | None, link: Link) -> modes.Result:
    if config.mode == "move_around":
        return modes.move_around(config, link, file)
    if config.mode == "infer":
        return modes.infer(config, link, file, functools.partial(_save_flight, config))
    result = modes.train(config, link, file, resume)
    if result.last.curves:
        from uavel.render.plots import save_learning_curves  # Matplotlib is slow to import

        save_learning_curves(result.last.curves, RunFolder(result.folder).plots / "learning.png")
    return result


def _save_flight(config: Config, folder: RunFolder, flight: Flight) -> None:
    from uavel.render import exports, plots

    name, is_early = f"episode_{flight.number:03d}", flight.number < PLOTTED_FLIGHTS * config.team
    if is_early:
        plots.save_flight_plots(flight, folder.plots, name)
    if is_early and config.infer.gif:
        exports.save_gif(flight, folder.plots / f"{name}.gif")
    if config.infer.csv:
        folder.flights.mkdir(exist_ok=True)
        exports.save_table(flight, folder.flights / f"{name}.csv")
