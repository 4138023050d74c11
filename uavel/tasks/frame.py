"""Between the world's level axes and the task's frame, whose x has a heading with this cosine and sine."""

from uavel.kernels import kernel


@kernel
def to_world(cos: float, sin: float, ahead: float, left: float) -> tuple[float, float]:
    return cos * ahead - sin * left, sin * ahead + cos * left


@kernel
def to_frame(cos: float, sin: float, x: float, y: float) -> tuple[float, float]:
    return to_world(cos, -sin, x, y)
