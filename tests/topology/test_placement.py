import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from testbed.topology.generators import generate
from testbed.topology.placement import place


def ground(n, kind, root=0):
    rng = np.random.default_rng(n)
    delays = np.triu(rng.uniform(1, 10, (n, n)), 1)
    demand = {
        "from-root": np.outer(np.arange(n) == root, np.ones(n)),
        "to-root": np.outer(np.ones(n), np.arange(n) == root),
        "uniform": np.ones((n, n)),
        "skewed": rng.pareto(1.2, (n, n)) * (rng.random((n, n)) < 0.3),
    }[kind]
    return delays + delays.T, demand * (1 - np.eye(n))


def score(topology, sites, delays, demand):
    costs, rows = np.zeros_like(delays), np.ix_(sites, sites)
    for link in topology.links:
        costs[link.a, link.b] = delays[sites[link.a], sites[link.b]]
    hosted = np.array([node.hosts for node in topology.nodes])
    weights = demand[rows] * np.outer(hosted, hosted)
    return np.average(shortest_path(costs, directed=False), weights=weights)


@pytest.mark.parametrize("kind", ["from-root", "to-root", "uniform", "skewed"])
def test_small_placements_are_optimal(kind):
    topology, (delays, demand) = generate("mesh", nodes=6), ground(6, kind)
    best = min(score(topology, each, delays, demand) for each in itertools.permutations(range(6)))
    assert score(topology, place(topology, delays, demand), delays, demand) == pytest.approx(best)


def test_only_demand_between_hosts_counts():
    topology = generate("leaf-spine", nodes=6, hosts="native")
    delays, demand = ground(6, "to-root", root=5)
    allowed = [each for each in itertools.permutations(range(6)) if 5 in each[:4]]
    sites = place(topology, delays, demand, root=5)
    best = min(score(topology, each, delays, demand) for each in allowed)
    assert score(topology, sites, delays, demand) == pytest.approx(best)


@pytest.mark.parametrize("how", ["optimized", "identity", "random"])
def test_the_root_and_sparse_demand_get_hosts(how):
    topology = generate("fat-tree", nodes=10, fit="trim", hosts="native")
    delays, demand = ground(10, "uniform")
    pair = np.zeros((10, 10))
    pair[7, 8] = 1
    for seed, (weights, needed) in enumerate([(demand, {9}), (pair, {7, 8, 9})]):
        sites = place(topology, delays, weights, how, seed, root=9)
        assert sorted(sites) == list(range(10))
        assert needed <= set(sites[:4])
        assert sites == place(topology, delays, weights, how, seed, root=9)


def test_identity_and_random():
    topology, (delays, demand) = generate("ring", nodes=12), ground(12, "uniform")
    assert place(topology, delays, demand, "identity") == list(range(12))
    assert len({tuple(place(topology, delays, demand, "random", seed)) for seed in range(3)}) == 3


def test_large_placements_gain_too():
    topology, (delays, demand) = generate("torus", nodes=400), ground(400, "uniform")
    in_order = score(topology, range(400), delays, demand)
    assert score(topology, place(topology, delays, demand), delays, demand) < 0.6 * in_order
