"""The window's live plots."""

import math

import numpy as np
import pygame
from PIL import ImageOps

from uavel.engine.flight import STATES, Flight, Pose
from uavel.engine.link import Curves
from uavel.hal.backend import Scene
from uavel.kernels import Array
from uavel.render import palette
from uavel.render.floorplan import floorplan
from uavel.render.sensed import SensedMap
from uavel.render.text import write
from uavel.world import shapes

Span = tuple[float, float]
_MOST_POINTS = 600


def card(surface: pygame.Surface, rect: pygame.Rect, title: str, note: str = "", colour: str = palette.MUTED) -> None:
    pygame.draw.rect(surface, palette.CARD, rect, border_radius=8)
    write(surface, title, 13, bold=True, topleft=(rect.x + 10, rect.y + 6))
    write(surface, note, 12, colour, topright=(rect.right - 10, rect.y + 7))


def ticks(span: Span, most: int) -> list[float]:
    """Round numbers within the span."""
    rough = (span[1] - span[0]) / max(most, 2)
    step = next(s for factor in (1, 2, 5, 10) if (s := factor * 10.0 ** math.floor(math.log10(rough))) >= rough)
    return [step * n for n in range(math.ceil(span[0] / step - 1e-9), math.floor(span[1] / step + 1e-9) + 1)]


def short(value: float) -> str:
    size, suffix = next(((s, x) for s, x in ((1e9, "G"), (1e6, "M"), (1e4, "k")) if abs(value) >= s), (1, ""))
    return f"{value / (1e3 if suffix == 'k' else size):.4g}{suffix}".replace("-", "−")


