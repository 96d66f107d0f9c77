"""A Metropolis walk over feasible graphs that remembers the best one."""

import numpy as np

from testbed import InputError, Problem, search
from testbed.designers.learning.experience import Arrays
from testbed.search import moves, scorer
from testbed.search.chance import allowance, stream
from testbed.search.compiling import Bools, Floats, hot, index

_DRAWS_PER_STEP = 30  # most draws break a limit, and cost next to nothing
_TIE = 1e-11


class Walk:
    def __init__(self, problem: Problem) -> None:
        n, k = problem.n, problem.k
        if reason := search.why_impossible(n, k, problem.max_degree, problem.max_links):
            raise InputError(reason)
        self._delays = np.array(problem.delays, np.float64, order="C")
        self._demand = np.array(problem.demand, np.float64, order="C")
        self._best = (
            search.short_start(self._delays, k)
            if problem.start is None
            else search.link_matrix(n, problem.start.edges())
        )
        graph = search.graph_of(self._best.copy())
        limits = k, problem.max_degree or n, problem.max_links or n * n
        odds = _first_odds(self._delays, self._demand)
        self._mover = moves.mover_for(graph, odds, *limits, stream(problem.seed % 2**64))
        self._scorer = scorer.scorer_for(_in_ticks(self._delays, graph), self._demand)
        self.reload()
        self._lowest = np.array([scorer.total(self._scorer), search.link_count(graph)])

    def run(self, steps: int, heat: float, price: float) -> bool:
        """Walk on, and say whether it found a better graph.

        `heat` and the `price` of a link are in units of the best score over the number of nodes.
        """
        before = float(self._lowest[0]), int(self._lowest[1])
        unit = before[0] / len(self._best) or 1.0
        self._lowest[:] = after = _run(
            self._mover, self._scorer, steps, heat * unit, price * unit, self._best, *before
        )
        return after != before

    def arrays(self) -> Arrays:
        """Views of all that decides the walk. After writing to them, call `reload`."""
        mover, graph = self._mover, self._mover.graph
        graph.neighbours[np.arange(len(graph.degree)) >= graph.degree[:, None]] = 0  # never set
        return (
            {"best_in_ticks": self._best, "lowest": self._lowest}
            | {name: getattr(graph, name) for name in ("linked", "neighbours", "degree")}
            | {name: getattr(mover, name) for name in ("partners", "listed", "chance")}
        )

    def reload(self) -> None:
        self._mover.tally[1] = search.link_count(self._mover.graph)
        scorer.load(self._scorer, self._mover)

    def return_to_best(self) -> None:
        graph = self._mover.graph
        for a, b in np.argwhere(np.triu(graph.linked != self._best)).tolist():
            search.flip(graph, a, b)
        self.reload()

    def best_design(self) -> tuple[Bools, float, int]:
        """A copy of the best graph, its true delay in ms, and its number of links."""
        graph = search.graph_of(self._best.copy())
        table = search.distances(graph, self._delays)
        _drop_tied_links(graph, table, self._delays, self._mover.k)
        return graph.linked, search.mean_delay(table, self._demand), search.link_count(graph)


def _in_ticks(delays: Floats, start: search.Graph) -> Floats:
    """A tick is a power of ten, so that paths that tie as typed still tie."""
    # A link far longer than any path is as useless at this length, and must not coarsen the rest.
    longest = min(delays.max(), 4 * search.distances(start, delays).max()) or 1.0
    per_ms = 10 ** np.floor(np.log10(2**24 / (len(delays) * longest)))
    ticks: Floats = np.maximum(1, np.round(np.minimum(delays, longest) * per_ms))
    return ticks


def _first_odds(delays: Floats, demand: Floats) -> Floats:
    """Near nodes, and those with more than their share of demand, are the likeliest partners."""
    others = 1 - np.eye(len(delays))
    rank = delays.argsort(axis=1, kind="stable").argsort(axis=1)
    near = others / (3.0 + rank) ** 3
    both_ways = demand + demand.T
    busy = others * np.maximum(0, both_ways - np.median(both_ways, axis=1, keepdims=True))
    busy /= np.maximum(busy.sum(axis=1, keepdims=True), 1e-300)
    odds: Floats = near / near.sum(axis=1, keepdims=True) + busy / 2
    return odds


@hot
def _drop_tied_links(graph: search.Graph, table: Floats, delays: Floats, k: int) -> None:
    """Drop links that a detour ties with. Rounding to ticks can hide that from the walk."""
    for a in range(len(table)):
        for slot in range(graph.degree[a] - 1, -1, -1):
            b, tied = index(graph.neighbours[a, slot]), False
            longest = table[a, b] * (1 + _TIE)
            for via in graph.neighbours[a, : graph.degree[a]]:
                tied |= via != b and delays[a, via] + table[via, b] <= longest
            if tied and search.can_remove(graph, a, b, k):
                search.flip(graph, a, b)
                search.distances_from(graph, delays, a, graph.reach)
                if graph.reach[b] > longest:
                    search.flip(graph, a, b)


@hot
def _run(
    mover: moves.Mover,
    table: scorer.Scorer,
    steps: int,
    heat: float,
    price: float,
    best: Bools,
    lowest: float,
    fewest: int,
) -> tuple[float, int]:
    cost = scorer.total(table)
    for _ in range(steps):
        links, draws = mover.tally[1], 0
        while draws < _DRAWS_PER_STEP and not moves.propose(mover):
            draws += 1
        if draws == _DRAWS_PER_STEP:
            continue
        limit = allowance(mover.chance, heat) - price * (mover.tally[1] - links)
        rise = scorer.change(table, mover, limit)
        scorer.settle(table, rise < np.inf)
        if rise == np.inf:
            moves.undo(mover)
            continue
        moves.keep(mover)
        cost += rise
        if cost < lowest * (1 + 1e-6):
            cost, links = scorer.total(table), mover.tally[1]  # without the sum's drift
            if cost < lowest * (1 + _TIE if links < fewest else 1 - _TIE):
                lowest, fewest = cost, links
                for a in range(len(best)):
                    for b in range(len(best)):
                        best[a, b] = mover.graph.linked[a, b]
    return lowest, fewest
