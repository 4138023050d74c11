"""Runs a config's mode for a user: the engine, and the plots of what it flew."""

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
        return modes.infer(config, link, file, _plot_flight)
    result = modes.train(config, link, file, resume)
    if result.last.curves:
        from uavel.render.plots import save_learning_curves  # Matplotlib is slow to import

        save_learning_curves(result.last.curves, RunFolder(result.folder).plots / "learning.png")
    return result


def _plot_flight(folder: RunFolder, flight: Flight) -> None:
    from uavel.render.plots import save_flight_plots

    if flight.number < PLOTTED_FLIGHTS:
        save_flight_plots(flight, folder.plots, f"episode_{flight.number:03d}")
