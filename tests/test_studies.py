"""Sweeps on a real Ray, and the report on their runs."""

import contextlib
import csv
import html.parser
import importlib.util
import ipaddress
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.conftest import ROOT, TINY, command, uavel
from tests.desktop import until
from tests.test_training import outcome, train
from uavel.config import shipped
from uavel.errors import InputError
from uavel.studies import cluster, figures
from uavel.studies.history import Series, read_history, running_mean
from uavel.studies.measures import Contender, Outing, bootstrap_interval
from uavel.studies.trials import read_sweep

needs_ray = pytest.mark.skipif(not importlib.util.find_spec("ray") or os.name == "nt", reason="needs the sweep extra")
SMALL = "configs: config\ncores: 1\nset:\n" + "".join(f"  {each.replace('=', ': ', 1)}\n" for each in TINY)
ODD = "=$a$<b>"  # a formula, mathematics and a tag, if it did not stay text


def sweep_of(write, text):
    return read_sweep(str(write("study.yaml", text)))


def test_a_grid_is_every_combination_and_each_trial_has_its_own_folder(write):
    text = (
        "configs: [config, threats]\nseeds: [4, 5]\nset: {train: {steps: 9}}\nparameters: {agent.gamma: [0.5, 9e-1]}\n"
    )
    trials = sweep_of(write, text + "variants: {plain: , solo: {agent.type: ddpg}}").trials
    seen = {(t.config.drone.type, t.config.agent.type, t.config.agent.gamma, t.config.seed) for t in trials}
    assert len(seen) == len({trial.folder for trial in trials}) == 16
    assert trials[-1].label == "threats solo agent.gamma=9e-1"
    assert (trials[0].config.train.steps, trials[0].config.train.seconds) == (9, 60)


def test_a_random_search_draws_the_same_values_each_time(write):
    text = "configs: config\nseeds: 1\nsearch: random\nsamples: 200\nparameters:\n  agent.n_step: {whole: [1, 3]}\n"
    text += "  agent.actor_learning_rate: {log_uniform: [1e-5, 1e-1]}\n  agent.gamma: {uniform: [0.9, 0.99]}\n"
    agents = [trial.config.agent for trial in sweep_of(write, text).trials]
    assert agents == [trial.config.agent for trial in sweep_of(write, text).trials]
    assert {agent.n_step for agent in agents} == {1, 2, 3} and all(0.9 <= agent.gamma <= 0.99 for agent in agents)
    assert np.mean([agent.actor_learning_rate < 1e-3 for agent in agents]) == pytest.approx(0.5, abs=0.1)


def test_an_edited_sweep_keeps_the_trials_that_it_still_has_and_no_others(write):
    texts = ["seeds: [1]", "seeds: [1, 2]", "seeds: [1]\nset: {agent.noise: 0.1}"]
    first, longer, changed = (sweep_of(write, f"configs: config\n{text}").trials[0].folder for text in texts)
    assert first == longer != changed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("parameters:\n  agent.gama: [0.5]", r"study\.yaml, line 3: agent\.gama: unknown key\. Did you mean 'gamma'"),
        ("parameters:\n  agent.gamma: [0.5, 2]", r"study\.yaml, line 3: agent\.gamma: should be less than 1"),
        ("parameters: {agent.gamma: {uniform: [0, 1]}}", "search: a grid cannot draw agent.gamma"),
        ("parameters: {seed: [1, 2]}", "Use its `seeds` key"),
        ("set: {train.seconds: null}", "would train for ever"),
        ("set: {mode: infer}", "has mode: infer"),
        ("set: {environment: nowhere}", r"study\.yaml, line 2: environment: there is no file"),
        ("search: random\nparameters: {seed: {uniform: [-1e308, 1e308]}}", "uniform.*should be greater"),
        ("search: random\nsamples: 2000", "6,000 trials, and the limit is 2,000"),
    ],
)
def test_a_fault_in_any_trial_is_found_before_one_starts(write, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        sweep_of(write, f"configs: config\n{text}")
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("path", sorted(shipped.SWEEPS.glob("*.yaml")), ids=lambda path: path.stem)
def test_each_shipped_sweep_loads_by_name(path):
    assert len(read_sweep(path.stem).trials) > 1


def test_rays_private_home_keeps_the_users_packages(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUSERBASE", raising=False)
    words = [sys.executable, "-c", "import site; print(site.getuserbase())"]
    homes = (os.environ, os.environ | cluster.private_home(tmp_path))
    assert len({subprocess.check_output(words, env=environment) for environment in homes}) == 1


def test_draws_from_a_narrow_range_stay_in_it_and_differ(write):
    text = "configs: config\nseeds: 1\nsearch: random\nparameters: {agent.gamma: {uniform: [0.9999, 0.99999]}}"
    gammas = {trial.config.agent.gamma for trial in sweep_of(write, text).trials}
    assert len(gammas) > 4 and 0.9999 <= min(gammas) < max(gammas) <= 0.99999


@needs_ray
def test_an_interrupted_sweep_saves_the_trial_under_way_and_starts_no_other(write, tmp_path):
    file = write(
        "study.yaml", SMALL.replace("cores: 1", "cores: 1024") + "  train.steps: 1e9\n  train.checkpoint_seconds: 999"
    )
    (prefix := tmp_path / "Zoë's own Python").symlink_to(sys.prefix)  # Ray starts its workers through a shell
    python = prefix / os.path.relpath(sys.executable, sys.prefix)
    with subprocess.Popen([python, *command("sweep", file)[1:]], stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: any(tmp_path.glob("runs/*/*/train.log")) or process.poll() is not None, 200)
            process.send_signal(signal.SIGINT)
            assert process.wait(100) == 130
        finally:
            end(family(process) if process.poll() is None else [])
    assert len([*tmp_path.glob("runs/*/*/checkpoints/*.npz")]) == len([*tmp_path.glob("runs/*/*/train.log")]) == 1


def family(process):
    return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]


def end(processes):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, 10)


