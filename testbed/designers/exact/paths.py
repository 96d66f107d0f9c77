"""The routes that the solver may choose from: for each pair with demand, those near its best.

A route's *detour* is its delay beyond the pair's lowest possible one. Only arcs that lie on some
route within the pair's *horizon* are modelled. In place of all other routes the pair gets an
escape that needs no links and costs the horizon, which no such route can beat. So the model's
optimum is a true lower bound, and it is exact when no escape is used.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed import Problem, search
from testbed.search.compiling import Floats

Indices = NDArray[np.intp]


class Arcs(NamedTuple):
    pair: Indices
    tail: Indices
    head: Indices
    detour: Floats  # along any route, these add up to the route's detour


class Pairs:
    """The unordered pairs of nodes that have demand."""

    def __init__(self, problem: Problem) -> None:
        both_ways = np.triu(problem.demand + problem.demand.T, 1)
        self.sources, self.targets = np.nonzero(both_ways)
        self.weights = both_ways[self.sources, self.targets] / both_ways.sum()
        self.delays = problem.delays
        complete = search.graph_of(~np.eye(problem.n, dtype=np.bool_))
        self.lowest = search.distances(complete, problem.delays)
        self.floor_ms = search.mean_delay(self.lowest, problem.demand)  # the complete graph's

    def __len__(self) -> int:
        return len(self.weights)

    def detours(self, table: Floats) -> Floats:
        """Each pair's detour in a graph with this table of distances."""
        return np.maximum(table - self.lowest, 0)[self.sources, self.targets]

    def arcs(self, horizons: Floats, most: int) -> Arcs | None:
        """The arcs within each pair's horizon, or None if they are more than `most`."""
        found, count = [], 0
        for pair, (source, target) in enumerate(zip(self.sources, self.targets, strict=True)):
            out, back = self.lowest[source], self.lowest[target]
            longest = (out[target] + horizons[pair]) * (1 + 1e-12)
            near = np.flatnonzero(out + back <= longest)
            tails, heads = near[near != target, None], near[None, near != source]
            reach = out[tails] + self.delays[tails, heads]
            i, j = np.nonzero((reach + back[heads] <= longest) & (tails != heads))
            tail, head = tails[i, 0], heads[0, j]
            found.append(
                (np.full(len(i), pair), tail, head, np.maximum(reach[i, j] - out[head], 0))
            )
            if (count := count + len(i)) > most:
                return None
        return Arcs(*map(np.concatenate, zip(*found, strict=True)))
