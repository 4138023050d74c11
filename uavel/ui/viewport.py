"""The 3D view in the window: its cameras, the mouse on it, and the badges over it."""

import math
from concurrent.futures import Executor, Future

import pygame

from uavel.engine.flight import Flight, Pose
from uavel.render import palette
from uavel.render.camera import CameraRig
from uavel.render.insets import draw_picture, draw_q_values
from uavel.render.view3d import View3d
from uavel.ui.readouts import draw_badge

_MOST_PIXELS = 500_000  # a larger view is traced smaller, and stretched
_ENDINGS = {"success": palette.GOAL, "collision": palette.CRASH}


class Viewport:
    def __init__(self, background: Executor) -> None:
        self.rig, self.shows_lidar = CameraRig(), True
        self._view, self._background = View3d(), background
        self._warm_up: Future[object] | None = None
        self._canvas = pygame.Surface((0, 0))
        self._drag: int | None = None  # the mouse button

    def handle(self, event: pygame.Event, rect: pygame.Rect) -> None:
        if event.type == pygame.MOUSEBUTTONDOWN and event.button <= 3 and rect.collidepoint(event.pos):
            self._drag = event.button
        elif event.type == pygame.MOUSEBUTTONUP:
            self._drag = None
        elif event.type == pygame.MOUSEMOTION and self._drag:
            move = self.rig.turn if self._drag == pygame.BUTTON_LEFT else self.rig.pan
            reach = (3.0 if self._drag == pygame.BUTTON_LEFT else 1.0) / rect.h
            move(event.rel[0] * reach, event.rel[1] * reach)
        elif event.type == pygame.MOUSEWHEEL and rect.collidepoint(pygame.mouse.get_pos()):
            self.rig.zoom(event.y)

    def draw(self, surface: pygame.Surface, rect: pygame.Rect, flight: Flight, pose: Pose, elapsed: float) -> bool:
        """False while the kernels are loading or compiling, which they do off the main thread."""
        camera = self.rig.camera(flight, pose, elapsed)
        if self._warm_up is None:
            self._warm_up = self._background.submit(View3d().draw, flight, pose, camera, (32, 32))
        if not self._warm_up.done():
            return False
        shrink = min(math.sqrt(_MOST_PIXELS / (rect.w * rect.h)), 1)
        size = (round(rect.w * shrink), round(rect.h * shrink))
        if self._canvas.size != size:
            self._canvas = pygame.Surface(size, 0, 32, (0xFF0000, 0xFF00, 0xFF, 0))
        pygame.surfarray.pixels2d(self._canvas).T[:] = self._view.draw(flight, pose, camera, size, self.shows_lidar)
        surface.blit(self._canvas if shrink == 1 else pygame.transform.smoothscale(self._canvas, rect.size), rect)
        if pose.scan["picture"].size:
            draw_picture(surface, rect, pose.scan["picture"])
        if flight.choices is not None:
            draw_q_values(surface, rect, flight.choices, pose.scan["q_values"])
        if pose.outcome:
            ending = f"{palette.ending(flight)} after {palette.in_units(pose.flown, flight.scene.bounds)}"
            colour = _ENDINGS.get(pose.outcome, palette.TEXT)
            pygame.draw.rect(surface, colour, rect, 3)
            draw_badge(surface, ending, 20, colour, midtop=(rect.centerx, rect.y + 46))
        return True
