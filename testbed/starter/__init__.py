"""The files that `testbed init` gives a new folder."""

from collections.abc import Iterator
from pathlib import Path

_FILES = "campaign.yaml", "Vagrantfile", "vagrant/packages.txt", "vagrant/provision.sh"


def write_starter(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was written. One that exists is left alone."""
    for name in _FILES:
        target = folder / name
        if missing := not (target.exists() or target.is_symlink()):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes((Path(__file__).parent / name).read_bytes())
        yield target, missing
