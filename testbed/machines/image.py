"""The embedded VM's Debian image: built once, without root, and cached by its recipe."""

import hashlib
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

from filelock import FileLock

from testbed.cache import cache_folder
from testbed.errors import MachineError
from testbed.machines.processes import supervised

PARTS = ("kernel", "initrd", "disk")
PROVISIONING = (Path(__file__).parents[1] / "starter" / "vagrant").resolve()
_FINISH = Path(__file__).with_name("image.sh")
_LOG_LINES = 1900  # about what a build prints; only the progress bar depends on it


def image_folder() -> Path:
    """Where this release's image is, or will be. The folder exists only once it is complete."""
    recipe = PROVISIONING / "packages.txt", PROVISIONING / "provision.sh", _FINISH
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in recipe))
    return cache_folder("images") / digest.hexdigest()[:16]


def ensure_image() -> Path:
    """The image's folder, built first if need be."""
    folder = image_folder()
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                _build(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder


def _build(folder: Path) -> None:
    from rich.console import Console
    from rich.progress import Progress

    if not shutil.which("mmdebstrap"):
        raise MachineError(
            "building the guest image needs mmdebstrap: run `sudo apt-get install mmdebstrap uidmap"
            " debian-archive-keyring`, or bring an image with `testbed image import`"
        )
    print("Building the guest image, once; this takes a few minutes.", file=sys.stderr)
    console, tail = Console(stderr=True), deque[str](maxlen=12)
    with (
        tempfile.TemporaryDirectory(prefix="testbed-image-") as scratch,
        supervised(
            _command(Path(scratch)), cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as build,
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
    ):
        assert build.stdout
        for line in bar.track(build.stdout, total=_LOG_LINES, description="Guest image"):
            tail.append(line.decode(errors="replace"))
        if build.wait():
            raise MachineError(f"the guest image could not be built:\n{''.join(tail)}")


def _command(scratch: Path) -> list[str]:
    # Without root the hooks run under another user id, which may not read the user's home.
    scratch.chmod(0o755)
    for source in (*PROVISIONING.iterdir(), _FINISH):
        shutil.copy(source, scratch)
        (scratch / source.name).chmod(0o644)
    recipe = shlex.quote(str(scratch))
    return [
        "mmdebstrap",
        "--verbose",
        "--variant=apt",
        "--architectures=amd64",
        "--format=null",
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "locale", "info")),
        f'--customize-hook=cp -r {recipe} "$1/vagrant" && sh {recipe}/{_FINISH.name} "$1"',
        *(f"--customize-hook=download /image/{part} {part}" for part in PARTS),
        "bookworm",
        "/dev/null",
    ]
