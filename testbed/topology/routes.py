"""Forwarding tables and sets of paths, as link indices, so that parallel links stay apart."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from testbed.topology.arcs import Arcs
from testbed.topology.model import Topology

Routing = Literal["delay", "hops", "ecmp"]
_ENTRIES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class NextHops:
    arcs: Arcs
    rows: dict[int, int]  # each destination's row of `table`
    table: NDArray[np.int32]  # by node: the next node, or for ecmp the hops left; negative if none
    multipath: bool

    def links(self, destination: int, node: int) -> tuple[int, ...]:
        """The links on which `node` forwards: none at the destination or when cut off from it."""
        row = self.table[self.rows[destination]]
        if node == destination or row[node] < 0:
            return ()
        leaving = self.arcs.leaving(node)
        heads, links = self.arcs.head[leaving], self.arcs.link[leaving]
        if self.multipath:
            return tuple(sorted(links[row[heads] == row[node] - 1].tolist()))
        return (int(links[heads.searchsorted(row[node])]),)

    def path(self, source: int, destination: int) -> list[int] | None:
        """The links from one node to another, taking the first where there is a choice."""
        path: list[int] = []
        while source != destination:
            if not (links := self.links(destination, source)):
                return None
            path.append(links[0])
            source = int(self.arcs.ends[links[0]].sum()) - source
        return path


def next_hops(
    topology: Topology,
    destinations: Iterable[int],
    routing: Routing,
    *,
    switch_delay_ms: float = 0.0,
    down: Set[int] = frozenset(),
) -> NextHops:
    """Loop-free routes from every node to each destination, avoiding the links that are `down`.

    `delay` takes the lowest delay, then the fewest hops. `hops` takes one fewest-hop path, chosen
    by the order of the nodes and links alone. `ecmp` takes every fewest-hop path.
    """
    from scipy.sparse.csgraph import breadth_first_order, dijkstra  # a third of `validate`'s time

    if routing not in ("delay", "hops", "ecmp"):
        raise ValueError(f"routing is {routing!r}; choose from delay, hops, ecmp")
    costs = _costs(topology, switch_delay_ms) if routing == "delay" else None
    arcs = Arcs.of(topology, costs, down)
    matrix, targets = arcs.matrix(), list(dict.fromkeys(destinations))
    table = np.empty((len(targets), len(topology.nodes)), np.int32)
    batch = max(1, _ENTRIES_AT_ONCE // len(topology.nodes))
    if routing == "delay":
        for first in range(0, len(targets), batch):
            rows = slice(first, first + batch)
            table[rows] = dijkstra(matrix, indices=targets[rows], return_predecessors=True)[1]
    else:
        for row, target in enumerate(targets):
            order, parents = breadth_first_order(matrix, target)
            table[row] = parents if routing == "hops" else _depths(order, parents)
    return NextHops(arcs, {node: row for row, node in enumerate(targets)}, table, routing == "ecmp")


def _depths(order: NDArray[np.int32], parents: NDArray[np.int32]) -> NDArray[np.intp]:
    """Each node's depth in a breadth-first tree, or -1 if it is not in it."""
    root, deepest = order[0], order[-1]
    above = np.where(parents < 0, root, parents).astype(np.intp)
    depths = np.where(parents < 0, -1, 1)
    depths[root] = 0
    while above[deepest] != root:  # each round doubles how far up `above` points
        depths += depths[above]
        above = above[above]
    return depths


def _costs(topology: Topology, switch_delay_ms: float) -> NDArray[np.float64]:
    delays = np.array([link.delay_ms for link in topology.links], float) + switch_delay_ms
    if np.isnan(delays).any():
        raise ValueError("routing by delay needs a delay on every link")
    # A trace on each hop, far below any delay and far above rounding, settles ties.
    return np.asarray(delays + 1e-12 * (delays.max(initial=0) or 1), np.float64)


def shortest_paths(
    topology: Topology, src: int, dst: int, k: int, *, down: Set[int] = frozenset()
) -> list[list[int]]:
    """Up to k loop-free paths, fewest hops first (Yen's algorithm)."""
    exits: list[list[tuple[int, int]]] = [[] for _ in topology.nodes]
    for index, link in enumerate(topology.links):
        if index not in down:
            exits[link.a].append((index, link.b))
            exits[link.b].append((index, link.a))

    def detours(stem: list[int], passed: list[int], barred: Set[int]) -> Iterator[list[int]]:
        """The best path that starts with `stem`, if there is one."""
        reached = dict.fromkeys(passed, stem)
        queue = deque(passed[-1:])
        while queue and dst not in reached:
            node = queue.popleft()
            for index, other in exits[node]:
                if other not in reached and index not in barred:
                    reached[other] = [*reached[node], index]
                    queue.append(other)
        if dst in reached:
            yield reached[dst]

    found: list[list[int]] = []
    waiting = [(len(path), path, 0) for path in detours([], [src], frozenset())]
    while waiting:
        _, path, forked_at = heapq.heappop(waiting)
        found.append(path)
        if len(found) >= k:
            break
        nodes = [src]
        for index in path:
            nodes.append(topology.links[index].a + topology.links[index].b - nodes[-1])
        for fork in range(forked_at, len(path)):
            stem = path[:fork]
            taken = {other[fork] for other in found if other[:fork] == stem}
            for detour in detours(stem, nodes[: fork + 1], taken):
                heapq.heappush(waiting, (len(detour), detour, fork))
    return found[:k]
