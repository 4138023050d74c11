"""Runs a config's mode from start to end. All input is checked before a run folder is made."""

import contextlib
import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from uavel.agents.policy import Policy
from uavel.agents.safety import SafetyFilter
from uavel.config.config_file import ConfigFile
from uavel.config.loading import mixed
from uavel.config.plugins import load_plugin
from uavel.config.schema import Config
from uavel.engine import evaluation
from uavel.engine.checkpoints import load_checkpoint
from uavel.engine.flight import Flight
from uavel.engine.inference import Inference
from uavel.engine.keyboard_flight import KeyboardFlight
from uavel.engine.link import Link, Snapshot
from uavel.engine.loop import Session, run_loop
from uavel.engine.models import check_fit, find_policy, initial_actor, suited_to
from uavel.engine.pilots import BASELINES, Flyer, Pilot, policy_pilot
from uavel.engine.recorder import FlightRecorder
from uavel.engine.run_folder import RunFolder
from uavel.engine.setup import check_training_memory, demonstrations_of, open_env, open_world
from uavel.engine.solo import Solo
from uavel.errors import InputError, SimulatorError, StoppedError, suggest
from uavel.hal.backend import Surroundings
from uavel.hal.factory import backend_files, check_backend
from uavel.kernels import Array, announcing
from uavel.storage import write_text
from uavel.tasks.env import Env, Episode, Step, Worlds
from uavel.world.missions import Mission, Missions
from uavel.world.world import World

_QUIET_SECONDS = 5.0  # an evaluation that is over sooner shows no progress


class Result(NamedTuple):
    folder: Path
    summary: dict[str, Any]
    last: Snapshot


class _Run(contextlib.ExitStack):
    """What a run holds, and lets go of when it ends."""

    def __init__(self, config: Config, link: Link, resume: Path | None = None) -> None:
        super().__init__()
        self._config, self._link, self._resume = config, link, resume
        self.surroundings = Surroundings(lambda: self.folder.path, link.say, self._check_for_stop)
        self.enter_context(announcing(link.say))

    @functools.cached_property
    def folder(self) -> RunFolder:
        return self.enter_context(RunFolder(self._resume) if self._resume else RunFolder.create(self._config))

    def open_env(self, config: Config, world: World, drones: int, worlds: Worlds) -> Env:
        env = open_env(config, world, drones, worlds, self.surroundings)
        self.callback(env.backend.close)
        return env

    def open_test(self, flyer: Flyer, episodes: int) -> tuple[Env, Pilot, Policy | None]:
        config, world = self._config, open_world(self._config)
        if flyer == "policy":
            flyer, path = find_policy(config)
            self._link.say(f"Policy: {path}")
        elif isinstance(flyer, str) and flyer not in BASELINES:
            raise InputError(f"pilot: '{flyer}' is not a choice here. {suggest(flyer, ['policy', *BASELINES])}")
        if isinstance(flyer, Policy):
            check_fit(flyer, config)
            config = suited_to(flyer, config)
        env = self.open_env(config, world, min(episodes, evaluation.batch_for(config, world)), Worlds.TEST)
        env.guard = SafetyFilter(env.platform) if config.infer.safety else None
        if isinstance(flyer, Policy):
            return env, policy_pilot(env, flyer), flyer
        return env, BASELINES[flyer](env, config) if isinstance(flyer, str) else functools.partial(flyer, env), None

    def fly(self, session: Session, file: ConfigFile | None) -> Result:
        self.callback(session.close)
        for name, text in backend_files(self._config).items():
            write_text(self.folder.path / name, text)
        failure: Exception | None = None
        try:
            run_loop(session, self._link, file)
        except StoppedError:
            pass
        except (SimulatorError, InputError) as error:  # a level or a world can turn out bad late
            failure = error
        self.folder.write_summary(summary := session.finish())
        if failure:
            raise type(failure)(f"{failure} Everything until then is saved in {self.folder.path}")
        return Result(self.folder.path, summary, session.snapshot())

    def _check_for_stop(self) -> None:
        if self._link.is_stopping:
            raise StoppedError


