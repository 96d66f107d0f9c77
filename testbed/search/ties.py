"""Links that shorten no path."""

from testbed.search.compiling import Floats, hot, index
from testbed.search.connectivity import can_remove
from testbed.search.graph import Graph, flip
from testbed.search.paths import distances_from

_TIE = 1e-11


@hot
def drop_tied_links(graph: Graph, table: Floats, delays: Floats, k: int) -> None:
    """Drop links that a detour ties with. Rounding to ticks can hide that from the walk."""
    for a in range(len(table)):
        for slot in range(graph.degree[a] - 1, -1, -1):
            b, tied = index(graph.neighbours[a, slot]), False
            longest = table[a, b] * (1 + _TIE)
            for via in graph.neighbours[a, : graph.degree[a]]:
                tied |= via != b and delays[a, via] + table[via, b] <= longest
            if tied and can_remove(graph, a, b, k):
                flip(graph, a, b)
                distances_from(graph, delays, a, graph.reach)
                if graph.reach[b] > longest:
                    flip(graph, a, b)
