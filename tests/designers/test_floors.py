from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from testbed import Problem, search
from testbed.designers.greedy import Greedy
from testbed.designers.random_graph import RandomGraph


def problem_of(seed, n=12, **limits):
    rng = np.random.default_rng(seed)
    delays = np.triu(rng.uniform(1, 10, (n, n)) if seed % 2 else rng.integers(0, 4, (n, n)), 1)
    return Problem(1.0 * delays + delays.T, 1 - np.eye(n), seed=seed, **limits)


def score(problem, graph):
    nx.set_edge_attributes(graph, {edge: problem.delays[edge] for edge in graph.edges}, "weight")
    lengths = dict(nx.all_pairs_dijkstra_path_length(graph))
    table = [[lengths[a][b] for b in range(problem.n)] for a in range(problem.n)]
    return np.average(table, weights=problem.demand)


@pytest.mark.parametrize("designer", [Greedy(), RandomGraph(draws=3)])
@pytest.mark.parametrize("seed", range(24))
def test_designs_keep_the_limits_and_repeat(designer, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 14))
    k = int(rng.integers(1, min(n, 5)))
    ports = rng.choice([None, k + 1])
    links = rng.choice([None, search.fewest_links(n, k) + seed % 4])
    problem = problem_of(seed, n, k=k, max_degree=ports, max_links=links)
    design = designer.design(problem)
    graph = design.graph
    assert nx.node_connectivity(graph) >= k
    assert max(dict(graph.degree).values()) <= (ports or n) and graph.size() <= (links or n * n)
    assert design.curve[-1][2:] == (pytest.approx(score(problem, graph)), graph.size())
    assert designer.design(replace(problem, steps=design.steps)).graph.edges == graph.edges


@pytest.mark.parametrize("seed", range(4))
def test_without_caps_greedy_ties_the_complete_graph_and_has_no_idle_link(seed):
    problem = problem_of(seed)
    graph = Greedy().design(problem).graph
    best = score(problem, graph)
    assert best == pytest.approx(score(problem, nx.complete_graph(problem.n)))
    for edge in graph.edges:
        fewer = nx.Graph(nx.restricted_view(graph, [], [edge]))
        assert not nx.is_biconnected(fewer) or score(problem, fewer) > best + 1e-9


def test_a_greedy_step_adds_the_best_link_to_the_starting_graph():
    problem = problem_of(1, start=nx.cycle_graph(12), steps=1)
    choices = [nx.Graph([*problem.start.edges, edge]) for edge in nx.non_edges(problem.start)]
    best = min(choices, key=lambda graph: score(problem, graph))
    assert nx.utils.edges_equal(Greedy().design(problem).graph.edges, best.edges)


def test_random_follows_the_seed_and_not_the_delays():
    one, other = problem_of(1), problem_of(3)
    edges = [RandomGraph().design(p).graph.edges for p in (one, replace(other, seed=1), other)]
    assert edges[0] == edges[1] != edges[2]
