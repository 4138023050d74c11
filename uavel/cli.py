"""The `uavel` command. Heavy imports wait until the input has been checked, so that help and errors come at once."""

import enum
import errno
import functools
import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavel.errors import InputError, RunError, StoppedError

if TYPE_CHECKING:
    from uavel.config.config_file import ConfigFile
    from uavel.config.schema import Config
    from uavel.engine.link import Link
    from uavel.engine.modes import Result

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130

app = typer.Typer(
    help="Teach drones to fly through unknown worlds. With no command, it runs configs/config.yaml.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Words = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[CONFIG] [KEY=VALUE]...",
        help="A config's path or name, or a run's folder; then any keys to override, like train.seconds=60.",
        show_default=False,
    ),
]
Trust = Annotated[bool, typer.Option("--trust", help="Let a run folder run the plug-ins or the simulator it names.")]


class PilotName(enum.StrEnum):
    policy = "policy"
    expert = "expert"
    straight = "straight"
    random = "random"


class Format(enum.StrEnum):
    onnx = "onnx"
    litert = "litert"


@app.command()
def run(words: Words = None, trust: Trust = False) -> None:
    """Run a config's mode."""
    _run(_file(words), trust)


@app.command()
def resume(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A training run's folder.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", show_default=False)] = None,
    trust: Trust = False,
) -> None:
    """Continue training from the newest checkpoint."""
    from uavel.engine.run_folder import check_resumable, stored_config

    check_resumable(folder)
    _run(stored_config(folder, overrides or []), trust, folder)


@app.command()
def evaluate(
    words: Words = None,
    pilot: Annotated[PilotName, typer.Option(help="Who flies.", case_sensitive=False)] = PilotName.policy,
    episodes: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many worlds.")] = 1000,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    trust: Trust = False,
) -> None:
    """Score a pilot on worlds that training never draws."""
    config = _load(_file(words), trust)
    from uavel.engine import modes
    from uavel.ui.summaries import describe_scores
    from uavel.ui.terminal import Terminal

    with Terminal() as terminal:
        scores = modes.evaluate(config, pilot.value, episodes, terminal)
    print(json.dumps(scores) if as_json else describe_scores(scores))


@app.command()
def check(words: Words = None, trust: Trust = False) -> None:
    """Validate a config, its world and, for AirSim, the link and the settings. It runs nothing."""
    config = _load(_file(words), trust)
    from uavel.engine import modes

    modes.check(config, print)
    print(f"OK: ready to {config.mode}.")


@app.command()
def serve(words: Words = None, trust: Trust = False) -> None:
    """Serve the analytic world on AirSim's protocol, at backend.host and backend.port."""
    from uavel.ui.launch import launch

    config = _load(_file(words), trust)
    if launch(config, "serve", functools.partial(_serve, config)):
        raise typer.Exit(INTERRUPTED)


@app.command()
def sweep(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A sweep file's path, or a shipped one's name.")],
    address: Annotated[str | None, typer.Option(help="A Ray cluster to run on, as HOST:PORT or auto.")] = None,
    trust: Trust = False,
) -> None:
    """Train configs × parameters × seeds on Ray Tune. Run it again to go on after a stop."""
    from uavel.studies.trials import ERROR_FILE, read_sweep

    study = read_sweep(file, trust)
    from uavel.studies.sweep import run_sweep
    from uavel.ui.summaries import command_line

    run_sweep(study, address, _say)
    failed = [trial for trial in study.trials if (trial.folder / ERROR_FILE).exists() and not trial.is_done]
    done = sum(trial.is_done for trial in study.trials)
    print(f"{done} of {len(study.trials)} trials are trained. Compare them: {command_line('compare', study.folder)}")
    if failed:
        raise RunError(f"{len(failed)} failed. Each one's folder holds the reason, in {ERROR_FILE}.")
    if done < len(study.trials):
        raise typer.Exit(INTERRUPTED)


