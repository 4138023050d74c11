"""Starts a run in the window or in the terminal, as the config and the machine allow."""

from uavel.config.schema import Config
from uavel.errors import InputError
from uavel.ui.channel import Job
from uavel.ui.summaries import describe_run
from uavel.ui.terminal import Terminal


def launch(config: Config, mode: str, job: Job) -> bool:
    """Whether it was interrupted. `mode` is the config's, or `serve`."""
    with Terminal() as terminal:
        if _wants_window(config, mode, terminal):
            from uavel.ui.window import run_in_window  # imports pygame

            folder, summary, error, interrupted = run_in_window(config, mode, job, lambda: terminal.interrupted)
            if error:
                raise error
            terminal.interrupted |= interrupted
        else:
            folder, summary, _ = job(terminal)
    assert folder
    print(describe_run(folder, summary))
    return terminal.interrupted


def _wants_window(config: Config, mode: str, terminal: Terminal) -> bool:
    if config.display == "none":
        return False
    from uavel.ui.window import has_screen

    if has_screen():
        return True
    if mode == "move_around":
        raise InputError("mode: move_around needs a screen, and none was found. Run it on a desktop, or over ssh -X.")
    if config.display == "window":
        raise InputError("display: a window needs a screen, and none was found. Set it to auto or none.")
    terminal.say("No screen was found: running headless.")
    return False