@needs_ray
def test_a_killed_sweep_resumes_and_a_failed_trial_stops_no_other(write, tmp_path):
    write("shut.yaml", "bounds: {min: [0, 0, 0], max: [0.5, 0.5, 0.5]}")
    text = (
        "  train.steps: 6400\n  train.checkpoint_seconds: 0\nseeds: 7\nparameters: {environment: [shut.yaml, forest]}"
    )
    file = write("study.yaml", SMALL + text)
    with subprocess.Popen(command("sweep", file), stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: any(tmp_path.glob("runs/*/*/checkpoints/*.npz")) or process.poll() is not None, 200)
            addresses = set()
            for each in (processes := family(process)):
                with contextlib.suppress(psutil.Error):
                    addresses |= {end.ip for link in each.net_connections() for end in (link.laddr, link.raddr) if end}
        finally:
            end(family(process))
    assert len(processes) > 3 and addresses
    assert all(ipaddress.ip_address(each.removeprefix("::ffff:")).is_loopback for each in addresses)
    shut, forest = read_sweep(str(file)).trials
    assert not forest.is_done
    done = uavel("sweep", file, status=1)
    assert "1 of 2 trials are trained" in done.stdout and "no free start" in done.stderr
    assert "no free start" in (shut.folder / "error.txt").read_text()
    np.testing.assert_equal(outcome(forest.folder), outcome(train("train.steps=6400", "seed=7")))
    report = uavel("compare", forest.folder.parent, "--episodes", 2)
    assert f"{shut.folder.name} is left out" in report.stderr


