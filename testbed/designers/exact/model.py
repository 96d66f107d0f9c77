"""The mixed-integer programme: links, a unit of flow for each pair, and connectivity cuts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, OptimizeResult, milp

from testbed import Problem, search
from testbed.designers.exact.cuts import Cut
from testbed.designers.exact.paths import Arcs, Indices, Pairs
from testbed.search.compiling import Bools, Floats


class Model:
    """Its columns are links, nodes' degrees, arcs' flows and pairs' escapes."""

    def __init__(
        self, problem: Problem, pairs: Pairs, arcs: Arcs, escapes: Floats, cuts: Iterable[Cut]
    ) -> None:
        """`escapes` are detours; infinite for a pair that has none."""
        n = self._n = problem.n
        self._ends = np.triu_indices(n, 1)
        sizes = len(self._ends[0]), n, len(arcs.pair), len(pairs)
        self.size = sum(sizes)
        columns = np.split(np.arange(self.size), np.cumsum(sizes[:-1]))
        self.links, self._degrees, self._flows, self.escapes = columns
        self._link_at = np.zeros((n, n), np.intp)
        self._link_at[self._ends] = self._link_at[self._ends[::-1]] = self.links

        self._lower, self._upper = np.zeros(self.size), np.ones(self.size)
        self._lower[self._degrees] = problem.k
        self._upper[self._degrees] = problem.max_degree or n - 1
        self._upper[self.escapes] = np.isfinite(escapes)

        self.link_count = np.zeros(self.size)
        self.link_count[self.links] = 1
        self.detour_ms = np.zeros(self.size)  # the score, less the complete graph's
        self.detour_ms[self._flows] = pairs.weights[arcs.pair] * arcs.detour
        self.detour_ms[self.escapes] = pairs.weights * np.where(np.isfinite(escapes), escapes, 0)

        fewest = search.fewest_links(n, problem.k)
        self.rules = [
            LinearConstraint(self.link_count, fewest, problem.max_links or np.inf),
            self._degree_sums(),
            self._conservation(pairs, arcs),
            self._capacity(arcs),
            *map(self._cut, cuts),
        ]

    def solve(self, costs: Floats, whole: bool, options: Any) -> OptimizeResult:
        """With `whole` false, links may be fractions."""
        bounds = Bounds(self._lower, self._upper)
        integers = (self.link_count * whole).astype(int)
        return milp(
            costs, integrality=integers, bounds=bounds, constraints=self.rules, options=options
        )

    def linked(self, solution: Floats) -> Bools:
        return search.link_matrix(self._n, np.transpose(self._ends)[solution[self.links] > 0.5])

    def _degree_sums(self) -> LinearConstraint:
        ends = ((end, self.links, 1) for end in self._ends)
        return LinearConstraint(self._rows(*ends, (np.arange(self._n), self._degrees, -1)), 0, 0)

    def _conservation(self, pairs: Pairs, arcs: Arcs) -> LinearConstraint:
        """One unit leaves each pair's source and reaches its target."""
        each = np.arange(len(pairs)) * self._n
        matrix = self._rows(
            (each[arcs.pair] + arcs.tail, self._flows, 1),
            (each[arcs.pair] + arcs.head, self._flows, -1),
            (each + pairs.sources, self.escapes, 1),
            (each + pairs.targets, self.escapes, -1),
        )
        supply = matrix[:, self.escapes].sum(axis=1)
        return LinearConstraint(matrix, supply, supply)

    def _capacity(self, arcs: Arcs) -> LinearConstraint:
        """A pair's flow uses only links that exist, and in one direction."""
        uses = arcs.pair * len(self.links) + self._link_at[arcs.tail, arcs.head]
        distinct = np.unique(uses)
        matrix = self._rows((uses, self._flows, 1), (distinct, distinct % len(self.links), -1))
        return LinearConstraint(matrix, -np.inf, 0)

    def _cut(self, cut: Cut) -> LinearConstraint:
        """Written as the parts' degrees less the links that do not count, which is sparser."""
        inside = np.concatenate(cut.parts)
        within = [self._among(nodes) for nodes in (inside, *map(np.array, cut.parts))]
        to_lost = self._link_at[np.ix_(inside, np.array(cut.lost, np.intp))].ravel()
        row = self._rows((0, self._degrees[inside], 1), (0, np.concatenate([*within, to_lost]), -1))
        return LinearConstraint(row, cut.links, np.inf)

    def _among(self, nodes: Indices) -> Indices:
        a, b = np.triu_indices(len(nodes), 1)
        return self._link_at[nodes[a], nodes[b]]

    def _rows(self, *terms: tuple[ArrayLike, Indices, float]) -> sparse.csr_array:
        """A matrix from (row labels, columns, coefficient), with a row for each label in use."""
        entries = (np.broadcast_arrays(*term) for term in terms)
        labels, columns, values = map(np.concatenate, zip(*entries, strict=True))
        distinct, rows = np.unique(labels, return_inverse=True)
        return sparse.csr_array((values, (rows, columns)), shape=(len(distinct), self.size))
