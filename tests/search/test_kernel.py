import itertools

import networkx as nx
import numpy as np
import pytest

from testbed import search


def random_cases(count):
    rng = np.random.default_rng(1)
    for seed in range(count):
        n = int(rng.integers(2, 15))
        reference = nx.gnp_random_graph(n, rng.uniform(0.15, 0.9), seed=seed)
        delays = np.triu(rng.integers(0, 6, (n, n)) / 3, 1)
        graph = search.graph_of(search.link_matrix(n, reference.edges()))
        yield reference, graph, delays + delays.T, rng


def true_distances(linked, delays):
    reference = search.to_networkx(linked)
    nx.set_edge_attributes(reference, {link: delays[link] for link in reference.edges}, "weight")
    return nx.floyd_warshall_numpy(reference)


def test_connectivity_agrees_with_networkx():
    for reference, graph, _, _ in random_cases(300):
        expected = nx.node_connectivity(reference)
        assert search.connectivity(graph, 99) == expected
        assert search.is_k_connected(graph, 2) == (expected >= 2)


def test_disjoint_paths_reroute_earlier_ones():
    for seed in range(40):
        reference = nx.gnm_random_graph(30, 45, seed=seed)
        graph = search.graph_of(search.link_matrix(30, reference.edges()))
        for b in range(1, 30, 2):
            expected = nx.connectivity.local_node_connectivity(reference, 0, b)
            assert search.disjoint_paths(graph, 0, b, 99) == expected


def test_degree_is_not_connectivity():
    bow_tie = search.link_matrix(5, [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 2)])
    assert search.breaches(bow_tie, 2) == ["its vertex connectivity is 1, but k is 2"]


def test_removable_links_keep_connectivity():
    for reference, graph, _, _ in random_cases(25):
        if k := min(nx.node_connectivity(reference), 3):
            removable = search.removable_links(graph, k)
            for link in reference.edges:
                rest = nx.restricted_view(reference, [], [link]).copy()
                assert removable[link] == (nx.node_connectivity(rest) >= k)


def test_tables_follow_changes():
    for _, graph, delays, rng in random_cases(60):
        table = search.distances(graph, delays)
        for _ in range(12):
            a, b = map(int, rng.choice(len(delays), 2, replace=False))
            search.flip(graph, a, b)
            if graph.linked[a, b]:
                search.shorten(table, a, b, delays[a, b])
            else:
                search.lengthen(table, graph, delays, a, b)
            np.testing.assert_allclose(table, true_distances(graph.linked, delays))


@pytest.mark.parametrize("n, links", [(64, 40), (120, 120), (129, 200), (200, 400)])
def test_large_sparse_tables_with_free_links_and_parts_out_of_reach(n, links):
    delays = np.triu(np.random.default_rng(n).integers(0, 50, (n, n)) / 7, 1)
    delays += delays.T
    graph = search.graph_of(search.link_matrix(n, nx.gnm_random_graph(n, links, seed=n).edges()))
    np.testing.assert_allclose(
        search.distances(graph, delays), true_distances(graph.linked, delays)
    )


def test_score_and_saving():
    for reference, graph, delays, rng in random_cases(60):
        n = len(delays)
        demand = rng.random((n, n)) * (rng.random((n, 1)) < 0.5) * (1 - np.eye(n))
        if not demand.any() or not nx.is_connected(reference) or graph.linked[0, 1]:
            continue
        table = true_distances(graph.linked, delays)
        before = search.score(graph, delays, demand)
        assert before == pytest.approx(np.average(table, weights=demand))
        saved = search.saving(table, demand, 0, 1, delays[0, 1]) / demand.sum()
        search.flip(graph, 0, 1)
        assert search.score(graph, delays, demand) == pytest.approx(before - saved)
        table = search.distances(graph, delays)
        lost = search.loss(table, graph, delays, demand, 0, 1) / demand.sum()
        assert lost == pytest.approx(saved)


def test_exchange_relabels_two_nodes():
    for reference, graph, _, _ in random_cases(20):
        search.exchange(graph, 0, 1)
        expected = nx.relabel_nodes(reference, {0: 1, 1: 0})
        for node in expected:
            assert set(graph.neighbours[node, : graph.degree[node]]) == set(expected[node])


def test_a_start_exists_exactly_when_the_problem_is_possible():
    rng = np.random.default_rng(0)
    for n, k in itertools.combinations(range(13, 0, -1), 2):
        start = search.feasible_start(n, k, rng)
        degree, links = start.sum(axis=1).max(), start.sum() // 2
        assert nx.node_connectivity(search.to_networkx(start)) == k
        assert search.why_impossible(n, k, degree, links) is None
        assert search.breaches(start, k, degree, links) == []
        assert f"max_degree to {degree}" in search.why_impossible(n, k, degree - 1, links)
        assert f"max_links to {links}" in search.why_impossible(n, k, degree, links - 1)
        assert len(search.breaches(start, k + 1, degree - 1, links - 1)) == 3
    assert "1 to 3" in search.why_impossible(4, 4)