TWO_NODES = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster()
nodes = [cluster.add_node(num_cpus=1, object_store_memory=80 * 2**20, include_dashboard=False) for _ in range(2)]
print("ready", cluster.address, *(node.all_processes["raylet"][0].process.pid for node in nodes), flush=True)
sys.stdin.read()
"""


@needs_ray
@pytest.mark.skipif(" " in sys.executable, reason="the nodes of a Ray cluster need a Python whose path has no space")
def test_the_same_file_runs_on_a_cluster_of_two_nodes(write, tmp_path):
    file = write("study.yaml", SMALL + "  train.steps: 3200\nseeds: [1, 2]")
    own = (
        os.environ | cluster.QUIET | cluster.LOOPBACK_ONLY | cluster.private_home(tmp_path) | {"PYTHONPATH": str(ROOT)}
    )
    pipes, hosts = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}, set()
    with subprocess.Popen([sys.executable, "-c", TWO_NODES], env=own, **pipes) as machines:
        try:
            _, address, *nodes = next(line for line in machines.stdout if line.startswith("ready")).split()
            with subprocess.Popen(command("sweep", file, "--address", address), env=own) as sweep:
                while sweep.poll() is None:
                    for node in nodes:
                        with contextlib.suppress(psutil.Error):
                            files = [
                                file.path for each in family(psutil.Process(int(node))) for file in each.open_files()
                            ]
                            hosts |= {node} if any(path.endswith("train.log") for path in files) else set()
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        sweep.wait(0.2)
        finally:
            end(family(machines))
    assert sweep.returncode == 0 and len(hosts) == 2
    assert [trial.is_done for trial in read_sweep(str(file)).trials] == [True, True]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    output = tmp_path_factory.mktemp("runs")
    settings = [(1, "mep_ddpg"), (2, "mep_ddpg"), (1, "ddpg")]
    return [
        train("train.steps=1280", f"seed={seed}", f"agent.type={kind}", f"output={output}") for seed, kind in settings
    ]


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_the_report_groups_seeds_and_everyone_flies_the_same_episodes(runs, tmp_path):
    uavel("compare", *runs, "--episodes", 12, "--output", "report")
    folder = tmp_path / "report"
    results = {row["pilot"]: row for row in table(folder / "results.csv")}
    assert {name: row["seeds"] for name, row in results.items()} == {
        "mep_ddpg": "2",
        "ddpg": "1",
        "Expert": "1",
        "Straight line": "1",
    }
    episodes = table(folder / "episodes.csv")
    assert len(episodes) == 5 * 12 and len({(row["episode"], row["straight"]) for row in episodes}) == 12
    alone = json.loads(uavel("evaluate", runs[2], "seed=0", "--episodes", 12, "--json").stdout)
    for name in ("success", "spl", "mean_speed", "distance"):
        assert float(results["ddpg"][name]) == pytest.approx(alone[name], rel=1e-5)
    for row in results.values():
        assert sum(float(row[key]) for key in row if key.startswith("failed_") or key == "success") == pytest.approx(1)
    assert float(results["Straight line"]["failed_obstacle"]) > 0.9 and float(results["Expert"]["closest_approach"]) > 0
    for name in ("learning", "results", "speeds", "trajectories"):
        assert np.asarray(Image.open(folder / f"figures/1_forest_{name}.png")).std() > 10
        assert (folder / f"figures/1_forest_{name}.pdf").read_bytes().startswith(b"%PDF")
    assert "there already" in uavel("compare", *runs, "--output", "report", status=2).stderr


def test_the_page_needs_no_other_file_and_names_stay_text(runs, tmp_path):
    shutil.copytree(runs[0], tmp_path / "study" / ODD, ignore=shutil.ignore_patterns("*.log", "*.csv"))  # as passed on
    (tmp_path / "study/sweep.json").write_text(json.dumps({"trials": [{"label": f"{ODD}\ud800", "folder": ODD}]}))
    uavel("compare", "study", "--episodes", 2, "--last")
    (folder,) = (tmp_path / "runs").iterdir()
    tags, words = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = (lambda *tag: tags.append(tag)), words.append
    parser.feed((folder / "report.html").read_text(encoding="utf-8"))
    assert ODD in words and not {"b", "script", "link"} & {name for name, _ in tags}
    assert [dict(attributes)["src"][:5] for name, attributes in tags if name == "img"] == ["data:"] * 4
    assert table(folder / "runs.csv")[0]["run"] == table(folder / "results.csv")[0]["pilot"] == f"'{ODD}"


def test_a_history_is_placed_on_all_three_axes(runs):
    history, summary = read_history(runs[0]), json.loads((runs[0] / "summary.json").read_text())
    assert history.totals[:2].tolist() == [summary["episodes"], summary["steps"]]
    assert history.evaluations.places[1].tolist() == [320, 640, 960, 1280]
    assert history.last()["training_reward_per_step"] == pytest.approx(
        summary["recent"]["episode/reward_per_step"], 1e-4
    )
    assert running_mean(Series(np.zeros((3, 4)), np.array([1.0, 0, 0, 1])), 2).values.tolist() == [1, 0.5, 0, 0.5]


def test_figures_show_the_best_groups_in_their_order_and_every_baseline():
    contenders = [Contender("", [Outing([], [], entry)]) for entry in ("a", "b", "c", None)]
    assert figures.best(contenders, [{"success": share} for share in (0.5, 0.1, 0.9, 0)], 2) == [0, 2, 3]


def test_the_bootstrap_has_the_binomial_width_and_widens_when_seeds_disagree():
    wins = np.arange(1000) < 800
    assert bootstrap_interval(wins[None] * 1.0) == pytest.approx([0.775, 0.825], abs=0.003)
    low, high = bootstrap_interval(np.array([wins, wins, np.arange(1000) < 200], float))
    assert low < 0.41 and high > 0.78


def test_infer_saves_a_flight_as_a_gif_and_a_table(tmp_path):
    words = ["environment=forest_moving", "drone.count=2", "infer={episodes: 2, gif: true, csv: true}", "display=none"]
    uavel("mode=infer", *words)
    (run,) = (tmp_path / "runs").iterdir()
    rows, (first, *_) = (
        table(run / "flights/episode_000.csv"),
        sorted(table(run / "episodes.csv"), key=lambda row: row["episode"]),
    )
    assert float(rows[-1]["flown"]) == pytest.approx(float(first["distance"]), abs=0.01) and "drone2_x" in rows[0]
    assert [float(row["time"]) for row in rows[:3]] == [0, 0.2, 0.4]
    with Image.open(run / "plots/episode_000.gif") as gif:
        start = np.asarray(gif.convert("RGB"))
        gif.seek(gif.n_frames - 1)
        assert gif.n_frames > 20 and (start != np.asarray(gif.convert("RGB"))).any(axis=2).mean() > 0.005
