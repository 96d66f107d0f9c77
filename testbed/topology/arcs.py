"""A topology's links as arrays, each link once in either direction."""

from collections.abc import Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from testbed.topology.model import Topology

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Arcs:
    """Sorted by tail, head, cost and link index."""

    ends: NDArray[np.int32]  # the two nodes of each link
    start: NDArray[np.int32]  # each node's first arc, and then the number of arcs
    tail: NDArray[np.int32]
    head: NDArray[np.int32]
    link: NDArray[np.int32]
    cost: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        topology: Topology,
        costs: NDArray[np.float64] | None = None,
        down: Set[int] = frozenset(),
    ) -> Self:
        """`costs` has one for each link, 1 by default; the links that are `down` get no arcs."""
        ends = np.array([(link.a, link.b) for link in topology.links], np.int32).reshape(-1, 2)
        up = np.delete(np.arange(len(ends), dtype=np.int32), list(down))
        link, tail, head = np.tile(up, 2), ends[up].T.ravel(), ends[up, ::-1].T.ravel()
        cost = np.ones(len(link)) if costs is None else costs[link]
        order = np.lexsort((link, cost, head, tail))
        start = tail[order].searchsorted(np.arange(len(topology.nodes) + 1)).astype(np.int32)
        return cls(ends, start, tail[order], head[order], link[order], cost[order])

    @property
    def n(self) -> int:
        return len(self.start) - 1

    def leaving(self, node: int) -> slice:
        return slice(self.start[node], self.start[node + 1])

    def matrix(self) -> "csr_array[np.float64]":
        """The cost of the cheapest link between each two nodes."""
        from scipy.sparse import csr_array

        first = (np.diff(self.tail, prepend=-1) != 0) | (np.diff(self.head, prepend=-1) != 0)
        return csr_array((self.cost[first], (self.tail[first], self.head[first])), (self.n, self.n))