class Axes:
    def __init__(self, surface: pygame.Surface, area: pygame.Rect, x: Span, y: Span) -> None:
        self._surface, self.area, self._x, self._y = surface, area, x, y

    @staticmethod
    def inside(surface: pygame.Surface, rect: pygame.Rect, x: Span, y: Span) -> Axes:
        return Axes(surface, pygame.Rect(rect.x + 44, rect.y + 34, rect.w - 64, rect.h - 72), x, y)

    def pixels(self, x: Array | float, y: Array | float) -> Array:
        across, up = ((x - self._x[0]) / (self._x[1] - self._x[0]), (y - self._y[0]) / (self._y[1] - self._y[0]))
        return np.stack([self.area.x + across * self.area.w, self.area.bottom - up * self.area.h], axis=-1)

    def rule(self, x_label: str, grid: bool = True) -> None:
        surface, area = self._surface, self.area
        for value in ticks(self._y, area.h // 20 if grid else area.h // 28):
            y = self.pixels(self._x[0], value)[1]
            pygame.draw.line(surface, palette.LINE, (area.x - 3, y), (area.right if grid else area.x, y))
            write(surface, short(value), 11, palette.MUTED, midright=(area.x - 6, y))
        for value in ticks(self._x, area.w // 42):
            x = self.pixels(value, self._y[0])[0]
            pygame.draw.line(surface, palette.LINE, (x, area.bottom), (x, area.bottom + 3))
            write(surface, short(value), 11, palette.MUTED, midtop=(x, area.bottom + 3))
        write(surface, x_label, 11, palette.MUTED, midtop=(area.centerx, area.bottom + 18))

    def line(self, x: Array, y: Array, colour: str) -> None:
        points = self.pixels(x, y)
        points = np.vstack([points[:: len(points) // _MOST_POINTS + 1], points[-1:]])
        for offset in ((-0.5, -0.5), (0.3, 0.3)) if len(points) > 1 else ():
            pygame.draw.aalines(self._surface, colour, False, (points + offset).tolist())

    def dot(self, x: float, y: float, colour: str, radius: float = 4) -> None:
        pygame.draw.aacircle(self._surface, colour, self.pixels(x, y).tolist(), radius)

    def cross(self, x: float, y: float) -> None:
        centre = self.pixels(x, y)
        for arm in ((5, 5), (5, -5)):
            pygame.draw.line(self._surface, palette.CRASH, (centre - arm).tolist(), (centre + arm).tolist(), 4)


def draw_altitude(surface: pygame.Surface, rect: pygame.Rect, flight: Flight, pose: Pose) -> None:
    unit, metres = palette.length_unit(flight.scene.bounds)
    ground, ceiling = flight.scene.bounds[:, 2]
    times = np.append(flight.frames["time"][: pose.frame + 1], pose.seconds)
    heights = np.append(flight.heights[: pose.frame + 1], pose.position[2] - ground) / metres
    card(surface, rect, f"Altitude ({unit})", "" if pose.goal is None else "goal's height", palette.GOAL)
    axes = Axes.inside(
        surface, rect, (0, max(pose.seconds, 50 * flight.platform.period)), (0, (ceiling - ground) / metres)
    )
    axes.rule("time (s)")
    if pose.goal is not None:
        goal_y = axes.pixels(0.0, (pose.goal[2] - ground) / metres)[1]
        pygame.draw.line(surface, palette.GOAL, (axes.area.x, goal_y), (axes.area.right, goal_y))
    axes.line(times, heights, palette.TRAIL)
    if pose.outcome == "collision":
        axes.cross(times[-1], heights[-1])
    else:
        axes.dot(times[-1], heights[-1], palette.TEXT, 3)


def draw_success(surface: pygame.Surface, rect: pygame.Rect, curves: Curves) -> None:
    card(surface, rect, "Success (%)", "policy alone", palette.GOAL)
    axes = Axes.inside(surface, rect, _steps(curves), (0, 100))
    axes.rule("steps")
    axes.line(curves.training[:, 0], 100 * curves.training[:, 1], palette.ACCENT)
    for step, success in curves.evaluations[:: len(curves.evaluations) // 60 + 1]:
        axes.dot(step, 100 * success, palette.GOAL, 3)


def draw_return(surface: pygame.Surface, rect: pygame.Rect, curves: Curves) -> None:
    returns = curves.training[:, 2]
    card(surface, rect, "Return", f"now {short(float(f'{returns[-1]:.3g}'))}" if len(returns) else "")
    low, high = returns.min(initial=0), returns.max(initial=0)
    room = 0.1 * (high - low) or 1
    axes = Axes.inside(surface, rect, _steps(curves), (low - room, high + room))
    axes.rule("steps")
    axes.line(curves.training[:, 0], returns, palette.ACCENT)


def _steps(curves: Curves) -> Span:
    return 0, max(curves.training[:, 0].max(initial=1000), curves.evaluations[:, 0].max(initial=0))


def _draw_changing(surface: pygame.Surface, axes: Axes, flight: Flight, pose: Pose, metres: float) -> None:
    surface.set_clip(axes.area)
    for shape, colour in zip(pose.changing, palette.of_changing(flight), strict=True):
        if shape[shapes.KIND] != shapes.ABSENT:
            (x, y, _), (half_x, half_y, _) = shape[shapes.CENTRE] / metres, shape[shapes.HALF] / metres
            corner, across = axes.pixels(x - half_x, y + half_y), axes.pixels(x + half_x, y - half_y)
            draw = pygame.draw.rect if shape[shapes.KIND] == shapes.BOX else pygame.draw.ellipse
            draw(surface, colour, (*corner.tolist(), *np.maximum(across - corner, 3).tolist()))
    surface.set_clip(None)


class PlanChart:
    """The trajectory on the floorplan."""

    def __init__(self) -> None:
        self._sensed, self._points = SensedMap(), np.zeros((0, 3))
        self._scene: Scene | None = None
        self._picture = pygame.Surface((0, 0))

    def draw(self, surface: pygame.Surface, rect: pygame.Rect, flight: Flight, pose: Pose) -> None:
        bounds, crashed = flight.scene.bounds, pose.outcome == "collision"
        unit, metres = palette.length_unit(bounds)
        note = f"{'crashed after' if crashed else 'flown'} {palette.in_units(pose.flown, bounds)}"
        title = "Floorplan" if flight.scene.sensed is None else "Sensed so far"
        card(surface, rect, title, note, palette.CRASH if crashed else palette.MUTED)
        (west, south, _), (east, north, _) = bounds / metres
        room = pygame.Rect(rect.x + 38, rect.y + 46, rect.w - 54, rect.h - 104)
        scale = min(room.w / (east - west), room.h / (north - south))
        area = pygame.Rect(0, 0, max(round((east - west) * scale), 1), max(round((north - south) * scale), 1))
        area.center = room.center
        points, drawn = self._sensed.points(flight, pose.frame), self._points
        if self._scene is not flight.scene or self._picture.size != area.size or points is not drawn:
            self._points = points
            plan = floorplan(flight.scene, 2 * area.w, 2 * area.h, points).reduce(2)
            coloured = ImageOps.colorize(plan, "#0f1620", "#b4bfd0").tobytes()
            self._scene, self._picture = flight.scene, pygame.image.frombytes(coloured, area.size, "RGB")
        surface.blit(self._picture, area)
        pygame.draw.rect(surface, palette.LINE, area.inflate(2, 2), 1)
        axes = Axes(surface, area, (west, east), (south, north))
        axes.rule(f"x ({unit})", grid=False)
        write(surface, f"y ({unit})", 11, palette.MUTED, bottomleft=(area.x - 28, area.y - 6))

        _draw_changing(surface, axes, flight, pose, metres)
        _draw_mates(axes, flight, pose, metres)
        _draw_flight(surface, axes, flight, pose, metres, scale)
        _draw_legend(surface, rect, has_goal=pose.goal is not None)


def _draw_mates(axes: Axes, flight: Flight, pose: Pose, metres: float) -> None:
    trails = flight.frames["mates"]["position"][: pose.frame + 1]
    for index, mate in enumerate(pose.mates):
        x, y, _ = np.vstack([trails[:, index], mate["position"]]).T / metres
        axes.line(x, y, palette.of_mate(index))
        if STATES[mate["state"]] == "collision":
            axes.cross(x[-1], y[-1])
        else:
            axes.dot(x[-1], y[-1], palette.of_mate(index))


def _draw_flight(surface: pygame.Surface, axes: Axes, flight: Flight, pose: Pose, metres: float, scale: float) -> None:
    """`scale` is the pixels in a unit of the axes."""
    if flight.route is not None:
        axes.line(flight.route[:, 0] / metres, flight.route[:, 1] / metres, palette.GOAL)
    if pose.goal is not None:
        radius = max((flight.goal_radius or 0) / metres * scale, 4)
        axes.dot(pose.goal[0] / metres, pose.goal[1] / metres, palette.GOAL, radius)
    x, y, _ = np.vstack([flight.positions[: pose.frame + 1], pose.position]).T / metres
    axes.line(x, y, palette.TRAIL)
    axes.dot(x[0], y[0], palette.START)
    if pose.outcome == "collision":
        axes.cross(x[-1], y[-1])
    else:
        nose = axes.pixels(x[-1], y[-1]) + [
            (reach * math.cos(pose.yaw + turn), -reach * math.sin(pose.yaw + turn))
            for reach, turn in ((8, 0), (6, 2.4), (1, math.pi), (6, -2.4))
        ]
        pygame.draw.polygon(surface, palette.TEXT, nose.tolist())


def _draw_legend(surface: pygame.Surface, rect: pygame.Rect, has_goal: bool) -> None:
    goal = {"goal": palette.GOAL} if has_goal else {}
    left = rect.centerx - (102 if has_goal else 78)
    for name, colour in {"start": palette.START, **goal, "flight": palette.TRAIL, "crash": palette.CRASH}.items():
        pygame.draw.aacircle(surface, colour, (left + 4, rect.bottom - 12), 4)
        left = write(surface, name, 11, palette.MUTED, midleft=(left + 12, rect.bottom - 13)).right + 14
