"""What the loss of one link does to the lowest delays, found without a new search.

Only paths between the link's two sides change; a's side is the nodes that reach b over the link.
A detour must leave one side by some other link, and the table already holds its delay up to that
link and beyond it.
"""

import numpy as np

from testbed.search.compiling import Floats, hot
from testbed.search.graph import Graph, flip
from testbed.search.paths import distances_from

_ROUNDING = 1 + 1e-9
_NEGLIGIBLE = 1e-6  # of a path's delay: such a link does not part the nodes into two sides


@hot
def loss(table: Floats, graph: Graph, delays: Floats, demand: Floats, a: int, b: int) -> float:
    """What losing a link would add to a connected graph's score, times the total demand."""
    return _reroute(table, graph, delays, demand, a, b, False)


@hot
def lengthen(table: Floats, graph: Graph, delays: Floats, a: int, b: int) -> None:
    """Update a table of distances for a link that has just been flipped out of `graph`."""
    _reroute(table, graph, delays, delays, a, b, True)  # any demand will do


@hot
def _reroute(
    table: Floats, graph: Graph, delays: Floats, demand: Floats, a: int, b: int, update: bool
) -> float:
    """Find the detours, and either `update` the table with them or return their cost."""
    n, delay = len(table), delays[a, b]
    near, far, near_size, far_size = graph.queue[:n], graph.queue[n:], 0, 0
    for node in range(n):
        to_a, to_b = table[a, node], table[b, node]
        by_a = to_a + delay <= to_b * _ROUNDING < np.inf
        by_b = to_b + delay <= to_a * _ROUNDING < np.inf
        if (by_a or by_b) and delay <= _NEGLIGIBLE * to_a:
            return _search_again(table, graph, delays, demand, a, b, update)
        near[near_size] = far[far_size] = node
        near_size += by_a
        far_size += by_b
    if far_size < near_size:
        near, far, near_size, far_size, a, b = far, near, far_size, near_size, b, a

    targets, detour, side_of = graph.before, graph.reach, graph.came_from
    for node in near[:near_size]:
        side_of[node] = a
    cost = 0.0
    for source in near[:near_size]:
        count = 0
        for target in far[:far_size]:
            over_link = table[source, a] + delay + table[b, target]
            wanted = update or demand[source, target] + demand[target, source] > 0
            targets[count], detour[count] = target, np.inf
            count += wanted and over_link <= table[source, target] * _ROUNDING
        for inner in near[: near_size if count else 0]:
            for outer in graph.neighbours[inner, : graph.degree[inner]]:
                if side_of[outer] != a and (inner != a or outer != b):
                    reach = table[source, inner] + delays[inner, outer]
                    for i in range(count):
                        detour[i] = min(detour[i], reach + table[outer, targets[i]])
        for i in range(count):
            target = targets[i]
            if update:
                table[source, target] = table[target, source] = detour[i]
            else:
                weight = demand[source, target] + demand[target, source]
                cost += weight * (detour[i] - table[source, target])
    for node in near[:near_size]:
        side_of[node] = -1
    return cost


@hot
def _search_again(
    table: Floats, graph: Graph, delays: Floats, demand: Floats, a: int, b: int, update: bool
) -> float:
    if update:
        for source in range(len(table)):
            distances_from(graph, delays, source, table[source])
        return 0.0
    cost = 0.0
    flip(graph, a, b)
    for source in range(len(table)):
        distances_from(graph, delays, source, graph.reach)
        for target in range(len(table)):
            if demand[source, target] > 0:
                cost += demand[source, target] * (graph.reach[target] - table[source, target])
    flip(graph, a, b)
    return cost
