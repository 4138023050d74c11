import importlib.util
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import ROOT, make_env, uavel
from tests.servers import serving
from tests.test_training import train
from uavel.engine.models import find_policy, suited_to
from uavel.engine.run_folder import trusted_config
from uavel.engine.setup import env_over
from uavel.hal.platform import limited
from uavel.studies.export import export
from uavel.tasks.env import Worlds

pytestmark = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("tf2onnx", "onnxruntime", "ai_edge_litert"))), reason="needs the runtimes"
)
EXAMPLE = ROOT / "examples/fly_exported.py"
SEEING = "task.inputs=[lidar, color, segmentation, depth]", "camera={width: 20, height: 12, pitch_deg: -10}"


def readings_of(env):
    now, sensors = env.readings, {name: values[0] for name, values in env.readings.sensors.items()}
    given = {"position": now.position[0], "velocity": now.velocity[0], "rotation": now.rotation[0], **sensors}
    given |= {"goal": env.goals.position[0], "ranges": now.ranges[0], "heights": env.platform.bounds[:, 2]}
    if "gps" in sensors:
        given["gps_velocity"] = sensors["gps"][3:]
    if "barometer" in sensors:
        given["barometric_height"] = sensors["barometer"][:1] - env.task.senses.state()["ground"][0]
    return given


def differences(name, overrides, kind, steps):
    """Between the model's outputs and UAVEL's, at each step of real flights."""
    config = trusted_config(name, overrides, False)
    policy, (_, path, description) = find_policy(config)[0], export(config, kind, Path(), None)
    model, ports = runpy.run_path(str(EXAMPLE))["load"](path), json.loads(description.read_text("utf-8"))
    backend = make_env(*overrides, config=name if isinstance(name, str) else name / "config.yaml", drones=1)[1].backend
    env, memory, rows = env_over(backend, suited_to(policy, config), Worlds.TEST), {}, []
    for _ in range(steps):
        known = readings_of(env) | memory
        outputs = model(
            {key: np.float32(known.get(key, np.zeros(port["shape"]))) for key, port in ports["inputs"].items()}
        )
        assert {key: list(value.shape) for key, value in outputs.items()} == {
            key: port["shape"] for key, port in ports["outputs"].items()
        }
        action = policy.act(env.observation, env.image)
        command = limited(env.task.commands(action, env.readings, env.goals), env.platform)
        q_values = outputs["q_values"] - policy.outputs(env.observation, env.image) if "q_values" in outputs else 0
        errors = (outputs["action"] - action, (outputs["command"] - command) / env.platform.command_limit, q_values)
        rows.append([np.abs(error).max() for error in errors])
        memory = {key.removeprefix("next_"): value for key, value in outputs.items() if key.startswith("next_")}
        if env.step(action).episodes:
            env.reset(env.idle)
            memory = {}
    return np.array(rows)


@pytest.mark.parametrize("kind", ["onnx", "litert"])
@pytest.mark.parametrize(("name", "overrides"), [("config", ["drone.max_speed=2"]), ("threats", []), ("dqn_depth", [])])
def test_a_shipped_policy_acts_the_same_when_exported(name, overrides, kind):
    errors = differences(name, overrides, kind, 300).max(axis=1)
    assert (errors > 1e-5).sum() <= 1  # rounding may put a lidar hit on the other side of a corridor's edge


@pytest.mark.parametrize(
    ("kind", "overrides"),
    [
        ("onnx", ["task={observation: paper, frame: world}", "agent.type=dqn", "agent.duelling=false"]),
        ("litert", [*SEEING, "task.action=direct", "agent.convolutions=[{filters: 3, size: 5, stride: 2}]"]),
    ],
)
def test_other_inputs_are_exported_too(kind, overrides):
    assert differences(train("train.steps=320", *overrides), [], kind, 60).max() < 1e-5


def test_the_example_flies_the_file_with_neither_tensorflow_nor_uavel(tmp_path):
    uavel("export", "--format", "onnx")
    assert "there already" in uavel("export", "--output", "forest.onnx", status=2).stderr
    with serving("seed=1") as server:
        words = [sys.executable, "-I", "-X", "importtime", EXAMPLE, "forest.onnx", "15", "-12", "3", str(server.port)]
        done = subprocess.run(words, capture_output=True, text=True, timeout=120, env=os.environ)
    assert done.stdout.startswith("Arrived"), done.stdout + done.stderr[-2000:]
    assert not {"uavel", "tensorflow"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
