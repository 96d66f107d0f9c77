"""The agent's standard streams, as a line for messages."""

import os
import queue
import select
import threading
import time
from contextlib import suppress

from testbed.agent import plan, wire
from testbed.agent.wire import Message


class Line:
    """To the orchestrator. When it closes or falls silent, the agent ends."""

    def __init__(self) -> None:
        self._input, self._output = os.dup(0), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock = threading.Lock()
        self.requests = queue.SimpleQueue[Message]()

    def open(self, virtual_time: bool) -> None:
        # Virtual time races when idle, so it can time nothing that waits on the outside.
        self._silence_s = None if virtual_time else plan.SILENCE_S
        threading.Thread(target=self._listen, daemon=True).start()
        if not virtual_time:
            threading.Thread(target=self._pulse, daemon=True).start()

    def send(self, message: Message) -> None:
        with self._lock:
            self._output.write(wire.encode(message))
            self._output.flush()

    def _read(self, count: int) -> bytes:
        readable, _, _ = select.select([self._input], [], [], self._silence_s)
        return os.read(self._input, count) if readable else b""

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                if (message := wire.receive(self._read)).kind != "pulse":
                    self.requests.put(message)
        os._exit(0)

    def _pulse(self) -> None:
        with suppress(OSError):
            while True:
                self.send(Message("pulse"))
                time.sleep(plan.PULSE_S)
