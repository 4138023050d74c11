"""Writes a policy as ONNX or LiteRT, with its description beside it."""

import contextlib
import importlib.util
import io
import logging
from pathlib import Path
from typing import Any

from uavel.config.schema import Config
from uavel.engine.models import find_policy, suited_to
from uavel.errors import InputError, missing_extra
from uavel.storage import replacing, write_text
from uavel.studies.interface import described, inputs_of

ENDINGS = {"onnx": ".onnx", "litert": ".tflite"}
_OPSET = 17


def export(config: Config, kind: str, folder: Path, path: Path | None) -> tuple[Path, Path, Path]:
    """Returns the policy's path, the model's and the description's. With no `path`, it picks one in `folder`."""
    policy, source = find_policy(config)
    config = suited_to(policy, config)
    if kind == "onnx" and not importlib.util.find_spec("tf2onnx"):
        raise missing_extra("export", "ONNX")
    names = (folder / f"{source.stem}{f'_{n}' * (n > 1)}{ENDINGS[kind]}" for n in range(1, 100_000))
    path = path or next(name for name in names if not any(each.exists() for each in _files(name)))
    if taken := [each for each in _files(path) if each.exists()]:
        raise InputError(f"--output: {taken[0]} is there already. Give a new name.")
    from uavel.agents.networks import tf
    from uavel.studies.portable import Portable

    portable = Portable(config, policy)
    specs = [tf.TensorSpec(port.shape, tf.float32, name) for name, port in inputs_of(config).items()]
    function = tf.function(
        lambda *given: portable({spec.name: value for spec, value in zip(specs, given, strict=True)}), autograph=False
    )
    logging.getLogger("absl").setLevel(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):  # the converters talk a lot
        content = _as_onnx(function, specs) if kind == "onnx" else _as_litert(tf, function, specs)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)
    write_text(_files(path)[1], described(config, policy))
    return source, *_files(path)


def _files(path: Path) -> tuple[Path, Path]:
    return path, path.with_name(f"{path.name}.json")


def _as_onnx(function: Any, specs: list[Any]) -> bytes:
    import tf2onnx

    return bytes(tf2onnx.convert.from_function(function, specs, opset=_OPSET)[0].SerializeToString())


def _as_litert(tf: Any, function: Any, specs: list[Any]) -> bytes:
    """Given an object to hold it, the converter keeps the names, as a signature."""
    holder = tf.Module()
    holder.function = function
    return bytes(
        tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function(*specs)], holder).convert()
    )
