"""Building the guest image with mmdebstrap, as root or in a user namespace."""

import getpass
import os
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testbed.errors import MachineError
from testbed.machines.processes import supervised

PARTS = ("kernel", "initrd", "disk")
_SHIPPED = Path(__file__).parents[1] / "starter" / "vagrant"
PROVISIONING = _SHIPPED / "packages.txt", _SHIPPED / "provision.sh"
RECIPE = *PROVISIONING, Path(__file__).with_name("image.sh")
_LOG_LINES = 1900  # about what a build prints; only the progress bar depends on it
_OR_IMPORT = "or bring an image from another computer with `testbed image import`"
_UNSHARED = "mmdebstrap", "--unshare-helper"


def check_tools() -> None:
    """Raises MachineError unless this user can build an image here."""
    rootless = os.geteuid() != 0
    if not shutil.which("mmdebstrap") or (rootless and not shutil.which("newuidmap")):
        raise MachineError(
            "building the guest image needs mmdebstrap and uidmap: run `sudo apt-get install "
            f"mmdebstrap uidmap debian-archive-keyring`, {_OR_IMPORT}"
        )
    if rootless and (refusal := _refusal(*_UNSHARED, "true")):
        ids = "--add-subuids 1000000-1065535 --add-subgids 1000000-1065535"
        remedy = (
            f"Give your account unused ids, as with `sudo usermod {ids} {getpass.getuser()}`"
            if "/etc/sub" in refusal
            else "Have your administrator allow them"
        )
        raise MachineError(
            "building the guest image without root needs user namespaces, and mmdebstrap says:\n"
            f"{refusal}\n{remedy}, {_OR_IMPORT}"
        )


def build(folder: Path) -> None:
    from rich.console import Console
    from rich.progress import Progress

    check_tools()
    print("Building the guest image, once; this takes a few minutes.", file=sys.stderr)
    console, tail = Console(stderr=True), deque[str](maxlen=12)
    with (
        _scratch(folder.with_suffix(".scratch")) as scratch,
        supervised(
            _command(scratch),
            cwd=folder,
            env=os.environ | {"TMPDIR": str(scratch / "tmp")},
            umask=0o022,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process,
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
    ):
        assert process.stdout
        for line in bar.track(process.stdout, total=_LOG_LINES, description="Guest image"):
            tail.append(line.decode(errors="replace"))
        if process.wait():
            raise MachineError(
                f"the guest image could not be built:\n{''.join(tail)}"
                f"It needs a Debian mirror and 4 GB in {scratch.parent}. Try again, {_OR_IMPORT}"
            )


def _refusal(*command: str) -> str:
    """Why a command fails; empty if it does not."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd="/")
    return (done.stderr.strip() or "it fails") if done.returncode else ""


@contextmanager
def _scratch(note: Path) -> Iterator[Path]:
    """A folder that other user ids can reach. `note` links to it, in case we are killed."""
    _sweep(note)
    parent = Path(tempfile.gettempdir())
    if not all(each.stat().st_mode & stat.S_IXOTH for each in (parent, *parent.parents)):
        parent = Path("/var/tmp")
    scratch = Path(tempfile.mkdtemp(prefix="testbed-image-", dir=parent))
    note.symlink_to(scratch)
    try:
        for name, mode in (".", 0o755), ("vagrant", 0o755), ("tmp", 0o1777):
            (scratch / name).mkdir(exist_ok=True)
            (scratch / name).chmod(mode)
        for source in RECIPE:
            Path(shutil.copy(source, scratch / "vagrant")).chmod(0o644)
        yield scratch
    finally:
        _sweep(note)


def _sweep(note: Path) -> None:
    if note.is_symlink():
        remove = "rm", "-rf", "--one-file-system", "--", str(note.readlink())
        _refusal(*_UNSHARED, *remove)  # what belongs to the namespace's user ids
        _refusal(*remove)
        note.unlink()


def _command(scratch: Path) -> list[str]:
    # Root also takes a namespace if it may, or a killed build would leave its mounts behind.
    confined = os.geteuid() == 0 and _refusal("unshare", "--mount", "true")
    recipe, temporary = (shlex.quote(str(scratch / name)) for name in ("vagrant", "tmp"))
    finish = (
        f'cp -r {recipe} "$1" && mkdir -p -m 1777 "$1"{temporary} && '
        f'TMPDIR={temporary} sh {recipe}/image.sh "$1"'
    )
    return [
        "mmdebstrap",
        "--verbose",
        f"--mode={'root' if confined else 'unshare'}",
        "--variant=apt",
        "--architectures=amd64",
        "--format=null",
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "locale", "info")),
        f"--customize-hook={finish}",
        *(f"--customize-hook=download /image/{part} {part}" for part in PARTS),
        "bookworm",
        "/dev/null",
    ]
