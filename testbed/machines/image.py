"""The embedded VM's Debian image, cached by its recipe."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from testbed.cache import cache_folder
from testbed.machines import building


def image_folder() -> Path:
    """Where this release's image is, or will be. The folder exists only once it is complete."""
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in building.RECIPE))
    return cache_folder("images") / digest.hexdigest()[:16]


def ensure_image(rebuild: bool = False) -> Path:
    """The image's folder, built first if need be."""
    return install_image(building.build, replace=rebuild)


def install_image(fill: Callable[[Path], None], replace: bool) -> Path:
    """Have `fill` write the parts into a folder. If it fails, the cache stays as it was."""
    folder = image_folder()
    partial, old = folder.with_suffix(".partial"), folder.with_suffix(".old")
    with FileLock(folder.with_suffix(".lock")):
        if folder.is_dir() and not replace:
            return folder
        _remove(partial, old)
        partial.mkdir()
        try:
            fill(partial)
            for part in building.PARTS:
                with (partial / part).open("rb") as file:
                    os.fsync(file.fileno())
            if folder.is_dir():
                folder.rename(old)
            partial.rename(folder)
        finally:
            _remove(partial, old)
    return folder


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
