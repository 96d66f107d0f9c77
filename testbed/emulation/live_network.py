"""One topology on one machine, built when first needed and again once it is no longer as new."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext

from testbed.agent.wire import Message
from testbed.emulation import estimate
from testbed.emulation.layout import Layout
from testbed.emulation.outcome import Outcome, read_outcome
from testbed.emulation.rounds import Round
from testbed.machines.base import Machine
from testbed.machines.conversation import Conversation, conversation

Progress = Callable[[float, str | None], None]  # of the round; what is going on, if not traffic
_LEAST_MEMORY_MB = 1200  # so that one VM serves all small rounds


class LiveNetwork:
    def __init__(self, machine: Machine, layout: Layout, patience_s: float) -> None:
        self._machine, self._layout, self._patience_s = machine, layout, patience_s
        self._running, self._memory_mb = ExitStack(), 0
        self._agent: Conversation | None = None
        self.facts: dict[str, str] = {}

    def run(self, round_: Round, dilation: float, progress: Progress) -> Outcome:
        result = self._ask("round", round_, dilation, progress)
        if round_.leaves_traces:
            self.close()
        with self.paused():
            return read_outcome(round_, dilation, result)

    def trace(self, round_: Round, progress: Progress) -> list[list[int]]:
        """The arcs that each flow really takes."""
        routes: list[list[int]] = self._ask("trace", round_, 1, progress).body
        return routes[: len(round_.flows)]

    def paused(self) -> AbstractContextManager[None]:
        return self._agent.paused() if self._agent else nullcontext()

    def close(self) -> None:
        self._agent = None
        self._running.close()

    def _ask(self, kind: str, round_: Round, dilation: float, progress: Progress) -> Message:
        def meanwhile(message: Message) -> None:
            if message.kind == "ready":
                self.facts = message.body
            elif message.kind == "waiting":
                progress(0, f"waiting for another run on {self._machine.name}")
            elif message.kind in ("built", "progress"):
                progress(min(message.body or 0, 1), None)

        with self.paused():
            request = Message(kind, round_.plan(dilation))
        needed_mb = estimate.memory_mb(self._layout.topology, round_.flows)
        if not self._agent or needed_mb > self._memory_mb:
            self.close()
            self._memory_mb = max(needed_mb, _LEAST_MEMORY_MB)
            opening = conversation(self._machine, self._memory_mb, self._patience_s)
            self._agent = self._running.enter_context(opening)
            self._agent.send(Message("network", self._layout.plan()))
            progress(0, "building the network")
        self._agent.send(request)
        return self._agent.await_message("result", meanwhile)
