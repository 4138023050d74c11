"""Runs a config's mode from start to end. All input is checked before a run folder is made."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from uavel.config.config_file import ConfigFile
from uavel.config.schema import Config
from uavel.engine import evaluation
from uavel.engine.checkpoints import load_checkpoint
from uavel.engine.flight import Flight, FlightRecorder
from uavel.engine.inference import Inference
from uavel.engine.keyboard_flight import KeyboardFlight
from uavel.engine.link import Link, Snapshot
from uavel.engine.loop import Session, run_loop
from uavel.engine.models import find_policy
from uavel.engine.pilots import BASELINES, Pilot, policy_pilot
from uavel.engine.run_folder import RunFolder
from uavel.engine.setup import check_training_memory, demonstrations_of, open_env, open_world
from uavel.engine.solo import Solo
from uavel.tasks.env import Env, Worlds


class Result(NamedTuple):
    folder: Path
    summary: dict[str, Any]
    last: Snapshot


def train(config: Config, link: Link, file: ConfigFile | None = None, resume: Path | None = None) -> Result:
    with contextlib.ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))  # the learner has the other core
        folder = stack.enter_context(RunFolder(resume)) if resume else None
        checkpoint = load_checkpoint(folder.checkpoints, config, link.say) if folder else None
        world = open_world(config)
        check_training_memory(config, world)
        demonstrations = [] if checkpoint else demonstrations_of(config)
        link.say("Preparing the simulator (the first run ever also compiles it)…")
        env = open_env(config, world, config.train.worlds, Worlds.TRAINING)
        folder = folder or stack.enter_context(RunFolder.create(config))
        link.say(f"Loading TensorFlow. The run is in {folder.path}")
        if link.is_watched:
            link.show(Snapshot(config, folder.path, {}, FlightRecorder(env).flight()))
        from uavel.engine.trainer import Trainer  # imports TensorFlow, which takes seconds
        from uavel.engine.training import Training

        trainer = stack.enter_context(contextlib.closing(Trainer(config, env, demonstrations)))
        training = Training(trainer, world, folder, checkpoint, link.say)
        del checkpoint  # as large as the pools
        if training.finished:
            link.say(
                "This run has reached its limit. To train it further, raise train.seconds, steps or episodes."
            )
        else:
            link.say("Training.")
        return _run(training, folder, link, file)


def infer(
    config: Config, link: Link, file: ConfigFile | None, landed: Callable[[RunFolder, Flight], None]
) -> Result:
    env, pilot = _test_flight(config, "policy", 1, link.say)
    with contextlib.closing(env.backend), RunFolder.create(config) as folder:
        solo = Solo(config, env, folder, link.is_watched)
        return _run(
            Inference(solo, pilot, link.is_watched, lambda flight: landed(folder, flight)), folder, link, file
        )


def move_around(config: Config, link: Link, file: ConfigFile | None = None) -> Result:
    """It flies worlds of the training set, so that no recording holds a world that a policy is scored on."""
    env = open_env(config, open_world(config), 1, Worlds.TRAINING)
    with contextlib.closing(env.backend), RunFolder.create(config) as folder:
        link.say("Fly with W A S D and the arrows.")
        return _run(KeyboardFlight(Solo(config, env, folder, link.is_watched)), folder, link, file)


def evaluate(config: Config, pilot_name: str, episodes: int, say: Callable[[str], None]) -> dict[str, Any]:
    env, pilot = _test_flight(config, pilot_name, min(episodes, evaluation.BATCH), say)
    with contextlib.closing(env.backend), threadpool_limits(1):
        return evaluation.evaluate(env, pilot, episodes)


def check(config: Config, say: Callable[[str], None]) -> None:
    """Does all that a run would do before it starts, and writes nothing."""
    world = open_world(config)
    if config.mode == "train":
        check_training_memory(config, world)
        demonstrations_of(config)
    if config.mode == "infer":
        say(f"Policy: {find_policy(config)[1]}")
    open_env(config, world, 1, Worlds.TEST).backend.close()
    size = " × ".join(f"{side:,.6g}" for side in (world.bounds[1] - world.bounds[0]).round(1))
    say(f"World: {world.document.source}, {size} m, with a free start and a reachable goal.")


def _test_flight(
    config: Config, pilot_name: str, drones: int, say: Callable[[str], None]
) -> tuple[Env, Pilot]:
    world = open_world(config)
    if pilot_name != "policy":
        env = open_env(config, world, drones, Worlds.TEST)
        return env, BASELINES[pilot_name](env, config)
    policy, path = find_policy(config)
    say(f"Policy: {path}")
    env = open_env(config, world, drones, Worlds.TEST)
    return env, policy_pilot(env, policy)


def _run(session: Session, folder: RunFolder, link: Link, file: ConfigFile | None) -> Result:
    with contextlib.closing(session):
        run_loop(session, link, file)
        summary = session.finish()
        folder.write_summary(summary)
        return Result(folder.path, summary, session.snapshot())
