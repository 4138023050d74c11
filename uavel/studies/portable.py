"""A policy with all of its preprocessing as one TensorFlow function, from raw readings to a command.

It restates `uavel.tasks` and `agents.policy` in operations that ONNX and LiteRT have. Tests hold the two equal.
"""

import math
from typing import Any

import numpy as np

from uavel.agents.networks import tf
from uavel.agents.policy import Policy
from uavel.config.plugins import is_plugin
from uavel.config.schema import Config
from uavel.hal.backend import GRAVITY, SKY_DEPTH
from uavel.hal.optics import Mount, focal_length
from uavel.hal.platform import platform_for
from uavel.tasks import controls, corridors, explore, footprints, recall, sides, trail

Tensors = dict[str, Any]


class Portable:
    def __init__(self, config: Config, policy: Policy) -> None:
        self._config, self._task, self._policy = config, config.task, policy
        self._platform = platform_for(config, 1, np.zeros((2, 3)))

    def __call__(self, given: Tensors) -> Tensors:
        if is_plugin(self._task.type):  # only its own code knows its preprocessing
            return self._decide(given["observation"], given.get("image"))
        heading, outputs = self._heading(given), Tensors()
        values = self._own_values(given, heading, outputs)
        values += [self._lidar(given, heading)] if "lidar" in self._task.inputs else []
        if self._task.is_surround:
            step = _single(trail.WEIGHTS[:, None] / self._config.speed_scale) * given["velocity"]
            outputs["next_trail"] = sums = _single(trail.KEPT[:, None]) * (given["trail"] + step)
            values += [tf.tanh(_into(heading, sums[row])) for row in range(len(trail.KEPT))]
        if self._task.has_footprints:
            outputs["next_footprints"], trodden = self._footprints(given, heading)
            values += [trodden]
        if self._task.recalls:
            outputs["next_obstacles"] = points = self._recalled(given)
            values += [self._closeness(_length(points[:, :3] - given["position"]))]
        values += self._instruments(given, heading)
        outputs |= self._decide(tf.concat(values, 0), self._image(given))
        return outputs | {"command": self._command(outputs["action"], given, heading)}

    def _heading(self, given: Tensors) -> Any:
        """The unit vector along which the task's frame points."""
        if self._config.task_frame == "world":
            return tf.constant([1.0, 0.0])
        return _level(
            given["goal"] - given["position"] if self._config.task_frame == "goal" else given["rotation"][:, 0]
        )

    def _own_values(self, given: Tensors, heading: Any, outputs: Tensors) -> list[Any]:
        scale, reach, speed = self._task.scale, self._platform.lidar_range, self._config.speed_scale
        velocity = _into(heading, given["velocity"])
        motion = [velocity / speed, 2 * _into(heading, given["rotation"][:, 2])[:2]]
        if self._task.type == "explore":
            outputs["next_cells"], is_new = self._visits(given, heading)
            return [*motion, scale / (scale + tf.abs(given["position"][2] - given["heights"])), is_new]
        to_goal = _into(heading, given["goal"] - given["position"])
        if self._task.is_papers:
            yaw, pitch = _angle(velocity[1], velocity[0]), _angle(velocity[2], _length(velocity[:2]))
            flight = tf.stack([yaw / math.pi, pitch / (math.pi / 2), _length(velocity) / speed])
            return [to_goal / reach * [0.5, 0.5, 5.0], flight]
        distance = tf.maximum(_length(to_goal[:2]), 1e-6)
        goal = [tf.tanh(to_goal[2] / (2 * scale)), tf.tanh(distance / (2 * reach)), scale / (scale + distance)]
        return [to_goal[:2] / distance, tf.stack(goal), *motion]

    def _visits(self, given: Tensors, heading: Any) -> tuple[Any, Any]:
        """A row of `cells` is x, y and 1 if it is in use."""
        here = given["position"][:2] / self._task.cell

        def are_new(places: Any, cells: Any) -> Any:
            rows = tf.concat([tf.floor(places), tf.ones_like(places[:, :1])], 1)
            return tf.minimum(tf.reduce_min(tf.reduce_sum(tf.abs(rows[:, None] - cells[None]), 2), 1), 1.0)

        cells, row = given["cells"], tf.concat([tf.floor(here), [1.0]], 0)
        cells += are_new(here[None], cells) * (tf.concat([row[None], cells[:-1]], 0) - cells)
        offsets = tf.constant(explore.AROUND, tf.float32)
        return cells, are_new(here + offsets[:, :1] * heading + offsets[:, 1:] * _left_of(heading), cells)

    def _lidar(self, given: Tensors, heading: Any) -> Any:
        reach, ranges = self._platform.lidar_range, given["ranges"]
        if self._task.observation == "paper":
            return ranges / reach
        if not self._task.has_corridors:
            return self._closeness(ranges)
        if not self._task.is_surround:
            return self._corridors(given, heading)
        return (
            tf.concat([self._corridors(given, heading), self._sides(given, heading)], 0) - sides.CENTRE
        ) * sides.GAIN

    def _sides(self, given: Tensors, heading: Any) -> Any:
        own, half = _single(sides.SIDES), sides.HALF_ROOM * self._task.margin
        ways = tf.concat([own[:, :1] * heading + own[:, 1:2] * _left_of(heading), own[:, 2:]], 1)
        closeness = half / (half + tf.maximum(given["ranges"] - self._platform.radius, 0.0))
        return tf.maximum(tf.reduce_max(ways @ given["rotation"] @ self._platform.rays * closeness, 1), 0.0)

    def _footprints(self, given: Tensors, heading: Any) -> tuple[Any, Any]:
        moved = given["velocity"] * _single([1, 1, 0]) * (self._platform.period / self._task.scale)
        marks = tf.concat([_single([[0], [0], [1]]), given["footprints"][:, :-1] - moved[:, None]], 1)
        own = _single(footprints.PLACES)
        places = own[:, :1] * heading + own[:, 1:] * _left_of(heading)
        shares = marks[2] - tf.square(marks[0] - places[:, :1]) - tf.square(marks[1] - places[:, 1:])
        return marks, footprints.GAIN * tf.tanh(tf.reduce_sum(tf.maximum(shares, 0.0), 1) / footprints.CROWD)

    def _corridors(self, given: Tensors, heading: Any) -> Any:
        reach, ranges = self._platform.lidar_range, given["ranges"]
        squash, turn = _single([1, 1, corridors.SQUASH]), given["rotation"]
        own, hits = corridors.corridor_directions(self._task.corridors), self._platform.rays * ranges
        points = [(turn[n, 0] * hits[0] + turn[n, 1] * hits[1] + turn[n, 2] * hits[2]) * squash[n] for n in range(3)]
        velocity = given["velocity"] * squash
        velocity /= tf.maximum(_length(velocity), 1e-9)
        ways = (
            heading[0] * own[0] - heading[1] * own[1],
            heading[1] * own[0] + heading[0] * own[1],
            tf.constant(own[2]),
        )
        every = tf.concat([tf.stack(ways, 1), velocity[None]], 0)
        east, north, up = every[:, :1], every[:, 1:2], every[:, 2:]
        x, y, z = points
        along = x * east + y * north + z * up
        aside = tf.square(y * up - z * north) + tf.square(z * east - x * up) + tf.square(x * north - y * east)
        square = (self._platform.radius + self._task.margin / 10) ** 2 - aside
        touch = tf.maximum(along - tf.sqrt(tf.maximum(square, 0.0)), 0.0)
        is_in_the_way = (square > 0) & (along > 0) & (ranges < reach)[None]
        return self._task.scale / (
            self._task.scale + tf.reduce_min(tf.where(is_in_the_way, tf.minimum(touch, reach), reach), 1)
        )

    def _recalled(self, given: Tensors) -> Any:
        """A row of `obstacles` is x, y, z and the seconds for which it is still good."""
        camera, position, rotation, old = self._config.camera, given["position"], given["rotation"], given["obstacles"]
        mount, focal = Mount(camera), focal_length(camera.width, camera.fov_deg)
        eye = position + tf.linalg.matvec(rotation, _single(mount.offset))
        turn, (row_step, column_step) = rotation @ _single(mount.turn), recall.strides(camera.height, camera.width)
        depth = given["depth"][::row_step, ::column_step]
        up = _single((camera.height / 2 - np.arange(0, camera.height, row_step)[:, None] - 0.5) / focal)
        left = _single((camera.width / 2 - np.arange(0, camera.width, column_step)[None] - 0.5) / focal)
        above = eye[2] - position[2] + depth * (turn[2, 0] + left * turn[2, 1] + up * turn[2, 2])
        depth = tf.where(tf.abs(above) < self._platform.radius + self._task.margin, depth, SKY_DEPTH)
        nearest, its_up = tf.reduce_min(depth, 0), tf.gather(up[:, 0], tf.argmin(depth, 0, tf.int32))
        seen = [eye[n] + nearest * (turn[n, 0] + left[0] * turn[n, 1] + its_up * turn[n, 2]) for n in range(3)]
        lives = tf.where(nearest < SKY_DEPTH, self._task.memory, 0.0)
        aged = old - _single([0, 0, 0, self._platform.period])
        points = tf.concat([tf.stack([*seen, lives], 1), aged, [[*[recall.UNSEEN] * 3, 0.0]]], 0)
        offsets, nose = points[:-1, :3] - position, _level(rotation[:, 0])
        bearings = _single(np.linspace(-np.pi, np.pi, recall.SECTORS, endpoint=False))[:, None]
        ways = np.cos(bearings) * nose + np.sin(bearings) * _left_of(nose)
        sectors = tf.argmax(ways[:, :1] * offsets[:, 0] + ways[:, 1:] * offsets[:, 1], 0, tf.int32)
        is_in = tf.equal(sectors[None], np.arange(recall.SECTORS, dtype=np.int32)[:, None])
        squares = tf.where(
            is_in & (points[:-1, 3] > recall.MOMENT)[None], tf.reduce_sum(offsets * offsets, 1)[None], 2e18
        )
        return tf.gather(points, tf.argmin(tf.concat([squares, tf.fill((recall.SECTORS, 1), 1e18)], 1), 1, tf.int32))

    def _closeness(self, distances: Any) -> Any:
        return self._task.scale / (self._task.scale + tf.maximum(distances - self._platform.radius, 0.0))

    def _instruments(self, given: Tensors, heading: Any) -> list[Any]:
        values = []
        if "imu" in given:
            scaled = given["imu"] / _single([GRAVITY] * 3 + [2] * 3) - _single([0, 0, 1, 0, 0, 0])
            values.append(tf.clip_by_value(scaled, -3.0, 3.0))
        if "gps_velocity" in given:
            values.append(_into(heading, given["gps_velocity"]) / self._config.speed_scale)
        if "barometric_height" in given:
            values.append(tf.tanh(given["barometric_height"] / (4 * self._task.scale)))
        if "magnetometer" in given:
            values.append(given["magnetometer"] / tf.maximum(_length(given["magnetometer"]), 1e-9))
        return values

    def _image(self, given: Tensors) -> Any:
        scale, parts = _single(self._task.scale), []
        for name in self._task.images:
            closeness = _single(255) * scale / (scale + tf.maximum(given[name], 0.0))
            parts.append(tf.floor(closeness + 0.5)[..., None] if name == "depth" else given[name])
        return tf.concat(parts, 2) if parts else None

    def _decide(self, values: Any, image: Any) -> Tensors:
        policy, depth = self._policy, len(self._policy.windows)
        if depth:
            features = image[None] / 128 - 1
            for (weights, biases), (size, stride) in zip(policy.layers, policy.windows, strict=False):
                kernel = weights.T.reshape(size, size, -1, len(biases))
                features = tf.nn.relu(tf.nn.conv2d(features, kernel, stride, "VALID") + biases)
            values = tf.concat([values, tf.reshape(features, [-1])], 0)
        values = values[None]
        for weights, biases in policy.layers[depth:-1]:
            values = tf.nn.relu(values @ weights.T + biases)
        outputs = (values @ policy.layers[-1][0].T + policy.layers[-1][1])[0]
        if policy.choices is None:
            return {"action": tf.tanh(outputs)}
        if outputs.shape[0] > len(policy.choices):
            outputs = outputs[0] + outputs[1:] - tf.reduce_mean(outputs[1:])
        return {"action": tf.gather(policy.choices, tf.argmax(outputs[None], 1, tf.int32))[0], "q_values": outputs}

    def _command(self, action: Any, given: Tensors, heading: Any) -> Any:
        platform, scale = self._platform, self._config.speed_scale
        if not platform.commands_velocity:
            return tf.concat([tf.clip_by_value(_out_of(heading, action), -1.0, 1.0) * platform.command_limit, [0.0]], 0)
        if self._config.is_steered:
            rate = action[1] * platform.max_yaw_rate
            lead = controls.LEAD * rate
            ahead = tf.stack([action[0] * tf.cos(lead), action[0] * tf.sin(lead), action[2]])
            velocity = _out_of(heading, ahead) * scale
        else:
            velocity, own = _out_of(heading, action) * scale, _into(_level(given["rotation"][:, 0]), given["velocity"])
            rate = controls.TURN_GAIN * tf.minimum(3 * _length(own[:2]) / scale, 1.0) * _angle(own[1], own[0])
        limit, rate = (
            min(scale, platform.max_speed),
            tf.clip_by_value(rate, -platform.max_yaw_rate, platform.max_yaw_rate),
        )
        return tf.concat([velocity * (limit / tf.maximum(_length(velocity), limit)), rate[None]], 0)


def _single(values: Any) -> Any:
    return np.asarray(values, np.float32)


def _length(vectors: Any) -> Any:
    return tf.sqrt(tf.reduce_sum(vectors * vectors, -1))


def _level(vector: Any) -> Any:
    """The unit vector along its level part; along x if it has none."""
    level = vector[:2] + _single([1e-15, 0])
    return level / _length(level)


def _left_of(heading: Any) -> Any:
    return tf.stack([-heading[1], heading[0]])


def _out_of(heading: Any, vector: Any) -> Any:
    return tf.concat([vector[0] * heading + vector[1] * _left_of(heading), vector[2:]], 0)


def _into(heading: Any, vector: Any) -> Any:
    return _out_of(heading * _single([1, -1]), vector)


def _angle(y: Any, x: Any) -> Any:
    return tf.atan2(y[None], x[None] + 1e-15)[0]  # tf2onnx mistranslates it for scalars
