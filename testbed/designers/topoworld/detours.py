"""What the loss of one link does to the lowest delays, found without a new search."""

import numpy as np

from testbed.search import Graph, distances_from, flip
from testbed.search.compiling import Floats, Ints, hot

_ROUNDING = 1 + 1e-9
_NEGLIGIBLE = 1e-6  # of a path's delay: such a link does not part the nodes into two sides


@hot
def detour_cost(
    graph: Graph,
    table: Floats,
    delays: Floats,
    demand: Floats,
    a: int,
    b: int,
    apply: bool,
    lists: Ints,
    row: Floats,
) -> float:
    """The rise in demand-weighted delay without the link a-b; `apply` also updates the table.

    Only paths between a's side (the nodes that reach b over the link) and b's side can change.
    A detour must leave one side by some other link, and the table already holds its delay up to
    that link and beyond it. `lists` (4 x n) and `row` (n) are working space.
    """
    delay = delays[a, b]
    near, far, targets, side_of = lists[0], lists[1], lists[2], lists[3]
    near_size = far_size = 0
    for node in range(len(table)):
        to_a, to_b = table[a, node], table[b, node]
        by_a = to_a + delay <= to_b * _ROUNDING < np.inf
        by_b = to_b + delay <= to_a * _ROUNDING < np.inf
        if (by_a or by_b) and delay <= _NEGLIGIBLE * to_a:
            return _search_again(graph, table, delays, demand, a, b, apply, row)
        side_of[node] = a if by_a else b if by_b else -1
        near[near_size] = far[far_size] = node
        near_size += by_a
        far_size += by_b
    if far_size < near_size:
        near, far, near_size, far_size, a, b = far, near, far_size, near_size, b, a

    cost = 0.0
    for source in near[:near_size]:
        count = 0
        for target in far[:far_size]:
            over_link = table[source, a] + delay + table[b, target]
            wanted = apply or demand[source, target] + demand[target, source] > 0
            targets[count], row[count] = target, np.inf
            count += wanted and over_link <= table[source, target] * _ROUNDING
        for inner in near[: near_size if count else 0]:
            for outer in graph.neighbours[inner, : graph.degree[inner]]:
                if side_of[outer] != a and (inner != a or outer != b):
                    reach = table[source, inner] + delays[inner, outer]
                    for i in range(count):
                        row[i] = min(row[i], reach + table[outer, targets[i]])
        for i in range(count):
            target = targets[i]
            weight = demand[source, target] + demand[target, source]
            cost += weight * (row[i] - table[source, target]) if weight > 0 else 0.0
            if apply:
                table[source, target] = table[target, source] = row[i]
    return cost


@hot
def _search_again(
    graph: Graph,
    table: Floats,
    delays: Floats,
    demand: Floats,
    a: int,
    b: int,
    apply: bool,
    row: Floats,
) -> float:
    cost = 0.0
    flip(graph, a, b)
    for source in range(len(table)):
        distances_from(graph, delays, source, row)
        for target in range(len(table)):
            if demand[source, target] > 0 and table[source, target] < np.inf:
                cost += demand[source, target] * (row[target] - table[source, target])
            if apply:
                table[source, target] = row[target]
    flip(graph, a, b)
    return cost
