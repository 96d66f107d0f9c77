from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from testbed import Design, InputError, RunError
from testbed.design.checking import accept, check_problem
from testbed.design.job import as_plain_data

RING = nx.cycle_graph(5)
BOWTIE = nx.Graph([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 2)])  # two links at every node


def judge(problem, answer):
    return accept(problem, as_plain_data(answer, problem.n) | {"seconds": 0})


def test_delays_come_from_the_problem(problem):
    graph = nx.MultiGraph([(np.int64(a), np.int64(b), {"delay_ms": 0}) for a, b in RING.edges])
    assert judge(problem, graph).score_ms == 2.5


@pytest.mark.parametrize(
    ("answer", "limits", "message"),
    [
        (None, {}, "returned None; return a networkx.Graph"),
        (list(RING.edges), {}, "returned a list"),
        (nx.DiGraph(RING), {}, "is directed"),
        (nx.relabel_nodes(RING, str), {}, "the node '0'; the nodes must be the integers 0 to 4"),
        (nx.cycle_graph(6), {}, "the node 5"),
        (nx.cycle_graph(4), {}, "lacks node 4"),
        (nx.Graph([*RING.edges, (2, 2)]), {}, "node 2 is linked to itself"),
        (nx.MultiGraph([*RING.edges, (1, 0)]), {}, "nodes 0 and 1 are linked 2 times"),
        (nx.empty_graph(5), {}, "not connected"),
        (BOWTIE, {"max_degree": 3, "max_links": 5}, "is 5; node 2 has 4 .* connectivity is 1"),
        (Design(RING, bound_ms=3), {}, "3 ms as a lower bound, but its design scores 2.5"),
        (Design(RING, bound_ms=2.5, bound_links=6), {}, "6 links as a lower bound, but uses 5"),
        (Design(RING, bound_ms=float("nan")), {}, "bound_ms has nan"),
        (Design(RING, curve=[(1, 2)]), {}, "each point of its curve"),
        (Design(RING, curve=[(1, 2, float("inf"), 5)]), {}, "curve has inf"),
    ],
)
def test_a_breach_is_explained(problem, answer, limits, message):
    with pytest.raises(RunError, match=message):
        judge(replace(problem, **limits), answer)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 5}, "5 nodes allow 1 to 4"),
        ({"k": 3, "max_degree": 3}, "raise max_degree to 4"),
        ({"demand": np.ones((4, 4))}, "5 x 5 matrix"),
        ({"demand": np.ones((5, 5))}, "diagonal"),
        ({"demand": np.zeros((5, 5))}, "0 everywhere"),
        ({"delays": np.full((5, 5), np.nan)}, r"delays\[0, 0\] is nan"),
        ({"delays": np.tri(5, k=-1)}, r"delays\[0, 1\] and delays\[1, 0\] differ"),
        ({"seconds": 0}, "above 0"),
        ({"seed": -1}, "must not be negative"),
        ({"start": BOWTIE}, "starting graph breaks the limits"),
        ({"start": nx.cycle_graph(9)}, "starting graph's nodes"),
    ],
)
def test_a_bad_problem_is_refused(problem, change, message):
    with pytest.raises(InputError, match=message):
        check_problem(replace(problem, **change))
