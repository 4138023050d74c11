"""Builds what a config describes, and refuses what would not fit in memory."""

import math
from collections.abc import Sequence
from pathlib import Path

from uavel.agents.expert import Adviser, Expert
from uavel.agents.frames import MOST_FRAMES
from uavel.agents.pools import Layout, Pools, most_frames
from uavel.agents.recordings import read_demonstrations
from uavel.config.learning import ExpertConfig
from uavel.config.loading import world_path
from uavel.config.plugins import is_plugin, load_plugin
from uavel.config.schema import Config
from uavel.errors import InputError
from uavel.hal.backend import Backend, Platform, Surroundings
from uavel.hal.factory import open_backend
from uavel.hal.platform import blank_sensors
from uavel.tasks.controls import ACTION_SIZE
from uavel.tasks.env import Env, Worlds
from uavel.tasks.rewards import term_names
from uavel.tasks.senses import image_shape
from uavel.tasks.spec import observation_size, recording_spec, task_class
from uavel.world import shapes
from uavel.world.world import World, load_world

MAX_POOL_BYTES = 16 * 2**30
MAX_WORKING_BYTES = 2 * 2**30


def open_world(config: Config) -> World:
    world = load_world(world_path(config), Path(config.starts) if config.starts else None, config.map)
    return world.on_mission(config.mission) if task_class(config).has_goal else world.for_exploring()


def open_env(config: Config, world: World, drones: int, worlds: Worlds, surroundings: Surroundings) -> Env:
    """`drones` is rounded up to whole teams. The caller closes its backend."""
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
    return Env(backend, task_class(config)(config, backend.platform), config.seed, worlds, timed)


def experts_of(config: Config) -> dict[str, ExpertConfig]:
    return {} if config.agent.type == "ddpg" else config.agent.experts


def make_expert(config: ExpertConfig, platform: Platform) -> Adviser:
    return (load_plugin(config.type, "agent.experts") if is_plugin(config.type) else Expert)(config, platform)


def layout_of(config: Config) -> Layout:
    return Layout(
        observation_size(config), ACTION_SIZE, len(term_names(config.task)), config.agent.n_step, image_shape(config)
    )


def pool_sizes(config: Config) -> list[int]:
    return [config.agent.pool_size, *(expert.pool_size for expert in experts_of(config).values())]


def demonstrations_of(config: Config) -> list[Pools]:
    spec, layout = recording_spec(config), layout_of(config)
    return [read_demonstrations(Path(name), spec, layout) for name in config.agent.recordings]


def drone_bytes(config: Config, world: World) -> int:
    """What one more drone costs a backend: its readings, and its share of a world."""
    readings = 4 * config.lidar.rays + sum(values.nbytes for values in blank_sensors(config, 1).values())
    obstacles = 8 * (shapes.WIDTH + 1) * world.capacity * world.is_random + 300 * world.file.changing
    return 3 * readings + obstacles // config.team


def check_training_memory(config: Config, worlds: Sequence[World]) -> None:
    layout, transitions, drones = layout_of(config), sum(pool_sizes(config)), config.train.worlds * config.team
    if layout.image_shape and most_frames(transitions, drones * len(worlds), layout.n_step) >= MOST_FRAMES:
        raise InputError(f"agent.pool_size: the pools hold at most about {MOST_FRAMES // 2:,} images. Lower it.")
    row = 4 * layout.width + 2 * math.prod(layout.image_shape or (0,))
    learning = row * layout.n_step
    learning += sum(12 * config.lidar.rays * each.memory + 40 * each.iterations for each in experts_of(config).values())
    check_size("agent.pool_size", "the pools", row * transitions, MAX_POOL_BYTES)
    check_size("train.updates", "an iteration's batches", row * config.agent.batch_size * config.train.updates)
    check_size("train.worlds", "the worlds", drones * sum(learning + drone_bytes(config, each) for each in worlds))


def check_size(key: str, what: str, size: int, limit: int = MAX_WORKING_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"{key}: {what} would take {size / 2**30:,.1f} GB, and the limit is {limit >> 30} GB. Lower it."
        )
