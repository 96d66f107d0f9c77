import os

import pytest

from testbed.errors import InputError
from testbed.inputs.files import write_text


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "a.txt"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        write_text(path, "new")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "a.txt", tmp_path / "link.txt"
    path.touch(0o600)
    link.symlink_to(path)
    write_text(link, "Zürich")
    assert link.is_symlink()
    assert path.read_text(encoding="utf-8") == "Zürich"
    assert path.stat().st_mode & 0o777 == 0o600
