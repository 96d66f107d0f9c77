"""The embedded VM, saved once with its agent ready, and restored for every network.

Its memory is a file that each restored VM maps privately, so starting copies nothing.
"""

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from testbed.agent.plan import READY
from testbed.cache import cache_folder
from testbed.errors import MachineError
from testbed.machines import qemu, seed
from testbed.machines.image import ensure_image, image_folder
from testbed.machines.launch import agent_code, agent_command
from testbed.machines.qemu import Qemu, quoted

_BOOT_PATIENCE_S = 1200
_UNUSED_FOR_S = 86_400  # after which another release's snapshot is deleted
# An instruction a nanosecond. The odd kilohertz keeps the timer's calibration from rounding down,
# which would make every long wait end early and cost a second interrupt.
_COUNTED_CLOCK = "tsc_early_khz=1000001"
_KERNEL_OPTIONS = (
    "root=/dev/vda ro init=/init console=ttyS0 quiet panic=-1",
    "clocksource=tsc tsc=reliable preempt=full nowatchdog",
    # What only costs instructions here. With fixed addresses QEMU translates a program once.
    "mitigations=off norandmaps nokaslr init_on_alloc=0 apparmor=0 audit=0 ipv6.disable=1",
    "transparent_hugepage=never clearcpuid=rep_good psi=0 cgroup_disable=memory",
)


def ensure_snapshot(memory_mb: int) -> Path:
    """The snapshot's folder, made first if need be."""
    emulator = Path(qemu.program()).stat()
    image = ensure_image()
    recipe = [emulator.st_mtime_ns, (image / "disk").stat().st_mtime_ns, image, agent_command(True)]
    sources = seed.BOOT, *map(Path, (__file__, qemu.__file__, seed.__file__))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + agent_code())
    digest.update(repr(recipe).encode())
    folder = cache_folder("snapshots") / f"{digest.hexdigest()[:16]}-{memory_mb}"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "state").exists():
            _forget_unused(folder.parent)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
            _make(folder, memory_mb)
        folder.touch()
    return folder


@contextmanager
def restored(folder: Path, memory_mb: int, sleep: bool) -> Iterator[Qemu]:
    """A running copy. With `sleep`, idle time passes as on the wall instead of being skipped."""
    options = *_hardware(folder, memory_mb, sleep, saving=False), "-incoming", "defer"
    with qemu.started(options) as vm:
        vm.resume((folder / "state").read_bytes())
        yield vm


def _make(folder: Path, memory_mb: int) -> None:
    print("Booting the VM to save its state, once.", file=sys.stderr)
    seed.write_seed(folder)
    with qemu.started(_hardware(folder, memory_mb, sleep=False, saving=True)) as vm:
        vm.serial.close()  # sshd's greeting waits for whoever restores the VM
        deadline = time.monotonic() + _BOOT_PATIENCE_S
        while READY not in (console := vm.console()):
            ended = vm.process.poll() is not None or "the agent ended" in console
            if ended or time.monotonic() > deadline:
                raise MachineError(f"the VM did not boot: {vm.last_words()}")
            time.sleep(0.05)
        partial = folder / "state.partial"
        try:
            partial.write_bytes(vm.save())
        except OSError as error:
            raise MachineError(f"the VM could not be saved: {error}") from None
    for path in partial, folder / "memory":
        with path.open("rb") as file:
            os.fsync(file.fileno())
    partial.rename(folder / "state")


def _hardware(folder: Path, memory_mb: int, sleep: bool, saving: bool) -> list[str]:
    switch = {True: "on", False: "off"}
    memory = f"size={memory_mb}M,mem-path={quoted(folder / 'memory')},share={switch[saving]}"
    return [
        *("-machine", "pc,memory-backend=memory", "-m", str(memory_mb)),
        *("-object", f"memory-backend-file,id=memory,{memory}"),
        *("-icount", f"shift=0,sleep={switch[sleep]}", "-rtc", "clock=vm"),
        *boot_options(image_folder(), folder / "seed.tar", virtual_time=True),
    ]


def boot_options(image: Path, archive: Path, virtual_time: bool) -> list[str]:
    """For QEMU to start the image, which then runs the boot.sh in a tar archive."""
    clock = [_COUNTED_CLOCK] if virtual_time else []
    return [
        *("-kernel", str(image / "kernel"), "-initrd", str(image / "initrd")),
        *("-append", " ".join([*_KERNEL_OPTIONS, *clock])),
        *("-drive", f"if=virtio,format=raw,readonly=on,file={quoted(image / 'disk')}"),
        *("-drive", f"if=virtio,format=raw,readonly=on,file={quoted(archive)}"),
    ]


def _forget_unused(snapshots: Path) -> None:
    for old in snapshots.iterdir():
        if old.is_dir() and time.time() - old.stat().st_mtime > _UNUSED_FOR_S:
            shutil.rmtree(old, ignore_errors=True)
