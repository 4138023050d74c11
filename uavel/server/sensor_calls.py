"""The calls that read lidars, distance sensors and instruments."""

import numpy as np

from uavel.hal.airsim import ned
from uavel.hal.airsim.ned import Struct
from uavel.hal.airsim.settings import SENSOR_FRAME, Sensor
from uavel.hal.analytic import instruments
from uavel.hal.analytic.weather import rained_on
from uavel.hal.platform import unit_rays
from uavel.kernels import Array
from uavel.server.arguments import RefusalError
from uavel.server.dispatch import Calls
from uavel.server.level import GROUND_ID, WALL_ID
from uavel.server.simulation import Simulation
from uavel.server.vehicle import Vehicle

_DISTANCE_NOISE = 0.2  # m; no setting of AirSim's removes it
_AHEAD = np.array([[1], [0], [0]], np.float32)
_SPOKEN = {"imu": "IMU", "gps": "GPS", "distance": "distance sensor"}


class SensorCalls(Calls):
    def __init__(self, simulation: Simulation, noise: float) -> None:
        super().__init__(simulation)
        self._noise = noise

    def getLidarData(self, sensor_name: str, name: str) -> Struct:
        """The hits of the last refresh, which comes ten times a second. Its sweep goes on from where the last ended."""
        vehicle, sensor = self._sensor("lidar", sensor_name, name)
        simulation, sweep = self._simulation, vehicle.sweep
        position, rotation = sweep.position + sweep.rotation @ sensor.offset, sweep.rotation @ sensor.rotation
        each = sensor.points_in_a_channel(sweep.seconds)
        seconds = sweep.time % 10**10 / 1e9 + np.linspace(-sweep.seconds, 0, each, endpoint=False)
        azimuths = 360 * sensor.RotationsPerSecond * seconds
        rays = unit_rays(-np.radians(azimuths[sensor.sweeps(azimuths)]), np.radians(sensor.elevations))
        ranges = simulation.level.cast(position, rotation, rays, sensor.Range, simulation.others(vehicle))
        ranges = rained_on(ranges, simulation.rain * simulation.has_weather, sensor.Range, simulation.random)
        points = (rays * ranges).T[ranges < np.float32(sensor.Range)]
        in_world = position + points @ rotation.T
        reported = points if sensor.DataFrame == SENSOR_FRAME else in_world - vehicle.origin
        return {
            "time_stamp": sweep.time,
            "point_cloud": (reported * ned.FLIP).ravel().tolist(),
            "pose": ned.pose(position - vehicle.origin, rotation),
            "segmentation": np.where(in_world[:, 2] < simulation.level.ground + 1e-3, GROUND_ID, WALL_ID).tolist(),
        }

    def getDistanceSensorData(self, sensor_name: str, name: str) -> Struct:
        vehicle, sensor = self._sensor("distance", sensor_name, name)
        simulation, rotation = self._simulation, vehicle.rotation
        place = (vehicle.position + rotation @ sensor.offset, rotation @ sensor.rotation)
        (distance,) = simulation.level.cast(*place, _AHEAD, sensor.MaxDistance, simulation.others(vehicle))
        return {
            "time_stamp": simulation.now,
            "distance": float(distance) + simulation.random.normal(0, _DISTANCE_NOISE),
            "min_distance": float(sensor.MinDistance),
            "max_distance": float(sensor.MaxDistance),
            "relative_pose": ned.pose(sensor.offset, sensor.rotation),
        }

    def getImuData(self, sensor_name: str, name: str) -> Struct:
        values = self._measure("imu", sensor_name, name)
        return {
            "time_stamp": self._simulation.now,
            "orientation": ned.quaternion(self._vehicle(name).rotation),
            "angular_velocity": ned.vector(values[3:]),
            "linear_acceleration": ned.vector(values[:3]),
        }

    def getGpsData(self, sensor_name: str, name: str) -> Struct:
        values, now = self._measure("gps", sensor_name, name), self._simulation.now
        place = dict(zip(("latitude", "longitude", "altitude"), values[:3].tolist(), strict=True))
        fix = {"geo_point": place, "eph": 0.1, "epv": 0.1, "velocity": ned.vector(values[3:]), "fix_type": 3}
        return {"time_stamp": now, "gnss": fix | {"time_utc": now // 1000}, "is_valid": True}

    def getBarometerData(self, sensor_name: str, name: str) -> Struct:
        altitude, pressure = self._measure("barometer", sensor_name, name).tolist()
        return {"time_stamp": self._simulation.now, "altitude": altitude, "pressure": pressure, "qnh": 1013.25}

    def getMagnetometerData(self, sensor_name: str, name: str) -> Struct:
        field = ned.vector(self._measure("magnetometer", sensor_name, name))
        return {"time_stamp": self._simulation.now, "magnetic_field_body": field, "magnetic_field_covariance": []}

    def _sensor(self, kind: str, sensor_name: str, name: str) -> tuple[Vehicle, Sensor]:
        vehicle = self._vehicle(name)
        sensors = vehicle.settings.enabled(kind)
        if (sensor := sensors.get(sensor_name or next(iter(sensors), ""))) is None:
            raise RefusalError(f"No {_SPOKEN.get(kind, kind)} with name {sensor_name[:200]} exist on vehicle")
        return vehicle, sensor

    def _measure(self, kind: str, sensor_name: str, name: str) -> Array:
        vehicle, simulation = self._sensor(kind, sensor_name, name)[0], self._simulation
        state = (vehicle.bodies, vehicle.rotation[None], vehicle.acceleration[None])
        return instruments.measure(kind, *state, self._noise, simulation.random, simulation.settings.home)[0]
