"""Measuring workloads on one topology."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from testbed.agent.wire import Message
from testbed.emulation import dilation as dilating
from testbed.emulation import estimate, fidelity
from testbed.emulation.conversation import Conversation, conversation
from testbed.emulation.flows import Workload as Workload
from testbed.emulation.flows import waves
from testbed.emulation.layout import Layout
from testbed.emulation.outcome import Outcome, read_outcome
from testbed.emulation.rounds import Round
from testbed.emulation.spec import EmulationSpec
from testbed.machines.base import Machine
from testbed.topology.model import Topology

if TYPE_CHECKING:
    from testbed.emulation.measurement import Measurement

Progress = Callable[[float, str], None]
_LEAST_PATIENCE_S, _PATIENCE = 300.0, 30  # times the estimate, as the host may be slow or busy
_MORE_DILATION = 5
_REMEDIES = {
    True: "raise `dilation` or `tolerance`, or send less",
    False: "use `machine: vm`, whose clock cannot be disturbed, or raise `dilation` or `tolerance`",
}


def measure(
    machine: Machine,
    topology: Topology,
    root: int,
    settings: EmulationSpec,
    workloads: Sequence[Workload],
    progress: Progress = lambda fraction, text: None,
) -> Iterator["Measurement"]:
    """A measurement for each workload, on one network while that stays as new."""
    layout = Layout(topology, root, settings)
    with ExitStack() as running:
        session = _Session(machine, layout, workloads, progress, running)
        for workload in workloads:
            measurement = session.measure(workload)
            with session.paused():
                yield measurement


class _Session:
    def __init__(
        self,
        machine: Machine,
        layout: Layout,
        workloads: Sequence[Workload],
        progress: Progress,
        running: ExitStack,
    ) -> None:
        self._machine, self._layout, self._progress = machine, layout, progress
        self._running = running
        self._agent: Conversation | None = None
        self._facts: dict[str, str] = {}
        self._memory_mb = estimate.memory_mb(layout.topology, workloads)
        self._seconds = estimate.estimate_seconds(layout.topology, workloads, machine.virtual_time)
        self._share, self._done = 1 / len(workloads), 0.0
        self._left = len(workloads)

    def paused(self) -> ExitStack:
        stack = ExitStack()
        if self._agent:
            stack.enter_context(self._agent.paused())
        return stack

    def measure(self, workload: Workload) -> "Measurement":
        layout, virtual = self._layout, self._machine.virtual_time
        rounds = [Round(layout, wave, workload.seed) for wave in waves(layout, workload)]
        tolerance = fidelity.tolerance_ms(rounds[0], virtual)
        chosen = layout.settings.dilation
        if automatic := chosen == "auto" and virtual:
            together = workload.traffic.pattern == "incast"
            assert tolerance
            dilation = max(
                dilating.automatic(layout, one.flows, one.paths, tolerance, together)
                for one in rounds
            )
        else:
            dilation = 1.0 if chosen == "auto" else chosen
        facts: dict[str, str | float] = {}
        while True:
            outcomes = [self._run(rounds, at, dilation, workload) for at in range(len(rounds))]
            verdict = fidelity.worst(
                [fidelity.judge(*each, tolerance) for each in zip(rounds, outcomes, strict=True)]
            )
            # The estimate of the CPU's load was too low. The same again would end the same way.
            further = dilating.step(layout, _MORE_DILATION * dilation)
            if verdict.fidelity != "unfaithful" or not automatic or facts or further == dilation:
                break
            facts["first_try"] = f"at dilation {dilation:g}, {verdict.reason}"
            dilation = further
        self._done, self._left = self._done + self._share, self._left - 1
        if not self._left:
            self._close()
        if verdict.fidelity == "unfaithful":
            verdict = verdict._replace(reason=f"{verdict.reason}; {_REMEDIES[virtual]}")
        facts |= self._facts | {"clock": "virtual" if virtual else "real"}
        from testbed.emulation.tabulation import tabulate  # pandas can load while the VM works

        with self.paused():
            return tabulate(layout, outcomes, dilation, verdict, tolerance, facts)

    def _run(self, rounds: list[Round], at: int, dilation: float, workload: Workload) -> Outcome:
        round_, label = rounds[at], workload.traffic.label

        def meanwhile(message: Message) -> None:
            if message.kind == "ready":
                self._facts = message.body
            elif message.kind == "waiting":
                self._progress(self._done, f"waiting for another run on {self._machine.name}")
            elif message.kind in ("built", "progress"):
                fraction = (at + min(message.body or 0, 1)) / len(rounds)
                self._progress(self._done + self._share * fraction, label)

        request = Message("round", round_.plan(dilation))
        agent = self._agent or self._open()
        agent.send(request)
        result = agent.await_message("result", meanwhile)
        if round_.leaves_traces:
            self._close()
        with self.paused():
            return read_outcome(round_, dilation, result)

    def _open(self) -> Conversation:
        self._progress(self._done, "building the network")
        patience_s = _LEAST_PATIENCE_S + _PATIENCE * self._seconds
        opening = conversation(self._machine, self._memory_mb, patience_s)
        self._agent = self._running.enter_context(opening)
        self._agent.send(Message("network", self._layout.plan()))
        return self._agent

    def _close(self) -> None:
        self._agent = None
        self._running.close()
