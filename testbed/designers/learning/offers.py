"""The actions that are open to an agent at each step, and the features by which it judges them.

An add may overdraw a port or the link budget. Until the graph keeps its limits again, only actions
that repair it are offered, so that a few steps move or swap links even when every port is taken.
Offers are drawn at random, near links more often; their worth plays no part in the draw.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.designers.topoworld.detours import detour_cost
from testbed.designers.topoworld.rules import Rules, State, action_for, graph_in
from testbed.search import can_remove, saving
from testbed.search.compiling import Bools, Floats, Ints, hot

OFFERS = 24
FEATURES = 20
DRAWS = 12 * OFFERS  # random numbers for one world's offers
TABU = 3  # steps for which a changed link stays as it is
PATIENCE = 10  # steps that a graph may stay infeasible

Singles = NDArray[np.float32]


class Notes(NamedTuple):
    """What each world remembers of its recent steps, and tables that they share."""

    worth: Singles  # each link's gain or loss when it was last offered, in units of reward
    changed_at: NDArray[np.int64]  # the round in which each link was last added or removed
    latest: Ints  # the ends of the link changed last
    astray: Ints  # steps since the graph was last feasible
    unit: Floats  # the ms that make one unit of reward
    nearest: Ints  # shared: the other nodes of each node, by delay
    pool: Ints  # shared working space


@hot
def make_offers(
    rules: Rules,
    state: State,
    notes: Notes,
    now: int,
    which: Bools,
    draws: Floats,
    actions: NDArray[np.int64],
    features: Singles,
) -> None:
    """Fill in `actions` and `features` for `which` worlds. Unused offers have feature 0 at 0."""
    for world in range(len(which)):
        if not which[world]:
            continue
        offered, rows = actions[world], features[world]
        count = _draw_offers(rules, state, notes, now, world, draws[world], offered)
        for slot in range(OFFERS):
            for feature in range(FEATURES):
                rows[slot, feature] = 0.0
        kept = 0
        for slot in range(count):
            offered[kept] = offered[slot]
            kept += _describe(rules, state, notes, now, world, offered[kept], rows[kept])
        if kept == 0:  # the one offer is an action that changes nothing
            offered[0], rows[0, 0] = 1 - state.present[world, 0], 1.0


@hot
def _draw_offers(
    rules: Rules,
    state: State,
    notes: Notes,
    now: int,
    world: int,
    draws: Floats,
    offered: NDArray[np.int64],
) -> int:
    degree, neighbours, table = state.degree[world], state.neighbours[world], state.table[world]
    n, changed_at = len(degree), notes.changed_at[world]
    free, frees, overfull, short, count = notes.pool, 0, -1, -1, 0
    for node in range(n):
        free[frees] = node
        frees += degree[node] < rules.max_degree
        overfull = node if degree[node] > rules.max_degree else overfull
        short = node if degree[node] < rules.k else short
    over_budget = state.links[world] > rules.max_links

    if overfull >= 0 or over_budget:
        for end in range(2):
            a = overfull if overfull >= 0 else notes.latest[world, end]
            for b in neighbours[a, : min(degree[a], OFFERS // 2)]:
                if now - changed_at[a, b] > TABU:
                    count = _include(offered, count, action_for(n, a, b, True))
        if overfull >= 0:
            return count

    removals = OFFERS if over_budget else 0 if short >= 0 else OFFERS // 4
    for turn in range(DRAWS // 3):
        if count == OFFERS:
            break
        first, second, kind = draws[3 * turn], draws[3 * turn + 1], draws[3 * turn + 2]
        a, removing = int(first * n), over_budget or turn < removals
        if removing:
            b = neighbours[a, int(second * degree[a])]
            suitable = min(degree[a], degree[b]) > rules.k or (over_budget and turn < 2)
        else:
            if short >= 0:
                a = short
            elif frees and kind < 0.5:
                a = free[int(first * frees)]
            b = notes.nearest[a, int(n**second) - 1]
            if frees and kind < 0.25:
                b = free[int(second * frees)]
            shortcut = rules.delays[a, b] < table[a, b]
            suitable = a != b and not state.linked[world, a, b] and (shortcut or kind < 0.25)
        if suitable and now - changed_at[a, b] > TABU:
            count = _include(offered, count, action_for(n, a, b, removing))
    return count


@hot
def _include(offered: NDArray[np.int64], count: int, action: int) -> int:
    for slot in range(count):
        if offered[slot] == action:
            return count
    offered[count] = action
    return count + 1


@hot
def _describe(
    rules: Rules, state: State, notes: Notes, now: int, world: int, action: int, row: Singles
) -> bool:
    """Write an action's features; False if it would lead where no repair is offered."""
    graph, table, worth = graph_in(rules, state, world), state.table[world], notes.worth[world]
    degree, k, ports = graph.degree, rules.k, rules.max_degree
    a, b, adding = rules.ends[action // 2, 0], rules.ends[action // 2, 1], action % 2 == 0
    low, high = min(degree[a], degree[b]), max(degree[a], degree[b])
    if adding:
        change = saving(table, rules.demand, a, b, rules.delays[a, b])
    else:
        if low == 1 or (low > k and state.k_connected[world] and not can_remove(graph, a, b, k)):
            return False
        if not state.k_connected[world] or low <= k:
            if not can_remove(graph, a, b, 1):
                return False
        lists, spare_row = rules.working_space[3:], rules.working_row
        change = detour_cost(
            graph, table, rules.delays, rules.demand, a, b, False, lists, spare_row
        )
    size = max(change, 0.0) / notes.unit[world]
    worth[a, b] = worth[b, a] = size

    sign = 1 if adding else -1
    spare_links = rules.max_links - state.links[world] - sign
    overfull = short = leaning = 0
    next_worth = 0.0
    for end in range(2):
        here, there = (a, b) if end else (b, a)
        overfull += degree[here] + sign > ports
        short += degree[here] + sign < k
        cheapest, richest = np.inf, 0.0
        if adding:
            for other in graph.neighbours[here, : degree[here]]:
                if degree[other] > k or degree[here] == k == ports:
                    cheapest = min(cheapest, worth[here, other])
            leaning += cheapest == 0
            next_worth += min(cheapest, 2.0) if degree[here] >= ports else 0.0
        elif degree[here] <= ports:
            for other in range(len(degree)):
                if degree[other] < ports and other != there and not graph.linked[here, other]:
                    richest = max(richest, worth[here, other])
            next_worth = max(next_worth, richest)

    row[0] = 1.0
    row[1] = sign
    row[2] = _squash(size) if adding else 0.0
    row[3] = 0.0 if adding else _squash(size)
    row[4] = 0.0 if adding else 0.2 / (0.1 + size)
    row[5] = size < 1e-9
    row[6] = _squash(rules.delays[a, b] / (notes.unit[world] * len(degree)))
    row[7] = overfull
    row[8] = short
    row[9] = spare_links < 0
    row[10] = min(max(spare_links, 0), 4) / 4
    row[11] = min(low - k, 3) / 2
    row[12] = min(high - k, 3) / 2
    row[13] = min(ports - low, 3) / 2
    row[14] = _squash(next_worth)
    row[15] = max(-2.0, min(2 * sign * (size - next_worth), 2.0))
    row[16] = leaning
    row[17] = 8 / (now - notes.changed_at[world, a, b] + 1)
    row[18] = notes.astray[world] / 4
    row[19] = min(state.faults[world], 3) / 2
    return True


@hot
def _squash(size: float) -> float:
    return float(np.log1p(20 * size)) / 2
