"""The calls about the server, its clock, its weather and its objects."""

import math
from pathlib import Path

import numpy as np
import regex

from uavel.errors import InputError
from uavel.hal.airsim import ned
from uavel.hal.airsim.client import SENT_VOXELS
from uavel.hal.airsim.ned import Struct
from uavel.hal.airsim.settings import MAX_VEHICLES, MAX_WIND, Settings
from uavel.server.arguments import Pose, RefusalError, Vector, sane
from uavel.server.dispatch import Calls
from uavel.server.simulation import Simulation
from uavel.server.voxels import airsim_binvox
from uavel.storage import replacing
from uavel.world import shapes

MAX_STEP = 60.0  # simulated seconds in one call
_FRAME = 1 / 60
_RAIN = 0
_LONGEST_PATTERN = 200
# Large counted repeats take memory to compile. Flags, recursion and fuzzy matches are not in AirSim's syntax.
_REFUSED_IN_PATTERNS = regex.compile(r"\{(?!\d{1,2}(,\d{0,2})?\})|\{.*\{|\(\?[^:=!]", regex.DOTALL)


class WorldCalls(Calls):
    def __init__(self, simulation: Simulation, settings_text: str, jitter: float, output: Path) -> None:
        super().__init__(simulation)
        self._text, self._jitter, self._output = settings_text, jitter, output.resolve()
        self._written: set[Path] = set()

    def ping(self) -> bool:
        return True

    def getServerVersion(self) -> int:
        return 1

    def getMinRequiredClientVersion(self) -> int:
        return 1

    def getSettingsString(self) -> str:
        return self._text

    def listVehicles(self) -> list[str]:
        return list(self._simulation.vehicles)

    def reset(self) -> None:
        self._simulation.reset()

    def simPause(self, is_paused: bool) -> None:
        self._simulation.is_paused = is_paused

    def simIsPaused(self) -> bool:
        return self._simulation.is_paused

    def simContinueForTime(self, seconds: float) -> None:
        """It takes no longer than the arithmetic does, and leaves the world paused."""
        simulation = self._simulation
        (simulated,) = sane(seconds * simulation.settings.clock_speed, largest=MAX_STEP)
        simulation.is_paused = True
        simulation.advance(max(simulated, 0) * simulation.random.uniform(1 - self._jitter, 1 + self._jitter))

    def simContinueForFrames(self, frames: int) -> None:
        self.simContinueForTime(frames * _FRAME)

    def simSetWind(self, wind: Vector) -> None:
        self._simulation.wind = sane(*wind.ours, largest=MAX_WIND)

    def simEnableWeather(self, is_enabled: bool) -> None:
        self._simulation.has_weather = is_enabled

    def simSetWeatherParameter(self, parameter: int, value: float) -> None:
        """Rain affects depth and lidar. The other kinds of weather are only a look, which this world has none of."""
        if parameter == _RAIN:
            self._simulation.rain = min(max(sane(value)[0], 0.0), 1.0)

    def simSetTimeOfDay(
        self, is_enabled: bool, start: str, is_dst: bool, speed: float, interval: float, move_sun: bool
    ) -> None:
        """Accepted, so that scripts run. The sun here stands still."""

    def simListSceneObjects(self, pattern: str) -> list[str]:
        names = ["Ground", *self._simulation.level.names, *self._simulation.vehicles]
        if len(pattern) > _LONGEST_PATTERN or _REFUSED_IN_PATTERNS.search(pattern):
            raise RefusalError("The pattern is too large, or not ECMAScript")
        try:
            return [name for name in names if regex.fullmatch(pattern, name, timeout=1 / len(names) + 1e-3)]
        except (regex.error, TimeoutError) as error:
            raise RefusalError(f"The pattern cannot be used: {error}") from None

    def simGetObjectPose(self, name: str) -> Struct:
        """From PlayerStart, which is the world file's origin. NaN for a name that is not there."""
        level = self._simulation.level
        if vehicle := self._simulation.vehicles.get(name):
            return ned.pose(*vehicle.shown)
        if name in level.names:
            return ned.pose(level.shapes[level.names.index(name), shapes.CENTRE], np.eye(3))
        ground = ned.pose(np.array([0, 0, level.ground]), np.eye(3))
        return (
            ground if name == "Ground" else {part: dict.fromkeys(values, math.nan) for part, values in ground.items()}
        )

    def simAddVehicle(self, name: str, kind: str, pose: Pose, pawn_path: str) -> bool:
        """It has the default sensors only."""
        simulation = self._simulation
        if (
            kind.lower() != "simpleflight"
            or name in ("", *simulation.vehicles)
            or len(simulation.vehicles) >= MAX_VEHICLES
        ):
            return False
        x, y, z = pose.position.ours * ned.FLIP
        yaw = -math.degrees(ned.angles_of(pose.orientation.ours)[2])
        stated = {"VehicleType": kind, "X": x, "Y": y, "Z": z, "Yaw": yaw}
        try:
            simulation.add(name, Settings.model_validate({"Vehicles": {name: stated}}).Vehicles[name])
        except InputError:
            return False
        return True

    def uavelGetVoxelGrid(self, centre: Vector, x: int, y: int, z: int, cell: float) -> bytes:
        """Not one of AirSim's calls."""
        return airsim_binvox(self._simulation.level, centre.ours, (x, y, z), cell)

    def simCreateVoxelGrid(self, centre: Vector, x: int, y: int, z: int, cell: float, file: str) -> bool:
        try:
            path = (self._output / file).resolve()
            if path.parent != self._output or path.suffix != ".binvox":
                raise RefusalError(
                    f"Give a plain name that ends in .binvox, for uavel serve's output folder, or call {SENT_VOXELS}"
                )
            if path.exists() and path not in self._written:
                raise RefusalError(f"{path.name} is in the output folder already. Give another name")
            content = self.uavelGetVoxelGrid(centre, x, y, z, cell)
            self._output.mkdir(parents=True, exist_ok=True)
            with replacing(path) as target:
                target.write(content)
        except OSError, ValueError:
            return False
        self._written.add(path)
        return True
