"""MPC-SA's search: simulated annealing over short command sequences (Hu et al., equations 14 and 16)."""

import math
from typing import NamedTuple

import numpy as np

from uavel.kernels import Array, kernel

KNOTS = 2  # a sequence holds each of its commands for an equal part of the horizon
DRAWS = 5  # uniform numbers for each move: which knots, three offsets, and the Metropolis test
_FIRST_STRIDE, _LAST_STRIDE = 1.0, 0.15  # of the command limit


class Problem(NamedTuple):
    steps: int  # of the motion model, in the horizon
    step: float
    commands_velocity: bool
    command_limit: float
    speed_cap: float  # the vehicle's own, if it has one
    cruise: float  # the expert's
    radius: float
    safe_distance: float
    progress_weight: float
    obstacle_weight: float


@kernel
def _nearest_square(points: Array, count: int, x: float, y: float, z: float, cap: float) -> float:
    """Non-negative floats order as their bits do, and a minimum over integers vectorises."""
    px, py, pz = np.float32(x), np.float32(y), np.float32(z)
    best = np.float32(cap * cap).view(np.int32)
    for index in range(count):
        dx, dy, dz = points[0, index] - px, points[1, index] - py, points[2, index] - pz
        best = min(best, np.float32(dx * dx + dy * dy + dz * dz).view(np.int32))
    return np.int32(best).view(np.float32)


@kernel
def _score(plan: Array, now: Array, points: Array, count: int, model: Array, problem: Problem) -> float:
    """Equation 16, summed over the horizon. A predicted contact earns nothing from then on.

    `now` holds velocity, acceleration and the goal (with its radius), all relative to the drone.
    """
    x = y = z = total = 0.0
    vx, vy, vz, ax, ay, az = now[0], now[1], now[2], now[3], now[4], now[5]
    left = math.sqrt(now[6] ** 2 + now[7] ** 2 + now[8] ** 2)
    longest = problem.cruise * problem.step
    for step in range(problem.steps):
        knot = step * KNOTS // problem.steps
        ax = model[0, 0] * ax + model[1, 0] * vx + model[2, 0] * plan[knot, 0]
        ay = model[0, 1] * ay + model[1, 1] * vy + model[2, 1] * plan[knot, 1]
        az = model[0, 2] * az + model[1, 2] * vz + model[2, 2] * plan[knot, 2]
        vx, vy, vz = vx + ax * problem.step, vy + ay * problem.step, vz + az * problem.step
        speed = math.sqrt(vx * vx + vy * vy + vz * vz)
        if speed > problem.speed_cap:
            vx, vy, vz = vx * problem.speed_cap / speed, vy * problem.speed_cap / speed, vz * problem.speed_cap / speed
        x, y, z = x + vx * problem.step, y + vy * problem.step, z + vz * problem.step
        room = math.sqrt(_nearest_square(points, count, x, y, z, problem.radius + problem.safe_distance))
        if room <= problem.radius:
            break
        before, left = left, math.sqrt((now[6] - x) ** 2 + (now[7] - y) ** 2 + (now[8] - z) ** 2)
        hurry = max(min(speed, problem.speed_cap) - problem.cruise, 0.0) * problem.step
        total += problem.progress_weight * (before - left - 2 * hurry) + problem.obstacle_weight * (room - problem.radius)
        if left < 0.8 * now[9]:  # arrived, with some room for the model's error
            best_step = problem.progress_weight * longest + problem.obstacle_weight * problem.safe_distance
            return total + (problem.steps - step - 1) * best_step
    return total


@kernel
def _limit(plan: Array, problem: Problem) -> None:
    for knot in range(KNOTS):
        size = math.sqrt(plan[knot, 0] ** 2 + plan[knot, 1] ** 2 + plan[knot, 2] ** 2)
        for axis in range(3):
            if problem.commands_velocity:
                plan[knot, axis] *= problem.cruise / max(size, problem.cruise)
            else:
                plan[knot, axis] = min(max(plan[knot, axis], -problem.command_limit), problem.command_limit)


