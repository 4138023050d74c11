"""`uavel serve` as a session of the one loop, so that the window and Ctrl-C work as they do in every mode."""

import contextlib
import math
import time
from pathlib import Path
from typing import Any

import numpy as np

from uavel.config.schema import Config
from uavel.config.tuning import Value
from uavel.engine.flight import MATE, Flight, Frames
from uavel.engine.link import Command, Link, Snapshot
from uavel.engine.loop import run_loop
from uavel.engine.modes import Result
from uavel.engine.setup import open_world
from uavel.errors import InputError
from uavel.hal.airsim.needs import settings_text
from uavel.hal.airsim.settings import parse_settings, read_settings_text
from uavel.hal.platform import platform_for
from uavel.server.camera_calls import CameraCalls
from uavel.server.dispatch import Dispatcher
from uavel.server.flight_calls import FlightCalls
from uavel.server.sensor_calls import SensorCalls
from uavel.server.simulation import Simulation
from uavel.server.sockets import Listener
from uavel.server.state_calls import StateCalls
from uavel.server.world_calls import WorldCalls
from uavel.world.world import Scene

_WAIT = 0.005  # s
_CATCH_UP = 0.1  # s of wall time, at most, made up in one go
_FRAME_SECONDS, _MOST_FRAMES, _JUMP = (0.05, 12_000, 3.0)  # of the flight on show; a jump, in m, starts a new one


class Serving:
    finished = is_waiting = False

    def __init__(self, config: Config, is_watched: bool) -> None:
        self.config, self._is_watched, world = config, is_watched, open_world(config)
        self.changing, own = world.file.changing, config.backend.settings
        text = read_settings_text(Path(own)) if own else settings_text(config)
        settings = parse_settings(text, own or "settings.json")
        kinds = {vehicle.VehicleType.lower() for vehicle in settings.Vehicles.values()}
        if settings.SimMode not in ("", "Multirotor") or kinds != {"simpleflight"}:
            raise InputError(f'{own}: only "SimMode": "Multirotor", with "SimpleFlight" vehicles, can be served.')
        self.simulation = simulation = Simulation(config, world, settings)
        self.dispatch = Dispatcher(
            WorldCalls(simulation, text, config.serve.jitter, Path(config.output).expanduser()),
            FlightCalls(simulation),
            StateCalls(simulation),
            SensorCalls(simulation, config.sensors.noise),
            CameraCalls(simulation),
        )
        self._platform, self._flights = platform_for(config, 1, world.bounds), -1
        self._warm_up()
        self._new_flight()
        self.listener = Listener(config.backend.host, config.backend.port, self.dispatch)
        self._ticked = time.monotonic()

    def advance(self) -> None:
        simulation, was_paused = self.simulation, self.simulation.is_paused
        self.listener.serve(_WAIT)
        now = time.monotonic()
        if not (was_paused or simulation.is_paused):
            simulation.advance(min(now - self._ticked, _CATCH_UP) * simulation.settings.clock_speed)
        self._ticked = now
        if self._is_watched and (simulation.now - self._began) / 1e9 >= self._frames.seconds + _FRAME_SECONDS:
            self._add_frame()

    def handle(self, command: Command) -> None:
        """Its clients fly it."""

    def retune(self, config: Config, changes: dict[str, Value]) -> None:
        self.config = config

    def snapshot(self) -> Snapshot:
        figures = {
            "calls": self.listener.calls,
            "clients": len(self.listener.clients),
            "vehicles": len(self.simulation.vehicles),
        }
        flight = Flight(self._flights, self._platform, self._scene, None, self._frames.rows, None)
        return Snapshot(self.config, Path(self.config.output).expanduser(), figures, flight)

    def save(self) -> str:
        return "A server has nothing to save."

    def finish(self) -> dict[str, Any]:
        return {"mode": "serve", "calls": self.listener.calls}

    def close(self) -> None:
        self.listener.close()

    def _warm_up(self) -> None:
        """Compiles the kernels before the port opens, so that no client's first call runs out of time."""
        calls: dict[str, list[Any]] = {
            "enableApiControl": [True, ""],
            "moveByVelocity": [0, 0, 1, 1, 0, {}, ""],
            "simGetImage": ["0", 0, "", False],
        }
        for name, arguments in calls.items():
            self.dispatch(name, arguments, lambda error, result: None)
        self.simulation.advance(0.5)
        self.simulation.reset()
        self.simulation.advance(0.5)  # the drop at spawn

    def _new_flight(self) -> None:
        scene = self.simulation.level.scene
        self._scene = Scene(scene.bounds, scene.shapes, scene.grid)
        self._frames, self._began = Frames(self._platform, len(self.simulation.vehicles) - 1), self.simulation.now
        self._flights += 1
        self._add_frame()

    def _add_frame(self) -> None:
        simulation, platform, frames = self.simulation, self._platform, self._frames
        (vehicle, *others), seconds = simulation.vehicles.values(), (simulation.now - self._began) / 1e9
        if len(frames.rows):
            allowed = _JUMP + float(np.linalg.norm(vehicle.velocity)) * (seconds - frames.seconds)
            is_stale = len(frames.rows) >= _MOST_FRAMES or len(others) != frames.rows["mates"].shape[1]
            if is_stale or math.dist(vehicle.position, frames.position) > allowed:
                return self._new_flight()
        rotation = vehicle.rotation
        ranges = simulation.level.cast(
            vehicle.position, rotation, platform.rays, platform.lidar_range, simulation.others(vehicle)
        )
        mates = np.array([(other.position, other.rotation, 0) for other in others], MATE)
        motion = {"position": vehicle.position, "velocity": vehicle.velocity, "rotation": rotation}
        return frames.add(time=seconds, ranges=ranges, mates=mates, **motion)


def serve(config: Config, link: Link) -> Result:
    with contextlib.closing(Serving(config, link.is_watched)) as serving:
        names = ", ".join(serving.simulation.vehicles)
        link.say(
            f"Serving {Path(config.environment).stem} at {config.backend.host}:{config.backend.port}, with {names}."
        )
        if serving.changing:
            link.say(
                f"Its {serving.changing} changing obstacles are not served: UAVEL's AirSim backend adds them itself."
            )
        run_loop(serving, link, None)
        last = serving.snapshot()
        return Result(last.folder, serving.finish(), last)
