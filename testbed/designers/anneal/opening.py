"""What `anneal` assumes before its first step: a good first graph, and likely links."""

import numpy as np

from testbed import Problem, search
from testbed.search.compiling import Bools, Floats

_NEAREST = 12
_LINKS_PER_NODE = 2  # or k, where the limits allow more


def first_odds(problem: Problem) -> Floats:
    """Near nodes, and those with more than their share of demand, are the likeliest partners."""
    weights, n = problem.objective, problem.n
    others = 1 - np.eye(n)
    near = np.empty((n, n))
    np.put_along_axis(near, problem.delays.argsort(kind="stable"), (3.0 + np.arange(n)) ** -3, 1)
    both_ways = problem.demand + problem.demand.T
    busy = np.maximum(0, both_ways - np.median(both_ways, axis=1, keepdims=True))
    blind = weights.get("throughput", 0) ** 2  # hops take no notice of delays
    timed = weights.get("delay", 0) + weights.get("failure", 0) + weights.get("links", 0)
    return (
        (1 - blind) * _shares(near * others)
        + timed / 2 * _shares(busy * others)
        + blind * _shares(others)
    )


def first_graph(problem: Problem) -> Bools:
    """The best of a few greedy graphs: of short links, or with some random ones among them."""
    n, k, rng = problem.n, problem.k, np.random.default_rng(problem.seed % 2**64)
    delays, count = np.asarray(problem.delays, np.float64), min(_NEAREST + k, n - 1)
    nearest = np.argpartition(delays, count, axis=1)[:, : count + 1]
    short = np.column_stack([np.arange(n).repeat(count + 1), nearest.ravel()])
    short = short[delays[*short.T].argsort(kind="stable")]
    plenty = max(_LINKS_PER_NODE, k) * n
    plenty = min(problem.max_links or n * (problem.max_degree or n) // 2, 4 * plenty)
    plenty = plenty if problem.max_links or problem.max_degree else max(_LINKS_PER_NODE, k) * n

    def greedy(random_links: int, links: int) -> Bools:
        pairs = np.vstack([rng.integers(n, size=(random_links, 2)), short])
        limits = k, problem.max_degree, problem.max_links
        return search.decode(pairs, -np.arange(len(pairs)), delays, *limits, links)

    graphs = [greedy(0, plenty), greedy(plenty // 8, plenty)]
    if {"links", "cable"} & set(problem.objective):
        graphs += [greedy(0, 0), greedy(0, search.fewest_links(n, k) * 5 // 4)]
    if "throughput" in problem.objective:
        graphs.append(greedy(8 * plenty, plenty))
    return min(graphs, key=lambda linked: _rough_cost(problem, linked))


def _rough_cost(problem: Problem, linked: Bools) -> float:
    """With the delay in place of that after a failure, which takes much longer to find."""
    names = {name: "delay" if name == "failure" else name for name in problem.objective}
    values = search.measure(linked, problem.delays, problem.demand, set(names.values()))
    return search.cost({name: values[like] for name, like in names.items()}, problem.objective)


def _shares(table: Floats) -> Floats:
    shares: Floats = table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300)
    return shares
