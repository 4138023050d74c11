"""Any config as a Gymnasium environment: one drone, or a batch that steps as one."""

import contextlib
import dataclasses
import functools
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from uavel.agents.policy import grid_of
from uavel.config.loading import with_values
from uavel.engine.recorder import FlightRecorder
from uavel.engine.run_folder import trusted_config
from uavel.engine.setup import check_size, drone_bytes, env_over, layout_of, open_env, open_world
from uavel.errors import InputError, suggest
from uavel.hal.backend import Surroundings
from uavel.kernels import Array
from uavel.tasks.env import Env, Episode, Worlds
from uavel.tasks.rewards import reward_weights

_LIMIT = 100.0  # observations are about ±1, and are held within this
_PICTURE = (640, 360)
_WORLDS = {"training": Worlds.TRAINING, "test": Worlds.TEST}


class _Drones:
    """What the two environments share."""

    def __init__(
        self,
        count: int,
        config: str | Path | None = None,
        overrides: Sequence[str] = (),
        render_mode: str | None = None,
        worlds: str = "training",
        discrete: bool = False,
        trust: bool = False,
    ) -> None:
        loaded = trusted_config(config, overrides, trust)
        if worlds not in _WORLDS:
            raise InputError(f"worlds: '{worlds}' is not a choice here. {suggest(worlds, _WORLDS)}")
        if count % loaded.drone.count:
            raise InputError(f"drone.count: use make_vec, with a multiple of {loaded.drone.count} as num_envs.")
        vehicles = {"backend.vehicles": count} if loaded.backend.type == "airsim" else {}
        self.config = with_values(loaded, {"mode": "infer", **vehicles})
        self._count, self._world, self._worlds = count, open_world(self.config), _WORLDS[worlds]
        check_size("num_envs", "the drones' readings and worlds", count * drone_bytes(self.config, self._world))
        self._weights, self._is_filmed = reward_weights(self.config.task), render_mode is not None
        self._choices = grid_of(self.config.agent.actions) if discrete else None
        self._held = contextlib.ExitStack()
        self._recorder: FlightRecorder | None = None
        self.env: Env | None = None
        layout = layout_of(self.config)
        self.observation_space: spaces.Space[Any] = spaces.Box(-_LIMIT, _LIMIT, (layout.observation_size,))
        if layout.image_shape:
            image = spaces.Box(0, 255, layout.image_shape, np.uint8)
            self.observation_space = spaces.Dict(values=self.observation_space, image=image)
        actions = spaces.Box(-1, 1, (layout.action_size,))
        self.action_space: spaces.Space[Any] = actions if self._choices is None else spaces.Discrete(len(self._choices))

    def reset(self, seed: int | None, random: np.random.Generator) -> None:
        """A seed starts that seed's episodes from the first. Without one, the next ones follow."""
        if self.env and seed is None:
            self.env.restart(self.env.started)
        else:
            config = with_values(self.config, {"seed": int(random.integers(2**32) if seed is None else seed % 2**32)})
            if self.env and self.env.platform.is_exclusive:
                self.env = env_over(self.env.backend, config, self._worlds)
            else:
                self.close()
                scratch = functools.cache(lambda: Path(self._held.enter_context(tempfile.TemporaryDirectory())))
                around = Surroundings(scratch, logging.getLogger("uavel").info, lambda: None)
                self.env = open_env(config, self._world, self._count, self._worlds, around)
                self._held.callback(self.env.backend.close)
        self.film()

    def step(self, actions: Any) -> tuple[Array, Array, Array, list[Episode]]:
        """Rewards, terminations, truncations, and the episodes that ended."""
        if (env := self.env) is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        if self._choices is not None and not 0 <= np.min(actions) <= np.max(actions) < len(self._choices):
            raise ValueError(f"actions must be from 0 to {len(self._choices) - 1}")
        actions = np.asarray(actions, float) if self._choices is None else self._choices[actions]
        step = env.step(actions.reshape(self._count, -1))
        if self._recorder:
            self._recorder.follow(step)
        return (step.terms @ self._weights) * ~step.lost, step.terminal, step.ended & ~step.terminal, step.episodes

    def observe(self, rows: slice | int) -> Any:
        assert self.env
        values = self.env.observation[rows].clip(-_LIMIT, _LIMIT)
        return values if self.env.image is None else {"values": values, "image": self.env.image[rows].copy()}

    def film(self) -> None:
        """Begins to follow the first drone's episode."""
        self._recorder = FlightRecorder(self.env) if self.env and self._is_filmed else None

    def picture(self) -> Array | None:
        if self._recorder is None:
            return None
        flight, (view, rig) = self._recorder.flight(), self._crew
        pose = flight.pose_at(flight.seconds)
        if not pose.frame:
            rig.jump()
        pixels = view.draw(flight, pose, rig.camera(flight, pose, flight.platform.period), _PICTURE)
        return np.dstack([pixels >> 16, pixels >> 8, pixels]).astype(np.uint8)

    def close(self) -> None:
        self._held.close()
        self.env = self._recorder = None

    @functools.cached_property
    def _crew(self) -> tuple[Any, Any]:
        from uavel.render.camera import CameraRig
        from uavel.render.view3d import View3d

        return View3d(), CameraRig()


