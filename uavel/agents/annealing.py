"""MPC-SA's search: simulated annealing over short command sequences (Hu et al., equations 14 and 16)."""

import math
from typing import NamedTuple

import numpy as np

from uavel.kernels import Array, kernel

KNOTS = 3  # a sequence holds each of its commands for an equal part of the horizon
DRAWS = 5  # uniform numbers for each move: which knots, three offsets, and the Metropolis test
NOWHERE = 1e12  # the hit of a ray that hit nothing

_FIRST_STRIDE, _LAST_STRIDE = 0.7, 0.15  # of the command limit
_FIRST_HEAT = 0.3  # of one step's best progress
_FAN = (0.0, 0.45, -0.45, 0.9, -0.9, 1.35, -1.35)  # rad from the goal: the first guesses
_SQUASH = 0.7  # heights count for less, or a plan would slip through a wall between two channels of the lidar


class Problem(NamedTuple):
    steps: int  # of the motion model, in the horizon
    step: float
    commands_velocity: bool
    command_limit: float
    vertical_limit: float
    speed_cap: float  # the vehicle's own
    cruise: float  # the expert's
    radius: float  # with an allowance for the model's error
    safe_distance: float
    progress_weight: float
    obstacle_weight: float


@kernel
def note_hits(
    positions: Array, rotations: Array, ranges: Array, rays: Array, reach: float, hits: Array, at: int
) -> None:
    """Writes each drone's scan as points in the world, into hits[drone, :, at:]."""
    for drone in range(len(ranges)):
        for axis in range(3):
            turn, origin, out = rotations[drone, axis], positions[drone, axis], hits[drone, axis, at:]
            a, b, c = turn[0], turn[1], turn[2]
            for ray in range(ranges.shape[1]):
                along = a * rays[0, ray] + b * rays[1, ray] + c * rays[2, ray]
                out[ray] = origin + along * ranges[drone, ray] if ranges[drone, ray] < np.float32(reach) else NOWHERE


@kernel
def nearest(points: Array, count: int, x: float, y: float, z: float, cap: float) -> float:
    """Non-negative floats order as their bits do, and a minimum over integers vectorises."""
    px, py, pz = np.float32(x), np.float32(y), np.float32(z * _SQUASH)
    best = np.float32(cap * cap).view(np.int32)
    for index in range(count):
        dx, dy, dz = points[0, index] - px, points[1, index] - py, points[2, index] - pz
        best = min(best, np.float32(dx * dx + dy * dy + dz * dz).view(np.int32))
    return math.sqrt(np.int32(best).view(np.float32))


@kernel
def accelerated(model: Array, axis: int, acceleration: float, velocity: float, command: float) -> float:
    """One step of the HAL's motion model."""
    return model[0, axis] * acceleration + model[1, axis] * velocity + model[2, axis] * command


@kernel
def near_points(hits: Array, position: Array, velocity: Array, problem: Problem, points: Array) -> int:
    """Lists in `points` the hits that a plan could come near, from the drone's place, and counts them."""
    speed = max(math.sqrt(velocity[0] ** 2 + velocity[1] ** 2 + velocity[2] ** 2), problem.cruise)
    reach, count = speed * problem.steps * problem.step + problem.radius + problem.safe_distance, 0
    for hit in range(hits.shape[1]):
        for axis in range(3):
            points[axis, count] = (hits[axis, hit] - position[axis]) * (1.0 if axis < 2 else _SQUASH)
        count += points[0, count] ** 2 + points[1, count] ** 2 + points[2, count] ** 2 < reach * reach
    return count