@app.command()
def compare(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN... [KEY=VALUE]...",
            help="Run folders, folders of them, or a sweep's; then any keys for the test, like environment=rooms.",
        ),
    ],
    episodes: Annotated[int, typer.Option(min=1, max=100_000, help="How many each pilot flies.")] = 1000,
    last: Annotated[bool, typer.Option("--last", help="Fly each run's last policy, not its best.")] = False,
    output: Annotated[Path | None, typer.Option(help="A new folder for the report. Unset, one in runs.")] = None,
    trust: Trust = False,
) -> None:
    """Write a report on runs: learning curves, and the same unseen episodes flown by each and by the baselines."""
    from uavel.studies.entries import find_arenas
    from uavel.ui.summaries import describe_comparison
    from uavel.ui.terminal import Terminal

    overrides = [word for word in words if "=" in word and not Path(word).exists()]
    if not (folders := [Path(word) for word in words if word not in overrides]):
        raise InputError("command line: there is nothing to compare. Give runs' folders, or a sweep's.")
    notes = [f"Each run flew its {'last' if last else 'best'} policy."]
    notes += [f"The test set {' '.join(overrides)}."] * bool(overrides)
    left_out: list[str] = []
    with Terminal() as terminal:
        arenas = find_arenas(folders, overrides, last, trust, left_out.append)
        for text in left_out:
            terminal.say(text)
        from uavel.studies.compare import compare as run_comparison  # brings Matplotlib

        folder, rows = run_comparison(arenas, episodes, notes + left_out, output, terminal)
    print(describe_comparison(folder, rows))


@app.command()
def export(
    words: Words = None,
    kind: Annotated[Format, typer.Option("--format", help="The model's format.", case_sensitive=False)] = Format.onnx,
    output: Annotated[Path | None, typer.Option(help="A new file. Unset, one in the run's folder, or here.")] = None,
    trust: Trust = False,
) -> None:
    """Write a run's or a config's policy, with its preprocessing, as a model that needs no UAVEL."""
    config = _load(file := _file(words), trust)
    from uavel.studies.export import export as write

    source, model, description = write(config, kind.value, file.path.parent if file.is_of_a_run else Path(), output)
    print(f"Exported {source} as {model}\nIts inputs and outputs are described in {description}")


@app.command()
def scan(
    words: Words = None,
    output: Annotated[Path, typer.Option(help="The world file to write.")] = Path("environments/scanned.yaml"),
    resolution: Annotated[float, typer.Option(min=0.01, max=100, help="The side of a voxel, m.")] = 0.25,
    simulator_folder: Annotated[
        str | None, typer.Option(help="The output's folder as the simulator's machine names it, if that differs.")
    ] = None,
    trust: Trust = False,
) -> None:
    """Copy a running AirSim's level into a world file, within the bounds of a config's world: by default, airsim's."""
    config = _load(_file(words, default="airsim"), trust)
    from uavel.engine.setup import open_world
    from uavel.hal.airsim.scan import scan as scan_level
    from uavel.ui.summaries import describe_scan

    print(describe_scan(output, scan_level(config, open_world(config), resolution, output, simulator_folder)))


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put them.")]) -> None:
    """Copy the shipped configs and worlds for editing. Files that are already there are kept."""
    from uavel.config.shipped import copy_for_editing

    try:
        written, kept = copy_for_editing(folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}). Name another folder.") from None
    for path in kept:
        print(f"Kept your {path}")
    print(f"Copied {len(written)} files. In {folder}, edit configs/config.yaml and then run: uavel run")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a Windows pipe may have no γ
    words = sys.argv[1:]
    if not words or (not words[0].startswith("-") and ("=" in words[0] or words[0].endswith((".yaml", ".yml")))):
        words = ["run", *words]
    try:
        app(words)
    except InputError as error:
        _say(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except StoppedError:
        sys.exit(INTERRUPTED)
    except (RunError, OSError) as error:
        _say(f"Error: {error}")
        sys.exit(BAD_INPUT if getattr(error, "errno", None) == errno.ENAMETOOLONG else FAILED)


def _say(text: str) -> None:
    print(text, file=sys.stderr)


def _file(words: list[str] | None, default: str | None = None) -> ConfigFile:
    from uavel.engine.run_folder import config_file_of

    words = words or []
    is_named = bool(words) and ("=" not in words[0] or Path(words[0]).exists())
    return config_file_of(words[0] if is_named else default, words[is_named:])


def _load(file: ConfigFile, trust: bool) -> Config:
    from uavel.engine.run_folder import load_trusted

    return load_trusted(file, trust)


def _run(file: ConfigFile, trust: bool, resume: Path | None = None) -> None:
    config = _load(file, trust)
    if resume and config.mode != "train":
        raise InputError(f"mode: only training resumes. To fly this run, use: run {resume} mode={config.mode}")
    from uavel.ui.launch import launch

    if launch(config, config.mode, functools.partial(_run_mode, config, file, resume)):
        raise typer.Exit(INTERRUPTED)


# These two run in the loop's process, and keep its imports out of the window's.


def _run_mode(config: Config, file: ConfigFile, resume: Path | None, link: Link) -> Result:
    from uavel.render.plotted_runs import run_mode

    return run_mode(config, file, resume, link)


def _serve(config: Config, link: Link) -> Result:
    from uavel.server.serving import serve

    return serve(config, link)
