"""The calls that read or set a vehicle's state."""

import math

import numpy as np

from uavel.hal.airsim import ned
from uavel.hal.airsim.ned import Struct
from uavel.hal.analytic import instruments
from uavel.hal.analytic.quadrotor import GRAVITY, Fit
from uavel.kernels import Array
from uavel.server.arguments import Kinematics, Pose
from uavel.server.dispatch import Calls
from uavel.server.level import Touch
from uavel.server.vehicle import Vehicle

_TOP_ROTOR_SPEED = 669.9  # rad/s
_NO_REMOTE: Struct = {"timestamp": 0} | dict.fromkeys(("pitch", "roll", "throttle", "yaw", "left_z", "right_z"), 0.0)
_NO_REMOTE |= {"switches": 0, "vendor_id": "", "is_initialized": False, "is_valid": False}


class StateCalls(Calls):
    def getMultirotorState(self, name: str) -> Struct:
        vehicle = self._vehicle(name)
        return {
            "collision": _collision(vehicle, False, None),  # AirSim never fills it
            "kinematics_estimated": self.simGetGroundTruthKinematics(name),
            "gps_location": self._geo_point(vehicle.position),
            "timestamp": self._simulation.now,
            "landed_state": int(not vehicle.is_landed and vehicle.clock > 0),
            "rc_data": _NO_REMOTE,
        }

    def simGetGroundTruthKinematics(self, name: str) -> Struct:
        vehicle = self._vehicle(name, is_sim_api=True)
        return ned.pose(vehicle.position - vehicle.origin, vehicle.rotation) | {
            "linear_velocity": ned.vector(vehicle.velocity),
            "angular_velocity": ned.vector(vehicle.spin),
            "linear_acceleration": ned.vector(vehicle.acceleration),
            "angular_acceleration": ned.vector(vehicle.spin_up),
        }

    def simGetGroundTruthEnvironment(self, name: str) -> Struct:
        vehicle = self._vehicle(name, is_sim_api=True)
        place = self._geo_point(vehicle.position)
        pressure, temperature = map(float, instruments.air(np.array(place["altitude"])))
        return {
            "position": ned.vector(vehicle.position - vehicle.origin),
            "geo_point": place,
            "gravity": ned.vector(np.array([0, 0, -GRAVITY])),
            "air_pressure": pressure,
            "temperature": temperature,
            "air_density": pressure / (287.053 * temperature),
        }

    def getHomeGeoPoint(self, name: str) -> Struct:
        return self._geo_point(self._vehicle(name).origin)

    def getRotorStates(self, name: str) -> Struct:
        """The thrust that the vehicle's acceleration implies, shared evenly."""
        vehicle, fit = self._vehicle(name), Fit()
        lift = (vehicle.acceleration + np.array([0, 0, GRAVITY])) @ vehicle.rotation[:, 2]
        share = 0.0 if vehicle.is_landed else min(max(float(lift) / 4 / fit.rotor_thrust, 0.0), 1.0)
        rotors = [
            {
                "thrust": share * fit.rotor_thrust,
                "torque_scaler": way * share * fit.rotor_torque,
                "speed": math.sqrt(share) * _TOP_ROTOR_SPEED,
            }
            for way in (-1, -1, 1, 1)
        ]
        return {"rotors": rotors, "timestamp": self._simulation.now}

    def simGetCollisionInfo(self, name: str) -> Struct:
        """Asking clears the flag; the rest keeps the last contact."""
        vehicle = self._vehicle(name, is_sim_api=True)
        has_collided, vehicle.has_collided = vehicle.has_collided, False
        return _collision(vehicle, has_collided, vehicle.contact)

    def simGetVehiclePose(self, name: str) -> Struct:
        vehicle = self._vehicle(name, is_sim_api=True)
        return ned.pose(vehicle.shown[0] - vehicle.origin, vehicle.shown[1])

    def simSetVehiclePose(self, pose: Pose, ignore_collision: bool, name: str) -> None:
        """The velocity stays, and so does a part of the pose that is NaN."""
        vehicle = self._vehicle(name, is_sim_api=True)
        position = vehicle.position if any(map(math.isnan, pose.position)) else vehicle.origin + pose.position.ours
        rotation = vehicle.rotation if any(map(math.isnan, pose.orientation)) else pose.orientation.ours
        path = np.array([[vehicle.position, position]])
        touch = None if ignore_collision else self._simulation.level.sweep(path, vehicle.radius)
        vehicle.place(path[0, 1], rotation)
        if touch:
            vehicle.bump(touch, self._simulation.now)

    def simSetKinematics(self, state: Kinematics, ignore_collision: bool, name: str) -> None:
        motion = state.linear_velocity.ours, state.angular_velocity.ours
        self.simSetVehiclePose(Pose(state.position, state.orientation), ignore_collision, name)
        vehicle = self._vehicle(name)
        vehicle.velocity[:], vehicle.spin[:] = motion

    def _geo_point(self, position: Array) -> Struct:
        place = instruments.geo_points(position, self._simulation.settings.home)
        return dict(zip(("latitude", "longitude", "altitude"), place.tolist(), strict=True))


def _collision(vehicle: Vehicle, has_collided: bool, contact: tuple[int, Touch] | None) -> Struct:
    time, touch = contact or (0, Touch(vehicle.origin, np.zeros(3), "", -1))
    position = touch.position - vehicle.origin
    return {
        "has_collided": has_collided,
        "penetration_depth": 0.0,
        "time_stamp": time,
        "normal": ned.vector(touch.normal),
        "impact_point": ned.vector(position - vehicle.radius * touch.normal),
        "position": ned.vector(position),
        "object_name": touch.name,
        "object_id": touch.object_id,
    }
