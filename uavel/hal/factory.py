"""The one place that knows which backends there are."""

from uavel.config.schema import Config, RandomizeConfig
from uavel.hal.analytic.backend import AnalyticBackend
from uavel.hal.backend import Backend
from uavel.world.world import World


def open_backend(config: Config, world: World, drones: int, training: bool = False) -> Backend:
    """Only training is randomised."""
    backends = {"analytic": AnalyticBackend}
    return backends[config.backend.type](
        config, world, drones, config.train.randomize if training else RandomizeConfig()
    )