@kernel
def _score(plan: Array, now: Array, points: Array, count: int, model: Array, problem: Problem) -> float:
    """Equation 16, summed over the horizon. A predicted contact earns nothing from then on.

    `now` holds velocity, acceleration, the goal's offset and the goal's radius.
    """
    x = y = z = total = 0.0
    vx, vy, vz, ax, ay, az = now[0], now[1], now[2], now[3], now[4], now[5]
    left = math.sqrt(now[6] ** 2 + now[7] ** 2 + now[8] ** 2)
    for step in range(problem.steps):
        knot = step * KNOTS // problem.steps
        ax = accelerated(model, 0, ax, vx, plan[knot, 0])
        ay = accelerated(model, 1, ay, vy, plan[knot, 1])
        az = accelerated(model, 2, az, vz, plan[knot, 2])
        vx, vy, vz = vx + ax * problem.step, vy + ay * problem.step, vz + az * problem.step
        speed = math.sqrt(vx * vx + vy * vy + vz * vz)
        if speed > problem.speed_cap:
            slow, speed = problem.speed_cap / speed, problem.speed_cap
            vx, vy, vz = vx * slow, vy * slow, vz * slow
        x, y, z = x + vx * problem.step, y + vy * problem.step, z + vz * problem.step
        room = nearest(points, count, x, y, z, problem.radius + problem.safe_distance) - problem.radius
        if room <= 0:
            break
        before, left = left, math.sqrt((now[6] - x) ** 2 + (now[7] - y) ** 2 + (now[8] - z) ** 2)
        hurry = max(speed - problem.cruise, 0.0) * problem.step
        total += problem.progress_weight * (before - left - 2 * hurry) + problem.obstacle_weight * room
        if left < 0.8 * now[9]:  # arrived, with some room for the model's error
            best = problem.progress_weight * problem.cruise * problem.step
            return total + (problem.steps - step - 1) * (best + problem.obstacle_weight * problem.safe_distance)
    return total


@kernel
def _limit(plan: Array, problem: Problem) -> None:
    for knot in range(KNOTS):
        plan[knot, 2] = min(max(plan[knot, 2], -problem.vertical_limit), problem.vertical_limit)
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
def _first_guess(now: Array, points: Array, count: int, model: Array, problem: Problem, best: Array) -> float:
    """Leaves in `best` the best of: the plan that is there, a stop, and a fan of headings. Returns its score."""
    best_score, trial = _score(best, now, points, count, model, problem), np.empty((KNOTS, 3))
    per_distance = problem.cruise / max(math.sqrt(now[6] ** 2 + now[7] ** 2 + now[8] ** 2), 1e-9)
    for guess in range(-1, len(_FAN)):
        cos, sin = math.cos(_FAN[guess]), math.sin(_FAN[guess])
        heading = (cos * now[6] - sin * now[7], sin * now[6] + cos * now[7], now[8])
        for axis in range(3):
            velocity = heading[axis] * per_distance if guess >= 0 else 0.0
            for knot in range(KNOTS):
                trial[knot, axis] = (
                    velocity if problem.commands_velocity else (velocity - now[axis]) / (2 * problem.step)
                )
        _limit(trial, problem)
        score = _score(trial, now, points, count, model, problem)
        if score > best_score:
            best_score = score
            _copy(trial, best)
    return best_score


@kernel
def _anneal(now: Array, points: Array, count: int, model: Array, problem: Problem, draws: Array, best: Array) -> None:
    current_score = best_score = _first_guess(now, points, count, model, problem, best)
    current, trial = best.copy(), best.copy()
    temperature = _FIRST_HEAT * abs(problem.progress_weight) * problem.cruise * problem.step + 1e-9
    stride, cooling = _FIRST_STRIDE, (_LAST_STRIDE / _FIRST_STRIDE) ** (1 / len(draws))
    for move in range(len(draws)):
        moved = int(draws[move, 0] * 2 * KNOTS)  # half of the moves shift every knot together
        for axis in range(3):
            offset = (
                stride
                * (problem.command_limit if axis < 2 else problem.vertical_limit)
                * (2 * draws[move, 1 + axis] - 1)
            )
            for knot in range(KNOTS):
                trial[knot, axis] = current[knot, axis] + (offset if moved == knot or moved >= KNOTS else 0.0)
        _limit(trial, problem)
        score = _score(trial, now, points, count, model, problem)
        if score >= current_score or draws[move, 4] < math.exp((score - current_score) / temperature):  # eq. 14
            current_score = score
            _copy(trial, current)
            if score > best_score:
                best_score = score
                _copy(trial, best)
        temperature, stride = temperature * cooling**2, stride * cooling


@kernel
def improve_plans(
    drones: Array,
    positions: Array,
    nows: Array,
    hits: Array,
    model: Array,
    problem: Problem,
    draws: Array,
    plans: Array,
) -> None:
    """Replaces plans[drone] with the best sequence found. `hits` is [all drones, 3, points] in the world's frame."""
    points = np.empty((3, hits.shape[2] + 1), np.float32)
    for index, drone in enumerate(drones):
        count = near_points(hits[drone], positions[drone], nows[drone], problem, points)
        _anneal(nows[drone], points, count, model, problem, draws[index], plans[drone])
