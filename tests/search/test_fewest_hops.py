import networkx as nx
import pytest

from testbed import generate


@pytest.mark.parametrize(
    ("nodes", "degree", "at_most"),
    [(10, 3, 5 / 3), (13, 4, 5 / 3), (16, 3, 2.2), (16, 4, 1.75), (32, 5, 63 / 31), (64, 4, 2.9)],
)
def test_min_hops_reaches_the_best_known(nodes, degree, at_most):
    links = generate("min-hops", nodes=nodes, degree=degree).links
    graph = nx.Graph((link.a, link.b) for link in links)
    assert [degree for _, degree in graph.degree] == [degree] * nodes
    assert nx.average_shortest_path_length(graph) <= at_most + 1e-12


def test_more_than_64_sources_are_counted():
    def mean_hops(name, **keys):
        links = generate(name, nodes=67, **keys).links  # prime, so there is no symmetry
        return nx.average_shortest_path_length(nx.Graph((link.a, link.b) for link in links))

    assert mean_hops("min-hops", effort=0.02) < mean_hops("jellyfish") - 0.05
