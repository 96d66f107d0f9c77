"""netem on every link: set, read back and counted.

An arc has one netem for its delay, whose limit is out of reach, and below it a second for its
rate. So the queue holds only packets that wait, never those that are merely in flight.
"""

import json
import math
import os
from collections.abc import Sequence
from typing import Any

from testbed.agent.plan import Shape
from testbed.agent.system import SCRATCH, Breakdown, run

_IN_FLIGHT = 100_000_000
_DELAY, _RATE = "1:", "2:"

Counters = tuple[int, int, int, int]  # packets, bytes, all drops, drops from a full queue


class Shaper:
    def __init__(self, interfaces: Sequence[str]) -> None:
        self._interfaces = interfaces  # by arc
        self._shapes: dict[str, Shape] = {}
        # Without a table netem takes 32 random bits modulo the range, which favours low values.
        (SCRATCH / "even.dist").write_text("\n".join(map(str, range(-8176, 8192, 32))))
        os.environ["TC_LIB_DIR"] = str(SCRATCH)

    def apply(self, shapes: Sequence[Shape]) -> None:
        wanted = {name: shapes[arc // 2] for arc, name in enumerate(self._interfaces)}
        lines = [
            line
            for name, shape in wanted.items()
            if shape != self._shapes.get(name)
            for line in _commands(name, shape)
        ]
        if lines:
            run("tc", "-batch", "-", lines=lines)
        self._shapes = wanted

    def counters(self) -> list[Counters]:
        """Each arc's counters, once the kernel's qdiscs have been compared with the plan."""
        listed = json.loads(run("tc", "-statistics", "-json", "qdisc", "show"))
        found = {(one["dev"], one["handle"]): one for one in listed if one["kind"] == "netem"}
        counters = []
        for name, shape in self._shapes.items():
            delay, rate = found.get((name, _DELAY)), found.get((name, _RATE))
            if not delay or not matches(shape, delay["options"], rate and rate["options"]):
                raise Breakdown(f"{name} should be {shape}, but the kernel has {delay} and {rate}")
            overflow = rate["drops"] if rate else 0
            counters.append((delay["packets"], delay["bytes"], delay["drops"], overflow))
        return counters


def unhindered(shape: Shape) -> Shape:
    """The link with nothing that loses a packet or makes it wait."""
    if shape.bytes_per_s:
        shape = shape._replace(bytes_per_s=10**12, queue=_IN_FLIGHT)
    return shape._replace(loss_pct=0)


def _commands(name: str, shape: Shape) -> list[str]:
    place = f"qdisc replace dev {name}"
    spread = "distribution even" if shape.jitter_us else ""
    delay = f"delay {shape.delay_us}us {shape.jitter_us}us {spread} loss {shape.loss_pct:.7f}%"
    lines = [f"{place} root handle {_DELAY} netem limit {_IN_FLIGHT} {delay}"]
    if shape.bytes_per_s:
        rate = f"limit {shape.queue + 1} rate {shape.bytes_per_s}bps"  # one more is being sent
        lines.append(f"{place} parent {_DELAY}1 handle {_RATE} netem {rate}")
    return lines


def matches(shape: Shape, delay: dict[str, Any], rate: dict[str, Any] | None) -> bool:
    """tc prints six digits, and loses up to a microsecond each way between its units."""
    times, rate = delay.get("delay", {}), rate or {}
    return (
        math.isclose(times.get("delay", 0) * 1e6, shape.delay_us, rel_tol=1e-5, abs_tol=2)
        and math.isclose(times.get("jitter", 0) * 1e6, shape.jitter_us, rel_tol=1e-5, abs_tol=2)
        and abs(delay.get("loss-random", {}).get("loss", 0) * 100 - shape.loss_pct) < 1e-3
        and rate.get("rate", {}).get("rate") == shape.bytes_per_s
        and rate.get("limit", shape.queue + 1) == shape.queue + 1
    )
