"""iperf3: the throughput of a TCP connection that sends all it can.

iperf3's own figure counts what the receiver has read, and behind a lost segment it reads nothing
until that is sent again. With full queues that moves whole seconds of data into or out of the
measured time. So the kernel's count of the segments that arrived is taken instead.
"""

import fcntl
import json
import mmap
import os
import subprocess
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
_SHORTEST_OMIT_ROUND_TRIPS = 3
# Small, as both ends first fill it with random bytes; whole segments, as each is counted as full.
_BLOCK = 6 * 1448
_ROOM = 64  # bytes: for the client's "Connecting to host ...", but not for its next line too
_GO_AHEAD = 2  # bytes: the server's TEST_START and TEST_RUNNING. Its other messages come singly.


@dataclass(frozen=True)
class Iperf3(Probe):
    duration: float = option(2.0, "how long throughput is measured", "s", ge=0.001, le=3600)
    omit: float = option(1.0, "time before that, to speed up", "s", gt=0, le=3600)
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
        """iperf3 is started and stopped from outside, so that all flows send over the same time.

        The client prints a line once its data connection stands. A full pipe holds it there, or
        the first flows to connect would fill the queues that the others' handshakes must cross.
        """
        with ExitStack() as stack:
            reader, writer = _nearly_full_pipe(stack)
            client, server = self._launch(stage, writer)
            stage.await_network(lambda: _may_send(client), "iperf3 to connect")
            ends = [tcp_counters.connections(each.pid, stack) for each in (client, server)]
            round_trip_s = tcp_counters.least_round_trip_s(ends[0]) / stage.dilation
            if self.omit < _SHORTEST_OMIT_ROUND_TRIPS * round_trip_s:
                raise ProbeError(
                    f"TCP cannot speed up in {self.omit:g} s where a round trip takes "
                    f"{round_trip_s:.3g} s; raise `omit`"
                )
            # A client that fills its socket's buffer must not hold up the other flows.
            os.sched_setscheduler(client.pid, os.SCHED_OTHER, os.sched_param(0))

            def read_at(seconds: float) -> tcp_counters.Reading:
                stage.await_elapsed(seconds * stage.dilation)
                if client.poll() is not None or server.poll() is not None:
                    raise stage.failure("iperf3 ended early")
                return tcp_counters.read(*ends)

            stage.await_start()
            os.read(reader, mmap.PAGESIZE)
            readings = [read_at(self.omit), read_at(self.seconds)]
            server.kill()
            client.kill()
        stage.await_end()
        return {"counters": json.dumps(readings).encode()}

    def _launch(self, stage: Stage, stdout: int) -> "tuple[subprocess.Popen[bytes], ...]":
        with stage.at_destination():
            server = stage.spawn(
                *("iperf3", "--server", "-41", "--port", stage.port, "--interval", 0),
                *("--rcv-timeout", 86_400_000),  # not two silent minutes
            )
        listening = f":{stage.port:04X} 00000000:0000 0A"
        sockets = Path(f"/proc/{server.pid}/net/tcp")
        stage.await_that(lambda: listening in sockets.read_text(), "iperf3 to listen")
        with stage.at_source():
            client = stage.spawn(
                *("stdbuf", "--output=L"),  # --forceflush leaves its first lines in the buffer
                *("iperf3", "--client", stage.destination_ip, "--port", stage.port),
                *("--time", 0, "--interval", 0, "--congestion", self.congestion),
                *("--length", _BLOCK),
                stdout=stdout,
            )
        stage.await_that(lambda: is_asleep(client), "iperf3 to start")
        return client, server

    def parse(self, output: Output, dilation: float) -> Samples:
        first, last = (tcp_counters.Reading(*each) for each in json.loads(output["counters"]))
        segments = (last.arrived - first.arrived) - (last.duplicates - first.duplicates)
        bits = 8 * last.segment_bytes * max(segments, 0)
        return Samples(bulk_bits_per_s=bits / (last.at_s - first.at_s))


def _nearly_full_pipe(stack: ExitStack) -> tuple[int, int]:
    reader, writer = os.pipe()
    stack.callback(os.close, reader)
    stack.callback(os.close, writer)
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, mmap.PAGESIZE)
    os.write(writer, bytes(mmap.PAGESIZE - _ROOM))
    return reader, writer


def _may_send(client: "subprocess.Popen[bytes]") -> bool:
    with ExitStack() as stack:
        return _GO_AHEAD in map(tcp_counters.unread, tcp_counters.connections(client.pid, stack))
