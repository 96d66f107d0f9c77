"""A problem's limits: a graph that keeps them, and how another breaks them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from testbed.search.compiling import Bools, Floats
from testbed.search.connectivity import connectivity
from testbed.search.graph import graph_of, link_matrix


def harary(n: int, k: int) -> Bools:
    """Harary's graph: k-connected with the fewest links and the lowest degrees, for 0 < k < n."""
    return link_matrix(n, harary_links(n, k))


def harary_links(n: int, k: int) -> Iterator[tuple[int, int]]:
    if k == 1:
        yield from pairwise(range(n))
        return
    for step in range(1, k // 2 + 1):
        yield from ((node, (node + step) % n) for node in range(n))
    if k % 2:
        yield from ((node, node + n // 2) for node in range((n + 1) // 2))


def feasible_start(n: int, k: int, rng: np.random.Generator) -> Bools:
    """Harary's graph with its nodes shuffled. It keeps every limit that any graph can keep."""
    order = rng.permutation(n)
    return np.ascontiguousarray(harary(n, k)[np.ix_(order, order)])


def short_start(delays: Floats, k: int, first: int = 0) -> Bools:
    """Harary's graph laid along a nearest-neighbour tour: as feasible, and with short links."""
    turn, node = np.full(len(delays), -1), first
    for count in range(len(delays)):
        turn[node] = count
        node = int(np.where(turn < 0, delays[node], np.inf).argmin())
    return np.ascontiguousarray(harary(len(delays), k)[np.ix_(turn, turn)])


def breaches(
    linked: Bools, k: int, max_degree: int | None = None, max_links: int | None = None
) -> list[str]:
    """Each limit that a link matrix breaks, in words; none for a feasible design."""
    if linked.diagonal().any():
        return [f"node {linked.diagonal().argmax()} is linked to itself"]
    found = []
    graph = graph_of(np.array(linked, np.bool_, order="C"))
    links, busiest = graph.degree.sum() // 2, graph.degree.argmax()
    if max_links is not None and links > max_links:
        found.append(f"it has {links} links, but max_links is {max_links}")
    if max_degree is not None and graph.degree[busiest] > max_degree:
        found.append(
            f"node {busiest} has {graph.degree[busiest]} links, but max_degree is {max_degree}"
        )
    reached = connectivity(graph, k)
    if reached == 0 < k:
        found.append(f"it is not connected, but k is {k}")
    elif reached < k:
        found.append(f"its vertex connectivity is {reached}, but k is {k}")
    return found
