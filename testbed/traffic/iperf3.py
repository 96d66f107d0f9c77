"""iperf3: the throughput of a TCP connection that sends all it can.

iperf3's own figure counts what the receiver has read, and behind a lost segment it reads nothing
until that is sent again. With full queues that moves whole seconds of data into or out of the
measured time. So the kernel's count of the segments that arrived is taken instead.
"""

import json
import os
import signal
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from testbed.traffic import tcp_counters
from testbed.traffic.base import (
    Output,
    Probe,
    ProbeError,
    Samples,
    Stage,
    Transport,
    is_asleep,
    option,
)

# On the machine's clock, so that its work to start and to read the flows is brief beside them.
_SHORTEST_OMIT_S, _SHORTEST_DURATION_S = 1.0, 0.5
_CONNECTIONS = 2  # one for control and one for data


@dataclass(frozen=True)
class Iperf3(Probe):
    duration: float = option(2.0, "how long throughput is measured", "s", ge=0.001, le=3600)
    omit: float = option(1.0, "time before that, to connect and speed up", "s", gt=0, le=3600)
    congestion: Literal["reno", "cubic", "bbr"] = option("reno", "TCP's congestion control")

    bulk = True
    memory_mb = 10

    @property
    def transport(self) -> Transport:
        return "tcp"

    @property
    def seconds(self) -> float:
        return self.omit + self.duration

    @property
    def warm_up_s(self) -> float:
        return self.omit

    @property
    def least_dilation(self) -> float:
        return max(_SHORTEST_OMIT_S / self.omit, _SHORTEST_DURATION_S / self.duration)

    @property
    def dilatable(self) -> bool:
        return self.congestion == "reno"  # it goes by round trips; the others read the clock

    def lasting(self, seconds: float) -> Self:
        return replace(self, duration=seconds - self.omit)

    def run(self, stage: Stage) -> Output:
        """iperf3 is stopped from outside, so that all flows are measured over the same time."""
        with stage.at_destination():
            server = stage.spawn(
                *("iperf3", "--server", "-41", "--port", stage.port, "--interval", 0),
                *("--rcv-timeout", 86_400_000),  # not two silent minutes
            )
        listening = f":{stage.port:04X} 00000000:0000 0A"
        sockets = Path(f"/proc/{server.pid}/net/tcp")
        stage.await_that(lambda: listening in sockets.read_text(), "iperf3 to listen")
        server.send_signal(signal.SIGSTOP)  # a client takes 5 ms to load, so it does that now
        with stage.at_source():
            client = stage.spawn(
                *("iperf3", "--client", stage.destination_ip, "--port", stage.port),
                *("--time", 0, "--interval", 0, "--congestion", self.congestion),
                *("--length", "8K"),  # both ends first fill a block with random bytes
            )
        stage.await_that(lambda: is_asleep(client), "iperf3 to start")
        # The client spins while the server sets up, so it must never come before it.
        os.sched_setscheduler(client.pid, os.SCHED_OTHER, os.sched_param(0))
        stage.await_start()
        server.send_signal(signal.SIGCONT)

        def run_until(seconds: float) -> None:
            stage.await_elapsed(seconds * stage.dilation)
            if client.poll() is not None or server.poll() is not None:
                raise stage.failure("iperf3 ended early")

        run_until(self.omit)
        with ExitStack() as stack:
            ends = [tcp_counters.connections(each.pid, stack) for each in (client, server)]
            if min(map(len, ends)) < _CONNECTIONS:
                raise ProbeError(f"iperf3 had not connected after {self.omit:g} s; raise `omit`")
            first = tcp_counters.read(*ends)
            run_until(self.seconds)
            last = tcp_counters.read(*ends)
        server.kill()
        client.kill()
        stage.await_end()
        return {"counters": json.dumps([first, last]).encode()}

    def parse(self, output: Output, dilation: float) -> Samples:
        first, last = (tcp_counters.Reading(*each) for each in json.loads(output["counters"]))
        segments = (last.arrived - first.arrived) - (last.duplicates - first.duplicates)
        bits = 8 * last.segment_bytes * max(segments, 0)
        return Samples(bulk_bits_per_s=bits / (last.at_s - first.at_s))