@kernel
def _copy(source: Array, target: Array) -> None:
    for knot in range(KNOTS):
        for axis in range(3):
            target[knot, axis] = source[knot, axis]


@kernel
def _anneal(now: Array, points: Array, count: int, model: Array, problem: Problem, draws: Array, best: Array) -> None:
    current, trial = np.empty((KNOTS, 3)), np.empty((KNOTS, 3))
    per_distance = 1 / max(math.sqrt(now[6] ** 2 + now[7] ** 2 + now[8] ** 2), 1e-9)
    best_score = -1e300
    for guess in range(3):  # start from the best of: make for the goal, carry on, stop
        for axis in range(3):
            wanted = (now[6 + axis] * per_distance * problem.cruise, now[axis], 0.0)[guess]
            trial[:, axis] = wanted if problem.commands_velocity else (wanted - now[axis]) / (2 * problem.step)
        _limit(trial, problem)
        score = _score(trial, now, points, count, model, problem)
        if score > best_score:
            best_score = score
            _copy(trial, best)
    _copy(best, current)
    current_score = best_score
    temperature, stride = 0.3 * abs(problem.progress_weight) * problem.cruise * problem.step + 1e-9, _FIRST_STRIDE
    cooling = (_LAST_STRIDE / _FIRST_STRIDE) ** (1 / len(draws))
    for move in range(len(draws)):
        moved = int(draws[move, 0] * 2 * KNOTS)  # half of the moves shift every knot together
        for knot in range(KNOTS):
            reach = stride * problem.command_limit if moved == knot or moved >= KNOTS else 0.0
            for axis in range(3):
                trial[knot, axis] = current[knot, axis] + reach * (2 * draws[move, 1 + axis] - 1)
        _limit(trial, problem)
        score = _score(trial, now, points, count, model, problem)
        if score >= current_score or draws[move, 4] < math.exp((score - current_score) / temperature):
            current_score = score
            _copy(trial, current)
            if score > best_score:
                best_score = score
                _copy(trial, best)
        temperature, stride = temperature * cooling**2, stride * cooling


@kernel
def plan_commands(
    drones: Array, positions: Array, nows: Array, hits: Array, model: Array, problem: Problem, draws: Array
) -> Array:
    """The first command of the best sequence for each of `drones`. `hits` is [all drones, 3, points], world frame."""
    commands, best = np.empty((len(drones), 3)), np.empty((KNOTS, 3))
    points = np.empty((3, hits.shape[2] + 1), np.float32)
    horizon = problem.steps * problem.step
    for index, drone in enumerate(drones):
        now = nows[drone]
        speed = math.sqrt(now[0] ** 2 + now[1] ** 2 + now[2] ** 2)
        reach = max(speed, problem.cruise) * horizon + problem.radius + problem.safe_distance
        count = 0
        for hit in range(hits.shape[2]):
            for axis in range(3):
                points[axis, count] = hits[drone, axis, hit] - positions[drone, axis]
            count += points[0, count] ** 2 + points[1, count] ** 2 + points[2, count] ** 2 < reach * reach
        _anneal(now, points, count, model, problem, draws[index], best)
        for axis in range(3):
            commands[index, axis] = best[0, axis]
    return commands


NOWHERE = 1e12  # a ray that hit nothing


@kernel
def note_hits(positions: Array, rotations: Array, ranges: Array, rays: Array, reach: float, hits: Array, at: int) -> None:
    """Writes each drone's scan as points in the world, into hits[drone, :, at:]."""
    for drone in range(len(ranges)):
        for axis in range(3):
            turn, origin, out = rotations[drone, axis], positions[drone, axis], hits[drone, axis, at:]
            a, b, c = turn[0], turn[1], turn[2]
            for ray in range(ranges.shape[1]):
                along = a * rays[0, ray] + b * rays[1, ray] + c * rays[2, ray]
                out[ray] = origin + along * ranges[drone, ray] if ranges[drone, ray] < np.float32(reach) else NOWHERE
