import networkx as nx
import numpy as np
import pytest

from testbed import search
from testbed.search import moves, scorer
from testbed.search.chance import stream
from testbed.search.mover import keep, mover_for


@pytest.mark.parametrize(
    ("n", "k", "ports", "links"), [(9, 1, 3, 9), (14, 2, 4, 22), (12, 3, 11, 50), (40, 2, 3, 48)]
)
@pytest.mark.parametrize("spread", [10, 10_000])  # ties; and short links, on which rows creep up
def test_every_move_is_scored_exactly(n, k, ports, links, spread):
    rng = np.random.default_rng(n)
    ticks = np.triu(np.round(spread ** rng.random((n, n))), 1)
    ticks += ticks.T
    demand = rng.random((n, n)) * (rng.random((n, n)) < 0.3) * (1 - np.eye(n))
    graph = search.graph_of(search.harary(n, k))
    mover = mover_for(graph, stream(0), k, ports, links)
    table = scorer.scorer_for(ticks, demand)
    scorer.load(table, mover)
    cost, taken = search.score(graph, ticks, demand), 0
    for _ in range(1500):
        before = graph.linked.copy()
        if not moves.propose(mover):
            assert (graph.linked == before).all()
            continue
        assert not search.breaches(graph.linked, 0, ports, links)
        limit, truth = cost * rng.random() / 4, search.score(graph, ticks, demand) - cost
        rise = scorer.change(table, mover, limit)
        scorer.settle(table, rise < np.inf)
        if truth <= limit and search.is_k_connected(graph, k):
            assert rise == pytest.approx(truth, abs=1e-5 * (cost + spread))
            keep(mover)
            cost, taken = cost + truth, taken + 1
        else:
            assert rise == np.inf
            moves.undo(mover)
        assert scorer.total(table) == pytest.approx(cost, rel=1e-5)
    assert taken > 20
    assert nx.node_connectivity(search.to_networkx(graph.linked)) >= k
