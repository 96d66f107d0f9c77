"""No command writes over a file that it reads."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from testbed.errors import InputError


def spare(read: object, written: Iterable[Path | None]) -> None:
    """`read` holds the files' names at any depth, among other settings."""
    taken = set(map(_identity, _files_in(read)))
    for target in filter(None, written):
        if _identity(target) in taken:
            raise InputError(f"{target}: is also read or written by this command; name another")
        taken.add(_identity(target))


def _files_in(value: object) -> Iterator[Path]:
    if isinstance(value, str | Path):
        # `os.path` also says no to text that is too long to be a name.
        if os.path.isfile(path := os.path.expanduser(value)):  # noqa: PTH111, PTH113
            yield Path(path)
    elif isinstance(value, Mapping | list | tuple | set):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _files_in(part)


def _identity(path: Path) -> object:
    """The same under any spelling or link."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
