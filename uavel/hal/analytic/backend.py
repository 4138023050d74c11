"""The analytic backend: any number of drones, alone or in teams, each in a world of its own."""

import math

import numpy as np

from uavel.config.learning import RandomizeConfig
from uavel.config.schema import Config
from uavel.hal.analytic import body, quadrotor
from uavel.hal.analytic.point_mass import fly_point_masses
from uavel.hal.analytic.sensors import Sensors
from uavel.hal.analytic.weather import blow, rained_on
from uavel.hal.backend import COMMAND_SIZE, Goals, Readings
from uavel.hal.course import Assignments
from uavel.hal.platform import POINT_MASS_STEP, limited, platform_for
from uavel.kernels import Array
from uavel.storage import State
from uavel.world.missions import Mission, Missions
from uavel.world.traffic import Traffic
from uavel.world.world import Scene, World

_QUADROTOR_LEG = 0.1  # s; the true path strays under 1 cm from a straight leg this long
_SAVED = ("seeds", "bodies", "traits", "gusts", "held", "ranges", "measured_velocity")


class AnalyticBackend:
    def __init__(self, config: Config, world: World, drones: int, randomize: RandomizeConfig) -> None:
        self.platform = platform_for(config, drones, world.bounds)
        self._world, self._randomize = world, randomize
        self._missions = Missions(world, drones, config.drone.radius, config.team)
        self._traffic = Traffic(world, drones, config.team, config.drone.radius)
        self._missions.check_reach(config.drone.max_speed)
        self._sensors, self._weather = Sensors(config, world, self._missions, self._traffic, drones), world.file.weather
        self._setting = f"{drones} in {world.fingerprint()}, {config.sensed} {config.camera}"
        self._setting += f", in teams of {config.team}" * (config.team > 1)
        self._fit = quadrotor.Fit()
        self._noise = np.random.default_rng([config.seed, 1])
        leg = _QUADROTOR_LEG if self.platform.commands_velocity else POINT_MASS_STEP
        self._paths = np.zeros((drones, math.ceil(self.platform.period / leg - 1e-9) + 1, 3))

        self._seeds = np.zeros(drones, np.uint64)
        self._bodies = np.zeros((drones, body.SIZE))
        self._traits = np.zeros((drones, len(body.NOMINAL)))
        self._gusts = np.zeros((drones, 3))
        self._held = np.zeros((drones, COMMAND_SIZE))
        self._ranges = np.zeros((drones, config.lidar.rays), np.float32)
        self._measured_velocity = np.zeros((drones, 3))
        self._rotations = np.zeros((drones, 3, 3))
        self._assignments = Assignments(drones)

    def reset(self, mask: Array, seeds: Array) -> tuple[Readings, Goals]:
        drones = np.flatnonzero(mask)
        spread, latency = self._randomize.dynamics, self._randomize.latency
        self._seeds[drones] = seeds[drones]
        self._bodies[drones], self._held[drones], self._traits[drones] = 0, 0, body.NOMINAL
        for first in drones[:: self.platform.team].tolist():
            self._start(first)
        self._traffic.place(drones, self._bodies[:, body.POSITION])
        if spread or latency:
            low, high = (1 - spread,) * 3 + (0,), (1 + spread,) * 3 + (latency,)
            self._traits[drones, body.DRAWN] = self._noise.uniform(low, high, (len(drones), len(low)))
        thrust = self._traits[drones, body.THRUST]
        self._bodies[drones, body.CLIMB_INTEGRAL] = quadrotor.hover_integral(self._fit, thrust)
        self._sense(drones, self._bodies[:, body.VELOCITY])
        return self._at_rest()

    def step(self, commands: Array, active: Array) -> Readings:
        platform, drones = self.platform, active.nonzero()[0]
        commands = limited(commands, platform)
        self._paths[:, 0], velocities = self._bodies[:, body.POSITION], self._bodies[:, body.VELOCITY].copy()
        if self._weather.gusts:
            blow(self._gusts, self._weather.gusts, platform.period, self._noise)
        if self._weather.gusts or self._weather.wind:
            self._traits[:, body.WIND] = self._gusts + (self._weather.wind or 0)
        flight = (self._bodies, self._traits, drones, self._held, commands, platform.period)
        if platform.commands_velocity:
            quadrotor.fly_quadrotors(*flight, self._fit, self._paths)
        else:
            fly_point_masses(*flight, platform.max_speed, self._paths)
        self._held = commands
        collided = np.zeros(platform.drones, bool)
        bumped = False if self._traffic.is_empty else self._traffic.fly(drones, self._paths, platform.period)
        self._missions.geometry.sweep(self._missions.slots, drones, self._paths, platform.radius, collided)
        self._bodies[drones, body.POSITION] = self._paths[drones, -1]
        collided |= bumped
        self._sense(drones, velocities)
        return self._readings(collided, active * platform.period)

    def scene(self, drone: int) -> Scene:
        shapes = self._missions.geometry.shapes(self._missions.slots[drone])
        return Scene(self._world.bounds, shapes, self._world.grid, sudden=self._traffic.sudden(drone))

    def changing(self, drone: int) -> Array:
        return self._traffic.changing(drone)

    def state(self) -> State:
        arrays: State = {name: getattr(self, f"_{name}").copy() for name in _SAVED}
        sensors = {name: values.copy() for name, values in self._sensors.values.items()}
        arrays |= {} if self._traffic.is_empty else {"traffic": self._traffic.state()}
        return arrays | {"sensors": sensors, "noise": self._noise.bit_generator.state, "setting": self._setting}

    def restore(self, state: State) -> tuple[Readings, Goals] | None:
        if state.get("setting") != self._setting:
            return None
        self._noise.bit_generator.state = state["noise"]
        self._seeds[:] = state["seeds"]
        for first in range(0, self.platform.drones, self.platform.team):
            self._start(first)  # obstacles and goals follow from the seeds
        if not self._traffic.is_empty:
            self._traffic.restore(state["traffic"])
        for name in _SAVED:
            getattr(self, f"_{name}")[:] = state[name]
        for name, values in self._sensors.values.items():
            values[:] = state["sensors"][name]
        body.fill_rotations(self._bodies, np.arange(self.platform.drones), self._rotations)
        return self._at_rest()

    def close(self) -> None:
        """It holds nothing but memory."""

    def _start(self, first: int) -> None:
        """Of a whole team."""
        team: list[Mission] = []
        for drone in range(first, first + self.platform.team):
            team.append(mission := self._missions.draw(drone, int(self._seeds[drone]), team))
            row = self._bodies[drone]
            row[body.POSITION], row[body.YAW] = mission.start, mission.heading
            speed = min(mission.speed, self.platform.max_speed)
            row[body.VX], row[body.VY] = speed * math.cos(mission.heading), speed * math.sin(mission.heading)
            self._assignments.assign(drone, mission)
        if self._traffic.obstacles:
            self._traffic.begin(first, self._missions.plans(int(self._seeds[first]), team))

    def _sense(self, drones: Array, earlier_velocities: Array) -> None:
        platform, missions, reach = self.platform, self._missions, self.platform.lidar_range
        body.fill_rotations(self._bodies, drones, self._rotations)
        missions.geometry.cast(
            missions.slots,
            drones,
            self._bodies,
            self._rotations,
            platform.rays,
            reach,
            self._ranges,
            self._traffic.moving,
        )
        self._measured_velocity[drones] = self._bodies[drones, body.VELOCITY]
        if self._weather.rain:
            self._ranges[drones] = rained_on(self._ranges[drones], self._weather.rain, reach, self._noise)
        if self._sensors.values:
            accelerations = (self._bodies[:, body.VELOCITY] - earlier_velocities) / platform.period
            self._sensors.read(drones, self._bodies, self._rotations, accelerations, self._noise)
        if deviation := self._randomize.lidar_noise:
            exact = self._ranges[drones]
            noisy = exact + deviation * self._noise.standard_normal(exact.shape, np.float32)
            self._ranges[drones] = np.where(exact < reach, noisy.clip(0, reach), exact)
        if deviation := self._randomize.velocity_noise:
            self._measured_velocity[drones] += self._noise.normal(0, deviation, (len(drones), 3))

    def _readings(self, collided: Array, elapsed: Array) -> Readings:
        return Readings(
            position=self._bodies[:, body.POSITION].copy(),
            velocity=self._measured_velocity.copy(),
            rotation=self._rotations.copy(),
            ranges=self._ranges.copy(),
            collided=collided,
            elapsed=elapsed,
            lost=np.zeros(len(collided), bool),
            sensors={name: values.copy() for name, values in self._sensors.values.items()},
        )

    def _at_rest(self) -> tuple[Readings, Goals]:
        drones = self.platform.drones
        return self._readings(np.zeros(drones, bool), np.zeros(drones)), self._assignments.goals()
