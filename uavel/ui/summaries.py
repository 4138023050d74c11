"""The few lines that a command ends with."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uavel.world.world import World

_UV = ["uv", "run"] if "UV_RUN_RECURSION_DEPTH" in os.environ else []


def command_line(*words: str | Path) -> str:
    """A command to copy, in the form in which this one was typed."""
    program = [*_UV, "main.py"] if _UV else ["python", "main.py"]
    return shell_words(*(program if Path(sys.argv[0]).name == "main.py" else [*_UV, "uavel"]), *words)


def shell_words(*words: str | Path) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([str(word) for word in words])


def describe_scores(scores: Mapping[str, Any]) -> str:
    low, high = scores["success_ci95"]
    lines = [
        f"Success {scores['success']:.1%} of {scores['episodes']:,} episodes (95% interval {low:.1%} to {high:.1%}); "
        f"collision {scores['collision']:.1%}, timeout {scores['timeout']:.1%}.",
        f"SPL {scores['spl']:.3f}, speed {scores['mean_speed']:.2f} m/s, altitude {scores['mean_altitude']:,.1f} m, "
        f"distance {scores['distance']:,.1f} m, {scores['cells']:.1f} cells.",
    ]
    if "cross_track" in scores:
        ratio = f"; successes flew {scores['path_ratio']:.2f} times its length" if scores["path_ratio"] else ""
        lines.append(
            f"Route {scores['planned_distance']:,.1f} m, cross-track error {scores['cross_track']:,.2f} m{ratio}."
        )
    if "overrides" in scores:
        often = f"{scores['overrides']:.1f} commands an episode, {scores['overridden']:.1%} of all"
        lines.append(f"The safety filter overrode {often}.")
    return "\n".join(lines)


def describe_comparison(folder: Path, rows: Sequence[Mapping[str, Any]]) -> str:
    lines = [
        f"{row['world']}, {row['pilot']}: {row['success']:.1%} ({row['success_low']:.1%} to {row['success_high']:.1%})"
        for row in rows
    ]
    return "\n".join([*lines, f"Report: {folder / 'report.html'}"])


def describe_scan(path: Path, world: World) -> str:
    assert world.grid
    world_key = f"environment={path}"
    return (
        f"Wrote {path}, in which {(world.grid.cells == 0).mean():.1%} of the voxels are solid.\n"
        f"  Train in it:       {command_line('run', world_key)}\n"
        f"  Fly in the level:  {command_line('run', 'airsim', world_key)}"
    )


def describe_run(folder: Path, summary: Mapping[str, Any]) -> str:
    match summary["mode"]:
        case "serve":
            return f"Answered {summary['calls']:,} calls."
        case "move_around":
            kept = [f"starts={folder / 'starts.yaml'}"] * bool(summary["starts"])
            kept += [f"agent.recordings={folder / 'recordings'}"] * bool(summary["recordings"])
            return (
                f"Stored {summary['starts']} start poses and {summary['recordings']} recordings.\n"
                f"Train {'with them' if kept else 'here'}: {command_line('run', folder, 'mode=train', *kept)}"
            )
        case "infer" if not summary["episodes"]:
            return "No episode was finished."
        case "infer":
            score = f"Score it on 1,000 worlds: {command_line('evaluate', folder)}"
            return f"{describe_scores(summary)}\nPlots: {folder / 'plots'}\n{score}"
    return _describe_training(folder, summary)


def _describe_training(folder: Path, summary: Mapping[str, Any]) -> str:
    seconds, policy = summary["seconds"], summary["policy"]
    lines = [
        f"Trained for {seconds:,.0f} s: {summary['steps']:,} steps, {summary['episodes']:,} episodes, "
        f"{summary['updates']:,} updates ({summary['updates'] / max(seconds, 1e-9):,.0f} a second)."
    ]
    if not policy:
        lines.append("It stopped before the first update, so there is no policy yet.")
    elif scores := policy["validation"]:
        explores = "episode/cells" in summary["recent"]
        covered = f", with {scores['distance']:.0f} m and {scores['cells']:.0f} cells" * explores
        lines.append(
            f"Best policy: {scores['success']:.1%} success on {scores['episodes']} validation worlds{covered}."
        )
    else:
        lines.append("The policy is the last actor. It has not been scored.")
    further = {}
    if policy:
        further["Watch it fly"] = command_line("run", folder, "mode=infer")
        further["Score it"] = command_line("evaluate", folder)
    longer = [f"train.{unit}={max(round(2 * summary[unit]), 60)}" for unit in summary["limits_reached"]]
    further["Train further"] = command_line("resume", folder, *longer)
    further["See the curves"] = shell_words(*_UV, "tensorboard", "--logdir", folder)
    return "\n".join([*lines, *(f"  {label + ':':<16}{command}" for label, command in further.items())])
