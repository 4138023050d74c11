"""The control panel: buttons, and a field for each value that can be tuned."""

from collections.abc import Callable
from typing import Any

import pygame
import pygame_gui
from pygame_gui.elements import UIButton, UITextEntryLine

from uavel.config.schema import Config
from uavel.config.tuning import LEARNING_KEYS, REWARD_KEYS, value_of
from uavel.engine.link import Snapshot, Tune
from uavel.render import palette
from uavel.render.text import font_path, write
from uavel.ui.actions import TRAINING, WATCHING, actions_in

_LABELS = {
    "gamma": "Discount γ",
    "actor_tau": "Actor τ",
    "critic_tau": "Critic τ",
    "noise": "Exploration noise",
    "epsilon": "Random action, ε",
    "eta": "Expert acts, η",
    "k": "Expert share, k",
    "arrival": "Arrival bonus",
    "collision": "Crash cost",
    "progress": "Progress to goal",
    "time": "Cost of a step",
    "closeness": "Cost of a near miss",
    "heading": "Heading for goal",
    "low": "Flying low",
    "openness": "Open space",
}
_OWN_LABELS = {"dqn": {"critic_learning_rate": "Learning rate"}, "explore": {"progress": "New ground"}}
_BUTTON, _HEADING, _ROW = 28, 27, 26


def _unused(config: Config) -> list[str]:
    agent = config.agent
    names = ["actor_learning_rate", "actor_tau", "critic_tau", "noise"] if agent.type == "dqn" else ["epsilon"]
    names += ["eta", "k"] * (agent.type == "ddpg" or not (agent.experts or agent.recordings))
    terms = ["arrival", "heading"] * (config.task.type == "explore")
    return [f"agent.{name}" for name in names] + [f"task.reward.{term}" for term in terms]


def _theme() -> dict[str, Any]:
    font = {"name": "uavel", "size": "13", "regular_path": font_path()}
    flat = {"shape": "rounded_rectangle", "shape_corner_radius": "4", "shadow_width": "0"}
    colours = {"normal_text": palette.TEXT, "selected_bg": "#2563eb", "text_cursor": palette.TEXT}
    button = {"normal_bg": palette.RAISED, "hovered_bg": "#35445e", "active_bg": "#2563eb"}
    return {
        "button": {"font": font, "colours": colours | button, "misc": flat | {"border_width": "0"}},
        "text_entry_line": {
            "font": font,
            "colours": colours | {"dark_bg": palette.PAGE, "normal_border": palette.LINE},
            "misc": flat | {"border_width": "1", "padding": "4,0"},
        },
    }


