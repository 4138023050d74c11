import json
import os

import numpy as np
import pytest
from PIL import Image, ImageColor

from tests.conftest import uavel
from uavel.config import shipped
from uavel.config.loading import load_config
from uavel.engine.models import find_policy
from uavel.errors import InputError
from uavel.render import palette

FOREST = shipped.POLICIES / "forest.npz"


def imported(done):
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines() if line.startswith("import time")}


def test_help_and_config_errors_load_nothing_heavy(tmp_path):
    for done in (
        uavel("--help", PYTHONPROFILEIMPORTTIME="1"),
        uavel("run", "sed=1", status=2, PYTHONPROFILEIMPORTTIME="1"),
    ):
        assert "typer" in imported(done)
        assert not imported(done) & {"tensorflow", "numba", "scipy", "matplotlib"}
    assert "Error: command line: sed: unknown key. Did you mean 'seed'?" in done.stderr
    assert not list(tmp_path.iterdir())


def test_infer_flies_the_shipped_policy_without_tensorflow_and_plots_it(tmp_path):
    done = uavel("mode=infer", "infer.episodes=2", "display=none", PYTHONPROFILEIMPORTTIME="1")
    assert "tensorflow" not in imported(done)
    assert str(FOREST) in done.stderr
    (run,) = (tmp_path / "runs").iterdir()
    assert json.loads((run / "summary.json").read_text())["episodes"] == 2
    for plot in ("episode_000_altitude.png", "episode_001_trajectory.png"):
        pixels = np.asarray(Image.open(run / "plots" / plot).convert("RGB"))
        assert (pixels == ImageColor.getrgb(palette.TRAIL)).all(axis=2).sum() > 500


def test_evaluate_prints_one_json_object():
    scores = json.loads(uavel("evaluate", "threats", "--pilot", "straight", "--episodes", 20, "--json").stdout)
    keys = "episodes success collision timeout success_ci95 spl mean_speed mean_altitude distance cells"
    assert list(scores) == keys.split()
    assert scores["episodes"] == 20 and scores["success"] + scores["collision"] + scores["timeout"] == pytest.approx(1)


def test_init_then_check(tmp_path):
    uavel("init", "my project")
    assert f"my project{os.sep}environments" in uavel("check", "threats", cwd=tmp_path / "my project").stdout
    assert "too far at drone.max_speed" in uavel("check", "environment=threats_20", status=2).stderr


def test_latest_is_the_newest_that_fits_and_then_the_shipped_one(write):
    config = load_config()
    assert find_policy(config)[1] == FOREST
    for age, (run, source) in enumerate([("z", FOREST), ("a", FOREST), ("b", shipped.POLICIES / "threats.npz")]):
        os.utime(write(f"runs/{run}/policy.npz", source.read_bytes()), (age, age))
    write("runs/c/policy.npz", FOREST.read_bytes()[:999])
    assert find_policy(config)[1].parent.name == "a"


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["infer.model=forest", "lidar.range=20"], "trained with lidar.range=10.0, and this config has 20.0"),
        (["infer.model=threats"], "drone.type=point_mass"),
        (["task.frame=body"], "no policy.*fits.*task.frame=goal"),
        (["infer.model=forst"], "Did you mean 'forest'"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused_by_key(overrides, expected):
    with pytest.raises(InputError, match=expected):
        find_policy(load_config("config", overrides))
