"""Starts a run in the window or in the terminal, as the config and the machine allow."""

from pathlib import Path

from uavel.config.config_file import ConfigFile
from uavel.config.schema import Config
from uavel.errors import InputError
from uavel.ui.summaries import describe_run
from uavel.ui.terminal import Terminal


def launch(config: Config, file: ConfigFile, resume: Path | None) -> bool:
    """Whether it was interrupted. Each path imports only what it needs."""
    with Terminal() as terminal:
        if _wants_window(config, terminal):
            from uavel.ui.window import run_in_window

            folder, summary, error, interrupted = run_in_window(
                config, file, resume, lambda: terminal.interrupted
            )
            if error:
                raise error
            terminal.interrupted |= interrupted
        else:
            from uavel.ui.runner import run_mode

            folder, summary, _ = run_mode(config, terminal, file, resume)
    assert folder
    print(describe_run(folder, summary))
    return terminal.interrupted


def _wants_window(config: Config, terminal: Terminal) -> bool:
    if config.display == "none":
        return False
    from uavel.ui.window import has_screen

    if has_screen():
        return True
    if config.mode == "move_around":
        raise InputError(
            "mode: move_around needs a screen, and none was found. Run it on a desktop, or over ssh -X."
        )
    if config.display == "window":
        raise InputError("display: a window needs a screen, and none was found. Set it to auto or none.")
    terminal.say("No screen was found: running headless.")
    return False
