"""The network that a design starts from, as a file's links between the problem's sites."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pydantic import model_validator

from testbed.errors import InputError
from testbed.inputs.spec import FilePath, suggestion
from testbed.topology.formats import FileOptions, read_topology
from testbed.topology.ground import Ground, labelled_sites, numbered_sites
from testbed.topology.model import Topology

if TYPE_CHECKING:
    import networkx as nx


class StartSpec(FileOptions):
    """A topology file: its path, or `file` with the reader's options."""

    file: FilePath

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict | StartSpec) else {"file": value}


@dataclass(frozen=True)
class Existing:
    names: tuple[str, ...]  # of all the sites
    links: dict[tuple[int, int], float | None]  # each pair of sites, and its own delay if any
    notes: tuple[str, ...]

    def graph(self) -> "nx.Graph[int]":
        import networkx as nx

        graph: nx.Graph[int] = nx.empty_graph(len(self.names))
        graph.add_edges_from(self.links)
        return graph

    def on(self, ground: Ground) -> Ground:
        """A link that exists has the delay that its file gives, whatever a new one would have."""
        delays, differing = ground.delays_ms.copy(), 0
        for (a, b), own in self.links.items():
            if own is not None and abs(own - delays[a, b]) > 1e-9 * own:
                delays[a, b] = delays[b, a] = own
                differing += 1
        kept = f"{differing:,} existing links keep their own delays, which differ from `delays`."
        notes = (*ground.notes, *self.notes, *[kept] * bool(differing))
        return replace(ground, delays_ms=delays, names=self.names, notes=notes)


def read_existing(spec: StartSpec, n: int | None, labels: Sequence[str] | None) -> Existing:
    """Nodes stand on the sites with their names; where sites have none, in order.

    Without `n`, there are as many sites as nodes.
    """
    topology = read_topology(spec.file, **spec.model_dump(exclude={"file"}, exclude_unset=True))
    names = [node.name for node in topology.nodes]
    if len(names) > (n := n or len(names)):
        raise InputError(f"{spec.file} has {len(names):,} nodes, but there are {n:,} sites")
    site_names = tuple((labels or [str(site) for site in range(n)])[:n])
    try:
        sites = labelled_sites(names, labels and site_names) or numbered_sites(names, n)
    except InputError as error:
        raise InputError(f"{spec.file}: {error}") from None
    if sites is None and labels:
        raise InputError(f"{spec.file}: {names[0]!r} is no site; {suggestion(names[0], labels)}")
    if sites is None and len(names) < n:
        remedy = "label the sites in `delays`, or number the nodes from 0"
        raise InputError(f"{spec.file} has {len(names):,} nodes for {n:,} sites; {remedy}")
    if sites is None:
        sites, site_names = list(range(n)), tuple(names)
    elif not labels and names[0] != site_names[sites[0]]:
        site_names = tuple(str(site + 1) for site in range(n))
    links: dict[tuple[int, int], float | None] = {}
    # Of parallel links the fastest comes last, and stays.
    for link in sorted(topology.links, key=lambda link: -(link.delay_ms or 0)):
        a, b = sorted((sites[link.a], sites[link.b]))
        links[a, b] = link.delay_ms
    simplified = "Of the starting network only links and delays count, with one host at each node."
    notes = topology.notes + (simplified,) * _says_more(topology, len(links))
    return Existing(site_names, dict(sorted(links.items())), notes)


def _says_more(topology: Topology, pairs: int) -> bool:
    shaped = any(
        link.bandwidth_mbps or link.loss_pct or link.jitter_ms or link.queue
        for link in topology.links
    )
    return shaped or pairs < len(topology.links) or any(node.hosts != 1 for node in topology.nodes)
