"""Complete, atomic checkpoints, and which keys may change on resuming from one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from uavel.agents.policy import first_difference
from uavel.config.plugins import short
from uavel.config.schema import Config
from uavel.engine.migrations import upgraded_checkpoint
from uavel.engine.setup import experts_of
from uavel.errors import InputError, RunError
from uavel.storage import DamagedFileError, State, load_state, save_state
from uavel.tasks.spec import recording_spec

FORMAT = 3
KEPT = 2


def fixed_keys(config: Config) -> dict[str, Any]:
    """The keys that the networks, the pools and the random streams are built on."""
    keys = ["mode", "seed"]
    keys += [f"agent.{key}" for key in ("type", "hidden", "twin_critics", "n_step", "pool_size", "recordings")]
    keys += ["agent.frozen_layers"] + ["agent.convolutions"] * bool(config.task.images)
    keys += ["agent.duelling", *(f"agent.actions.{axis}" for axis in "xyz")] * (config.agent.type == "dqn")
    keys += [f"agent.experts.{name}.{key}" for name in experts_of(config) for key in ("pool_size", "memory")]
    values = config.flat() | {"agent.type": short(config.agent.type)}
    return recording_spec(config) | {"agent.experts": list(experts_of(config))} | {key: values[key] for key in keys}


def save_checkpoint(folder: Path, iteration: int, config: Config, state: State) -> Path:
    path = folder / f"iteration_{iteration:09d}.npz"
    for torn in folder.glob(".*.partial"):  # left by a kill; the disk may need its room
        torn.unlink()
    save_state(path, "checkpoint", FORMAT, state | {"fixed": fixed_keys(config)})
    # Any that seem newer are the damaged ones that the resume passed over.
    kept = [other for other in _listed(folder) if other <= path][:KEPT]
    for other in {*_listed(folder)} - {*kept}:
        other.unlink()
    return path


def load_checkpoint(folder: Path, config: Config, say: Callable[[str], None]) -> State | None:
    """The newest that is whole, or None if the run never wrote one."""
    for path in _listed(folder):
        try:
            state = upgraded_checkpoint(load_state(path, "checkpoint", FORMAT))
        except DamagedFileError:
            say(f"{path} is damaged: trying the checkpoint before it.")
            continue
        wanted = fixed_keys(config)
        if key := first_difference(state["fixed"], wanted):
            raise InputError(
                f"{key}: this run was made with {state['fixed'].get(key)}, and cannot go on with {wanted.get(key)}. "
                "Set it back, or start a new run."
            )
        return state
    if _listed(folder):
        raise RunError(f"{folder}: every checkpoint is damaged, so the run cannot go on. Nothing was changed.")
    if (folder.parent / "summary.json").exists():  # so it had one, and starting over would wipe its results
        raise InputError(
            f"{folder}: the checkpoints are gone. Start a new run with agent.initial_policy={folder.parent}"
        )
    return None


def _listed(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted(folder.glob("iteration_*.npz"), reverse=True)
