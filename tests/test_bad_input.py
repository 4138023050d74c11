"""Damaged files and strangers' files are read rightly or refused in words, and run nothing."""

import io
import json
import os
import pickle
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.conftest import ROOT
from tests.recorded_flights import DATA
from uavel import cli
from uavel.agents.policy import Policy
from uavel.config.loading import load_config, with_values
from uavel.config.mission import MapOptions
from uavel.engine.evaluation import batch_for
from uavel.engine.models import find_policy, initial_actor
from uavel.engine.setup import demonstrations_of, open_world
from uavel.errors import EXTRAS, InputError
from uavel.storage import load_state, save_state
from uavel.studies.history import read_history
from uavel.studies.trials import listed_runs, read_sweep
from uavel.world.world import load_world

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
STORED = DATA / "format_2"
ROS = "image: {}\nresolution: 0.5\norigin: [1, 2, 0.3]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
SWEEP = "configs: config\nseeds: 1\nsearch: random\nsamples: 1\nparameters:\n  agent.gamma: {uniform: [0.1, 0.9]}\n"


def refusal(*words):
    with pytest.raises(InputError) as caught:
        cli.app(list(map(str, words)))
    return str(caught.value)


def picture(mode, kind):
    Image.linear_gradient("L").resize((6, 6)).convert(mode).save(content := io.BytesIO(), kind)
    return content.getvalue()


def floorplan(path):
    return load_world(path, None, MapOptions(resolution=0.1))


SAMPLES = {
    "world.yaml": ((ROOT / "environments/courtyard.yaml").read_bytes(), load_world),
    "ros.yaml": (ROS.format(ROOT / "environments/apartments.png").encode(), load_world),
    "sweep.yaml": (SWEEP.encode(), lambda path: read_sweep(str(path))),
    "a.binvox": (b"#binvox 1\ndim 4 4 4\ntranslate 1.0 2.0 3.0\nscale 4.0\ndata\n\0\x30\1\x10", load_world),
    "a.pgm": (picture("L", "PPM"), floorplan),
    "a.png": (picture("RGBA", "PNG"), floorplan),
    "a.bmp": (picture("P", "BMP"), floorplan),
    "train.log": ((STORED / "run/train.log").read_bytes()[:400], lambda path: read_history(path.parent)),
    "episodes.csv": ((STORED / "run/episodes.csv").read_bytes()[:450], lambda path: read_history(path.parent)),
    "sweep.json": (b'{"trials": [{"label": "a", "folder": "b"}]}', lambda path: listed_runs(path.parent)),
}
PIECES = [b"", b"\0", b"\xff", b"\n", b"-", b".", b"9999", b"e308", b"nan", b"~", b"[", b": ", b"*a", b"\\u0000"]


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 2), st.sampled_from(PIECES)), max_size=3))
def test_a_damaged_file_is_read_or_refused_in_words(tmp_path_factory, name, edits):
    (content, read), folder = SAMPLES[name], tmp_path_factory.mktemp("damaged")
    for place, length, piece in edits:
        place %= len(content)
        content = content[:place] + piece + content[place + length :]
    (folder / name).write_bytes(content)
    try:
        read(folder / name)
    except InputError as error:
        assert edits and name in str(error)


JUNK = [
    *(lambda _, value=value: value for value in (1, "x", [[1e999, 1]], np.array(1.0), np.zeros((10**9, 0)))),
    *(lambda values, kind=kind: values.astype(kind) for kind in (complex, str, "m8[s]")),
    *(lambda values: values.tolist(), lambda values: values[:1], lambda values: values[..., None]),
    lambda values: values + np.nan,
]


@pytest.mark.parametrize(
    "key",
    [
        *("layers/0/weights", "layers/0/biases", "layers/2/weights", "layers/2/biases", "choices"),
        *("steps/observations", "steps/actions", "steps/terms", "steps/ended", "steps/following_images"),
    ],
)
def test_an_array_of_the_wrong_kind_is_refused(tmp_path, key):
    kind, source = ("recording", "flight.npz") if key.startswith("steps") else ("policy", "run/policy.npz")
    path, (*parents, leaf) = tmp_path / "theirs.npz", key.split("/")
    use, named = (demonstrations_of, "recordings") if kind == "recording" else (initial_actor, "initial_policy")
    config = with_values(load_config(STORED / "run/config.yaml"), {f"agent.{named}": str(path)})
    shutil.copyfile(STORED / source, path)
    assert use(config)
    for spoil in JUNK:
        node = state = load_state(STORED / source, kind, 2)
        for parent in parents:
            node = node[parent]
        node[leaf] = spoil(node[leaf])
        save_state(path, kind, 2, state)
        with pytest.raises(InputError, match=r"theirs\.npz: damaged"):
            use(config)


@pytest.mark.parametrize(
    "change",
    [
        lambda state: state.update(windows=[[1e999, 1]]),
        lambda state: state["spec"].update({"drone.max_speed": np.zeros(2)}),
        lambda state: state.update(choices=9 * state["choices"]),
        lambda state: [layer.update(weights=np.abs(layer["weights"]) * 1e30) for layer in state["layers"].values()],
    ],
    ids=["window", "spec", "choices", "overflow"],
)
def test_a_policy_that_could_not_fly_is_refused(tmp_path, change):
    change(state := load_state(STORED / "run/policy.npz", "policy", 2))
    save_state(tmp_path / "theirs.npz", "policy", 2, state)
    assert "theirs.npz: damaged" in refusal("evaluate", STORED / "run", "infer.model=theirs.npz")


