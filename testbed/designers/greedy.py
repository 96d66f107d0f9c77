"""A floor that looks at the delays but never undoes a useful link."""

from typing import TYPE_CHECKING

import numpy as np

from testbed import Budget, Design, Designer, Problem

if TYPE_CHECKING:
    from testbed.search.compiling import Bools, Floats

_ROUNDING = 1e-12  # of a score
_WORK_PER_STEP = 20_000_000  # pairs of nodes times candidate links; all links up to 80 nodes


class Greedy(Designer):
    """Adds the link that lowers the delay most until none helps, and drops idle links."""

    def design(self, problem: Problem) -> Design:
        from testbed import search

        state = _State(problem)
        budget = Budget(problem, default_steps=problem.n**4)  # it ends by itself long before
        budget.record(state.score, state.links)
        while budget.take() and (state.add_best_link() or state.drop_idle_link()):
            budget.record(state.score, state.links)
        return budget.design(search.to_networkx(state.graph.linked))


class _State:
    """A feasible graph and its table of distances."""

    def __init__(self, problem: Problem) -> None:
        from testbed import search

        self.problem = problem
        start = problem.start and search.link_matrix(problem.n, problem.start.edges())
        self.graph = search.graph_of(_skeleton(problem) if start is None else start)
        self.table = search.distances(self.graph, problem.delays)
        self.score = search.mean_delay(self.table, problem.demand)
        self.links = search.link_count(self.graph)
        self.useless = np.tri(problem.n, dtype=np.bool_)  # not worth adding, until a link is added
        self.needed = self.useless.copy()  # not to be dropped, likewise

    def add_best_link(self) -> bool:
        from testbed import search

        problem, table, delays = self.problem, self.table, self.problem.delays
        if self.links == problem.max_links:
            return False
        free = self.graph.degree < (problem.max_degree or problem.n)
        candidates = np.flatnonzero(np.outer(free, free) & ~self.useless & (delays < table))
        # On a large problem only the longest shortcuts are weighed, unless none of them helps.
        candidates = candidates[np.argsort((delays - table).flat[candidates], kind="stable")]
        batch = max(8, _WORK_PER_STEP // problem.n**2)
        least = _ROUNDING * self.score * problem.demand.sum()
        for first in range(0, len(candidates), batch):
            pairs = [divmod(int(link), problem.n) for link in candidates[first : first + batch]]
            savings = [search.saving(table, problem.demand, *at, delays[at]) for at in pairs]
            if max(savings) > least:
                a, b = pairs[np.argmax(savings)]
                search.flip(self.graph, a, b)
                search.shorten(table, a, b, delays[a, b])
                self.score = search.mean_delay(table, problem.demand)
                self.links += 1
                self.useless = np.tri(problem.n, dtype=np.bool_)
                self.needed = self.useless.copy()
                return True
            self.useless.flat[candidates[first : first + batch]] = True
        return False

    def drop_idle_link(self) -> bool:
        """Drop the longest link that neither the delay nor the connectivity needs."""
        from testbed import search

        problem = self.problem
        links = np.argwhere(self.graph.linked & ~self.needed).tolist()
        for a, b in sorted(links, key=lambda link: -problem.delays[*link]):
            self.needed[a, b] = True
            if not search.can_remove(self.graph, a, b, problem.k):
                continue
            table: Floats = self.table.copy()
            search.flip(self.graph, a, b)
            search.lengthen(table, self.graph, problem.delays, a, b)
            if search.mean_delay(table, problem.demand) <= self.score * (1 + _ROUNDING / 2):
                self.table, self.links = table, self.links - 1
                return True
            search.flip(self.graph, a, b)
        return False


def _skeleton(problem: Problem) -> "Bools":
    """Harary's graph, laid along a nearest-neighbour tour from the busiest node."""
    from testbed import search

    node = int((problem.demand + problem.demand.T).sum(axis=1).argmax())
    turn = np.full(problem.n, -1)
    for count in range(problem.n):
        turn[node] = count
        node = int(np.where(turn < 0, problem.delays[node], np.inf).argmin())
    return np.ascontiguousarray(search.harary(problem.n, problem.k)[np.ix_(turn, turn)])
