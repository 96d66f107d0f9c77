"""A network that was built for certain flows, and what each of them was promised."""

from dataclasses import dataclass

from testbed.topology.model import Topology


@dataclass(frozen=True)
class RequiredFlow:
    name: str
    source: str  # a node's name
    destination: str
    bandwidth_mbps: float  # of payload
    delay_ms: float | None = None  # the most, one way
    source_host: int = 0  # among its node's hosts
    destination_host: int = 0
    route: tuple[str, ...] = ()  # the nodes from end to end; without it, the campaign's routing


@dataclass(frozen=True)
class Blueprint(Topology):
    flows: tuple[RequiredFlow, ...] = ()
