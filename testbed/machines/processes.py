"""Child processes that end when the orchestrator does, however that ends."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# The guard waits on a pipe that only this process can write to, so even SIGKILL wakes it. It then
# asks its process group to end, and insists unless it is told that the group has gone.
_GUARD = "trap '' TERM; read _; kill -TERM 0; sleep $0; kill -KILL 0"
_GRACE_SECONDS = 3


@contextmanager
def supervised(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a command in a process group of its own, which is gone once the block is left."""
    guard = subprocess.Popen(
        ["sh", "-c", _GUARD, str(_GRACE_SECONDS)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    with guard:
        assert guard.stdin
        try:
            options.setdefault("stdin", subprocess.DEVNULL)
            with subprocess.Popen(command, process_group=guard.pid, **options) as process:
                try:
                    yield process
                finally:
                    guard.stdin.close()
                    process.wait()
        finally:
            os.killpg(guard.pid, 9)
