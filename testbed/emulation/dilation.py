"""How far to stretch time, so that the guest's one CPU never sets the result.

At a dilation of 10, delays and intervals are ten times as long and rates a tenth, and the results
are scaled back. On virtual time the waiting is skipped, so this costs little.
"""

from collections import Counter
from collections.abc import Sequence
from operator import mul

from testbed.emulation import frames
from testbed.emulation.flows import Flow
from testbed.emulation.layout import Layout
from testbed.emulation.rounds import Round, queueing_s
from testbed.emulation.spec import LONGEST_DELAY_MS, MOST_DILATION, MOST_JITTER_MS

# The guest's CPU time for a packet: at its two hosts, and at each link between.
PACKET_S, HOP_S = 30e-6, 8e-6
STEPS = 1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, MOST_DILATION
_REROUTE_MS, _RULE_MS = 20.0, 0.5  # and for a change of routes
_HANDSHAKE_S = 0.05  # ten times what starting a bulk transfer costs
_TCP_TIMEOUT_S = 100.0  # its longest is 120 s, which no dilation stretches
_LOAD = 0.25
_LEAST_BYTES_PER_S = 1000  # netem's rate is a whole number


def automatic(round_: Round, tolerance_ms: float, together: bool) -> float:
    """Flows that send `together` wait for each other's turn on the CPU."""
    layout, flows, paths = round_.layout, round_.flows, round_.paths
    costs = [PACKET_S + HOP_S * len(path) for path in paths]
    load = sum(map(mul, frames_per_s(layout, flows, paths), costs))
    # Some of TCP's timers and all of a controller's are not stretched, so they get what will do.
    timed = layout.settings.controller or any(flow.probe.transport == "tcp" for flow in flows)
    error_ms = 1000 * (sum(costs) if together else max(costs)) * (1 if timed else 5)
    needs = [load / _LOAD, error_ms / tolerance_ms, *(flow.probe.least_dilation for flow in flows)]
    needs.append(sum(_HANDSHAKE_S / flow.probe.warm_up_s for flow in flows if flow.probe.bulk))
    if len(round_.tables) > 1:
        reroute_ms = _REROUTE_MS + _RULE_MS * len(round_.tables[-1]["rules"])
        needs.append(reroute_ms / layout.settings.reroute_allowance_ms)
    return step(round_, max(needs))


def step(round_: Round, needed: float) -> float:
    """The next round figure, as far as the links allow."""
    layout = round_.layout
    rates = [link.bandwidth_mbps for link in layout.topology.links if link.bandwidth_mbps]
    most = min(
        LONGEST_DELAY_MS / max(*layout.delays_ms, 1),
        MOST_JITTER_MS / max(link.jitter_ms or 1e-3 for link in layout.topology.links),
        125_000 * min(rates, default=MOST_DILATION) / _LEAST_BYTES_PER_S,
        most_for_tcp(round_),
    )
    possible = [value for value in STEPS if value <= most] or [1]
    return next((value for value in possible if value >= needed), possible[-1])


def most_for_tcp(round_: Round) -> float:
    """Beyond this, a round trip through one full queue would look to TCP like a loss."""
    tcp = [at for at, flow in enumerate(round_.flows) if flow.probe.transport == "tcp"]
    shapes, slowest_s = round_.layout.shapes(1) if tcp else [], 0.0
    for at in tcp:
        on_path = [shapes[arc // 2] for arc in round_.paths[at]]
        queue_s = max(map(queueing_s, on_path), default=0)
        slowest_s = max(slowest_s, queue_s + 2e-6 * sum(shape.delay_us for shape in on_path))
    return max(1, _TCP_TIMEOUT_S / slowest_s) if slowest_s else MOST_DILATION


def frames_per_s(layout: Layout, flows: Sequence[Flow], paths: Sequence[list[int]]) -> list[float]:
    """What each flow sends and gets back, were links shared evenly among bulk transfers."""
    bulk = Counter(
        arc for flow, path in zip(flows, paths, strict=True) if flow.probe.bulk for arc in path
    )
    rates = []
    for flow, path in zip(flows, paths, strict=True):
        probe = flow.probe
        if probe.bulk:
            links = [(layout.topology.links[arc // 2], bulk[arc]) for arc in path]
            mbps = min((link.bandwidth_mbps or float("inf")) / share for link, share in links)
            rate = 125_000 * mbps / frames.LARGEST_FRAME
        else:
            rate = probe.packets_per_s * frames.per_packet(probe)
        rates.append(rate * probe.directions)
    return rates
