"""The window's words and numbers: the header, the readouts, the keys and the help page."""

import math
from pathlib import Path

import numpy as np
import pygame

from uavel.config.schema import Config
from uavel.engine.flight import Flight, Pose
from uavel.engine.link import Snapshot
from uavel.render import palette
from uavel.render.charts import card
from uavel.render.text import fitted, font, write
from uavel.ui.actions import FLYING, MOUSE_HELP, SERVING, TRAINING, WATCHING, actions_in

Rows = list[tuple[str, str]]

_TITLES = {
    FLYING: "Flying by keyboard",
    TRAINING: "Training",
    WATCHING: "Flying the policy",
    SERVING: "Serving AirSim clients",
}
_SCORES = (
    ("Success", "episode/success", ".0%"),
    ("Collisions", "episode/collision", ".0%"),
    ("This episode's return", "return", "z.2f"),
)
_TALLIES = {
    WATCHING: _SCORES,
    FLYING: (*_SCORES, ("Starts stored", "starts", ","), ("Recordings saved", "recordings", ",")),
    SERVING: (("Clients", "clients", ","), ("Vehicles", "vehicles", ","), ("Calls", "calls", ",")),
}
_AGENTS = {"mep_ddpg": "MEP-DDPG", "ddpg": "DDPG", "dqn": "DQN"}


def draw_header(
    surface: pygame.Surface, rect: pygame.Rect, config: Config, mode: str, snapshot: Snapshot | None
) -> None:
    left = write(surface, "UAVEL", 19, palette.ACCENT, bold=True, midleft=(rect.x + 4, rect.centery)).right
    agent = f" {_AGENTS.get(config.agent.type, config.agent.type.rpartition(':')[2])}" if mode == TRAINING else ""
    title = fitted(f"{_TITLES[mode]}{agent} in {Path(config.environment).stem}", 15, 330)
    write(surface, title, 15, midleft=(left + 14, rect.centery + 1))
    if snapshot is None or "steps" not in snapshot.figures:
        return
    figures, right = snapshot.figures, rect.right - 4
    if snapshot.done is not None:
        bar = pygame.Rect(right - 228, rect.centery - 3, 228, 8)
        pygame.draw.rect(surface, palette.RAISED, bar, border_radius=4)
        pygame.draw.rect(surface, palette.ACCENT, (*bar.topleft, bar.w * snapshot.done, bar.h), border_radius=4)
        right = bar.x - 14
    parts = [f"{figures[name]:,.0f} {name[:-1] if figures[name] == 1 else name}" for name in ("steps", "episodes")]
    if "speed/updates_per_second" in figures:
        parts.append(f"{figures['updates'] / figures['seconds']:,.0f} updates/s")
    if snapshot.seconds_left is not None:
        parts.append("{}:{:02d} left".format(*divmod(round(snapshot.seconds_left), 60)))
    write(surface, "  ·  ".join(parts), 13, palette.MUTED, midright=(right, rect.centery + 1))


def draw_drone(surface: pygame.Surface, rect: pygame.Rect, flight: Flight, pose: Pose) -> None:
    bounds, platform = flight.scene.bounds, flight.platform
    unit, metres = palette.length_unit(bounds)
    nearest = float(pose.ranges.min())
    room = palette.in_units(0 if pose.outcome == "collision" else max(nearest - platform.radius, 0), bounds)
    card(surface, rect, "Drone", f"episode {flight.number:,}, {pose.seconds:.1f} s")
    rows = [
        (
            "Position x, y, z",
            ", ".join(f"{value / metres:z.1f}".replace("-", "−") for value in pose.position) + f" {unit}",
        ),
        ("Heading", f"{round(math.degrees(pose.yaw)) % 360}° from x"),
        ("Speed", f"{np.linalg.norm(pose.velocity):.1f} m/s"),
        ("Nearest obstacle", room if nearest < np.float32(platform.lidar_range) else "none in range"),
    ]
    if pose.goal is not None:
        rows.append(("To the goal", palette.in_units(math.dist(pose.position, pose.goal), bounds)))
    if len(pose.mates):
        rows.append(("Other drones flying", f"{np.count_nonzero(pose.mates['state'] == 0)} of {len(pose.mates)}"))
    _draw_rows(surface, pygame.Rect(rect.x, rect.y + 30, rect.w, rect.h - 36), rows)


