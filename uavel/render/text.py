"""Text on a pygame surface."""

import functools
import importlib.resources

import pygame

from uavel.render import palette


def font_path(bold: bool = False) -> str:
    """Noto Sans comes with pygame_gui, and has the Greek letters."""
    return str(importlib.resources.files("pygame_gui.data") / f"NotoSans-{'Bold' if bold else 'Regular'}.ttf")


@functools.cache
def font(size: int, bold: bool = False) -> pygame.Font:
    pygame.font.init()
    return pygame.Font(font_path(bold), size)


@functools.lru_cache(512)
def _rendered(text: str, size: int, colour: str, bold: bool) -> pygame.Surface:
    return font(size, bold).render(text, True, colour)


def write(
    surface: pygame.Surface,
    text: str,
    size: int = 13,
    colour: str = palette.TEXT,
    bold: bool = False,
    **place: tuple[float, float],
) -> pygame.Rect:
    """`place` is one Rect attribute, such as midleft=(x, y)."""
    image = _rendered(text, size, colour, bold)
    rect = image.get_rect(**place)
    surface.blit(image, rect)
    return rect


@functools.lru_cache(64)
def fitted(text: str, size: int, width: int) -> str:
    """One line no wider than `width`, with its middle left out if need be."""
    text = " ".join(text.replace("\0", "").split())
    for kept in range(min(len(text), 400), 0, -2):
        short = text if kept == len(text) else f"{text[: kept // 2]}…{text[len(text) - kept // 2 :]}"
        if font(size).size(short)[0] <= width:
            return short
    return ""
