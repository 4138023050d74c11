"""What the window shows and does: it turns keys and clicks into commands, and snapshots into frames."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pygame
from PIL import Image

from uavel.config.schema import Config
from uavel.engine.flight import Flight, Pose
from uavel.engine.link import Curves, Order, Snapshot, Steer, StoreStart
from uavel.render import charts, palette
from uavel.render.text import fitted, font, write
from uavel.storage import replacing
from uavel.ui import readouts
from uavel.ui.actions import FLYING, STEERING, TRAINING, actions_in
from uavel.ui.channel import LoopProcess, Message
from uavel.ui.layout import lay_out
from uavel.ui.panel import Panel
from uavel.ui.playback import Playback
from uavel.ui.viewport import Viewport

_ORDERS = {"save": Order.SAVE, "write": Order.WRITE_CONFIG, "reload": Order.RELOAD_CONFIG, "record": Order.RECORD}
_NO_CURVES = Curves(np.zeros((0, 3)), np.zeros((0, 2)))
_ERROR_SECONDS = 12.0  # for which an error also covers the foot of the 3D view


class Cockpit:
    def __init__(self, config: Config, mode: str, loop: LoopProcess, screen: pygame.Surface) -> None:
        self._config, self._mode, self._loop, self._screen = config, mode, loop, screen
        self._background = ThreadPoolExecutor(1)
        self.playback = Playback(mode, loop.send)
        self.viewport, self.panel = Viewport(self._background), Panel(config, mode, self.act, loop.send)
        self._plan = charts.PlanChart()
        self.snapshot: Snapshot | None = None
        self.pose: Pose | None = None
        self.message, self._message_at = Message("Starting…", False), 0.0
        self.shows_help = self.is_quitting = False
        self._held: set[int] = set()
        self._saving: Future[Message] | None = None
        self._keys = {key: action.name for action in actions_in(mode) for key in action.keys}
        self._place()

    def take(self, news: Snapshot | Message) -> None:
        if isinstance(news, Message):
            self.message, self._message_at = news, time.monotonic()
            return
        self.snapshot = news
        self.panel.show(news)
        if news.flight and self.playback.take(news.flight):
            self.viewport.rig.jump()

    def handle(self, event: pygame.Event) -> None:
        was_editing = self.panel.is_editing
        self.panel.handle(event)
        self.viewport.handle(event, self.layout.view)
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self.act("quit")
        elif event.type == pygame.KEYDOWN and event.key in self._keys:
            if not was_editing or pygame.K_F1 <= event.key <= pygame.K_F12:
                self.act("help" if self.shows_help and event.key == pygame.K_ESCAPE else self._keys[event.key])
        elif self._mode == FLYING and event.type in (pygame.KEYDOWN, pygame.KEYUP):
            (self._held.add if event.type == pygame.KEYDOWN else self._held.discard)(event.key)
            self._loop.send(Steer(*((more in self._held) - (less in self._held) for more, less in STEERING)))

    def act(self, name: str) -> None:
        self.panel.commit()
        match name:
            case "pause":
                self.playback.toggle_pause()
            case "step":
                self.playback.step()
            case "slower" | "faster":
                self.playback.change_speed(1 if name == "faster" else -1)
            case "next":
                self.playback.next_flight()
            case "camera":
                self.viewport.rig.next_view()
            case "lidar":
                self.viewport.shows_lidar = not self.viewport.shows_lidar
            case "help":
                self.shows_help = not self.shows_help
            case "store" if self.pose and self.pose.outcome == "collision":
                self.take(Message("A crash site cannot be a start. Store a pose while flying.", True))
            case "store" if self.pose:
                self._loop.send(StoreStart(tuple(self.pose.position.tolist()), self.pose.yaw))
            case "plots" if self.snapshot and self.playback.flight and self.pose:
                flight = self.playback.flight.until(self.pose)
                self._saving = self._background.submit(_save_plots, self.snapshot, flight, self._screen.copy())
                self.take(Message("Saving the plots…", False))
            case "quit":
                self.is_quitting = True
                self._loop.send(Order.STOP)
            case _ if name in _ORDERS:
                self._loop.send(_ORDERS[name])

    def draw(self, elapsed: float) -> None:
        if self._screen.size != self._size:
            self._place()
        if self._saving and self._saving.done():
            self.take(self._saving.result())
            self._saving = None
        screen, layout, snapshot, flight = self._screen, self.layout, self.snapshot, self.playback.flight
        self.pose = pose = self.playback.tick(elapsed)
        screen.fill(palette.PAGE)
        readouts.draw_header(screen, layout.header, self._config, self._mode, snapshot)
        if not (flight and pose and self.viewport.draw(screen, layout.view, flight, pose, elapsed)):
            charts.card(screen, layout.view, "")
            write(screen, "Preparing the view…", 16, palette.MUTED, center=layout.view.center)
        if flight and pose:
            self._plan.draw(screen, layout.plan, flight, pose)
            readouts.draw_drone(screen, layout.readout, flight, pose)
            charts.draw_altitude(screen, layout.charts[0], flight, pose)
        if self._mode == TRAINING:
            curves = snapshot.curves if snapshot and snapshot.curves else _NO_CURVES
            charts.draw_success(screen, layout.charts[1], curves)
            charts.draw_return(screen, layout.charts[2], curves)
        self.panel.label("pause", "Resume" if self.playback.paused else "Pause")
        self.panel.label("record", "End recording" if snapshot and "recorded_steps" in snapshot.figures else "Record")
        self.panel.draw(screen, elapsed)
        if snapshot and self._mode != TRAINING:
            readouts.draw_tally(screen, self.panel.free, self._mode, snapshot)
        self._draw_status()
        readouts.draw_keys(screen, layout.keys, self._mode)
        if self.shows_help:
            readouts.draw_help(screen, self._mode)

    def close(self) -> None:
        self._background.shutdown()

    def _place(self) -> None:
        self._size = self._screen.size
        self.layout = lay_out(self._size, self._mode)
        self.panel.place(self.layout.panel, self._size)

    def _draw_status(self) -> None:
        screen, view, line = self._screen, self.layout.view, self.layout.message
        text, is_error = self.message
        badge = f"{self.viewport.rig.view} camera  ·  {self.playback.speed:g}× speed"
        readouts.draw_badge(screen, badge, 12, palette.TEXT, topleft=(view.x + 8, view.y + 8))
        if self.snapshot and (steps := self.snapshot.figures.get("recorded_steps")) is not None:
            readouts.draw_badge(
                screen, f"Recording  {steps:,.0f} steps", 12, palette.CRASH, topright=(view.right - 8, view.y + 8)
            )
        if self.is_quitting or self.playback.paused:
            state = "Saving, then closing…" if self.is_quitting else "Paused"
            readouts.draw_badge(screen, state, 16, palette.TRAIL, midtop=(view.centerx, view.y + 8))
        colour = palette.CRASH if is_error else palette.TEXT
        write(screen, fitted(text, 13, line.w - 8), 13, colour, midleft=(line.x + 4, line.centery))
        if is_error and time.monotonic() - self._message_at < _ERROR_SECONDS:
            words = font(14).render(text.replace("\0", "")[:600], True, palette.TEXT, wraplength=view.w - 48)
            place = words.get_rect(midbottom=(view.centerx, view.bottom - 20))
            pygame.draw.rect(screen, "#7f1d1d", place.inflate(24, 16), border_radius=6)
            screen.blit(words, place)


def _save_plots(snapshot: Snapshot, flight: Flight, window: pygame.Surface) -> Message:
    from uavel.render import plots  # Matplotlib is slow to import

    folder = snapshot.folder / "plots"
    try:
        name = f"saved_{len(list(folder.glob('saved_*_window.png'))) + 1:03d}"
        while any(folder.glob(f"{name}_*")):
            name += "b"
        plots.save_flight_plots(flight, folder, name)
        if snapshot.curves:
            plots.save_learning_curves(snapshot.curves, folder / f"{name}_learning.png")
        with replacing(folder / f"{name}_window.png") as file:
            Image.frombytes("RGB", window.size, pygame.image.tobytes(window, "RGB")).save(file, "PNG")
    except OSError as error:
        return Message(f"The plots were not saved: {error}", True)
    return Message(f"Saved the plots as {folder / name}_*.png", False)