def draw_tally(surface: pygame.Surface, rect: pygame.Rect, mode: str, snapshot: Snapshot) -> None:
    """Under the controls of the modes that have room for it."""
    figures = snapshot.figures
    rows = [(label, format(figures[tag], form) if tag in figures else "–") for label, tag, form in _TALLIES[mode]]
    write(surface, "So far", 13, bold=True, midleft=(rect.x + 10, rect.y + 16))
    _draw_rows(surface, pygame.Rect(rect.x, rect.y + 30, rect.w, 25 * len(rows)), rows)
    if mode == FLYING:
        _draw_steering(surface, rect.centerx, rect.bottom - 190)


def draw_keys(surface: pygame.Surface, rect: pygame.Rect, mode: str) -> None:
    """As many as fit. The help page has them all."""
    actions = actions_in(mode)
    for spare in (("slower", "faster"), ("lidar", "step"), ("plots",)):
        if sum(_width(action.key_label) + font(12).size(action.label)[0] + 15 for action in actions) > rect.w:
            actions = [action for action in actions if action.name not in spare]
    left = rect.x + 2
    for action in actions:
        left = _keycap(surface, action.key_label, midleft=(left, rect.centery)).right
        left = write(surface, action.label, 12, palette.MUTED, midleft=(left + 4, rect.centery)).right + 11


def draw_help(surface: pygame.Surface, mode: str) -> None:
    lines = [(action.key_label, action.help) for action in actions_in(mode)] + list(MOUSE_HELP)
    surface.fill((110, 110, 110), special_flags=pygame.BLEND_RGB_MULT)
    page = pygame.Rect(0, 0, 440, 27 * len(lines) + 48)
    page.center = surface.get_rect().center
    card(surface, page, "Keys and mouse", "F1 closes this page")
    pygame.draw.rect(surface, palette.LINE, page, 1, border_radius=8)
    for index, (key, text) in enumerate(lines):
        _keycap(surface, key, midright=(page.x + 104, page.y + 48 + 27 * index))
        write(surface, text, 14, midleft=(page.x + 118, page.y + 48 + 27 * index))


def draw_badge(surface: pygame.Surface, text: str, size: int, colour: str, **place: tuple[float, float]) -> pygame.Rect:
    """Text on a dark plate, for over the 3D view."""
    plate = pygame.Rect((0, 0), font(size, True).size(text)).inflate(size + 4, size // 2).move_to(**place)
    pygame.draw.rect(surface, palette.PAGE, plate, border_radius=6)
    write(surface, text, size, colour, bold=True, center=plate.center)
    return plate


def _draw_rows(surface: pygame.Surface, rect: pygame.Rect, rows: Rows) -> None:
    for index, (label, value) in enumerate(rows):
        y = rect.y + (index + 0.5) * rect.h / len(rows)
        write(surface, label, 13, palette.MUTED, midleft=(rect.x + 10, y))
        write(surface, value, 14, midright=(rect.right - 10, y))


def _draw_steering(surface: pygame.Surface, middle: int, top: int) -> None:
    pads = (
        ("W", "forward", "A", "left", "S", "back", "D", "right"),
        ("Up", "climb", "Left", "turn", "Down", "sink", "Right", "turn"),
    )
    for pad, words in enumerate(pads):
        for (column, row), key, meaning in zip(((0, 0), (-1, 1), (0, 1), (1, 1)), words[::2], words[1::2], strict=True):
            cap = pygame.Rect(0, 0, 64, 38).move_to(midtop=(middle + 68 * column, top + 96 * pad + 42 * row))
            pygame.draw.rect(surface, palette.LINE, cap, 1, border_radius=5)
            write(surface, key, 13, bold=True, midtop=(cap.centerx, cap.y + 1))
            write(surface, meaning, 11, palette.MUTED, midbottom=(cap.centerx, cap.bottom - 3))


def _width(key: str) -> int:
    return max(font(11, True).size(key)[0] + 10, 18)


def _keycap(surface: pygame.Surface, key: str, **place: tuple[float, float]) -> pygame.Rect:
    cap = pygame.Rect(0, 0, _width(key), 19).move_to(**place)
    pygame.draw.rect(surface, palette.RAISED, cap, border_radius=4)
    write(surface, key, 11, bold=True, center=cap.center)
    return cap
