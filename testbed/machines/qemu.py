"""One QEMU process on an instruction-counting clock, with no network card."""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from testbed.errors import MachineError, TrialError
from testbed.machines.base import stoppable
from testbed.machines.processes import supervised

PROGRAM = "qemu-system-x86_64"
_PATIENCE_S = 120
# A plain CPU is the fastest to emulate. Only SSH's cipher gains from more.
_CPU = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq,+rdrand,-svm"


def program() -> str:
    if found := shutil.which(PROGRAM):
        return found
    raise MachineError("the embedded VM needs QEMU: run `sudo apt-get install qemu-system-x86`")


def quoted(value: object) -> str:
    """A value within one of QEMU's comma-separated options."""
    return str(value).replace(",", ",,")


@dataclass
class Qemu:
    process: "subprocess.Popen[bytes]"
    serial: socket.socket  # sshd is at its other end
    _monitor: socket.socket
    _console: IO[bytes]

    def ask(self, command: str, files: Sequence[int] = (), **arguments: Any) -> Any:
        """Run a QMP command. Raises OSError if QEMU is gone or refuses."""
        request = json.dumps({"execute": command, "arguments": arguments})
        socket.send_fds(self._monitor, [request.encode()], files)
        with self._monitor.makefile("rb", buffering=0) as replies:
            for reply in map(json.loads, replies):
                if "error" in reply:
                    raise OSError(f"QEMU refused {command}: {reply['error']['desc']}")
                if "return" in reply:
                    return reply["return"]
        raise ConnectionError("QEMU has ended")

    def save(self) -> bytes:
        """Stop the guest, and give the state of all but the memory that is shared with a file."""
        self.ask("stop")
        with self._migration("migrate") as stream, stream.makefile("rb") as reader:
            state = reader.read()
        if (outcome := self.ask("query-migrate"))["status"] != "completed":
            raise OSError(outcome.get("error-desc", outcome["status"]))
        return state

    def resume(self, state: bytes) -> None:
        """Run on from what `save` gave. QEMU must have been started with `-incoming defer`."""
        with self._migration("migrate-incoming") as stream:
            stream.sendall(state)
            while self.ask("query-status")["status"] == "inmigrate":
                time.sleep(0.005)
        self.ask("cont")

    @contextmanager
    def _migration(self, command: str) -> Iterator[socket.socket]:
        """Through a socket: QEMU 11 refuses a file's descriptor, and 7 knows no `file:`."""
        capability = {"capability": "x-ignore-shared", "state": True}
        self.ask("migrate-set-capabilities", capabilities=[capability])
        near, far = socket.socketpair()
        with near:
            with far:
                self.ask("getfd", [far.fileno()], fdname="state")
            self.ask(command, uri="fd:state")
            near.settimeout(_PATIENCE_S)
            yield near

    def console(self) -> str:
        """What the guest and QEMU have printed."""
        self._console.seek(0)
        return self._console.read().decode(errors="replace")

    def last_words(self) -> str:
        """Why the guest or its agent has gone."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=0.5)
        said = self.console().partition("Kernel panic")[0].strip()[-1000:]
        if self.process.returncode is None:
            return said or "the SSH connection closed"
        return f"QEMU ended with status {self.process.returncode}. {said}".strip()


@contextmanager
def started(options: Sequence[str]) -> Iterator[Qemu]:
    """QEMU is reached through inherited sockets, so nobody else can, and no file is left."""
    with ExitStack() as stack:
        console = stack.enter_context(tempfile.TemporaryFile("a+b"))
        serial, far_serial = map(stack.enter_context, socket.socketpair())
        monitor, far_monitor = map(stack.enter_context, socket.socketpair())
        command = [
            *(program(), "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"),
            *("-accel", "tcg", "-cpu", _CPU, "-nic", "none", "-serial", "stdio"),
            *("-chardev", f"socket,id=monitor,fd={far_monitor.fileno()}"),
            *("-qmp", "chardev:monitor"),
            *("-chardev", f"socket,id=ssh,fd={far_serial.fileno()}"),
            *("-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=ssh"),
            *options,
        ]
        inherited = far_serial.fileno(), far_monitor.fileno()
        process = stack.enter_context(
            supervised(command, stdout=console, stderr=console, pass_fds=inherited)
        )
        stack.callback(process.kill)
        stack.enter_context(stoppable(process.kill))
        far_serial.close()
        far_monitor.close()
        monitor.settimeout(_PATIENCE_S)
        qemu = Qemu(process, serial, monitor, console)
        try:
            qemu.ask("qmp_capabilities")
        except OSError:
            # QEMU says what it objects to. If it went in silence, it was killed.
            kind = MachineError if qemu.console().strip() else TrialError
            raise kind(f"the VM did not start: {qemu.last_words()}") from None
        yield qemu
