"""The AirSim backend: a few vehicles in one level, behind the same protocol as the analytic backend."""

import contextlib
import dataclasses
import math

import numpy as np

from uavel.config.schema import Config
from uavel.errors import SimulatorError
from uavel.hal.airsim import ned
from uavel.hal.airsim.binning import Binning
from uavel.hal.airsim.client import Motion, Scan
from uavel.hal.airsim.connector import Attached, Connector
from uavel.hal.airsim.fleet import Fleet, at_rest
from uavel.hal.airsim.overlay import Overlay
from uavel.hal.airsim.rpc import LinkError
from uavel.hal.airsim.survey import Survey
from uavel.hal.analytic.weather import blow
from uavel.hal.backend import COMMAND_SIZE, Goals, Readings, Surroundings
from uavel.hal.course import Assignments
from uavel.hal.platform import blank_sensors, limited, platform_for
from uavel.kernels import Array
from uavel.storage import State
from uavel.world.missions import APART, Mission
from uavel.world.world import Scene, World

_FAULTS_TO_RELAUNCH, _MOST_FAULTS = 3, 12  # in a row, with no good step or probe between them
_STALE_SCAN = 0.5e9  # ns
_URGE, _STILL = 0.3, 1e-6  # a frozen drone is told to change speed by this many m/s, and moves under this many m
_PARKING = 3.0  # m between the ceiling and each vehicle that waits above it


