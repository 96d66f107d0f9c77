"""A configuration as a topology to emulate, and the flows that it was asked to carry."""

from dataclasses import dataclass
from itertools import pairwise

import networkx as nx

from testbed import InputError, Link, Node, Topology
from testbed.designers.weaver.configuration import Configuration
from testbed.designers.weaver.outline import Wire, number, tiers, wires


@dataclass(frozen=True)
class RequiredFlow:
    name: str
    connection: str  # the requirement's relation that asks for it
    src: str
    src_host: int
    dst: str
    dst_host: int
    delay_ms: float | None  # required, one way
    bandwidth_mbps: float  # required
    latency_ms: float  # the sum of its links' delays: a prediction
    route: tuple[str, ...]


@dataclass(frozen=True)
class Network:
    topology: Topology
    flows: tuple[RequiredFlow, ...]


def as_network(configuration: Configuration) -> Network:
    """Every linked component is a node, since only links between nodes have delay and a rate.

    A VM, and any other end of a flow, has one host.
    """
    laid = wires(configuration)
    if not laid:
        raise InputError(f"{configuration.name}: has no relations of the kind `link` to emulate")
    flows = tuple(_flows(configuration, laid))
    tier = tiers(configuration)
    names = sorted(tier, key=tier.__getitem__)
    index = {name: at for at, name in enumerate(names)}
    hosted = {vm.name for vm in configuration.of("vm")}
    hosted |= {end for flow in flows for end in (flow.src, flow.dst)}
    links = [Link(index[w.source], index[w.target], w.delay, w.bandwidth) for w in laid]
    # An emulated network is in one piece. No route can use a link that is its piece's only exit.
    pieces = nx.connected_components(nx.Graph([(link.a, link.b) for link in links]))
    first, *others = sorted(max(piece) for piece in pieces)
    links += [Link(first, top, delay_ms=1, bandwidth_mbps=1000) for top in others]
    notes = tuple(
        f"the link from {names[first]} to {names[top]} is not in the configuration and carries "
        "no flow; it joins the network into one piece"
        for top in others
    )
    nodes = tuple(Node(name, int(name in hosted), layer=tier[name]) for name in names)
    return Network(Topology(nodes, tuple(links), notes=notes), flows)


def _flows(configuration: Configuration, laid: list[Wire]) -> list[RequiredFlow]:
    delays = {frozenset((wire.source, wire.target)): wire.delay for wire in laid}
    return [
        RequiredFlow(
            name=part.name,
            connection=str(part.attributes.get("connection") or part.origin or part.name),
            src=part.route[0],
            src_host=0,
            dst=part.route[-1],
            dst_host=0,
            delay_ms=number(part, "delay"),
            bandwidth_mbps=number(part, "bandwidth") or 0.0,
            latency_ms=round(sum(delays[frozenset(hop)] for hop in pairwise(part.route)), 9),
            route=part.route,
        )
        for part in configuration.parts
        if len(part.route) > 1
    ]
