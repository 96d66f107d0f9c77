"""iperf3: the throughput of a TCP connection that sends all it can."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from testbed.traffic.base import Output, Probe, ProbeError, Samples, Stage, Transport, option

_SHORTEST_REPORT_S, _LONGEST_REPORT_S = 0.1, 60.0  # iperf3's limits
_REPORTS = 50


@dataclass(frozen=True)
class Iperf3(Probe):
    duration: float = option(2.0, "how long throughput is measured", "s", ge=0.001, le=3600)
    omit: float = option(1.0, "how long each flow sends before that", "s", le=3600)
    congestion: Literal["cubic", "reno", "bbr"] = option("cubic", "TCP's congestion control")

    bulk = True
    memory_mb = 20

    @property
    def transport(self) -> Transport:
        return "tcp"

    @property
    def seconds(self) -> float:
        return self.omit + self.duration

    @property
    def least_dilation(self) -> float:
        return 5 * _SHORTEST_REPORT_S / self.duration

    def lasting(self, seconds: float) -> Self:
        return replace(self, omit=0.0, duration=seconds)

    def run(self, stage: Stage) -> Output:
        report, seconds = stage.folder / "report", math.ceil(self.seconds * stage.dilation)
        every = self.duration * stage.dilation / _REPORTS
        every = min(max(every, _SHORTEST_REPORT_S), _LONGEST_REPORT_S)
        with stage.at_destination():
            keys = "--port", stage.port, "--interval", every, "--logfile", report
            # The server would give up on a flow that is silent for two minutes.
            patience = "--rcv-timeout", 86_400_000
            server = stage.spawn("iperf3", "--server", "-41J", *keys, *patience)
        listening = f":{stage.port:04X} 00000000:0000 0A"
        sockets = Path(f"/proc/{server.pid}/net/tcp")
        stage.await_that(lambda: listening in sockets.read_text(), "iperf3 to listen")
        stage.await_start()
        with stage.at_source():
            client = stage.spawn(
                *("iperf3", "--client", stage.destination_ip, "--port", stage.port),
                *("--time", seconds, "--congestion", self.congestion),
                *("--interval", 0, "--length", "8K"),  # the server counts whole reads
            )
        for process in client, server:
            if stage.await_exit(process, seconds):
                raise stage.failure("iperf3 failed")
        stage.await_end()
        return {"report": report.read_bytes()}

    def parse(self, output: Output, dilation: float) -> Samples:
        """The receiver's count: the sender's includes what still lies in its buffer."""
        report = json.loads(output["report"])
        start, end = self.omit * dilation, self.seconds * dilation
        periods = [interval["sum"] for interval in report["intervals"]]
        if "error" in report or not periods or periods[-1]["end"] < 0.98 * end:
            raise ProbeError(f"iperf3 ended early: {report.get('error', 'no reason given')}")
        received = sum(
            period["bytes"] * overlap / (period["end"] - period["start"])
            for period in periods
            if (overlap := min(period["end"], end) - max(period["start"], start)) > 0
        )
        return Samples(bulk_bits_per_s=8 * received / (min(end, periods[-1]["end"]) - start))
