"""Where each part of the window goes, for any size."""

from typing import NamedTuple

from pygame import Rect

from uavel.ui.actions import TRAINING

DEFAULT_SIZE, SMALLEST = (1280, 720), (1120, 680)
GAP = 8


class Layout(NamedTuple):
    header: Rect
    view: Rect
    plan: Rect
    readout: Rect
    charts: list[Rect]  # altitude; in training, success and return too
    panel: Rect
    message: Rect
    keys: Rect


def lay_out(size: tuple[int, int], mode: str) -> Layout:
    width, height = size
    top, bottom = 42, height - 54
    panel = Rect(width - GAP - 236, top, 236, bottom - top)
    side = min(max((width - 250) * 3 // 10, 280), 520)
    readout = Rect(panel.x - GAP - side, 0, side, max((bottom - top) * 27 // 100, 164))
    readout.bottom = bottom
    plan = Rect(readout.x, top, side, readout.y - GAP - top)
    view = Rect(GAP, top, plan.x - 2 * GAP, plan.h)
    count = 3 if mode == TRAINING else 1
    each = (view.w - (count - 1) * GAP) / count
    charts = [Rect(round(GAP + index * (each + GAP)), readout.y, round(each), readout.h) for index in range(count)]
    footer = Rect(GAP, bottom + 3, width - 2 * GAP, 24)
    return Layout(Rect(GAP, 0, width - 2 * GAP, top), view, plan, readout, charts, panel, footer, footer.move(0, 24))
