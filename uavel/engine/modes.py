"""Runs a config's mode from start to end. All input is checked before a run folder is made."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from uavel.config.schema import Config
from uavel.engine import evaluation
from uavel.engine.checkpoints import load_checkpoint
from uavel.engine.flight import Flight
from uavel.engine.inference import Inference
from uavel.engine.link import Link
from uavel.engine.loop import run_loop
from uavel.engine.models import find_policy
from uavel.engine.pilots import BASELINES, Pilot, policy_pilot
from uavel.engine.run_folder import RunFolder
from uavel.engine.setup import check_training_memory, open_env, open_world
from uavel.tasks.env import Env, Worlds


class Result(NamedTuple):
    folder: RunFolder
    summary: dict[str, Any]


def train(config: Config, link: Link, resume: Path | None = None) -> Result:
    with contextlib.ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))  # the learner has the other core
        folder = stack.enter_context(RunFolder(resume)) if resume else None
        checkpoint = load_checkpoint(folder.checkpoints, config, link.say) if folder else None
        world = open_world(config)
        check_training_memory(config, world)
        link.say("Preparing the simulator (the first run ever also compiles it)…")
        env = open_env(config, world, config.train.worlds, Worlds.TRAINING)
        folder = folder or stack.enter_context(RunFolder.create(config))
        link.say(f"Loading TensorFlow. The run is in {folder.path}")
        from uavel.engine.trainer import Trainer  # imports TensorFlow, which takes seconds
        from uavel.engine.training import Training

        trainer = stack.enter_context(contextlib.closing(Trainer(config, env)))
        training = stack.enter_context(
            contextlib.closing(Training(trainer, world, folder, checkpoint, link.say))
        )
        del checkpoint  # as large as the pools
        if training.finished:
            link.say(
                "This run has reached its limit. To train it further, raise train.seconds, steps or episodes."
            )
        run_loop(training, link)
        return _finished(folder, training.finish())


def infer(config: Config, link: Link, landed: Callable[[RunFolder, Flight], None]) -> Result:
    with contextlib.ExitStack() as stack:
        env, pilot = _test_flight(config, "policy", 1, link.say)
        stack.callback(env.backend.close)
        folder = stack.enter_context(RunFolder.create(config))
        inference = Inference(config, env, pilot, folder, lambda flight: landed(folder, flight))
        run_loop(stack.enter_context(contextlib.closing(inference)), link)
        return _finished(folder, inference.finish())


def evaluate(config: Config, pilot_name: str, episodes: int, say: Callable[[str], None]) -> dict[str, Any]:
    env, pilot = _test_flight(config, pilot_name, min(episodes, evaluation.BATCH), say)
    with contextlib.closing(env.backend), threadpool_limits(1):
        return evaluation.evaluate(env, pilot, episodes)


def check(config: Config, say: Callable[[str], None]) -> None:
    """Does all that a run would do before it starts, and writes nothing."""
    world = open_world(config)
    if config.mode == "train":
        check_training_memory(config, world)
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


def _finished(folder: RunFolder, summary: dict[str, Any]) -> Result:
    folder.write_summary(summary)
    return Result(folder, summary)
