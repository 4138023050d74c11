"""Replays AirSim's recorded flights on our quadrotor, open loop."""

import csv
import itertools
from pathlib import Path

import numpy as np

from uavel.hal.analytic import body, quadrotor

DATA = Path(__file__).parent / "data"
FROM_NED = np.array([1, -1, -1])
ROW_SECONDS = 0.06


def flights(name):
    """Scenarios flown wholly by world-frame velocity commands: (name, commands, velocities, yaw, wind)."""
    with (DATA / name).open(newline="") as file:
        scenarios = [
            (key, list(rows)) for key, rows in itertools.groupby(csv.DictReader(file), lambda r: r["scenario"])
        ]
    for scenario, rows in scenarios:
        if all(row["method"] == "vel" for row in rows):
            keys = ("cmd_x", "cmd_y", "cmd_z", "cmd_yaw_rate", "vx", "vy", "vz", "yaw")
            table = np.array([[float(row[key]) for key in keys] for row in rows])
            commands = np.column_stack([table[:, :3] * FROM_NED, -np.radians(table[:, 3])])
            yield scenario, commands, table[:, 4:7] * FROM_NED, -table[0, 7], float(rows[0]["wind_x"])


def velocity_errors(flight, fit):
    _, commands, velocities, yaw, wind = flight
    bodies, traits = np.zeros((1, body.SIZE)), np.array([body.NOMINAL])
    traits[0, body.WIND_X] = wind
    bodies[0, body.YAW], bodies[0, body.CLIMB_INTEGRAL] = yaw, quadrotor.hover_integral(fit, 1.0)
    flown, path = [], np.zeros((1, 2, 3))
    for command in commands[:, None]:
        flown.append(bodies[0, body.VELOCITY].copy())
        quadrotor.fly_quadrotors(bodies, traits, np.arange(1), command, command, ROW_SECONDS, fit, path)
    return np.array(flown) - velocities


def rms(errors):
    return np.sqrt(np.square(errors).mean(axis=0))
