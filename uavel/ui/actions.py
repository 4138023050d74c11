"""Everything that a user can do in the window, with its key, its button and its line of help."""

from typing import NamedTuple

import pygame

FLYING, TRAINING, WATCHING, SERVING = "move_around", "train", "infer", "serve"
_TUNED, _FLOWN = (TRAINING, WATCHING), (FLYING, TRAINING, WATCHING)
_ALL = (*_FLOWN, SERVING)
_WITH_ROOM = (FLYING, WATCHING, SERVING)  # in the panel: training's is full of fields
_PLUS_KEYS = (pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS)


class Action(NamedTuple):
    name: str
    keys: tuple[int, ...]
    key_label: str
    label: str
    help: str
    modes: tuple[str, ...] = _ALL
    button_in: tuple[str, ...] = ()


ACTIONS = (
    Action("move", (), "W A S D", "Move", "Fly forward, left, back and right", (FLYING,)),
    Action("climb", (), "Up Down", "Climb", "Climb and sink", (FLYING,)),
    Action("turn", (), "Left Right", "Turn", "Turn the nose", (FLYING,)),
    Action("pause", (pygame.K_SPACE,), "Space", "Pause", "Pause and resume", _FLOWN, _FLOWN),
    Action("step", (pygame.K_PERIOD,), ".", "Step", "One step; in training, one iteration", _TUNED, _TUNED),
    Action("slower", (pygame.K_MINUS, pygame.K_KP_MINUS), "−", "Slower", "Show the flight slower", _FLOWN, (WATCHING,)),
    Action("faster", _PLUS_KEYS, "+", "Faster", "Show the flight faster", _FLOWN, (WATCHING,)),
    Action("next", (pygame.K_n,), "N", "Next episode", "Go on to another episode", _FLOWN, (FLYING, WATCHING)),
    Action("store", (pygame.K_p,), "P", "Store start", "Store this pose as a start for training", (FLYING,), (FLYING,)),
    Action("record", (pygame.K_r,), "R", "Record", "Start or end a demonstration", (FLYING,), (FLYING,)),
    Action("camera", (pygame.K_c,), "C", "Camera", "Chase, first-person or orbit camera", button_in=_WITH_ROOM),
    Action("lidar", (pygame.K_l,), "L", "Lidar", "Show or hide the lidar"),
    Action("help", (pygame.K_F1,), "F1", "Help", "Show or hide this page"),
    Action("plots", (pygame.K_F2,), "F2", "Save plots", "Save the plots and the window as PNG", button_in=_ALL),
    Action("save", (pygame.K_F5,), "F5", "Save state", "Save the state now", _FLOWN, button_in=_TUNED),
    Action("write", (pygame.K_F6,), "F6", "Write config", "Write tuned values into the config file", _TUNED, _TUNED),
    Action("reload", (pygame.K_F7,), "F7", "Reload config", "Read the config file again", _TUNED, _TUNED),
    Action("quit", (pygame.K_ESCAPE,), "Esc", "Quit", "Save, then quit"),
)
MOUSE_HELP = (("Drag", "Orbit the world"), ("Right drag", "Pan"), ("Wheel", "Zoom"))

# The keys that push each part of a Steer up, and down.
STEERING = (
    (pygame.K_w, pygame.K_s),
    (pygame.K_a, pygame.K_d),
    (pygame.K_UP, pygame.K_DOWN),
    (pygame.K_LEFT, pygame.K_RIGHT),
)


def actions_in(mode: str) -> list[Action]:
    return [action for action in ACTIONS if mode in action.modes]
