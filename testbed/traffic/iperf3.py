"""iperf3: the throughput of a TCP connection that sends all it can."""

import json
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from testbed.traffic.base import Output, Probe, ProbeError, Samples, Stage, Transport, option

_SHORTEST_REPORT_S, _LONGEST_REPORT_S = 0.1, 60.0  # iperf3's limits
_REPORTS = 50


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
        return 5 * _SHORTEST_REPORT_S / self.duration

    @property
    def dilatable(self) -> bool:
        return self.congestion == "reno"  # it goes by round trips; the others read the clock

    def lasting(self, seconds: float) -> Self:
        return replace(self, duration=seconds - self.omit)

    def run(self, stage: Stage) -> Output:
        """iperf3 is stopped from outside, so that all flows are measured over the same time."""
        report = stage.folder / "report"
        every = self.duration * stage.dilation / _REPORTS
        every = min(max(every, _SHORTEST_REPORT_S), _LONGEST_REPORT_S)
        with stage.at_destination():
            server = stage.spawn(
                *("iperf3", "--server", "-41J", "--port", stage.port, "--logfile", report),
                *("--interval", every, "--rcv-timeout", 86_400_000),  # not two silent minutes
            )
        listening = f":{stage.port:04X} 00000000:0000 0A"
        sockets = Path(f"/proc/{server.pid}/net/tcp")
        stage.await_that(lambda: listening in sockets.read_text(), "iperf3 to listen")
        stage.await_start()
        end = time.monotonic() + self.seconds * stage.dilation
        with stage.at_source():
            client = stage.spawn(
                *("iperf3", "--client", stage.destination_ip, "--port", stage.port),
                *("--time", 0, "--interval", 0, "--congestion", self.congestion),
                *("--length", "8K"),  # the server counts whole reads
            )
        # The client spins while it waits for the server, so it must never come before it.
        os.sched_setscheduler(client.pid, os.SCHED_OTHER, os.sched_param(0))
        time.sleep(max(0.0, end - time.monotonic()))
        if client.poll() is not None or server.poll() is not None:
            raise stage.failure("iperf3 ended early")
        server.terminate()
        stage.await_exit(server, 0)
        client.kill()
        stage.await_end()
        return {"report": report.read_bytes()}

    def parse(self, output: Output, dilation: float) -> Samples:
        """The receiver's count: the sender's includes what still lies in its buffer."""
        report, _ = json.JSONDecoder().raw_decode(output["report"].decode() or "{}")
        periods = [interval["sum"] for interval in report.get("intervals", ())]
        seconds = self.duration * dilation
        if not periods or (start := periods[-1]["end"] - seconds) < 0:
            raise ProbeError(f"iperf3 had not connected after {self.omit:g} s; raise `omit`")
        received = sum(
            period["bytes"] * min(1, (period["end"] - start) / (period["end"] - period["start"]))
            for period in periods
            if period["end"] > max(start, period["start"])
        )
        return Samples(bulk_bits_per_s=8 * received / seconds)
