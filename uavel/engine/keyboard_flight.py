"""The `move_around` mode: a person flies, stores start poses, and records demonstrations."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from uavel.agents.recordings import Recording
from uavel.config.schema import Config
from uavel.config.tuning import Value
from uavel.engine.link import Command, NextFlight, Order, Snapshot, Steer, StoreStart
from uavel.engine.solo import Solo
from uavel.hal.backend import YAW_RATE
from uavel.hal.vectors import turned
from uavel.kernels import Array
from uavel.storage import write_text
from uavel.tasks.spec import recording_spec

_CLIMB = 0.5  # of the top speed
_STARTS_HEADER = "# Start poses stored in move_around. Train from them with starts=<this file>.\nstarts:\n"


class KeyboardFlight:
    finished = False

    def __init__(self, solo: Solo) -> None:
        self._solo = solo
        self._held = self._pressed = Steer()  # now, and at any time since the last step
        self._starts = 0
        self._recordings: list[Path] = []
        self._steps: list[list[Any]] | None = None  # of the recording under way

    @property
    def config(self) -> Config:
        return self._solo.config

    @property
    def is_waiting(self) -> bool:
        return self._solo.is_waiting

    def advance(self) -> None:
        self._solo.prepare()
        env = self._solo.env
        steer, self._pressed = _either(self._held, self._pressed), Steer()
        observation, image = env.observation, env.image
        # Through an action and back, so that a recording holds exactly what was flown.
        wish = np.append(self._wish(steer), [[steer.turn_left * env.platform.max_yaw_rate]], axis=1)
        actions = env.task.actions(wish, env.readings, env.goals)
        commands = env.task.commands(actions, env.readings, env.goals)
        commands[:, YAW_RATE] = wish[:, YAW_RATE]
        step = self._solo.fly(commands)
        if self._steps is not None and step.lost[0]:
            self._cut()
        elif self._steps is not None:
            columns = (observation, actions, step.terms, step.observation, step.terminal, step.ended)
            self._steps.append([column[0] for column in (*columns, image, step.image) if column is not None])

    def handle(self, command: Command) -> str | None:
        match command:
            case Steer():
                newly = Steer(*(now if now != before else 0 for now, before in zip(command, self._held, strict=True)))
                self._held, self._pressed = command, _either(newly, self._pressed)  # a short tap counts too
            case StoreStart():
                return self._store(command)
            case Order.RECORD if self._steps is None:
                self._steps = []
                return "Recording. Press R again to end it."
            case Order.RECORD:
                answer, self._steps = self.save(), None
                return answer
            case NextFlight():
                self._cut()
        self._solo.handle(command)
        return None

    def retune(self, config: Config, changes: dict[str, Value]) -> None:
        self._solo.retune(config)

    def snapshot(self) -> Snapshot:
        recorded = {} if self._steps is None else {"recorded_steps": len(self._steps)}
        return self._solo.snapshot(None, starts=self._starts, recordings=len(self._recordings), **recorded)

    def save(self) -> str:
        """Ends a file. A recording under way goes on in the next."""
        self._solo.table.flush()
        if not self._steps:
            return "No steps are waiting to be saved."
        path = self._solo.folder.recordings / f"flight_{len(self._recordings) + 1:03d}.npz"
        path.parent.mkdir(exist_ok=True)
        recording = Recording(*map(np.array, zip(*self._steps, strict=True)))
        recording.save(path, recording_spec(self.config))
        self._recordings.append(path)
        self._steps = []
        return f"Saved {len(recording.ended):,} steps to {path}"

    def finish(self) -> dict[str, Any]:
        self.save()
        episodes = len(self._solo.episodes)
        return {
            "mode": "move_around",
            "episodes": episodes,
            "starts": self._starts,
            "recordings": len(self._recordings),
        }

    def close(self) -> None:
        self._solo.table.close()

    def _wish(self, steer: Steer) -> Array:
        """The keys as a command in the world's frame."""
        readings, platform = self._solo.env.readings, self._solo.env.platform
        if platform.commands_velocity:
            wish = np.array([steer.forward, steer.left, _CLIMB * steer.up])
            wish /= max(np.linalg.norm(wish), 1)
        else:  # a point mass turns by accelerating sideways, and levels off when it is left alone
            climb = _CLIMB * steer.up * platform.max_speed - readings.velocity[0, 2]
            wish = np.array(
                [steer.forward, steer.left + steer.turn_left, climb / platform.period / platform.command_limit]
            )
        return turned(wish.clip(-1, 1)[None] * platform.command_limit, readings.yaw)

    def _cut(self) -> None:
        if self._steps:
            self._steps[-1][Recording._fields.index("ended")] = True

    def _store(self, pose: StoreStart) -> str:
        path = self._solo.folder.starts
        position, heading = ", ".join(f"{value:.3f}" for value in pose.position), math.degrees(pose.heading)
        before = path.read_text("utf-8", errors="replace") if path.exists() else _STARTS_HEADER
        write_text(path, f"{before}  - {{position: [{position}], heading_deg: {heading:.0f}}}\n")
        self._starts += 1
        return f"Stored start {self._starts} in {path}"


def _either(first: Steer, second: Steer) -> Steer:
    return Steer(*(one or other for one, other in zip(first, second, strict=True)))
