import itertools

import networkx as nx
import numpy as np
import pytest

from testbed import InputError, Problem, search
from testbed.search.connectivity import weak_side
from testbed.search.mending import mended_start


def plane(n, rng):
    points = rng.random((n, 2))
    return np.linalg.norm(points[:, None] - points, axis=2)


def test_a_weak_side_is_cut_off_by_fewer_than_k_nodes():
    weak = 0
    for seed, k in itertools.product(range(60), [1, 2, 3]):
        graph = nx.random_geometric_graph(24, 0.2 + 0.07 * k, seed=seed)
        linked = search.link_matrix(24, graph.edges)
        side = set(weak_side(search.graph_of(linked), k).tolist())
        assert bool(side) == (nx.node_connectivity(graph) < k)
        border = nx.node_boundary(graph, side)
        assert len(border) < k and len(side | border) < 24
        weak += len(side) > 1
    assert weak > 10


def test_any_scores_decode_to_a_feasible_graph():
    rng = np.random.default_rng(0)
    for _ in range(150):
        n = int(rng.integers(2, 30))
        k = int(rng.integers(1, min(n, 6)))
        fewest = search.fewest_links(n, k)
        limits = k, -(-2 * fewest // n) + int(rng.integers(2)), fewest + int(rng.choice([0, 1, n]))
        delays, pairs = plane(n, rng), rng.integers(n, size=(rng.integers(n * n), 2))
        linked = search.decode(pairs, -delays[*pairs.T], delays, *limits)
        assert not search.breaches(linked, *limits)


def test_scores_that_describe_a_feasible_graph_decode_to_it():
    rng, wanted = np.random.default_rng(0), nx.random_regular_graph(4, 50, seed=1)
    linked, pairs = search.link_matrix(50, wanted.edges), np.argwhere(np.ones((50, 50)))
    scores = linked[*pairs.T] + rng.random(len(pairs))
    assert (search.decode(pairs, scores, plane(50, rng), 3, links=100) == linked).all()


def test_clusters_are_joined_and_most_of_their_links_stay():
    delays = plane(300, np.random.default_rng(0))
    pairs = np.argwhere((delays < 0.15) & (delays > 0))
    linked = search.decode(pairs, -delays[*pairs.T], delays, 2, 3)
    assert not search.breaches(linked, 2, 3)
    assert linked.sum() > 850 and np.median(delays[linked]) < 0.05


def mended(start, **keys):
    n = len(start)
    task = Problem(plane(n, np.random.default_rng(n)), 1 - np.eye(n), start=start, **keys)
    linked, origin = mended_start(task), search.link_matrix(n, start.edges)
    assert not search.breaches(linked, task.k, task.max_degree, task.max_links)
    assert not task.keep_start or linked[origin].all()
    return (linked != origin).sum() // 2


@pytest.mark.parametrize("n", [5, 12, 40, 150])
def test_a_tree_is_mended_with_the_fewest_links_that_can_do(n):
    """Eswaran and Tarjan's count: half the leaves, or one less than the highest degree."""
    for seed in range(3):
        tree = nx.random_labeled_tree(n, seed=seed)
        degrees = [degree for _, degree in tree.degree]
        fewest = max(-(-degrees.count(1) // 2), max(degrees) - 1)
        assert mended(tree, max_changes=fewest, keep_start=True) == fewest


def test_other_breaches_are_mended():
    assert mended(nx.wheel_graph(9), max_degree=5, max_changes=3) == 3
    assert mended(nx.complete_graph(7), max_links=7, max_changes=14) == 14
    assert mended(nx.empty_graph(8), k=3, max_changes=12) == 12
    two_rings = nx.disjoint_union(nx.cycle_graph(5), nx.cycle_graph(6))
    assert mended(two_rings, max_degree=2, max_changes=4) == 4


def test_a_start_that_cannot_be_mended_says_what_would_help():
    with pytest.raises(InputError, match=r"connectivity is 1.*raise max_changes to 5"):
        mended(nx.star_graph(6), max_changes=2, keep_start=True)
    with pytest.raises(InputError, match="drop keep_start"):
        mended(nx.star_graph(6), max_degree=4, max_changes=20, keep_start=True)
