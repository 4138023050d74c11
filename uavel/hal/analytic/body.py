"""The row of numbers that holds one vehicle's state, and the attitude that both vehicles share."""

import math

from uavel.kernels import Array, kernel

X, Y, Z, VX, VY, VZ = range(6)  # world frame
ROLL, PITCH, YAW = range(6, 9)  # about z, then y, then x; a positive pitch lowers the nose
ROLL_RATE, PITCH_RATE, YAW_RATE = range(9, 12)  # the drone's frame
CLIMB_INTEGRAL = 12  # the quadrotor's vertical controller
SIZE = 13
POSITION, VELOCITY = slice(X, Z + 1), slice(VX, VZ + 1)

# What differs between vehicles: factors on the nominal values, a delay in seconds, and the wind that each is in.
THRUST, DRAG, GAIN, LATENCY, WIND_X, WIND_Y, WIND_Z = range(7)
DRAWN, WIND = slice(THRUST, LATENCY + 1), slice(WIND_X, WIND_Z + 1)
NOMINAL = (1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0)

Vector = tuple[float, float, float]


@kernel
def phase(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle))


@kernel
def axes(roll: complex, pitch: complex, yaw: complex) -> tuple[Vector, Vector, Vector]:
    """The drone's forward, left and up directions in the world, from the phase of each angle."""
    cr, sr, cp, sp, cy, sy = roll.real, roll.imag, pitch.real, pitch.imag, yaw.real, yaw.imag
    return (
        (cy * cp, sy * cp, -sp),
        (cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr),
        (cy * sp * cr + sy * sr, sy * sp * cr - cy * sr, cp * cr),
    )


@kernel
def fill_rotations(bodies: Array, drones: Array, rotations: Array) -> None:
    for drone in drones:
        forward, left, up = axes(phase(bodies[drone, ROLL]), phase(bodies[drone, PITCH]), phase(bodies[drone, YAW]))
        for axis in range(3):
            rotations[drone, axis, 0], rotations[drone, axis, 1] = forward[axis], left[axis]
            rotations[drone, axis, 2] = up[axis]
