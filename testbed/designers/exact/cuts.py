"""Inequalities that every k-connected graph keeps and a given graph breaks."""

from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx

from testbed import search
from testbed.search.compiling import Bools


class Cut(NamedTuple):
    """Without the `lost` nodes, at least `links` links join `parts` to each other or the rest."""

    lost: tuple[int, ...]
    parts: tuple[tuple[int, ...], ...]
    links: int


def broken_cuts(linked: Bools, k: int) -> Iterator[Cut]:
    """Some cuts that the graph breaks; none if it is k-connected."""
    graph = search.to_networkx(linked)
    reached = search.connectivity(search.graph_of(linked), k)
    if reached == k:
        return
    separators = [set[int]()] if reached == 0 else []
    if reached < 2 <= k:
        separators += [{node} for node in nx.articulation_points(graph)]
    for lost in separators or [set(nx.minimum_node_cut(graph))]:
        rest = nx.connected_components(graph.subgraph(set(graph) - lost))
        *parts, largest = sorted((tuple(sorted(part)) for part in rest), key=len)
        where, still_needed = tuple(sorted(lost)), k - len(lost)
        for part in parts:
            yield Cut(where, (part,), still_needed)
        if len(parts) > 1:
            yield Cut(where, (largest,), still_needed)
            yield Cut(where, tuple(parts), len(parts))  # to join them all up again
