"""Where images, snapshots and designs are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """A private folder in the user's cache, or under $TESTBED_CACHE."""
    folder = Path(os.environ.get("TESTBED_CACHE") or platformdirs.user_cache_dir("testbed"), name)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder.absolute()
