"""The one place that knows which backends there are. Each is imported only when it is used."""

from uavel.config.learning import RandomizeConfig
from uavel.config.plugins import is_plugin, load_plugin
from uavel.config.schema import Config
from uavel.hal.backend import Backend, Surroundings
from uavel.world.world import World

_NOMINAL = RandomizeConfig.model_validate(dict.fromkeys(RandomizeConfig.model_fields, 0))


def open_backend(
    config: Config, world: World, drones: int, surroundings: Surroundings, training: bool = False
) -> Backend:
    """It has whole teams, and may have fewer drones than were asked for. Only analytic training is randomised."""
    drones += -drones % config.team
    if config.backend.type == "airsim":
        from uavel.hal.airsim.backend import AirSimBackend

        return AirSimBackend(config, world, drones, surroundings)
    randomize = config.train.randomize if training else _NOMINAL
    if is_plugin(config.backend.type):
        return load_plugin(config.backend.type, "backend.type")(config, world, drones, randomize)
    from uavel.hal.analytic.backend import AnalyticBackend

    return AnalyticBackend(config, world, drones, randomize)


def check_backend(config: Config, surroundings: Surroundings) -> None:
    if config.backend.type == "airsim":
        from uavel.hal.airsim.connector import Connector

        Connector(config, surroundings).check()


def backend_files(config: Config) -> dict[str, str]:
    """What a run folder should hold for this backend, by file name."""
    if config.backend.type != "airsim":
        return {}
    from uavel.hal.airsim.connector import SETTINGS_FILE
    from uavel.hal.airsim.needs import settings_text

    return {SETTINGS_FILE: settings_text(config)}
