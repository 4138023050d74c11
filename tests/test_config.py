import ast
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docs import generate
from tests.conftest import ROOT
from uavel.config import shipped
from uavel.config.document import MAX_BYTES, parse_document
from uavel.config.loading import load_config, to_yaml, world_path
from uavel.config.schema import Config
from uavel.config.section import Section
from uavel.config.validation import sections_in, validate
from uavel.errors import InputError
from uavel.studies.sweep_file import SweepFile
from uavel.tasks.rewards import TERMS
from uavel.world.schema import WorldFile

CLEAN = "mode: train\nagent:\n  actor_learning_rate: 0.0001\n  twin_critics: false\ntrain:\n  steps: 1000000\n"


def refusal(*arguments):
    with pytest.raises(InputError) as caught:
        load_config(*arguments)
    return str(caught.value)


def fields_of(model):
    for name, field in model.model_fields.items():
        yield name, field
        for section in sections_in(field.annotation):
            yield from fields_of(section)


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.0001", "1e-4").replace("1000000", "1e6"),
        CLEAN.replace("0.0001", "'1.0E-4'").replace("1000000", "1_000_000"),
        CLEAN.upper(),
        CLEAN.replace("false", "no").replace(": ", " :   ").replace("\n", "  # note\n\n"),
        f"---\n{CLEAN}  episodes: None\nlidar:\n...\n",
    ],
)
def test_a_file_as_people_type_it_reads_like_a_clean_one(write, typed):
    config = load_config(write("typed.yaml", typed))
    assert config == load_config(write("clean.yaml", CLEAN))
    assert (config.agent.actor_learning_rate, config.train.steps, config.agent.twin_critics) == (1e-4, 10**6, False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seed: 1\nagent:\n  gama: 0.9\n", r"line 3: agent.gama: unknown key. Did you mean 'gamma'"),
        ("seed: 1\ngamma: 0.9\n", r"line 2: gamma: .*'agent.gamma'"),
        ("agent.gamma: 0.9\n", r"line 1: .*agent: \{gamma"),
        ("seed: 1\nmode: train\nSeed: 2\n", r"line 3: seed: already set on line 1"),
        ("agent:\n  gamma: 1.5\n", r"line 2: agent.gamma: should be less than 1; got '1.5'"),
        ("agent:\n  gamma: 0,9\n", r"line 2: agent.gamma: should be a number"),
        ("agent:\n  gamma: nan\n", r"line 2: agent.gamma: should be a finite"),
        ("agent: {batch_size: true}\n", r"line 1: agent.batch_size: should be a whole number"),
        ("agent:\n  hidden:\n    - 64\n    - 0\n", r"line 4: agent.hidden\[1\]: should be greater"),
        ("agent:\n  experts:\n    bold: {sped: 1}\n", r"line 3: agent.experts.bold.sped: .*'speed'"),
        ("agent:\n  eta: 2\n", r"line 2: agent.eta"),
        ("mode: trian\n", r"line 1: mode: .*Did you mean 'train'"),
        ("seed: 0\nenvironment: forrest\n", r"line 2: environment: .*Did you mean 'forest'"),
        ("drone:\n  max_speed: 103\n", r"line 2: drone.max_speed: .*point_mass"),
        ("agent:\n\tgamma: 0.9\n", r"line 2: not valid YAML.*tabs"),
        ("seed: 1\n---\nseed: 2\n", r"line 2: a second document"),
        ("mode:train\n", r"line 1: .*space after each colon"),
        ("# caf\xe9\n".encode("latin-1"), r"Save it as UTF-8"),
        ("a: " + "[" * 10_000, r"nest(ed|ing)"),
        ("a: " + "[" * 30 + "]" * 30, r"nested more than 20"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), r"500,000 values"),
        ("a: &a " + "[" * 15 + "]" * 15 + "\nb: " + "[" * 15 + "*a" + "]" * 15, r"line 2: nested more than 20"),
        ("a: &a " + "x" * 2**20 + "\nb: [" + "*a, " * 9 + "]", r"line 2: aliases repeat more than 8 MB"),
        ("agent: {<<: 3}", r"line 1: agent.<<: only `key: value` pairs"),
        ("task: {inputs: [" + "x," * 10_001 + "]}", r"task.inputs: should have at most 10,000 items"),
        ("agent: {pool_size: " + "9" * 400 + "}", r"agent.pool_size: should be at most 1e\+18"),
        (b"#" * (MAX_BYTES + 1), r"larger than 8 MB"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_fault_is_named_with_its_file_line_and_fix(write, text, expected):
    message = refusal(write("mine.yaml", text))
    assert "mine.yaml" in message
    assert re.search(expected, message), message


def test_merged_keys_give_way_to_stated_and_to_earlier_ones(write):
    text = "options: {a: &a {gamma: 0.5, n_step: 2}, b: &b {gamma: 0.6, noise: 0.7}}\nagent: {<<: [*a, *b], n_step: 3}"
    agent = load_config(write("mine.yaml", text)).agent
    assert (agent.gamma, agent.noise, agent.n_step) == (0.5, 0.7, 3)


@pytest.mark.skipif(os.name == "nt", reason="Windows guesses any user's home")
@pytest.mark.parametrize("key", ["output", "environment", "starts", "agent.recordings", "task.type"])
def test_a_path_in_nobodys_home_is_refused(key):
    assert "Put a / after the ~" in refusal("config", [f"{key}=~mistyped/a.py:B"])


def test_overrides_reach_nested_keys_and_keep_their_neighbours():
    config = load_config("threats", ["agent.eta.start=0.5", "agent.hidden=[8, 9]", "train.seconds=null", "agent.k=0.3"])
    assert (config.agent.eta.start, config.agent.eta.end) == (0.5, Config().agent.eta.end)
    assert (config.agent.k.start, config.agent.k.end) == (0.3, 0.3)
    assert (config.agent.hidden, config.train.seconds, config.drone.type) == ((8, 9), None, "point_mass")


@pytest.mark.parametrize("override", ["agent.gamma=2", "agnet.gamma=0.9", "seed.x=1", "seed", "agent.hidden=[1,"])
def test_a_bad_override_blames_the_command_line(override):
    assert refusal("config", [override]).startswith("command line")


def test_a_world_path_counts_from_the_config_that_names_it(write):
    world = write("project/maps/a #1.yaml", "")
    assert world_path(load_config(write("project/mine.yaml", "environment: 'maps/a #1.yaml'"))) == world
    assert world_path(load_config("config", ["environment=project/maps/a #1.yaml"])) == world


def test_edited_copies_come_before_shipped_files(write, tmp_path):
    write("environments/forest.yaml", "# mine")
    written, kept = shipped.copy_for_editing(tmp_path)
    assert kept == [tmp_path / "environments/forest.yaml"]
    assert tmp_path / "configs/config.yaml" in written
    assert world_path(load_config()).read_text() == "# mine"


@pytest.mark.parametrize("path", sorted(shipped.CONFIGS.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_resolved_config_reads_back_the_same(write, path):
    config = load_config(path, ["output=no"])
    assert load_config(write("resolved.yaml", to_yaml(config))) == config


def test_the_default_config_is_the_defaults_as_its_comments_say(write):
    text = (shipped.CONFIGS / "config.yaml").read_text(encoding="utf-8")
    settings, _, examples = text.partition("at their defaults:\n")
    assert examples
    assert load_config(write("all.yaml", settings + re.sub(r"(?m)^# ", "", examples))) == load_config()


def test_the_paper_configs_hold_the_published_settings():
    mep, plain = load_config("paper_mep_ddpg"), load_config("paper_ddpg")
    agent = mep.agent
    assert (agent.hidden, agent.gamma, agent.batch_size, agent.pool_size) == ((100, 100), 0.9, 256, 50_000)
    assert (agent.actor_learning_rate, agent.critic_learning_rate) == (1e-4, 1e-3)
    assert (agent.actor_tau, agent.critic_tau, agent.twin_critics, agent.n_step) == (0.1, 0.2, False, 1)
    assert (agent.k.start - agent.k.end) / agent.k.over == pytest.approx(0.002 / 100)
    assert mep.train.updates == mep.train.rollout * mep.train.worlds <= 50
    assert set(mep.train.randomize.model_dump().values()) == {0}
    differing = {key for key, value in mep.flat().items() if plain.flat()[key] != value}
    assert all(re.match(r"agent\.(type|eta|k|experts|imitation)\b", key) for key in differing)


def attributes_read(node):
    """Outside validators, which only judge a key."""
    if isinstance(node, ast.FunctionDef) and "model_validator" in "".join(map(ast.unparse, node.decorator_list)):
        return set()
    return {node.attr if isinstance(node, ast.Attribute) else ""}.union(
        *map(attributes_read, ast.iter_child_nodes(node))
    )


@pytest.mark.parametrize("model", [Config, WorldFile, SweepFile])
def test_every_key_is_documented_and_read(model):
    read = set().union(*(attributes_read(ast.parse(path.read_bytes())) for path in (ROOT / "uavel").rglob("*.py")))
    for name, field in fields_of(model):
        assert field.description or isinstance(field.default, Section), name
        assert name in read or name in (*TERMS, "options"), name  # those are read by name, or by plug-ins
    assert set(TERMS) == set(type(Config().task.reward).model_fields)


@pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)
def test_the_manual_lists_the_current_keys(page):
    assert page.read_text(encoding="utf-8") == generate.current_text(page), "run: python -m docs.generate"


@given(
    st.lists(
        st.sampled_from(
            [
                *"[]{}:,-?!|>'\"#\n\n\t ",
                ": ",
                "  ",
                "&a ",
                "*a",
                "<<",
                "agent",
                "eta",
                "hidden",
                "experts",
                "1e999",
                "0",
                "~",
            ]
        ),
        max_size=20,
    )
)
def test_any_text_is_read_or_refused_in_words(parts):
    try:
        assert isinstance(validate(parse_document("".join(parts).encode(), "fuzz.yaml"), Config), Config)
    except InputError as error:
        assert str(error).startswith("fuzz.yaml")
