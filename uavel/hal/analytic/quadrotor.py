"""A rigid body under a cascade of controllers with limited motors, like AirSim's default quadrotor.

Velocity error sets tilt, tilt error sets body rates, and rate error sets the differences between the motors.
Two habits of AirSim's follow from that. It measures velocity error in its tilted frame, so it climbs when it leans
into a move; and it raises all four motors when one would go below zero, so it climbs when it turns hard.
"""

import math
from typing import NamedTuple

import numpy as np

from uavel.hal.analytic.body import (
    CLIMB_INTEGRAL,
    DRAG,
    GAIN,
    LATENCY,
    PITCH,
    PITCH_RATE,
    ROLL,
    ROLL_RATE,
    THRUST,
    VX,
    VY,
    VZ,
    WIND_X,
    WIND_Y,
    WIND_Z,
    YAW_RATE,
    Vector,
    X,
    Y,
    Z,
    axes,
    phase,
)
from uavel.kernels import Array, kernel

STEP = 0.01  # s, at most
GRAVITY = 9.807

# The airframe, per kilogram, and the controller's gains and limits: AirSim's published defaults.
_ARM = 0.2275 / math.sqrt(2)  # m, from each rotor to the roll and pitch axes
_INERTIA = (0.00672, 0.00804, 0.01428)
_TILT_LIMIT, _TILT_GAIN = math.pi / 5.5, 2.5
_RATE_LIMIT, _RATE_GAIN = 2.5, 0.25
_CLIMB_GAIN, _CLIMB_INTEGRAL_GAIN, _INTEGRAL_LEAK = 2.0, 2.0, 0.0333
_LEAST_THROTTLE = 0.3


class Fit(NamedTuple):
    """Fitted to AirSim's recorded step responses by benchmarks/quadrotor_fit.py."""

    rotor_thrust: float = 4.082  # m/s² from one motor at full power
    rotor_torque: float = 0.0533  # about the vertical
    side_drag: float = 0.006558  # 1/m
    top_drag: float = 0.1306
    speed_gain: float = 0.2005  # share of the tilt limit for each m/s of error


def hover_integral(fit: Fit, thrust_factor: Array | float) -> Array | float:
    """Where the vertical controller settles in a hover."""
    return 2 * GRAVITY / (4 * fit.rotor_thrust * thrust_factor) - 1


