"""What the orchestrator needs of a machine: a way to start the agent there and talk to it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import ClassVar, Protocol


class Stream(Protocol):
    """The agent's standard input and output. A socket or an SSH channel will do."""

    def sendall(self, data: bytes, /) -> None: ...
    def recv(self, size: int, /) -> bytes: ...
    def settimeout(self, seconds: float | None, /) -> None: ...


@dataclass(frozen=True)
class Connection:
    stream: Stream
    last_words: Callable[[], str]  # why the stream ended, as far as the machine can tell
    paused: Callable[[], AbstractContextManager[None]] = nullcontext  # while nothing is asked


class Machine(ABC):
    """Holds only settings, so that it can be sent to a worker."""

    name: str
    virtual_time: ClassVar[bool] = False

    def prepare(self) -> None:  # noqa: B027 - most machines need nothing
        """Do what is needed once before any trial. Raises MachineError."""

    def capacity(self) -> int:
        """How many networks may run at once. On a real clock they would disturb each other."""
        return 1

    @abstractmethod
    def connect(
        self, memory_mb: int = 0, interactive: bool = False
    ) -> AbstractContextManager[Connection]:
        """A new agent, which is gone, with all it made, once the block is left."""


_running: set[Callable[[], None]] = set()
_lock = threading.Lock()


@contextmanager
def stoppable(stop: Callable[[], None]) -> Iterator[None]:
    """Let `stop_all` break off whatever the block waits for."""
    with _lock:
        _running.add(stop)
    try:
        yield
    finally:
        with _lock:
            _running.discard(stop)


def stop_all() -> None:
    """End every connection of this process. The threads that wait on them get an error."""
    with _lock:
        for stop in _running:
            stop()
