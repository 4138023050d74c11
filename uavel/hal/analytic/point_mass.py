"""The paper's vehicle (its equations 1 to 5): a point that accelerates as told and faces the way it moves."""

import math

from uavel.hal.analytic.body import LATENCY, PITCH, THRUST, VX, VY, VZ, YAW, X
from uavel.kernels import Array, kernel


@kernel
def fly_point_masses(
    bodies: Array, traits: Array, drones: Array, held: Array, commands: Array, period: float, cap: float, paths: Array
) -> None:
    """One integration step for each leg of `paths`. The `held` command lasts until the latency has passed."""
    legs = paths.shape[1] - 1
    step = period / legs
    for drone in drones:
        body = bodies[drone]
        for leg in range(legs):
            late = min(max(traits[drone, LATENCY] / step - leg, 0.0), 1.0)
            for axis in range(3):
                acceleration = late * held[drone, axis] + (1 - late) * commands[drone, axis]
                body[VX + axis] += traits[drone, THRUST] * acceleration * step
            slow = cap / max(math.sqrt(body[VX] ** 2 + body[VY] ** 2 + body[VZ] ** 2), cap)
            for axis in range(3):
                body[VX + axis] *= slow
                body[X + axis] += body[VX + axis] * step
                paths[drone, leg + 1, axis] = body[X + axis]
        level = math.hypot(body[VX], body[VY])
        if level > 0:
            body[YAW] = math.atan2(body[VY], body[VX])
        body[PITCH] = -math.atan2(body[VZ], level)