@kernel
def _unit(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@kernel
def _along(axis: Vector, x: float, y: float, z: float) -> float:
    return axis[0] * x + axis[1] * y + axis[2] * z


@kernel
def _motors(throttle: float, roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    """What four motors, each between 0 and 1, make of the demands: their sum, and their three differences."""
    offsets = (-roll - pitch - yaw, roll + pitch - yaw, roll - pitch + yaw, pitch - roll + yaw)
    throttle = max(throttle, -min(offsets))
    share = 4 / max(throttle + max(offsets), 1.0)
    return share * throttle, share * roll, share * pitch, share * yaw


@kernel
def _turn(body: Array, phases: Array, axis: int, change: float) -> None:
    """A step turns so little that a short series is as good as a sine and a cosine, and far cheaper."""
    square = change * change
    body[ROLL + axis] += change
    if square < 0.01:
        cos = 1 - square * (1 / 2 - square * (1 / 24 - square * (1 / 720)))
        phases[axis] *= complex(cos, change * (1 - square * (1 / 6 - square * (1 / 120))))
    else:
        phases[axis] = phase(body[ROLL + axis])


@kernel
def _advance(body: Array, phases: Array, traits: Array, command: tuple[float, ...], fit: Fit, step: float) -> None:
    forward, left, up = axes(phases[0], phases[1], phases[2])
    vx, vy, vz = body[VX], body[VY], body[VZ]
    p, q, r = body[ROLL_RATE], body[PITCH_RATE], body[YAW_RATE]

    ex, ey, ez = command[0] - vx, command[1] - vy, command[2] - vz
    speed_gain, climb_error = fit.speed_gain * traits[GAIN], _along(up, ex, ey, ez)
    roll_goal = -_TILT_LIMIT * _unit(speed_gain * _along(left, ex, ey, ez))
    pitch_goal = _TILT_LIMIT * _unit(speed_gain * _along(forward, ex, ey, ez))
    integral = body[CLIMB_INTEGRAL]
    integral = _unit(integral + step * (_CLIMB_INTEGRAL_GAIN * climb_error - _INTEGRAL_LEAK * integral))
    body[CLIMB_INTEGRAL] = integral
    power, roll_power, pitch_power, yaw_power = _motors(
        max((_unit(_CLIMB_GAIN * climb_error + integral) + 1) / 2, _LEAST_THROTTLE),
        _unit(_RATE_GAIN * (_RATE_LIMIT * _unit(_TILT_GAIN * (roll_goal - body[ROLL])) - p)),
        _unit(_RATE_GAIN * (_RATE_LIMIT * _unit(_TILT_GAIN * (pitch_goal - body[PITCH])) - q)),
        _unit(_RATE_GAIN * (command[3] - r)),
    )

    thrust, torque = fit.rotor_thrust * traits[THRUST], fit.rotor_torque * traits[THRUST]
    air = (vx - traits[WIND_X], vy - traits[WIND_Y], vz - traits[WIND_Z])
    ahead, aside, above = _along(forward, *air), _along(left, *air), _along(up, *air)
    push_ahead = -traits[DRAG] * fit.side_drag * ahead * abs(ahead)
    push_aside = -traits[DRAG] * fit.side_drag * aside * abs(aside)
    push_up = thrust * power - traits[DRAG] * fit.top_drag * above * abs(above)
    body[VX] += step * (forward[0] * push_ahead + left[0] * push_aside + up[0] * push_up)
    body[VY] += step * (forward[1] * push_ahead + left[1] * push_aside + up[1] * push_up)
    body[VZ] += step * (forward[2] * push_ahead + left[2] * push_aside + up[2] * push_up - GRAVITY)
    body[X] += step * (vx + body[VX]) / 2
    body[Y] += step * (vy + body[VY]) / 2
    body[Z] += step * (vz + body[VZ]) / 2

    ix, iy, iz = _INERTIA
    body[ROLL_RATE] += step * (thrust * _ARM * roll_power - (iz - iy) * q * r) / ix
    body[PITCH_RATE] += step * (thrust * _ARM * pitch_power - (ix - iz) * p * r) / iy
    body[YAW_RATE] += step * (torque * yaw_power - (iy - ix) * p * q) / iz
    p, q, r = body[ROLL_RATE], body[PITCH_RATE], body[YAW_RATE]
    per_level = 1 / math.sqrt(left[2] ** 2 + up[2] ** 2)  # 1 / cos(pitch)
    turn = (q * left[2] + r * up[2]) * per_level**2
    _turn(body, phases, 0, step * (p - turn * forward[2]))
    _turn(body, phases, 1, step * (q * up[2] - r * left[2]) * per_level)
    _turn(body, phases, 2, step * turn)


@kernel
def fly_quadrotors(
    bodies: Array, traits: Array, drones: Array, held: Array, commands: Array, period: float, fit: Fit, paths: Array
) -> None:
    """Notes each drone's place at the end of each leg of `paths`. The `held` command lasts out the latency."""
    legs = paths.shape[1] - 1
    steps = math.ceil(period / legs / STEP - 1e-9)
    step = period / (legs * steps)
    phases = np.empty((len(bodies), 3), np.complex128)
    for drone in drones:
        for axis in range(3):
            phases[drone, axis] = phase(bodies[drone, ROLL + axis])
    for leg in range(legs):
        for tick in range(leg * steps, (leg + 1) * steps):
            for drone in drones:  # innermost, so that the processor overlaps the drones' long chains of arithmetic
                late = (tick + 0.5) * step < traits[drone, LATENCY]
                source = held if late else commands
                command = (source[drone, 0], source[drone, 1], source[drone, 2], source[drone, 3])
                _advance(bodies[drone], phases[drone], traits[drone], command, fit, step)
        for drone in drones:
            for axis in range(3):
                paths[drone, leg + 1, axis] = bodies[drone, X + axis]
