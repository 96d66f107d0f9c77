"""What a network's trials will cost, before anything runs. The constants are from one machine."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from testbed.emulation import frames
from testbed.emulation.flows import HEAD_START_S, Workload, wave_count
from testbed.emulation.traffic_spec import TrafficSpec
from testbed.topology.model import Topology

# Wall seconds under emulation.
_START_S, _SWITCH_S, _HOST_S, _LINK_S = 2.0, 0.04, 0.05, 0.03
_FLOW_S, _FRAME_S, _HOP_S = 0.1, 400e-6, 100e-6
_IDLE_MB, _LOGGED_MB = 400, 0.0005  # the latter for each packet
_NATIVE = 0.1  # of that, on a real clock


class Load(NamedTuple):
    flows: int
    frames: float  # that all of them send, replies included
    memory_mb: float  # at any one time


def loads(topology: Topology, traffic: TrafficSpec) -> Iterator[Load]:
    """The measured traffic's, and then the background's in each wave."""
    hosts, seconds = sum(node.hosts for node in topology.nodes), traffic.options.seconds
    for entry in filter(None, (traffic, traffic.background)):
        dense = entry.pattern in ("all-pairs", "demand")
        count = entry.senders or len(entry.pairs or ()) or (hosts * (hosts - 1) if dense else hosts)
        flows, probe = count * entry.streams, entry.options
        packets = flows * probe.packets_per_s * seconds
        if probe.bulk:
            rates = sorted(link.bandwidth_mbps or 0 for link in topology.links)
            narrow = 3 if entry.pattern in ("to-root", "from-root", "incast") else len(rates)
            size = 125_000 * rates[len(rates) // 2] * min(count, narrow) * seconds
            sent = size / frames.LARGEST_FRAME
        else:
            size = float(frames.on_the_wire(probe.transport, probe.payload))
            sent = packets * math.ceil(size / frames.LARGEST_FRAME)
        memory_mb = (flows * probe.memory_mb + packets * _LOGGED_MB) / wave_count(entry, flows)
        yield Load(flows, sent * (1 if probe.transport == "udp" else 2), memory_mb)
        seconds += HEAD_START_S


def estimate_seconds(
    topology: Topology, workloads: Sequence[Workload], virtual_time: bool
) -> float:
    switches, hosts = len(topology.nodes), sum(node.hosts for node in topology.nodes)
    work = _SWITCH_S * switches + _HOST_S * hosts + _LINK_S * len(topology.links)
    frame_s, waiting = _FRAME_S + _HOP_S * math.log2(switches), 0.0
    for workload in workloads:
        measured, *background = loads(topology, workload.traffic)
        waves = wave_count(workload.traffic, measured.flows)
        waiting += waves * (workload.traffic.options.seconds + HEAD_START_S)
        for load in measured, *background * waves:
            work += _FLOW_S * load.flows + (frame_s * load.frames if virtual_time else 0)
    return _START_S + (work if virtual_time else _NATIVE * work + waiting)


def memory_mb(topology: Topology, workloads: Sequence[Workload]) -> int:
    """Generous, since a guest that runs out loses the trial."""
    hosts = sum(node.hosts for node in topology.nodes)
    network = 2 * len(topology.nodes) + hosts + 0.3 * len(topology.links)
    traffic = (sum(load.memory_mb for load in loads(topology, one.traffic)) for one in workloads)
    return round(_IDLE_MB + network + max(traffic, default=0))
