"""The config's keys for what a drone is to do, what it sees, and what it is paid."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from uavel.config.hardware import IMAGES, SensorName, lowered
from uavel.config.plugins import Reference, own_or
from uavel.config.section import Count, KeyProblem, Length, Name, Section, Text, Weight, as_list

Input = Annotated[Literal["lidar", SensorName], BeforeValidator(lowered)]
Inputs = Annotated[tuple[Input, ...], BeforeValidator(as_list), AfterValidator(lambda names: tuple(sorted({*names})))]


class RewardConfig(Section):
    arrival: Weight = 3.0
    """Weight of +1 on reaching the goal."""
    collision: Weight = 20.0
    """Weight of −1 on a crash, or on leaving the bounds."""
    progress: Weight = 0.15
    """Weight of the distance gained on the goal, over the longest possible step. In `explore`, entering a new cell
    gains its side, and nothing else gains."""
    time: Weight = 0.02
    """Weight of −1 a step."""
    closeness: Weight = 0.5
    """Weight of a penalty that grows from 0, with a hit `task.margin` from the hull, to −1 at contact."""
    heading: Weight = 0.0
    """Weight of −(Δyaw + Δpitch)/8, the angles between the velocity and the way to the goal."""
    low: Weight = 0.0
    """Weight of 1 − height / the world's height."""
    openness: Weight = 0.0
    """Weight of the mean lidar reading, over the lidar's range."""
    speed: Weight = 0.0
    """Weight of the speed, over `drone.max_speed`."""


class OwnTerm(Section):
    function: Reference
    """It is given a step, and returns a number for each drone."""
    weight: Weight = 1.0
    """Its weight."""


class TaskConfig(Section):
    type: Annotated[Text, own_or("reach", "explore")] = "reach"
    """`reach`: fly to a goal. `explore`: fly over as much new ground as the time allows. A touch ends both."""
    inputs: Inputs = ("lidar",)
    """The sensors that the policy sees, beside its own motion: any of lidar, depth, color, segmentation, imu, gps,
    barometer and magnetometer."""
    action: Literal["auto", "direct", "steered"] = "auto"
    """`direct`: a velocity or a load factor, and the nose follows. `steered`: speed along the nose, turn rate and
    climb. `auto` steers a quadrotor that sees by camera."""
    observation: Literal["footprints", "surround", "corridors", "rays", "paper", "paper_closeness"] = "footprints"
    """How the policy sees the lidar. `corridors`: the free length of some corridors. `surround`: those, what is close
    on each side of the hull, and the way that it has lately come. `footprints`: all that, and where around it it has
    lately been. `rays`: ray by ray. Or in the paper's 38 values, with its ranges as shares of `lidar.range` or as
    closeness."""
    frame: Literal["goal", "body", "world"] = "goal"
    """Where x points, for inputs and actions: at the goal, along the nose, or the world's own x. z is always up.
    `explore` has no goal, and uses the nose instead; steered actions always do."""
    corridors: Count = Field(32, ge=4, le=1024)
    """Level directions. There are a quarter as many that climb, as many that sink, and one along the velocity."""
    scale: Length = 1.5
    """The distance at which a hit or a pixel of depth reads as half close, m. Footprints count this far too."""
    margin: Length = 0.3
    """Room to keep around the hull, m: `closeness` starts to cost there, and corridors keep a tenth of it."""
    speed_scale: float | None = Field(None, ge=0.1, le=20)
    """The speed that 1 stands for in a quadrotor's inputs and actions, m/s. Unset, it is `drone.max_speed` or, for a
    policy that was trained at several speeds, that policy's own."""
    memory: float = Field(8.0, ge=0, le=1e6)
    """With `depth`: seconds for which the policy is told of obstacles that have left the picture. 0 turns it off."""
    cell: Length = 2.0
    """Side of the ground cells that `explore` is paid for, and that `cells` counts, m."""
    reward: RewardConfig = RewardConfig()
    terms: dict[Name, OwnTerm] = Field({}, max_length=32)
    """Reward terms of your own, by name."""

    @property
    def is_papers(self) -> bool:
        return self.observation.startswith("paper")

    @property
    def has_footprints(self) -> bool:
        return self.observation == "footprints" and "lidar" in self.inputs

    @property
    def is_surround(self) -> bool:
        return self.observation in ("footprints", "surround") and "lidar" in self.inputs

    @property
    def has_corridors(self) -> bool:
        return self.observation in ("footprints", "surround", "corridors")

    @property
    def recalls(self) -> bool:
        return "depth" in self.inputs and self.memory > 0

    @property
    def images(self) -> list[str]:
        return [name for name in self.inputs if name in IMAGES]

    @model_validator(mode="after")
    def _can_see(self) -> Self:
        if "lidar" not in self.inputs and not self.images:
            raise KeyProblem("inputs", "none of these shows an obstacle. Add lidar, depth, color or segmentation.")
        if taken := sorted(self.terms.keys() & RewardConfig.model_fields.keys()):
            raise KeyProblem(f"terms.{taken[0]}", "that is a built-in term's name. Choose another.")
        if self.is_papers and (self.type == "explore" or "lidar" not in self.inputs):
            raise KeyProblem(
                "observation", "the paper's state is a goal and a lidar scan. Set it to corridors or rays."
            )
        return self
