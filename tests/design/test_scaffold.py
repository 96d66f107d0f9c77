import subprocess
import sys

import pytest
from click.testing import CliRunner

from testbed.cli import main


def designers(*arguments):
    return CliRunner().invoke(main, ["designers", *arguments])


def test_a_new_package_installs_is_listed_and_passes_its_checks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert designers("new", "my-ring").exit_code == 0
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--target", "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "./my-ring"], check=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    listed = designers("list").output
    assert "my-ring  Changes links at random" in listed and "options: changes" in listed
    checked = designers("check", "my-ring", "changes=3")
    assert checked.exit_code == 0, checked.output
    assert [line.split()[0] for line in checked.output.splitlines()] == ["ok"] * 10


@pytest.mark.parametrize("name", ["../x", "a b", "$(x)", "Zürich", "1st", "x-", "Greedy", "taken"])
def test_a_bad_name_writes_nothing(tmp_path, monkeypatch, name):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/README.md").write_text("mine")
    monkeypatch.chdir(tmp_path)
    assert designers("new", name).exit_code == 2
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "README.md"]
