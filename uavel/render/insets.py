"""Insets over the 3D view: what the camera sees, and what DQN thinks of each action."""

import numpy as np
import pygame

from uavel.kernels import Array
from uavel.render import palette
from uavel.render.charts import card
from uavel.render.text import write

_MARGIN, _PAD, _TITLE = 8, 8, 28
_CELL, _LABEL = (38, 16), 15
_WORST, _BEST = pygame.Color("#1b2433"), pygame.Color("#2563eb")


def draw_picture(surface: pygame.Surface, view: pygame.Rect, picture: Array) -> None:
    rows, columns, _ = picture.shape
    zoom = min(0.3 * view.h / rows, 0.55 * view.w / columns)
    size = (max(round(columns * zoom), 1), max(round(rows * zoom), 1))
    rect = pygame.Rect(0, 0, max(size[0], 70) + 2 * _PAD, size[1] + _TITLE + _PAD)
    rect.bottomleft = (view.x + _MARGIN, view.bottom - _MARGIN)
    card(surface, rect, "Camera")
    image = pygame.image.frombytes(picture.tobytes(), (columns, rows), "RGB")
    surface.blit(pygame.transform.scale(image, size), (rect.x + _PAD, rect.y + _TITLE))


def draw_q_values(surface: pygame.Surface, view: pygame.Rect, choices: Array, values: Array) -> None:
    """A block for each climb, as seen from the cockpit: ahead is up, and left is left. The best is outlined."""
    levels = [np.unique(choices[:, axis])[::-1] for axis in range(3)]
    rows, columns, blocks = map(len, levels)
    width = min(_CELL[0], 0.38 * view.w / columns)
    label = _LABEL if blocks * (_LABEL + 4 * rows) < 0.75 * view.h else 2
    height = min(_CELL[1], (0.8 * view.h / blocks - label) / rows)
    rect = pygame.Rect(0, 0, max(columns * width, 150) + 2 * _PAD, blocks * (rows * height + label) + _TITLE + _PAD)
    rect.bottomright = (view.right - _MARGIN, view.bottom - _MARGIN)
    card(surface, rect, "Q-values", "ahead is up")
    left, shares = rect.centerx - columns * width / 2, (values - values.min()) / max(float(np.ptp(values)), 1e-9)
    for block, climb in enumerate(levels[2] if label == _LABEL else ()):
        name = "level" if climb == 0 else f"{'climb' if climb > 0 else 'sink'} {abs(climb):.2g}"
        write(surface, name, 11, palette.MUTED, topleft=(left, rect.y + _TITLE - 2 + block * (rows * height + label)))
    for index, (choice, value) in enumerate(zip(choices, values.tolist(), strict=True)):
        row, column, block = (int(np.argmax(level == part)) for level, part in zip(levels, choice, strict=True))
        top = rect.y + _TITLE + block * (rows * height + label) + label + row * height
        cell = pygame.FRect(left + column * width, top, width - 1, max(height - 1, 1))
        pygame.draw.rect(surface, _WORST.lerp(_BEST, float(shares[index]) ** 2), cell)
        if index == values.argmax():
            pygame.draw.rect(surface, palette.TRAIL, cell, 1)
        if (width, height) == _CELL:
            text = f"{value:z.2f}" if abs(value) < 10 else f"{value:.3g}"
            write(surface, text.replace("-", "−"), 11, center=cell.center)
