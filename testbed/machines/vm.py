"""The embedded VM: real Linux on virtual time, reached by SSH over a serial port."""

import base64
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from testbed.errors import TrialError
from testbed.machines.base import Connection, Machine
from testbed.machines.resources import host_memory_mb, reserved, usable_cores

if TYPE_CHECKING:
    import paramiko

    from testbed.machines.qemu import Qemu

# A snapshot is made for each size on first use. Memory that the guest leaves alone costs nothing.
MEMORY_MB = 2048, 7168, 15_360, 31_744
_TYPICAL_USE_MB = 1500
_PATIENCE_S = 120
_ATTACH = "exec 3<&0; cat > /mnt/in <&3 & exec cat /mnt/out"
_SILENCE = logging.NullHandler()  # or paramiko prints what it also raises


class EmbeddedVm(Machine):
    name = "vm"
    virtual_time = True

    def prepare(self) -> None:
        from testbed.machines.snapshot import ensure_snapshot

        ensure_snapshot(MEMORY_MB[0])

    def capacity(self) -> int:
        return max(1, min(usable_cores(), host_memory_mb() // _TYPICAL_USE_MB - 1))

    @contextmanager
    def connect(self, memory_mb: int = 0, interactive: bool = False) -> Iterator[Connection]:
        with self.guest(memory_mb, interactive) as (vm, ssh):
            channel = ssh.open_session(timeout=_PATIENCE_S)
            channel.exec_command(_ATTACH)
            yield Connection(channel, vm.last_words, lambda: _paused(vm))

    @contextmanager
    def guest(
        self, memory_mb: int = 0, sleep: bool = False
    ) -> Iterator[tuple["Qemu", "paramiko.Transport"]]:
        """A fresh guest, and root's SSH session in it."""
        import paramiko

        from testbed.machines import snapshot

        logging.getLogger("paramiko").addHandler(_SILENCE)
        size = next((size for size in MEMORY_MB if size >= memory_mb), None)
        if size is None or memory_mb > host_memory_mb():
            raise TrialError(f"it needs a VM with {memory_mb:,} MB of memory; run fewer flows")
        folder = snapshot.ensure_snapshot(size)
        host_key = base64.b64decode((folder / "host_key.pub").read_text().split()[1])
        with reserved(memory_mb), ExitStack() as stack:
            try:
                vm = stack.enter_context(snapshot.restored(folder, size, sleep))
                ssh = stack.enter_context(paramiko.Transport(vm.serial))
                stack.callback(vm.process.kill)  # first, so that SSH has nobody to wait for
                ssh.banner_timeout = ssh.handshake_timeout = ssh.auth_timeout = _PATIENCE_S
                ssh.connect(
                    hostkey=paramiko.Ed25519Key(data=host_key),
                    username="root",
                    pkey=paramiko.Ed25519Key(filename=str(folder / "user_key")),
                )
            except (OSError, EOFError, paramiko.SSHException) as error:
                raise TrialError(f"the VM did not come up: {error}") from error
            try:
                yield vm, ssh
            except (EOFError, paramiko.SSHException) as error:
                raise TrialError(f"the VM was lost: {vm.last_words()}") from error


@contextmanager
def _paused(vm: "Qemu") -> Iterator[None]:
    """An idle guest would race ahead and burn a core. If QEMU is gone, the stream will say so."""
    with suppress(OSError):
        vm.ask("stop")
    yield
    with suppress(OSError):
        vm.ask("cont")