class AirSimBackend:
    def __init__(self, config: Config, world: World, drones: int, surroundings: Surroundings) -> None:
        drones = min(drones, config.vehicles - config.vehicles % config.team)
        self.platform = platform_for(config, drones, world.bounds, is_exclusive=True)
        self._config, self._weather, self._say = config, world.file.weather, surroundings.say
        self._survey = Survey(world, config.drone.radius)
        self._survey.missions.check_reach(config.drone.max_speed)
        self._overlay = Overlay(config, world, self.platform)
        self._gusts, self._random = np.zeros((1, 3)), np.random.default_rng([config.seed, 1])

        self._time = 0  # ns on the simulator's clock
        self._positions, self._velocities = np.zeros((drones, 3)), np.zeros((drones, 3))
        self._rotations = np.tile(np.eye(3), (drones, 1, 1))
        self._ranges = np.zeros((drones, config.lidar.rays), np.float32)
        self._sensors = blank_sensors(config, drones)
        self._assignments = Assignments(drones)
        self._flying = np.zeros(drones, bool)  # in an episode that the simulator has not lost
        self._faults = 0
        self._probed: dict[bytes, float] = {}  # room by place, so that a fault does not undo a reset's search

        self._connector = Connector(config, surroundings)
        try:
            self._take_over(self._connector.connect())
        except BaseException:
            self._connector.close()
            raise

    def reset(self, mask: Array, seeds: Array) -> tuple[Readings, Goals]:
        while True:
            try:
                self._reset(mask, seeds)
                self._probed.clear()
                break
            except LinkError as error:
                self._recover(error)
        calm = np.zeros(len(mask), bool)
        return self._readings(calm, np.zeros(len(mask)), calm), self._assignments.goals()

    def step(self, commands: Array, active: Array) -> Readings:
        commands = limited(commands, self.platform)
        collided, elapsed = np.zeros(len(active), bool), np.zeros(len(active))
        done, self._flying = np.flatnonzero(self._flying & ~active), self._flying & active
        if self._flying.any():
            try:
                for drone in done.tolist() if self.platform.team > 1 else ():
                    self._park(drone)
                self._step(commands, collided, elapsed)
                self._faults = 0
            except LinkError as error:
                self._recover(error)
        return self._readings(collided & self._flying, elapsed * self._flying, active & ~self._flying)

    def scene(self, drone: int) -> Scene:
        return dataclasses.replace(self._survey.scene(), sudden=self._overlay.traffic.sudden(drone))

    def changing(self, drone: int) -> Array:
        return self._overlay.traffic.changing(drone)

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """A level cannot be put back as it was."""

    def close(self) -> None:
        with contextlib.suppress(LinkError):
            if self._weather.wind or self._weather.gusts:
                self._fleet.client.set_wind(np.zeros(3))
            self._fleet.release()
        self._fleet.client.close()
        self._connector.close()

    def _take_over(self, attached: Attached) -> None:
        while True:
            try:
                self._fleet = Fleet(attached, self._config, self.platform.drones)
                self._binnings = [Binning(self._config.lidar, own.lidar_step) for own in self._fleet.equipment]
                if self._weather.wind:
                    attached.client.set_wind(np.array(self._weather.wind))
                if self._weather.rain:
                    attached.client.set_rain(self._weather.rain)
                return
            except LinkError as error:
                attached.client.close()
                attached = self._reconnect(error)

    def _recover(self, error: LinkError) -> None:
        self._flying[:] = False
        self._fleet.client.close()
        self._take_over(self._reconnect(error))

    def _reconnect(self, error: LinkError) -> Attached:
        self._faults += 1
        if self._faults >= _MOST_FAULTS:
            raise SimulatorError(f"The simulator failed {self._faults} times in a row. The last time, {error}.")
        self._say(f"The simulator failed: {error}. The episode is cut short, and the link is made again.")
        return self._connector.reconnect(relaunch=self._faults % _FAULTS_TO_RELAUNCH == 0)

    def _reset(self, mask: Array, seeds: Array) -> None:
        fleet = self._fleet
        self._flying &= ~mask
        is_whole = not self._flying.any()
        for team in np.flatnonzero(mask).reshape(-1, self.platform.team):
            missions = []
            for drone in team.tolist():
                if is_whole:
                    fleet.reset()
                with fleet.holding_all_but(drone):
                    missions.append(self._start(drone, int(seeds[drone]), is_whole))
                self._flying[drone], is_whole = True, False
            for drone in team[:-1].tolist():  # they looked before the rest had come
                with fleet.holding_all_but(drone):
                    self._sense(drone, *fleet.visit(drone, fleet.motion(drone))[:2])
            if self._overlay.traffic.obstacles:
                self._overlay.traffic.begin(team[0], self._survey.missions.plans(int(seeds[team[0]]), missions))
            self._overlay.cover(team, self._positions, self._rotations, self._ranges, self._sensors)
        self._time = fleet.motion(0).time
        fleet.restart_clock(self._time)

    def _start(self, drone: int, seed: int, may_reset: bool) -> Mission:
        fleet, radius, has_probed = self._fleet, self.platform.radius, False

        def is_clear(place: Array, room: float) -> bool:
            nonlocal has_probed
            if (np.linalg.norm(self._positions[self._flying] - place, axis=1) < APART * radius).any():
                return False
            if (key := place.tobytes()) not in self._probed:
                _, scan, touched = fleet.visit(drone, at_rest(place, np.eye(3)))
                self._survey.note(scan.points)
                self._probed[key] = 0.0 if touched or scan.is_blocked else self._survey.room_around(place, scan.points)
                has_probed, self._faults = True, 0
            return self._probed[key] >= room

        mission = self._survey.mission(seed, is_clear)
        start = at_rest(self._beside_others(mission.start), ned.mounting(0, 0, -math.degrees(mission.heading)))
        if not may_reset:
            fleet.steady(drone, start)
        elif has_probed:
            fleet.reset()
        speed = min(mission.speed, self.platform.max_speed)
        motion, scan, _ = fleet.visit(drone, start._replace(velocity=speed * start.rotation[:, 0]))
        self._sense(drone, motion, scan)
        self._assignments.assign(drone, mission)
        return mission._replace(start=motion.position)

    def _park(self, drone: int) -> None:
        """A drone leaves its team's world when its episode ends."""
        place = np.array([*self._positions[drone, :2], self.platform.bounds[1, 2] + _PARKING * (1 + drone)])
        self._fleet.place(drone, at_rest(place, np.eye(3)))

    def _beside_others(self, start: Array) -> Array:
        """A stated start may be taken: the vehicles share one level. The next free place above it stands in."""
        gap = APART * self.platform.radius
        while (np.linalg.norm(self._positions[self._flying] - start, axis=1) < 0.9 * gap).any():
            start = start + np.array([0, 0, gap])
        return start

    def _step(self, commands: Array, collided: Array, elapsed: Array) -> None:
        fleet, platform, drones = self._fleet, self.platform, np.flatnonzero(self._flying)
        if self._weather.gusts:
            blow(self._gusts, self._weather.gusts, platform.period, self._random)
            fleet.client.set_wind(self._gusts[0] + (self._weather.wind or 0))
        fleet.command(
            {drone: commands[drone] if flying else np.zeros(COMMAND_SIZE) for drone, flying in enumerate(self._flying)}
        )
        first = fleet.advance(platform.period, self._time)
        paths = np.stack([self._positions, self._positions], axis=1)
        for drone in drones.tolist():
            motion = fleet.motion(drone) if drone else first
            collided[drone], elapsed[drone] = fleet.has_collided(drone), (first.time - self._time) / 1e9
            scan, is_urged = fleet.scan(drone, motion), math.dist(commands[drone, :3], self._velocities[drone]) > _URGE
            is_frozen = is_urged and math.dist(motion.position, self._positions[drone]) < _STILL
            if (is_frozen and not collided[drone]) or not fleet.obeys(drone):
                raise LinkError(f"{fleet.equipment[drone].vehicle} has stopped obeying")
            if motion.time - scan.time > _STALE_SCAN:
                raise LinkError("the lidar does not refresh")
            self._sense(drone, motion, scan)
        self._time, paths[:, 1] = first.time, self._positions
        stopped = self._overlay.sweep(drones, paths, float(elapsed.max()))
        collided |= stopped
        self._positions[stopped] = paths[stopped, 1]
        self._overlay.cover(drones, self._positions, self._rotations, self._ranges, self._sensors)

    def _sense(self, drone: int, motion: Motion, scan: Scan) -> None:
        """A scan is up to 0.1 s old, so its points are measured again from where the drone is now."""
        self._positions[drone], self._velocities[drone] = motion.position, motion.velocity
        self._rotations[drone] = motion.rotation
        self._ranges[drone] = (
            0 if scan.is_blocked else self._binnings[drone].ranges((scan.points - motion.position) @ motion.rotation)
        )
        self._survey.note(scan.points[::3])
        for kind, value in self._fleet.sensors(drone).items():
            self._sensors[kind][drone] = value

    def _readings(self, collided: Array, elapsed: Array, lost: Array) -> Readings:
        state = (self._positions, self._velocities, self._rotations, self._ranges)
        position, velocity, rotation, ranges = (array.copy() for array in state)
        sensors = {kind: values.copy() for kind, values in self._sensors.items()}
        return Readings(position, velocity, rotation, ranges, collided, elapsed, lost, sensors)
