"""The sensors that `task.inputs` names, as a policy sees them: values of about ±1, and images of bytes."""

import numpy as np

from uavel.config.schema import Config
from uavel.cores import spread
from uavel.hal.backend import GRAVITY, Platform, Readings
from uavel.hal.vectors import length, turned
from uavel.kernels import Array, kernel
from uavel.storage import State
from uavel.tasks import footprints, trail
from uavel.tasks.corridors import corridor_count, corridor_directions, free_lengths
from uavel.tasks.recall import SECTORS, Recall
from uavel.tasks.sides import CENTRE, GAIN, HALF_ROOM, SIDES, pressures

_SIZES = {"imu": 6, "gps": 3, "barometer": 1, "magnetometer": 3}
_CHANNELS = {"depth": 1, "color": 3, "segmentation": 3}
_NO_NEWS = (None, np.zeros(0, bool))


def sensed_size(config: Config) -> int:
    task = config.task
    lidar = corridor_count(task.corridors) if task.has_corridors else config.lidar.rays
    lidar += (len(SIDES) + trail.SIZE) * task.is_surround + len(footprints.PLACES) * task.has_footprints
    return sum((_SIZES | {"lidar": lidar}).get(name, 0) for name in task.inputs) + SECTORS * task.recalls


def image_shape(config: Config) -> tuple[int, int, int] | None:
    channels = sum(_CHANNELS[name] for name in config.task.images)
    return (config.camera.height, config.camera.width, channels) if channels else None


class Senses:
    def __init__(self, config: Config, platform: Platform) -> None:
        self._config, self._platform = config.task, platform
        self._images, self._instruments = config.task.images, [name for name in _SIZES if name in config.task.inputs]
        self._corridors = corridor_directions(config.task.corridors)
        self._lengths = np.zeros((platform.drones, corridor_count(config.task.corridors)), np.float32)
        self._sides = np.zeros((platform.drones, len(SIDES)), np.float32)
        self._news: tuple[Readings | None, Array] = _NO_NEWS  # the next readings to observe, and whose have changed
        self._ground = np.zeros(platform.drones)  # the barometer's altitude there
        self._recall = Recall(config, platform) if config.task.recalls else None
        self._trail = trail.Trail(platform) if config.task.is_surround else None
        self._footprints = footprints.Footprints(platform, config.task.scale) if config.task.has_footprints else None
        self._memories = [each for each in (self._recall, self._trail, self._footprints) if each]

    def begin(self, mask: Array, readings: Readings) -> None:
        """A barometer is zeroed before each flight."""
        self._news = (readings, mask)
        if "barometer" in self._instruments:
            height = readings.position[mask, 2] - self._platform.bounds[0, 2]
            self._ground[mask] = readings.sensors["barometer"][mask, 0] - height
        for memory in self._memories:
            memory.begin(mask, readings)

    def note(self, mask: Array, readings: Readings) -> None:
        """Call it after each step, for those who flew it."""
        self._news = (readings, mask)
        for memory in self._memories:
            memory.note(mask, readings)

    def values(self, readings: Readings, heading: Array) -> list[Array]:
        lidar = self._lidar(readings, heading) if "lidar" in self._config.inputs else []
        recalled = [self._closeness(self._recall.distances(readings))] if self._recall else []
        return (
            lidar + recalled + [self._instrument(name, readings.sensors[name], heading) for name in self._instruments]
        )

    def image(self, readings: Readings) -> Array | None:
        """[drones, rows, columns, channels]. Depth is 255 at the lens, and half of that at `task.scale`."""
        sensors, scale = readings.sensors, np.float32(self._config.scale)
        parts = [_as_closeness(sensors[name], scale) if name == "depth" else sensors[name] for name in self._images]
        return np.concatenate(parts, axis=3) if len(parts) > 1 else next(iter(parts), None)

    def free_lengths(self, readings: Readings, heading: Array, directions: Array) -> Array:
        lengths = np.empty((len(heading), directions.shape[1] + 1), np.float32)
        self._measure(np.arange(len(heading)), readings, heading, directions, lengths)
        return lengths

    def state(self) -> State:
        state: State = {"ground": self._ground.copy()}
        state |= {"trail": self._trail.sums.copy()} if self._trail else {}
        state |= {"footprints": self._footprints.marks.copy()} if self._footprints else {}
        return state | ({"recalled": self._recall.points.copy()} if self._recall else {})

    def restore(self, state: State) -> None:
        self._ground[:] = state["ground"]
        if self._trail:
            self._trail.sums[:] = state["trail"]
        if self._footprints:
            self._footprints.marks[:] = state["footprints"]
        if self._recall:
            self._recall.points[:] = state["recalled"]

    def _lidar(self, readings: Readings, heading: Array) -> list[Array]:
        config, platform = self._config, self._platform
        if config.observation == "paper":
            return [readings.ranges / platform.lidar_range]
        if not config.has_corridors:
            return [self._closeness(readings.ranges)]
        (noted, changed), self._news = self._news, _NO_NEWS
        drones = changed.nonzero()[0] if noted is readings else np.arange(len(heading))
        self._measure(drones, readings, heading, self._corridors, self._lengths)
        corridors = config.scale / (config.scale + self._lengths)
        if not self._trail:
            return [corridors]
        scan = (readings.ranges, platform.rays, readings.rotation, heading)
        pressures(drones, *scan, platform.radius, HALF_ROOM * config.margin, self._sides)
        values = [(np.concatenate([corridors, self._sides], axis=1) - CENTRE) * GAIN, self._trail.values(heading)]
        return values + ([self._footprints.values(drones, heading)] if self._footprints else [])

    def _measure(self, drones: Array, readings: Readings, heading: Array, directions: Array, lengths: Array) -> None:
        platform = self._platform
        scan = (readings.ranges, platform.rays, readings.rotation, readings.velocity, heading, directions)
        sizes = (platform.lidar_range, platform.radius + self._config.margin / 10)
        spread(lambda part: free_lengths(part, *scan, *sizes, lengths), drones, 5e-9 * platform.rays.shape[1])

    def _closeness(self, distances: Array) -> Array:
        return self._config.scale / (self._config.scale + np.maximum(distances - self._platform.radius, 0))

    def _instrument(self, name: str, values: Array, heading: Array) -> Array:
        """A fix on the globe says nothing of an unknown world, so GPS gives its velocity."""
        if name == "imu":
            return np.column_stack([values[:, :3] / GRAVITY - (0, 0, 1), values[:, 3:] / 2]).clip(-3, 3)
        if name == "gps":
            return turned(values[:, 3:], -heading) / self._platform.max_speed
        if name == "barometer":
            return np.tanh((values[:, :1] - self._ground[:, None]) / (4 * self._config.scale))
        return values / np.maximum(length(values), 1e-9)[:, None]


@kernel
def _as_closeness(depths: Array, scale: np.float32) -> Array:
    flat, levels = depths.ravel(), np.empty(depths.size, np.uint8)
    for pixel in range(len(flat)):
        levels[pixel] = np.int32(np.float32(255) * scale / (scale + max(flat[pixel], np.float32(0))) + np.float32(0.5))
    return levels.reshape(depths.shape[0], depths.shape[1], depths.shape[2], 1)
