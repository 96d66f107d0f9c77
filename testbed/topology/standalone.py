"""One topology outside any campaign, from the KEY=VALUE settings of a command line."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from testbed.inputs.documents import Document
from testbed.inputs.spec import Spec
from testbed.inputs.units import Mbps
from testbed.topology.demand import DemandSpec, demand_matrix
from testbed.topology.formats import check_writable, read_topology, write_topology
from testbed.topology.ground import GroundSpec, labelled_sites, on_ground
from testbed.topology.model import Topology
from testbed.topology.placement import Placement, place


class Siting(Spec):
    """What a campaign would otherwise give a topology."""

    seed: int = 0
    delays: GroundSpec | None = None
    placement: Placement = "optimized"
    demand: DemandSpec = "uniform"
    bandwidth: Mbps | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _has_ground(self) -> Self:
        if self.delays is None and self.model_fields_set & {"placement", "demand"}:
            raise ValueError("placement and demand need delays, as in delays=[1ms,10ms]")
        return self

    def apply(self, topology: Topology, sites: list[int] | None = None) -> Topology:
        """Nodes stand on the `sites` given, or else are placed."""
        if self.bandwidth:
            links = (replace(link, bandwidth_mbps=self.bandwidth) for link in topology.links)
            topology = replace(topology, links=tuple(links))
        if self.delays is None:
            return topology
        n = len(topology.nodes)
        ground = self.delays.draw((self.delays.sites or n) if sites else n, self.seed)
        if sites is None:
            demand = demand_matrix(self.demand, n, names=self.delays.labels)
            sites = place(topology, ground.delays_ms, demand, self.placement, self.seed)
        return on_ground(topology, ground, sites)


def _split(settings: Mapping[str, Any]) -> tuple[Siting, dict[str, Any]]:
    own = {key: value for key, value in settings.items() if key in Siting.model_fields}
    return Document(own).validate(Siting), {k: v for k, v in settings.items() if k not in own}


def generate_file(name: str, settings: Mapping[str, Any], out: Path) -> Topology:
    from testbed.topology.generators import generate

    check_writable(out)
    siting, keys = _split(settings)
    topology = siting.apply(generate(name, seed=siting.seed, **keys))
    write_topology(topology, out)
    return topology


def open_file(path: Path, settings: Mapping[str, Any], out: Path | None = None) -> Topology:
    """Read a topology, and write it to `out` if that is given."""
    if out:
        check_writable(out)
    siting, options = _split(settings)
    if siting.delays:
        options["ignore_delays"] = True
    topology, sites = read_topology(path, **options), None
    if siting.delays and "placement" not in settings:
        sites = labelled_sites([node.name for node in topology.nodes], siting.delays.labels)
    topology = siting.apply(topology, sites)
    if out:
        write_topology(topology, out)
    return topology
