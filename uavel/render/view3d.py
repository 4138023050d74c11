"""The 3D view, traced on the CPU. It has no scale of its own, so 40 m and 120 km look equally sharp."""

import math

import numpy as np

from uavel.engine.flight import Flight, Pose
from uavel.kernels import Array
from uavel.render import overlays, shading
from uavel.render.camera import Camera, drawn_size, looking
from uavel.render.sensed import SensedMap
from uavel.render.stage import Stage
from uavel.world import shapes
from uavel.world.imaging import NOTHING, trace_image

_MOST_SHAPES = 4000  # the nearest are drawn


class View3d:
    def __init__(self) -> None:
        self._stage: Stage | None = None
        self._sensed = SensedMap()
        self._buffers = np.zeros((4, 0, 0), np.int32)

    def draw(self, flight: Flight, pose: Pose, camera: Camera, size: tuple[int, int], lidar: bool = True) -> Array:
        """[height, width] pixels as 0xRRGGBB, good until the next call."""
        if self._stage is None or self._stage.scene is not flight.scene:
            self._stage = Stage(flight)
        if self._buffers.shape[1:] != size[::-1]:
            self._buffers = np.zeros((4, size[1], size[0]), np.int32)
        stage, bounds, (rough, pixels, seen, raw_ranges) = self._stage, flight.scene.bounds, self._buffers
        ranges, focal = raw_ranges.view(np.float32), size[1] / 2 / math.tan(camera.fov / 2)
        distance = math.dist(camera.position, pose.position)
        visibility = 0.9 * float((bounds[1] - bounds[0]).max()) + 3 * distance
        eye, rotation = np.array(camera.position), camera.rotation
        shading.paint_backdrop(eye, rotation, focal, bounds, stage.light, stage.grid_step, visibility, rough, ranges)

        layers = [(*stage.shapes_at(pose), np.zeros(3), np.eye(3))]
        if grid := flight.scene.grid:
            x, y, cos, sin, _, _ = grid.pose
            layers.append((stage.walls, stage.wall_colours, np.array([x, y, 0]), looking(math.atan2(sin, cos), 0)))
        for rows, colours, offset, turn in layers:
            own_eye, own_rotation = (eye - offset) @ turn, turn.T @ rotation
            follows = 0 < distance < 60 * drawn_size(flight) and eye[2] < bounds[1, 2]
            order = _in_view(rows, own_eye, (pose.position - offset) @ turn if follows else None, drawn_size(flight))
            seen[:] = NOTHING
            trace_image(rows[order], own_eye, own_rotation, focal, ranges, seen)
            shading.paint_shapes(
                rows[order], colours[order], own_eye, own_rotation, focal, visibility, ranges, seen, rough
            )
        shading.soften_edges(rough, pixels)

        lines = overlays.world_lines(flight, pose)
        lines += overlays.lidar_lines(flight, pose, distance == 0) if lidar else []
        if flight.scene.sensed is not None:
            lines = overlays.sensed_lines(self._sensed.points(flight, pose.frame), pose) + lines
        lines += overlays.mate_lines(flight, pose, eye, focal)
        if distance > 0:
            lines += overlays.trail_lines(flight, pose) + overlays.drone_lines(flight, pose, distance / focal)
            lines += overlays.crash_lines(pose, distance / focal) if pose.outcome == "collision" else []
        ends = (np.concatenate([ends for ends, _ in lines]) - eye) @ rotation
        styles = np.repeat([style for _, style in lines], [len(ends) for ends, _ in lines], axis=0)
        shading.paint_lines(ends, styles, focal, 0.3 * drawn_size(flight), ranges, pixels)
        return pixels


def _in_view(rows: Array, eye: Array, drone: Array | None, size: float) -> Array:
    """Nearest first. Shapes that stand between a following camera and its drone are left out."""
    centres, halves = rows[:, shapes.CENTRE], rows[:, shapes.HALF]
    order = np.argsort(np.linalg.norm(np.maximum(np.abs(centres - eye) - halves, 0), axis=1))[:_MOST_SHAPES]
    if drone is None:
        return order
    shares = np.linspace(0, 0.8, 9)
    sight = np.column_stack([eye + shares[:, None] * (drone - eye), size * (3.2 - 3.5 * shares)])
    return order[~shapes.crowding(rows[order], sight)]