class DroneEnv(gymnasium.Env[Any, Any]):
    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self._drones, self.render_mode = _Drones(1, render_mode=render_mode, **settings), render_mode
        self.observation_space, self.action_space = self._drones.observation_space, self._drones.action_space
        self.metadata = self.metadata | {"render_fps": 1 / self._drones.config.drone.control_period}
        self._spec: Any = None

    @property
    def spec(self) -> Any:
        return self._spec

    @spec.setter
    def spec(self, spec: Any) -> None:
        """A simulator on its own clock never repeats a flight exactly, and `check_env` must be told."""
        is_exact = spec is None or self._drones.config.backend.type != "airsim"
        self._spec = spec if is_exact else dataclasses.replace(spec, nondeterministic=True)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._drones.reset(seed, self.np_random)
        return self._drones.observe(0), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._drones.env and not self._drones.env.active[0]:
            raise gymnasium.error.ResetNeeded("The episode has ended. Call reset.")
        rewards, terminated, truncated, ended = self._drones.step(action)
        info = _described(ended[0]) if ended else {}
        return self._drones.observe(0), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        return self._drones.picture()

    def close(self) -> None:
        self._drones.close()


class DroneVectorEnv(VectorEnv[Any, Any, Any]):
    metadata: dict[str, Any] = DroneEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        if getattr(autoreset_mode, "value", autoreset_mode) not in ("NextStep", "SameStep"):
            raise InputError(f"autoreset_mode: '{autoreset_mode}' is not a choice here. Use NextStep or SameStep.")
        self._drones = _Drones(num_envs, render_mode=render_mode, **settings)
        self.num_envs, self.render_mode = num_envs, render_mode
        rate = 1 / self._drones.config.drone.control_period
        self.metadata = self.metadata | {"render_fps": rate, "autoreset_mode": AutoresetMode(autoreset_mode)}
        self.single_observation_space, self.single_action_space = (
            self._drones.observation_space,
            self._drones.action_space,
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if options and "reset_mask" in options:
            raise InputError("reset_mask: episodes reset by themselves here. For masks, use vectorization_mode='sync'.")
        super().reset(seed=seed)
        self._drones.reset(seed, self.np_random)
        return self._drones.observe(slice(None)), {}

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """Drones that share a world end together."""
        env, infos = self._drones.env, dict[str, Any]()
        waiting = env.idle if env else np.zeros(0, bool)
        rewards, terminated, truncated, ended = self._drones.step(actions)
        assert env
        if (team := env.platform.team) > 1:
            cut = np.repeat((terminated | truncated).reshape(-1, team).any(axis=1), team) & env.active
            env.active, truncated = env.active & ~cut, truncated | cut
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            waiting = env.idle
            for drone in waiting.nonzero()[0].tolist():
                infos = self._add_info(infos, {"final_obs": self._drones.observe(drone)}, drone)
            if ended:
                final = self._reports(ended)
                infos |= {"final_info": final, "_final_info": final["_outcome"].copy()}
        elif ended:
            infos = self._reports(ended)
        env.reset(waiting)
        if waiting[0]:
            self._drones.film()
        return self._drones.observe(slice(None)), rewards.astype(float), terminated, truncated, infos

    def render(self) -> Any:
        """Of the first drone."""
        picture = self._drones.picture()
        return None if picture is None else (picture,)

    def close_extras(self, **kwargs: Any) -> None:
        self._drones.close()

    def _reports(self, ended: Sequence[Episode]) -> dict[str, Array]:
        """As `_add_info` would lay them out, one by one: each field, and under _field which drones have it."""
        drones, described, infos = [each.drone for each in ended], [_described(each) for each in ended], {}
        for name, first in described[0].items():
            values = np.full(self.num_envs, None) if isinstance(first, str) else np.zeros(self.num_envs, type(first))
            infos[name], infos[f"_{name}"] = values, np.zeros(self.num_envs, bool)
            values[drones], infos[f"_{name}"][drones] = [each[name] for each in described], True
        return infos


def _described(episode: Episode) -> dict[str, Any]:
    fields = ("outcome", "seconds", "distance", "cells")
    return {"is_success": episode.outcome == "success"} | {name: getattr(episode, name) for name in fields}
