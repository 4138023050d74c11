"""The calls that take pictures."""

import functools
import io
import math

import numpy as np
from PIL import Image

from uavel.hal.airsim import ned
from uavel.hal.airsim.ned import Struct
from uavel.hal.airsim.settings import BUILT_IN_CAMERAS, Camera
from uavel.hal.analytic.camera import Lens, segmentation
from uavel.hal.analytic.weather import rained_on
from uavel.hal.backend import SKY_DEPTH
from uavel.kernels import Array
from uavel.server.arguments import ImageRequest, RefusalError
from uavel.server.dispatch import Calls
from uavel.server.vehicle import Vehicle

SCENE, DEPTH_PLANAR, DEPTH_PERSPECTIVE, DEPTH_VIS, SEGMENTATION = 0, 1, 2, 3, 5
MAX_PIXELS = 2**23  # in one call
_MAX_IMAGES = 64
_WHITE_DEPTH = 100.0  # m, in DepthVis
_NEAR_PLANE = 10.0  # cm, as in Unreal's projection
_ALIASES = {str(number): name for number, name in enumerate(BUILT_IN_CAMERAS)}
_ALIASES |= dict.fromkeys(("", "fpv"), "front_center")

_lens = functools.lru_cache(8)(Lens)


class CameraCalls(Calls):
    def simGetImages(self, requests: list[ImageRequest], name: str, external: bool) -> list[Struct]:
        vehicle, settings = self._vehicle(name, is_sim_api=True), self._simulation.settings
        if len(requests) > _MAX_IMAGES:
            raise RefusalError(f"At most {_MAX_IMAGES} images can be asked for at once")
        cameras = [self._camera(vehicle, request.camera_name, external) for request in requests]
        captures = [
            settings.capture(camera, request.image_type) for camera, request in zip(cameras, requests, strict=True)
        ]
        if sum(capture.Width * capture.Height for capture in captures) > MAX_PIXELS:
            raise RefusalError(f"At most {MAX_PIXELS} pixels can be asked for at once")
        return [self._image(vehicle, camera, request) for camera, request in zip(cameras, requests, strict=True)]

    def simGetImage(self, camera_name: str, image_type: int, name: str, external: bool) -> bytes:
        (image,) = self.simGetImages([ImageRequest(camera_name, image_type, compress=True)], name, external)
        return bytes(image["image_data_uint8"])

    def simGetCameraInfo(self, camera_name: str, name: str, external: bool) -> Struct:
        vehicle = self._vehicle(name, is_sim_api=True)
        camera = self._camera(vehicle, camera_name, external)
        capture, (position, rotation) = (self._simulation.settings.capture(camera, SCENE), _view(vehicle, camera))
        zoom = 1 / math.tan(math.radians(capture.FOV_Degrees) / 2)
        rows = [
            [0, zoom, 0, 0],
            [0, 0, -zoom * capture.Width / capture.Height, 0],
            [0, 0, 0, _NEAR_PLANE],
            [-1, 0, 0, 0],
        ]
        pose = ned.pose(position - vehicle.origin, rotation)
        return {"pose": pose, "fov": float(capture.FOV_Degrees), "proj_mat": {"matrix": np.array(rows, float).tolist()}}

    def _camera(self, vehicle: Vehicle, camera_name: str, external: bool) -> Camera:
        cameras = self._simulation.settings.cameras(vehicle.settings)
        if external:
            raise RefusalError("uavel serve has no external cameras")
        if (camera := cameras.get(camera_name) or cameras.get(_ALIASES.get(camera_name, ""))) is None:
            raise RefusalError(f"No camera with name {camera_name[:200]} exist on vehicle")
        return camera

    def _image(self, vehicle: Vehicle, camera: Camera, request: ImageRequest) -> Struct:
        simulation, kind = self._simulation, request.image_type
        if kind not in (SCENE, DEPTH_PLANAR, DEPTH_PERSPECTIVE, DEPTH_VIS, SEGMENTATION):
            raise RefusalError(f"uavel serve has no image type {kind}")
        capture, (position, rotation) = simulation.settings.capture(camera, kind), _view(vehicle, camera)
        lens = _lens(capture.Width, capture.Height, capture.FOV_Degrees)
        shapes = np.vstack([simulation.level.shapes, simulation.others(vehicle)])
        exposure = lens.expose(simulation.level.backdrop, shapes, position, rotation)
        if kind in (SCENE, SEGMENTATION):
            pixels = lens.colour(exposure) if kind == SCENE else segmentation(exposure)
            values = pixels[..., 0] / 255
        else:
            values = rained_on(exposure.depth, simulation.rain * simulation.has_weather, SKY_DEPTH, simulation.random)
            values = (
                values * exposure.ranges / np.maximum(exposure.depth, 1e-9) if kind == DEPTH_PERSPECTIVE else values
            )
            values = np.minimum(values / _WHITE_DEPTH, 1) if kind == DEPTH_VIS else values
            pixels = np.repeat((np.minimum(values, 1) * 255).astype(np.uint8)[..., None], 3, axis=2)
        return {
            "image_data_uint8": b"" if request.pixels_as_float else _encoded(pixels, request.compress),
            "image_data_float": values.ravel().tolist() if request.pixels_as_float else [],
            "camera_position": ned.vector(position - vehicle.origin),
            "camera_name": request.camera_name,
            "camera_orientation": ned.quaternion(rotation),
            "time_stamp": simulation.now,
            "message": "",
            "pixels_as_float": request.pixels_as_float,
            "compress": request.compress,
            "width": capture.Width,
            "height": capture.Height,
            "image_type": kind,
        }


def _view(vehicle: Vehicle, camera: Camera) -> tuple[Array, Array]:
    position, rotation = vehicle.shown
    return position + rotation @ camera.offset, rotation @ camera.rotation


def _encoded(pixels: Array, as_png: bool) -> bytes:
    """Raw images are blue, green, red."""
    if not as_png:
        return pixels[..., ::-1].tobytes()
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()
