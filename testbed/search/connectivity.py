"""True vertex connectivity, by counting paths that share no node (Menger's theorem)."""

import math

import numpy as np

from testbed.search.compiling import Bools, Ints, compiled, hot
from testbed.search.graph import Graph


@hot
def disjoint_paths(graph: Graph, a: int, b: int, most: int) -> int:
    """How many paths join a and b and share no other node, counted up to `most`."""
    ends = graph.linked[b]
    ends[b] = ends[a]  # a direct link is a path too
    found = _fan(graph, a, ends, most)
    ends[b] = False
    return found


@hot
def can_remove(graph: Graph, a: int, b: int, k: int) -> bool:
    """Whether a k-connected graph stays so without its link a-b."""
    return min(graph.degree[a], graph.degree[b]) > k and disjoint_paths(graph, a, b, k + 1) > k


@compiled
def removable_links(graph: Graph, k: int) -> Bools:
    """The symmetric matrix of the links that a k-connected graph can lose, one at a time."""
    n = len(graph.degree)
    removable = np.zeros((n, n), np.bool_)
    for a in range(n):
        for b in range(a):
            if graph.linked[a, b] and can_remove(graph, a, b, k):
                removable[a, b] = removable[b, a] = True
    return removable


@compiled
def is_k_connected(graph: Graph, k: int) -> bool:
    return connectivity(graph, k) == k


@compiled
def connectivity(graph: Graph, most: int) -> int:
    """The fewest nodes whose loss cuts the graph (n - 1 if complete), counted up to `most`."""
    for degree in graph.degree:
        most = min(most, degree)
    return _even(graph, most, False)


def weak_side(graph: Graph, k: int) -> Ints:
    """Nodes that the loss of fewer than k others would cut off; none if there are no such."""
    if graph.degree.min() < k:
        return np.array([graph.degree.argmin()], np.int32)
    if _even(graph, k, True) == k:
        return np.empty(0, np.int32)
    return graph.queue[: graph.queue[-1]].copy()  # all that the last search reached


@compiled
def _even(graph: Graph, most: int, stop_short: bool) -> int:
    """Even's test: the first k nodes need k paths between each two, and each later node needs k
    paths to earlier ones. Taken in a scattered order, those paths are short.
    """
    n = len(graph.degree)
    stride = scattering_stride(n)
    earlier = np.zeros(n, np.bool_)
    found = most
    for turn in range(n):
        node = turn * stride % n
        if turn >= most:
            found = _fan(graph, node, earlier, found)
        else:
            for other in range(n):
                stopped = stop_short and found < most
                if earlier[other] and not graph.linked[node, other] and not stopped:
                    found = disjoint_paths(graph, node, other, found)
        if stop_short and found < most:
            break
        earlier[node] = True
    return found


@hot
def scattering_stride(n: int) -> int:
    """A step whose multiples visit all of 0..n-1, evenly spread at every stage."""
    stride = int(0.618 * n)
    while math.gcd(stride, n) != 1:
        stride += 1
    return stride


@hot
def _fan(graph: Graph, source: int, ends: Bools, most: int) -> int:
    """Count, up to `most`, the paths from `source` to different `ends` that share no node."""
    for node in range(len(ends)):
        graph.before[node] = -1
    found = 0
    for slot in range(graph.degree[source]):
        node = graph.neighbours[source, slot]
        if ends[node]:
            graph.before[node] = source
            found += 1
    while found < most and _augment(graph, source, ends):
        found += 1
    return min(found, most)


@hot
def _augment(graph: Graph, source: int, ends: Bools) -> bool:
    """Add a path to those in `before`, which holds each node's predecessor on its path.

    The search goes from node to node that it can leave. Stepping onto a node of another path
    takes over the rest of that path, whose predecessor must then find a new way on.
    """
    before, queue, n = graph.before, graph.queue, len(ends)
    came_from, stepped_on = graph.came_from[:n], graph.came_from[n:]
    queue[0] = came_from[source] = source
    head, tail, end = 0, 1, -1
    while head < tail and end < 0:
        node = queue[head]
        head += 1
        degree = graph.degree[node]
        for slot in range(degree + (before[node] >= 0)):
            # The extra slot is the node itself: it drops out, and its predecessor goes on.
            step = graph.neighbours[node, slot] if slot < degree else node
            onward = step if before[step] < 0 else before[step]
            if came_from[onward] < 0:
                came_from[onward], stepped_on[onward], queue[tail] = node, step, onward
                tail += 1
                if ends[onward]:
                    end = onward
                    break
    node = end
    while end >= 0 and node != source:
        step, node = stepped_on[node], came_from[node]
        before[step] = -1 if step == node else node
    for visited in range(tail):
        came_from[queue[visited]] = stepped_on[queue[visited]] = -1
    queue[-1] = tail
    return end >= 0