def test_a_policy_of_doubles_is_read_as_singles(tmp_path):
    policy = Policy.load(STORED / "run/policy.npz")
    Policy([(w.astype(float), b.astype(float)) for w, b in policy.layers], policy.windows).save(tmp_path / "p.npz")
    assert {each.dtype.name for layer in Policy.load(tmp_path / "p.npz").layers for each in layer} == {"float32"}


@pytest.fixture
def theirs(tmp_path):
    return shutil.copytree(DATA / "format_1/run", tmp_path / "theirs")


MARK = "open('marker', 'w').close()"


@pytest.mark.parametrize("command", ["evaluate", "compare", "export"])
@pytest.mark.parametrize(
    "text",
    [
        "task: {type: 'own:Own'}",
        "task: {terms: {a: {function: 'own.py:Own'}}}",
        "agent: {type: 'own:Own'}",
        "agent: {experts: {a: {type: 'own:Own'}}}",
        "backend: {type: 'own:Own'}",
        f"backend: {json.dumps({'type': 'airsim', 'launch': [sys.executable, '-c', MARK]})}",
    ],
    ids=range(6),
)
def test_a_strangers_run_runs_nothing(theirs, command, text):
    (theirs / "own.py").write_text(MARK)
    (theirs / "config.yaml").write_text(text)
    assert "--trust" in refusal(command, theirs) and not Path("marker").exists()


def test_a_sweep_trusts_a_runs_config_no_more_than_the_run(theirs, write):
    (theirs / "config.yaml").write_text("task: {type: 'own:Own'}\ntrain: {steps: 9}")
    sweep = write("study.yaml", "configs: theirs/config.yaml\n")
    assert "--trust" in refusal("sweep", sweep)
    assert read_sweep(str(sweep), trust=True).trials
    assert read_sweep(str(write("own.yaml", "configs: theirs/config.yaml\nset: {task.type: 'mine:Own'}"))).trials


def test_trust_is_what_lets_it_run(theirs):
    (theirs / "own.py").write_text(MARK)
    (theirs / "config.yaml").write_text("task: {type: 'own:Own'}")
    assert "no class or function Own" in refusal("evaluate", theirs, "--trust") and Path("marker").exists()


def test_neither_a_pickle_nor_a_yaml_tag_nor_a_spec_is_run(theirs):
    class Marker:
        def __reduce__(self):
            return exec, (MARK,)

    Path("own.py").write_text(MARK)
    policy = Policy.load(theirs / "policy.npz")
    Policy(policy.layers, spec=policy.spec | {"task.type": "own:Own"}).save(Path("spec.npz"))
    Path("pickled.npz").write_bytes(pickle.dumps(Marker()))
    with zipfile.ZipFile(theirs / "policy.npz", "a") as archive, archive.open("choices.npy", "w") as entry:
        np.save(entry, np.array([Marker()]))
    assert "trained with task.type=own:Own" in refusal("evaluate", theirs, "infer.model=spec.npz")
    for words in ([], ["infer.model=pickled.npz"]):
        assert "damaged" in refusal("evaluate", theirs, *words)
    (theirs / "config.yaml").write_text(f'seed: !!python/object/apply:exec ["{MARK}"]')
    assert "whole number" in refusal("evaluate", theirs) and not Path("marker").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_a_pipe_in_a_files_place_is_not_waited_for(write, theirs):
    for name in ("pipe", "train.log", "episodes.csv", "policy.npz"):
        (theirs / name).unlink(missing_ok=True)
        os.mkfifo(theirs / name)
    assert "not a file" in refusal("check", "starts=theirs/pipe")
    assert "no such file" in refusal("check", f"environment={write('map.yaml', ROS.format('theirs/pipe'))}")
    assert not len(read_history(theirs).success.values)
    assert find_policy(load_config("config", ["output=theirs"]))[1].name == "forest.npz"


@pytest.mark.parametrize(
    ("extra", "module", "words"),
    [
        ("export", "tf2onnx", ["export"]),
        ("meshes", "trimesh", ["check", "environment=a.stl"]),
        ("sweep", "ray", ["sweep", "study.yaml"]),
    ],
)
def test_a_missing_extra_names_its_install_command(write, monkeypatch, extra, module, words):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert declared == {name: [package] for name, package in EXTRAS.items()}
    write("a.stl", "")
    write("study.yaml", "configs: config")
    monkeypatch.setitem(sys.modules, module, None)
    message = refusal(*words)
    assert f'pip install "{declared[extra][0]}"' in message and f"--extra {extra}" in message


def test_a_distance_that_no_path_on_a_map_has_is_refused(write):
    plan = ROOT / "environments" / "apartments.png"
    world = write("far.yaml", f"map: {{file: '{plan}', resolution: 0.05}}\nmission: {{distance: [900, 999]}}")
    assert "mission.distance: no path here is that long" in refusal("check", f"environment={world}")


def test_a_home_that_does_not_exist_is_a_missing_file():
    assert "there is no file" in refusal("check", "~nobody_at_all/config.yaml")


def test_large_images_are_evaluated_a_few_at_a_time():
    config = load_config("config", ["sensors.read=depth", "camera={width: 2048, height: 2048}"])
    assert batch_for(config, open_world(config)) == 10
