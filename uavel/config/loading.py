"""From a config's name and KEY=VALUE overrides to a validated Config with its paths resolved."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from uavel.config import plugins, shipped
from uavel.config.document import Document, parse_value, read_document
from uavel.config.schema import Config
from uavel.config.validation import validate
from uavel.errors import InputError


def find_config(name: str | Path | None) -> Path:
    """A path, or a name in `./configs` or among the shipped configs. With none, `config`."""
    return shipped.find_yaml(str(name or "config"), "config", [Path()], [Path("configs"), shipped.CONFIGS])


def load_config(name: str | Path | None = None, overrides: Sequence[str] = ()) -> Config:
    path = find_config(name)
    return config_from(read_document(path), path.parent, overrides)


def config_from(document: Document, folder: Path, overrides: Sequence[str] = ()) -> Config:
    """Paths in the document count from `folder`, and then from the working folder."""
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals or not key.strip():
            raise InputError(f"command line: '{override}' is not KEY=VALUE. Write it like train.seconds=60.")
        document.override(key, parse_value(text, f"command line: {key}"))
    config = validate(document, Config)

    def bases(*key: str) -> list[Path]:
        return [Path()] if document.is_overridden(key) else [folder, Path()]

    named = [folder.resolve().parent / "environments", Path("environments"), shipped.ENVIRONMENTS]

    def world(name: str, *key: Any) -> str:
        try:
            path = shipped.find_yaml(name, "world", bases(*key), named).resolve()
        except InputError as error:
            raise document.problem(key, str(error)) from None
        return path.stem if path.parent == shipped.ENVIRONMENTS and path.suffix == ".yaml" else str(path)

    def located(name: str, *key: str) -> str | None:
        paths = (base / Path(name).expanduser() for base in bases(*key))
        # Links are not followed: a program may depend on the name that it is started by.
        return next((os.path.normpath(path.absolute()) for path in paths if path.exists()), None)

    def policy(name: str, *key: str) -> str:
        """A folder that merely shares a shipped policy's name does not hide that policy."""
        path = located(name, *key)
        return path if path and any(Path(path, part).is_file() for part in ("", "config.yaml", "policy.npz")) else name

    def given(name: str | None, *key: str) -> str | None:
        return name and (located(name, *key) or name)

    mix = [each.model_dump() for each in config.train.mix]
    for index, each in enumerate(mix):
        each["environment"] = each["environment"] and world(each["environment"], "train", "mix", index, "environment")
    agent, launch = config.agent, config.backend.launch
    return with_values(
        config,
        {
            "environment": world(config.environment, "environment"),
            "train.mix": mix,
            **{key: plugins.located(name, bases(*key.split("."))) for key, name in config.plugins().items()},
            "starts": given(config.starts, "starts"),
            "backend.settings": given(config.backend.settings, "backend", "settings"),
            "backend.launch": [given(launch[0], "backend", "launch"), *launch[1:]] if launch else [],
            "agent.recordings": [given(name, "agent", "recordings") for name in agent.recordings],
            "agent.initial_policy": agent.initial_policy and policy(agent.initial_policy, "agent", "initial_policy"),
            "infer.model": policy(config.infer.model, "infer", "model"),
        },
    )


def world_path(config: Config) -> Path:
    """Loading leaves `environment` as an absolute path, or as the name of a shipped world."""
    path = Path(config.environment)
    return path if path.is_absolute() else shipped.ENVIRONMENTS / f"{config.environment}.yaml"


def with_values(config: Config, values: Mapping[str, Any]) -> Config:
    """A copy with dotted keys changed, and validated again."""
    document = Document("", config.model_dump())
    for key, value in values.items():
        document.override(key, value)
    document.overridden.clear()  # so that a message names the key alone
    return validate(document, Config)


def mixed(config: Config) -> list[Config]:
    """The settings that training takes turns in: the config's own, and then those of `train.mix`."""
    configs = [config]
    for each in config.train.mix:
        values: dict[str, Any] = {"drone.radius": each.radius, "mission.route": each.route}
        if each.max_speed:
            values |= {"drone.max_speed": each.max_speed, "task.speed_scale": config.speed_scale}
        values = {key: value for key, value in values.items() if value is not None}
        if each.environment:
            values = {"environment": each.environment, "starts": None, "map": {}, "mission.waypoints": ()} | values
        configs.append(with_values(config, values))
    return configs


def to_yaml(config: Config) -> str:
    return yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
