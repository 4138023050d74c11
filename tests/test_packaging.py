import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.conftest import ROOT


def test_the_lock_pins_every_dependency_and_names_no_address():
    project, lock = tomllib.loads((ROOT / "pyproject.toml").read_text()), (ROOT / "requirements.txt").read_text()
    wanted = [*project["project"]["dependencies"], *project["dependency-groups"]["dev"]]
    assert {re.split("[<>=]", each)[0] for each in wanted} <= set(re.findall(r"(?m)^([\w-]+)==", lock))
    assert "://" not in lock


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv to build a wheel")
def test_a_wheel_holds_the_shipped_files_and_runs_in_any_folder(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "elsewhere").mkdir()
    program = f"import sys; sys.path.insert(0, {str(tmp_path / 'site')!r}); from uavel.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "check", "threats", "mode=infer"],
        cwd="elsewhere",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(str(tmp_path / "site" / "uavel" / "shipped")) == 2
