"""What the policy sees of a graph: some candidate links, in measures that are free of scale."""

from typing import NamedTuple

import numpy as np

from testbed import Problem, search
from testbed.designers.gnn import routes
from testbed.designers.gnn.routes import Routes
from testbed.search.chance import stream
from testbed.search.compiling import Bools, Ints, Singles

END_FEATURES, NODE_FEATURES = 17, 21
SAVING, RANK = 0, 12  # two of the features of an end
_NEAREST, _PROMISING = 6, 5  # candidates of each kind for each node
_FAR_PAIRS = 16.0  # to the power of its hops, how much a pair matters to the throughput bound


class Survey(NamedTuple):
    pairs: Ints  # the graph's links and the candidates
    present: Bools
    ends: Singles  # 2 x pairs x END_FEATURES: each pair as seen from either end
    nodes: Singles  # n x NODE_FEATURES


class Surveyor:
    """Surveys graphs on one problem's sites."""

    def __init__(self, problem: Problem) -> None:
        n = problem.n
        self._shortest = 1e-4 * problem.delays.mean() or 1.0
        self._lengths = np.maximum(problem.delays, self._shortest).astype(np.float32, order="C")
        demand = problem.demand + problem.demand.T if problem.demand.any() else 1 - np.eye(n)
        self._weights = (demand / demand.sum()).astype(np.float32, order="C")
        # Without the jitter, equal delays would make the first few sites everybody's nearest.
        jitter = 1 + 1e-5 * np.random.default_rng(0).random((n, n), np.float32)
        np.fill_diagonal(jitter, np.inf)
        self._by_nearness = (self._lengths * jitter).argsort(axis=1).astype(np.int32)
        self._rank = np.empty((n, n), np.int32)
        np.put_along_axis(self._rank, self._by_nearness, np.arange(n, dtype=np.int32), axis=1)
        nearest = self._by_nearness[:, : min(_NEAREST, n - 1)]
        self._nearest, self._nearby = nearest, np.take_along_axis(self._lengths, nearest, 1).mean(1)

    def survey(
        self, problem: Problem, linked: Bools, heat: float, seed: int, table: Singles | None = None
    ) -> tuple[Survey, Singles]:
        """The survey of a connected graph, and the traffic through its nodes."""
        n, graph = problem.n, search.graph_of(linked)
        distances = search.distances(graph, problem.delays) if table is None else table
        by_delay = _routes(graph, self._lengths, distances, self._weights)
        unit = max(float(np.vdot(by_delay.table, self._weights)), self._shortest)
        pairs = self._pairs(graph, by_delay, seed)
        a, b = pairs.T, pairs.T[::-1]
        length, away = self._lengths[a, b], by_delay.table[a, b] + self._shortest
        units = np.array([unit, unit, 1, 1], np.float32)
        saved = routes.link_measures(graph, by_delay, pairs, unit) / units
        hops_saved, hops, far = np.zeros_like(saved), np.zeros_like(length), np.zeros(n)
        if problem.objective.get("throughput"):
            by_hops = _routes_of_far_pairs(graph)
            hops_saved = routes.link_measures(graph, by_hops, pairs, 2.0)
            hops, far = by_hops.table[a, b] / by_hops.table.max(), by_hops.through.sum(1) * n
        present = linked[a, b]
        amounts = (
            *np.moveaxis(saved, 2, 0),
            *np.moveaxis(hops_saved, 2, 0),
            length / unit,
            length / self._nearby[a],
            length / length[present].mean(),
            length / away,
            (1 + self._rank[a, b]) / 8,
            self._weights[a, b] * n,
        )
        ends = np.stack([*map(_squashed, amounts), hops, present, np.tanh(3 * saved[..., 0])], -1)
        node_amounts = (
            graph.degree / 4,
            by_delay.through.sum(1) * n / 4,
            by_delay.table.mean(1) / unit,
            self._weights.sum(1) * n,
            self._nearby / unit,
            far,
        )
        nodes = np.stack([*map(_squashed, node_amounts), *_limits(problem, graph, heat)], -1)
        survey = Survey(pairs, present[0], ends.astype(np.float32), nodes.astype(np.float32))
        return survey, by_delay.through

    def _pairs(self, graph: search.Graph, by_delay: Routes, seed: int) -> Ints:
        n = len(graph.degree)
        promising = routes.promising_partners(
            graph, by_delay, self._by_nearness, _PROMISING, stream(seed)
        )
        a, b = np.arange(n)[:, None], np.hstack([self._nearest, promising])
        codes = (np.minimum(a, b) * n + np.maximum(a, b)).ravel()
        a, b = np.divmod(np.union1d(codes, np.flatnonzero(graph.linked)), n)
        return np.stack([a, b], 1)[a < b].astype(np.int32)


def _routes(graph: search.Graph, lengths: Singles, table: np.ndarray, weights: Singles) -> Routes:
    table = np.ascontiguousarray(table, np.float32)
    return Routes(lengths, table, routes.traffic_through(graph, lengths, table, weights))


def _routes_of_far_pairs(graph: search.Graph) -> Routes:
    ones = np.ones(graph.linked.shape)
    hops = search.distances(graph, ones)
    weights = _FAR_PAIRS ** np.maximum(hops - hops.max(), -8)
    weights = (weights / weights.sum()).astype(np.float32)
    return _routes(graph, ones.astype(np.float32), hops, weights)


def _limits(problem: Problem, graph: search.Graph, heat: float) -> list[np.ndarray]:
    """How near each node and the whole graph are to the limits, and what is wanted."""
    n, degree = problem.n, graph.degree
    ports = problem.max_degree or n
    most = min(problem.max_links or n * n, n * ports / 2)
    shared = (
        *(problem.objective.get(name, 0.0) for name in search.OBJECTIVES),
        problem.k - 2,
        4 / ports,
        n / most,
        degree.sum() / 2 / most,
        min(degree.sum() / 2 + 1 - most, 1) > 0,
        _squashed(30 * heat),
        np.mean(degree >= ports),
    )
    own = degree >= ports, degree <= problem.k, degree == ports - 1
    return [*own, *(np.full(n, value) for value in shared)]


def _squashed(amount: np.ndarray | float) -> np.ndarray:
    return np.asarray(np.log(np.clip(amount, 0, 100) + 0.003) / 2)
