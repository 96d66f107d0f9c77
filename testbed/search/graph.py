"""A simple undirected graph on the nodes 0..n-1 that is cheap to change."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from testbed.search.compiling import Bools, Floats, Ints, compiled, hot, index, inline

if TYPE_CHECKING:
    import networkx as nx


class Graph(NamedTuple):
    """Make one with `graph_of`, change it with `flip`, and keep it to one thread."""

    linked: Bools  # n x n
    neighbours: Ints  # those of v are neighbours[v, :degree[v]], in no fixed order
    degree: Ints
    queue: Ints  # this and the rest are working space for searches
    came_from: Ints  # all -1 between searches
    before: Ints
    reach: Floats


@compiled
def graph_of(linked: Bools) -> Graph:
    """A graph that shares the symmetric matrix `linked`, so that `flip` changes both."""
    n = len(linked)
    # Rows a power of two apart would all compete for the same few lines of the cache.
    neighbours = np.empty((n, n + (16 - n) % 32), np.int32)
    degree, before = np.empty(n, np.int32), np.empty(n, np.int32)
    queue, came_from = np.empty(2 * n, np.int32), np.empty(2 * n, np.int32)
    for a in range(n):
        degree[a] = 0
        came_from[2 * a] = came_from[2 * a + 1] = -1
        for b in range(n):
            if linked[a, b]:
                neighbours[a, degree[a]] = b
                degree[a] += 1
    return Graph(linked, neighbours, degree, queue, came_from, before, np.empty(n))


@inline
def flip(graph: Graph, a: int, b: int) -> None:
    """Add the link between two different nodes if it is absent, else remove it."""
    adding = not graph.linked[a, b]
    for end in range(2):
        here, there = (a, b) if end else (b, a)
        graph.linked[here, there] = adding
        slot = graph.degree[here]
        if adding:
            graph.neighbours[here, slot] = there
            graph.degree[here] += 1
        else:
            last = slot = slot - 1
            while graph.neighbours[here, slot] != there:
                slot -= 1
            graph.neighbours[here, slot] = graph.neighbours[here, last]
            graph.degree[here] = last


@hot
def exchange(graph: Graph, a: int, b: int) -> None:
    """Give each of two nodes the other's links."""
    had = graph.degree[a]
    for slot in range(had + graph.degree[b]):
        graph.queue[slot] = (
            graph.neighbours[a, slot] if slot < had else graph.neighbours[b, slot - had]
        )
    for slot in range(had + graph.degree[b]):
        other = index(graph.queue[slot])
        if other not in (a, b) and graph.linked[a, other] != graph.linked[b, other]:
            flip(graph, a, other)
            flip(graph, b, other)


@hot
def link_count(graph: Graph) -> int:
    ends = 0
    for degree in graph.degree:
        ends += degree
    return ends // 2


def link_matrix(n: int, links: Iterable[Iterable[int]]) -> Bools:
    """The matrix of some pairs of nodes, such as a networkx graph's `edges()`."""
    a, b = np.array(list(links), np.intp).reshape(-1, 2).T
    linked = np.zeros((n, n), np.bool_)
    linked[a, b] = linked[b, a] = True
    return linked


def to_networkx(linked: Bools) -> "nx.Graph[int]":
    import networkx as nx

    graph: nx.Graph[int] = nx.empty_graph(len(linked))
    graph.add_edges_from((a, b) for a, b in np.argwhere(np.triu(linked)).tolist())
    return graph
