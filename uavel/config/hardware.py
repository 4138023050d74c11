"""The config's keys for the simulator, the drone and its sensors."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from uavel.config.plugins import own_or
from uavel.config.section import SPAN, Count, KeyProblem, Length, Margin, Point, Section, Text, Texts, as_list

Elevation = Annotated[float, Field(ge=-90, le=90)]

MAX_RAYS = 16_384
QUADROTOR_TOP_SPEED = 20.0
IMAGES = {"depth", "color", "segmentation"}


def lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


SensorName = Literal["depth", "color", "segmentation", "imu", "gps", "barometer", "magnetometer"]


class BackendConfig(Section):
    type: Annotated[Text, own_or("analytic", "airsim")] = "analytic"
    """The built-in simulator, or AirSim, Colosseum or Cosys-AirSim."""
    host: Text = "127.0.0.1"
    """Where AirSim answers, or where `uavel serve` listens."""
    port: Count = Field(41451, le=65535)
    """Its port."""
    vehicles: Count = Field(1, le=32)
    """AirSim: vehicles flown at once. They take the place of `train.worlds`, and share one level. There are at
    least `drone.count`."""
    launch: Texts = Field((), max_length=100)
    """AirSim: a packaged level's program, or a list of it and its arguments. It is started if nothing answers."""
    settings: Text | None = None
    """A settings.json of your own, to launch with, to serve, or for `uavel check` to judge. Unset, one is generated."""
    clock_speed: Count = Field(1, le=100)
    """AirSim's ClockSpeed, in generated settings. Contacts are found once a frame, so keep it modest."""
    view: Literal["follow", "fpv", "none"] = "follow"
    """What Unreal's own window shows, in generated settings. `none` is the fastest."""
    timeout: float = Field(20.0, gt=0, le=3600)
    """Seconds that AirSim may take to answer one call."""
    startup_seconds: float = Field(180.0, gt=0)
    """How long a launched simulator may take to answer."""
    reconnect_seconds: float = Field(120.0, gt=0)
    """How long to wait for a lost simulator that we did not launch."""


class ServeConfig(Section):
    walls: bool = True
    """Whether the bounds are solid. Unreal has no walls there."""
    jitter: float = Field(0.0, ge=0, le=0.9)
    """Makes each `simContinueForTime` longer or shorter by up to this share, as a busy machine does."""


class CameraConfig(Section):
    width: Count = Field(64, ge=2, le=2048)
    """Pixels."""
    height: Count = Field(48, ge=2, le=2048)
    """Pixels."""
    fov_deg: float = Field(90.0, ge=1, le=170)
    """Horizontal field of view."""
    position: Point = (0.25, 0.0, 0.0)
    """Ahead of, left of and above the drone's centre, m. It tilts with the drone."""
    pitch_deg: Elevation = 0.0
    """How far it looks up from the nose."""


class SensorsConfig(Section):
    read: Annotated[tuple[Annotated[SensorName, BeforeValidator(lowered)], ...], BeforeValidator(as_list)] = ()
    """What the backend reads at each step beside the lidar and `task.inputs`: any of depth, color, segmentation, imu,
    gps, barometer and magnetometer. The window shows the images."""
    noise: float = Field(0.0, ge=0, le=100)
    """Noise on the analytic IMU, GPS, barometer and magnetometer. 1 is usual for hobby parts."""


class DroneConfig(Section):
    type: Literal["quadrotor", "point_mass"] = "quadrotor"
    """A quadrotor that flies like AirSim's default one, or the paper's point mass."""
    count: Count = Field(1, le=32)
    """Drones in each world. They start together, share the policy, and sense and can hit each other."""
    radius: Margin = 0.35
    """Radius of the hull, m."""
    max_speed: float = Field(3.0, ge=0.1, le=1000)
    """The quadrotor's fastest command, or the point mass's speed cap, m/s."""
    control_period: float = Field(0.2, ge=0.01, le=60)
    """Seconds for which each action is held."""
    load_factor: float = Field(1.0, gt=0, le=100)
    """Point mass: acceleration on each axis at full action, in g."""
    max_yaw_rate_deg: float = Field(60.0, ge=0, le=360)
    """Quadrotor: how fast it may turn, degrees/s. `task.action` says how a policy turns it."""

    @model_validator(mode="after")
    def _can_fly(self) -> Self:
        if self.type == "quadrotor" and self.max_speed > QUADROTOR_TOP_SPEED:
            raise KeyProblem(
                "max_speed",
                f"the quadrotor cannot pass {QUADROTOR_TOP_SPEED:g} m/s. Lower it, or set drone.type to point_mass.",
            )
        return self


class LidarConfig(Section):
    range: Length = 10.0
    """Reach of each ray, m. A ray that hits nothing reads this."""
    azimuths: Count = 32
    """Rays in each channel, evenly spaced."""
    fov_deg: float = Field(360.0, gt=0, le=360)
    """Horizontal field of view, centred on the nose."""
    channels: Count = 8
    """Rings of rays, evenly spaced in elevation."""
    elevation_deg: Annotated[tuple[Elevation, Elevation], *SPAN] = (-49.0, 49.0)
    """Elevation of the lowest and the highest channel."""

    @property
    def rays(self) -> int:
        return self.azimuths * self.channels

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.rays > MAX_RAYS:
            raise KeyProblem("azimuths", f"azimuths × channels may be at most {MAX_RAYS:,}. Lower either.")
        return self