class Panel:
    def __init__(self, config: Config, mode: str, act: Callable[[str], None], tune: Callable[[Tune], None]) -> None:
        self._mode, self._act, self._tune = mode, act, tune
        self._manager = pygame_gui.UIManager((1, 1), _theme(), enable_live_theme_updates=False)
        self._labels = _LABELS | _OWN_LABELS.get(config.agent.type, {}) | _OWN_LABELS.get(config.task.type, {})
        self._groups: dict[str, list[str]] = {}
        unused = _unused(config)
        if self._mode == TRAINING:
            self._groups["Learning"] = [key for key in LEARNING_KEYS if key not in unused]
        if self._mode in (TRAINING, WATCHING):
            self._groups["Reward weights"] = [key for key in REWARD_KEYS if key not in unused]
        self.buttons: dict[str, UIButton] = {}
        self.fields: dict[str, UITextEntryLine] = {}
        self._shown: dict[str, str] = {}  # what each field held before the user typed in it
        self._backdrop, self._rect = pygame.Surface((0, 0)), pygame.Rect(0, 0, 0, 0)
        self._editing: str | None = None

    @property
    def is_editing(self) -> bool:
        return any(field.is_focused for field in self.fields.values())

    def place(self, rect: pygame.Rect, window: tuple[int, int]) -> None:
        self._manager.clear_and_reset()
        self._manager.set_window_resolution(window)
        self._rect, self._shown, self._editing = rect, {}, None
        self._backdrop = pygame.Surface(rect.size)
        self._backdrop.fill(palette.PAGE)
        pygame.draw.rect(self._backdrop, palette.CARD, self._backdrop.get_rect(), border_radius=8)
        actions = [action for action in actions_in(self._mode) if self._mode in action.button_in]
        for index, action in enumerate(actions):
            place = pygame.Rect(rect.x + 8 + index % 2 * 112, rect.y + 8 + index // 2 * (_BUTTON + 4), 108, _BUTTON)
            self.buttons[action.name] = UIButton(place, action.label, self._manager)
        y = 8 + (len(actions) + 1) // 2 * (_BUTTON + 4)
        rows = sum(map(len, self._groups.values()))
        row = min(_ROW, (rect.h - y - 4 - _HEADING * len(self._groups)) // max(rows, 1))
        for heading, keys in self._groups.items():
            write(self._backdrop, heading, 13, bold=True, midleft=(10, y + 14))
            if heading == next(iter(self._groups)):
                write(self._backdrop, "Enter applies", 11, palette.MUTED, midright=(rect.w - 10, y + 15))
            y += _HEADING
            for key in keys:
                name = key.rpartition(".")[2]
                label = self._labels.get(name, name.replace("_", " ").capitalize())
                write(self._backdrop, label, 13, palette.MUTED, midleft=(10, y + row // 2 - 1))
                self.fields[key] = UITextEntryLine(pygame.Rect(rect.right - 88, rect.y + y, 80, row - 1), self._manager)
                self.fields[key].set_text_length_limit(40)
                y += row
        self.free = pygame.Rect(rect.x, rect.y + y, rect.w, rect.h - y)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE:
            self._finish_editing(keep=False)
        elif event.type == pygame.KEYDOWN and event.key in (pygame.K_RETURN, pygame.K_KP_ENTER, pygame.K_TAB):
            self._finish_editing(keep=True)
        elif event.type == pygame_gui.UI_BUTTON_PRESSED:
            self._act(next(name for name, button in self.buttons.items() if button is event.ui_element))
        else:
            self._manager.process_events(event)
            focused = next((key for key, field in self.fields.items() if field.is_focused), None)
            if focused != self._editing:
                self._apply()
                self._editing = focused
            if (
                focused
                and event.type == pygame.MOUSEBUTTONUP
                and self.fields[focused].get_text() == self._shown.get(focused)
            ):
                self.fields[focused].select_range = [0, len(self._shown[focused])]  # typing replaces the value

    def commit(self) -> None:
        """Applies what is being typed, if anything is."""
        self._finish_editing(keep=True)

    def show(self, snapshot: Snapshot) -> None:
        for key, field in self.fields.items():
            value = snapshot.figures.get(key.replace("agent.", "schedule/"))
            stated = value_of(snapshot.config, key)
            text = f"{value:.3f}" if value is not None else f"{getattr(stated, 'start', stated):.6g}"
            if not field.is_focused:
                self._shown[key] = text
                if field.get_text() != text:
                    field.set_text(text)

    def label(self, name: str, text: str) -> None:
        if name in self.buttons and self.buttons[name].text != text:
            self.buttons[name].set_text(text)

    def draw(self, surface: pygame.Surface, elapsed: float) -> None:
        self._manager.update(elapsed)
        surface.blit(self._backdrop, self._rect)
        self._manager.draw_ui(surface)

    def _apply(self) -> None:
        if self._editing and (text := self.fields[self._editing].get_text()) != self._shown.get(self._editing, ""):
            self._tune(Tune(self._editing, text))

    def _finish_editing(self, keep: bool) -> None:
        if keep:
            self._apply()
        self._editing = None
        self._manager.set_focus_set(None)
