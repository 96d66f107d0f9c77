"""Machines on a real clock. Each is no more than a command that starts `sh` there."""

import re
import shlex
import socket
import subprocess
import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from testbed.errors import MachineError
from testbed.machines.base import Connection, Machine, stoppable
from testbed.machines.launch import agent_code, agent_command
from testbed.machines.processes import supervised

_GREETING = "testbed is root"  # what comes before it is a login script's chatter
# Open vSwitch's warnings, and what unshare 2.38 says of a child that got SIGKILL.
_NO_CAUSE = re.compile(r"\|WARN\||^unshare: sigprocmask|^\s*$")
_PATIENCE_S = 120
_PARTING_S = 1
_CAN_START_AGENT = """
/usr/bin/python3 -I -S -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null || {
    echo 'it has no Python 3.11 or later as /usr/bin/python3;' \
        'on Debian 12, `testbed doctor --provision` installs it' >&2
    exit 1
}
unshare --net --pid --mount-proc --fork true || {
    echo 'root cannot make Linux namespaces there; use `machine: vm`' >&2
    exit 1
}
"""


@dataclass(frozen=True)
class Script:
    """A script that is running as root."""

    stream: socket.socket  # its standard input and output
    process: "subprocess.Popen[bytes]"
    _errors: IO[bytes]

    def complaint(self) -> str:
        self.await_end()
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").splitlines()
        return "\n".join([line for line in lines if not _NO_CAUSE.search(line)][-8:])

    def hang_up(self) -> None:
        """The only way to end the agent: we may not signal what sudo has started."""
        with suppress(OSError):
            self.stream.shutdown(socket.SHUT_RDWR)

    def await_end(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_PARTING_S)


class RealMachine(Machine):
    @abstractmethod
    def shell(self) -> list[str]:
        """A command that runs its standard input with `sh` on the machine, and never prompts."""

    def environment(self) -> Mapping[str, str] | None:
        """Of that command, if not ours."""
        return None

    def unlock(self) -> None:
        """Ask the user for what that command may not ask."""

    def remedy(self, complaint: str) -> str:
        """What to do when that command has failed with these words."""
        if "sudo" in complaint:
            return "Log in as root, or let this account use sudo without a password."
        return ""

    def prepare(self) -> None:
        for _ in self.run(_CAN_START_AGENT, "cannot run trials"):
            pass

    @contextmanager
    def connect(self, memory_mb: int = 0, interactive: bool = False) -> Iterator[Connection]:
        with self._as_root(f"exec {shlex.join(agent_command())}") as agent:
            with suppress(OSError):  # reading will tell why
                agent.stream.sendall(agent_code())
            yield Connection(
                agent.stream,
                lambda: agent.complaint() or "it was killed, or the connection dropped",
            )

    def run(self, text: str, failure: str) -> Iterator[str]:
        """The lines that a script prints as root."""
        self.unlock()
        with self._as_root(f"exec < /dev/null\n{text}") as script:
            script.stream.settimeout(None)
            with script.stream.makefile(encoding="utf-8", errors="replace") as lines:
                yield from lines
            if script.process.wait():
                raise MachineError(f"{self.name} {failure}: {script.complaint()}")

    @contextmanager
    def _as_root(self, text: str) -> Iterator[Script]:
        # On standard input, so that the account's login shell never has to parse it.
        greet = shlex.quote(f"echo {_GREETING}\n{text}")
        request = f'[ "$(id -u)" = 0 ] || set -- sudo -n --\nexec "$@" sh -c {greet}\n'
        with ExitStack() as stack:
            errors = stack.enter_context(tempfile.TemporaryFile("a+b"))
            near, far = map(stack.enter_context, socket.socketpair())
            process = stack.enter_context(
                supervised(
                    self.shell(), stdin=far, stdout=far, stderr=errors, env=self.environment()
                )
            )
            far.close()
            script = Script(near, process, errors)
            stack.callback(script.await_end)
            stack.callback(script.hang_up)
            stack.enter_context(stoppable(script.hang_up))
            near.settimeout(_PATIENCE_S)
            if not _greeted(near, request):
                said = script.complaint() or "it does not answer"
                advice = self.remedy(said)
                raise MachineError(f"{self.name} cannot be used: {said}\n{advice}".strip())
            yield script


def _greeted(stream: socket.socket, request: str) -> bool:
    with suppress(OSError), stream.makefile("rb", buffering=0) as lines:
        stream.sendall(request.encode())
        return any(line.endswith(f"{_GREETING}\n".encode()) for line in lines)
    return False
