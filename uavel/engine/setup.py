"""Builds what a config describes, and refuses what would not fit in memory."""

from pathlib import Path

from uavel.agents.pools import Layout
from uavel.agents.recordings import read_demonstrations
from uavel.config.loading import world_path
from uavel.config.schema import Config, ExpertConfig
from uavel.errors import InputError
from uavel.hal.backend import Backend, Surroundings
from uavel.hal.factory import open_backend
from uavel.hal.platform import blank_sensors
from uavel.kernels import Array
from uavel.tasks.env import Env, Worlds
from uavel.tasks.reach import ACTION_SIZE, Reach, observation_size, recording_spec
from uavel.tasks.rewards import TERMS
from uavel.world import shapes
from uavel.world.world import World, load_world

MAX_POOL_BYTES = 16 * 2**30
MAX_WORKING_BYTES = 2 * 2**30


def open_world(config: Config) -> World:
    return load_world(world_path(config), Path(config.starts) if config.starts else None)


def open_env(config: Config, world: World, drones: int, worlds: Worlds, surroundings: Surroundings) -> Env:
    """The caller closes its backend."""
    is_free_flight = config.mode == "move_around" and worlds == Worlds.TRAINING
    backend = open_backend(
        config, world, drones, surroundings, training=worlds == Worlds.TRAINING and not is_free_flight
    )
    try:
        return env_over(backend, config, worlds, timed=not is_free_flight)
    except BaseException:
        backend.close()
        raise


def env_over(backend: Backend, config: Config, worlds: Worlds, timed: bool = True) -> Env:
    return Env(backend, Reach(config.task, backend.platform), config.seed, worlds, timed)


def experts_of(config: Config) -> dict[str, ExpertConfig]:
    return config.agent.experts if config.agent.type == "mep_ddpg" else {}


def layout_of(config: Config) -> Layout:
    return Layout(observation_size(config.task, config.lidar.rays), ACTION_SIZE, len(TERMS), config.agent.n_step)


def pool_sizes(config: Config) -> list[int]:
    return [config.agent.pool_size, *(expert.pool_size for expert in experts_of(config).values())]


def demonstrations_of(config: Config) -> list[Array]:
    spec, layout = recording_spec(config), layout_of(config)
    return [read_demonstrations(Path(name), spec, layout) for name in config.agent.recordings]


def check_training_memory(config: Config, world: World) -> None:
    row = 4 * layout_of(config).width
    each_world = 8 * (shapes.WIDTH + 1) * world.capacity * world.is_random + row * config.agent.n_step
    each_world += 3 * sum(values.nbytes for values in blank_sensors(config, 1).values())
    for expert in experts_of(config).values():
        each_world += 12 * config.lidar.rays * expert.memory + 40 * expert.iterations
    needs = [
        ("agent.pool_size", "the pools", row * sum(pool_sizes(config)), MAX_POOL_BYTES),
        (
            "train.updates",
            "an iteration's batches",
            row * config.agent.batch_size * config.train.updates,
            MAX_WORKING_BYTES,
        ),
        ("train.worlds", "the worlds", each_world * config.train.worlds, MAX_WORKING_BYTES),
    ]
    for key, what, size, limit in needs:
        if size > limit:
            raise InputError(
                f"{key}: {what} would take {size / 2**30:,.1f} GB, and the limit is {limit >> 30} GB. Lower it."
            )
