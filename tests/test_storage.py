"""Damaged files, full disks and places that cannot be written."""

import os
import runpy
import shutil
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from tests.conftest import ScriptedLink
from tests.full_disk import files_of_at_most
from uavel.agents.policy import Policy
from uavel.config import shipped
from uavel.config.loading import load_config
from uavel.engine import modes
from uavel.engine.link import Order, StoreStart
from uavel.engine.logs import TensorBoardLog, TextLog
from uavel.errors import InputError, RunError
from uavel.render.exports import save_gif, save_table
from uavel.render.plots import save_flight_plots
from uavel.storage import DamagedFileError, load_state, save_state, write_text


def test_a_pickle_is_never_loaded(tmp_path):
    with np.load(shipped.POLICIES / "forest.npz") as arrays:
        np.savez(tmp_path / "p.npz", **arrays, extra=np.array([shutil.Error()], object))
    with pytest.raises(InputError, match="damaged"):
        Policy.load(tmp_path / "p.npz")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    save_state(tmp_path / "p.npz", "policy", 99, {})
    with pytest.raises(InputError, match="Upgrade UAVEL"):
        load_state(tmp_path / "p.npz", "policy", 1)


@pytest.mark.filterwarnings("ignore")
def test_a_flipped_bit_is_harmless_or_counts_as_damage(tmp_path):
    path, state = tmp_path / "c.npz", {"values": np.arange(1200.0).reshape(600, 2)}
    save_state(path, "checkpoint", 1, state)
    good = path.read_bytes()
    for place in [*range(200), *range(-150, 0)]:  # the first array's headers, and the archive's directory
        for bit in (1, 4, 64):
            damaged = bytearray(good)
            damaged[place] ^= bit
            path.write_bytes(damaged)
            try:
                loaded = load_state(path, "checkpoint", 1)
            except DamagedFileError:
                continue
            assert np.array_equal(loaded["values"], state["values"])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, tmp_path):
    path = write("kept.txt", "good")
    with files_of_at_most(10), pytest.raises(RunError, match=r"kept\.txt: cannot be written.*Make room"):
        write_text(path, "far too long to fit")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("kept.txt", "good")]


def test_a_read_only_file_is_not_replaced(write, monkeypatch):
    path = write("kept.txt", "good")
    path.chmod(0o444)
    if os.access(path, os.W_OK):  # as it is for root
        monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(RunError, match="read-only"):
        write_text(path, "other")
    assert path.read_text() == "good"


def test_a_log_loses_no_row_to_a_disk_that_was_full_for_a_while(tmp_path):
    log = TextLog(tmp_path / "rows.csv", {})
    log.row(range(10))
    with files_of_at_most(5), pytest.raises(RunError, match=r"rows\.csv"):
        log.flush()
    assert log.flush() == {"rows.csv": 20} and log.path.read_text() == "0,1,2,3,4,5,6,7,8,9\n"
    log.row(range(10))
    with files_of_at_most(5):
        log.close()


def test_a_full_disk_leaves_no_half_of_a_picture_a_table_or_a_copy(tmp_path):
    (flight,) = modes.fly_test(load_config("config", ["drone.max_speed=8"]), "straight", 1, ScriptedLink(), 1)[1]
    for save in (
        lambda: save_flight_plots(flight, tmp_path, "flight"),
        lambda: save_gif(flight, tmp_path / "flight.gif"),
        lambda: save_table(flight, tmp_path / "flight.csv"),
        lambda: shipped.copy_for_editing(tmp_path),
    ):
        with files_of_at_most(100), pytest.raises(OSError):
            save()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_full_disk_spoils_neither_the_stored_starts_nor_a_recording_under_way():
    class FullForAWhile(ScriptedLink):
        def commands(self, wait):
            yield from super().commands(wait)
            if self.asked == 5:
                with files_of_at_most(150):
                    yield from (StoreStart((1.0, 1.0, 2.0), 0.0), Order.RECORD)

    link = FullForAWhile({0: [StoreStart((0.0, 0.0, 2.0), 0.0), Order.RECORD], 8: [Order.STOP]})
    run = modes.move_around(load_config("config", ["mode=move_around"]), link).folder
    assert sum("cannot be written" in text for text in link.said) == 2
    assert (
        (run / "starts.yaml").read_text().endswith("starts:\n  - {position: [0.000, 0.000, 2.000], heading_deg: 0}\n")
    )
    assert len(load_state(run / "recordings/flight_001.npz", "recording", 2)["steps"]["ended"]) == 8


@pytest.mark.skipif(sys.platform != "linux", reason="sets the user's cache as Linux names it")
@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install_caches_its_kernels_in_the_users_home_or_not_at_all(write, tmp_path, monkeypatch, has_home):
    blocked = write("site/__pycache__", "")  # a file in a folder's place stops root too
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home" if has_home else blocked))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    source = write("site/own.py", "from uavel.kernels import kernel\n\n@kernel\ndef one():\n    return 1\n")
    assert runpy.run_path(str(source))["one"]() == 1
    assert any(Path("home/uavel").glob("kernels-*/*/*.nbi")) == has_home


def test_a_link_left_in_a_strangers_folder_is_not_written_through(write, tmp_path):
    mine = write("mine.txt", "mine")
    (tmp_path / ".theirs.txt.partial").symlink_to(mine)
    write_text(tmp_path / "theirs.txt", "theirs")
    assert (mine.read_text(), (tmp_path / "theirs.txt").read_text()) == ("mine", "theirs")


@pytest.mark.parametrize("name", ["train.log", "events.out.tfevents.1.uavel"])
def test_resuming_never_cuts_a_file_through_a_link(write, tmp_path, name):
    mine = write("mine.txt", "mine")
    (tmp_path / name).symlink_to(mine)
    with pytest.raises(InputError, match="a link"):
        TextLog(tmp_path / name, {}) if name == "train.log" else TensorBoardLog(tmp_path, {name: 1})
    assert mine.read_text() == "mine"
