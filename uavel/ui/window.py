"""Opens the window, which owns the main thread, and keeps it turning until the loop ends."""

import contextlib
import os
import sys
from collections.abc import Callable

from uavel.config.schema import Config
from uavel.ui.channel import Ending, Job, LoopProcess

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")  # the frame is drawn on the CPU: just copy it

import pygame

from uavel.ui.actions import TRAINING
from uavel.ui.layout import DEFAULT_SIZE, SMALLEST

_FRAME_RATE, _TRAINING_FRAME_RATE = 60, 15  # training needs the cores more


def has_screen() -> bool:
    """SDL falls back on drivers that show nothing, which do not count."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"} & {*os.environ}:
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in ("offscreen", "dummy")


def run_in_window(config: Config, mode: str, job: Job, is_interrupted: Callable[[], bool]) -> Ending:
    with contextlib.ExitStack() as stack:
        loop = stack.enter_context(contextlib.closing(LoopProcess(job)))
        stack.callback(pygame.display.quit)
        pygame.display.init()
        pygame.font.init()
        window = pygame.Window(f"UAVEL: {mode}", DEFAULT_SIZE, resizable=True)
        window.minimum_size = SMALLEST
        from uavel.ui.cockpit import Cockpit  # after the window is up, since it brings numba

        cockpit = stack.enter_context(contextlib.closing(Cockpit(config, mode, loop, window.get_surface())))
        clock = pygame.Clock()
        while True:
            elapsed = min(clock.tick(_TRAINING_FRAME_RATE if mode == TRAINING else _FRAME_RATE) / 1000, 0.25)
            for event in pygame.event.get():
                cockpit.handle(event)
            if is_interrupted() and not cockpit.is_quitting:
                cockpit.act("quit")
            for news in loop.news():
                if isinstance(news, Ending):
                    return news
                cockpit.take(news)
            cockpit.draw(elapsed)
            window.flip()