def train(config: Config, link: Link, file: ConfigFile | None = None, resume: Path | None = None) -> Result:
    with _Run(config, link, resume) as run, threadpool_limits(1):  # the learner has the other core
        _load_plugins(config)
        checkpoint = load_checkpoint(run.folder.checkpoints, config, link.say) if resume else None
        settings = [(each, open_world(each)) for each in mixed(config)]
        check_training_memory(config, [world for _, world in settings])
        head_start = ([], None) if checkpoint else (demonstrations_of(config), initial_actor(config))
        link.say("Preparing the simulator…")
        envs = [run.open_env(*setting, config.train.worlds * config.team, Worlds.TRAINING) for setting in settings]
        link.say(f"Loading TensorFlow. The run is in {run.folder.path}")
        if link.is_watched:
            link.show(Snapshot(config, run.folder.path, {}, FlightRecorder(envs[0]).flight()))
        from uavel.engine.selection import Selection  # these import TensorFlow, which takes seconds
        from uavel.engine.trainer import Trainer
        from uavel.engine.training import Training

        link.say("Compiling the update…")
        trainer = run.enter_context(contextlib.closing(Trainer(config, envs, *head_start)))
        selection = run.enter_context(contextlib.closing(Selection(trainer, settings, run.folder, run.surroundings)))
        training = Training(trainer, selection, run.folder, checkpoint)
        del checkpoint  # as large as the pools
        done = "This run has reached its limit. To train it further, raise train.seconds, steps or episodes."
        link.say(done if training.finished else "Training.")
        return run.fly(training, file)


def infer(config: Config, link: Link, file: ConfigFile | None, landed: Callable[[RunFolder, Flight], None]) -> Result:
    with _Run(config, link) as run:
        env, pilot, policy = run.open_test("policy", 1)
        solo = Solo(config, env, run.folder, link.is_watched, policy)
        return run.fly(Inference(solo, pilot, link.is_watched, functools.partial(landed, run.folder)), file)


def move_around(config: Config, link: Link, file: ConfigFile | None = None) -> Result:
    """It flies worlds of the training set, so that no recording holds a world that a policy is scored on."""
    with _Run(config, link) as run:
        env = run.open_env(config, open_world(config), 1, Worlds.TRAINING)
        link.say("Fly with W A S D and the arrows.")
        return run.fly(KeyboardFlight(Solo(config, env, run.folder, link.is_watched)), file)


def evaluate(config: Config, flyer: Flyer, episodes: int, link: Link) -> dict[str, Any]:
    return evaluation.scores(fly_test(config, flyer, episodes, link)[0])


def fly_test(
    config: Config, flyer: Flyer, episodes: int, link: Link, recorded: int = 0
) -> tuple[list[Episode], list[Flight]]:
    """The first episodes of the test set, and the flights of the first `recorded` teams.

    It makes no run folder. A simulator that it launches gets a temporary one.
    """
    with _Run(config, link) as run, threadpool_limits(1):
        scratch = Path(run.enter_context(tempfile.TemporaryDirectory(prefix="uavel")))
        run.surroundings = run.surroundings._replace(folder=lambda: scratch)
        env, pilot, _ = run.open_test(flyer, episodes)
        recorders: list[FlightRecorder] = []
        began = time.monotonic()
        flown: list[Episode] = []

        def act() -> Array:
            if len(recorders) < recorded:
                firsts = np.flatnonzero(env.fresh & env.active)[:: config.team][: recorded - len(recorders)]
                recorders.extend(FlightRecorder(env, drone=drone) for drone in firsts.tolist())
            return pilot()

        def watch(step: Step) -> None:
            run.surroundings.check_for_stop()
            for recorder in recorders:
                recorder.follow(step)
            flown.extend(episode for episode in step.episodes if episode.outcome != "lost")
            spent = time.monotonic() - began
            if step.episodes and flown and spent > _QUIET_SECONDS and link.wants_snapshot():
                done, steps = min(len(flown) / episodes, 1), sum(episode.steps for episode in flown)
                link.show(Snapshot(config, scratch, {"steps": steps}, None, done, spent * (1 - done) / done))

        return evaluation.fly_episodes(env, act, episodes, watch), [recorder.flight() for recorder in recorders]


def check(config: Config, say: Callable[[str], None]) -> None:
    """Does all that a run would do before it starts, and writes nothing."""
    _load_plugins(config)
    world = open_world(config)
    if config.mode == "train":
        check_training_memory(config, [world, *map(open_world, mixed(config)[1:])])
        demonstrations_of(config)
        initial_actor(config)
    if config.mode == "infer":
        say(f"Policy: {find_policy(config)[1]}")
    missions = Missions(world, config.team, config.drone.radius, config.team)
    team: list[Mission] = []
    missions.check_reach(config.drone.max_speed)
    for drone in range(config.team):
        team.append(missions.draw(drone, config.seed + drone, team))
    if world.file.changing:
        missions.plans(config.seed, team)
    size = " × ".join(f"{side:,.6g}" for side in (world.bounds[1] - world.bounds[0]).round(1))
    say(f"World: {world.document.source}, {size} m, with room for a start and a goal.")
    check_backend(config, Surroundings(Path, say, lambda: None))


def _load_plugins(config: Config) -> None:
    for key, name in config.plugins().items():
        load_plugin(name, key)
