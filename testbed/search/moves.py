"""Random changes to a graph that keep its limits on ports and links, and can be undone."""

from typing import NamedTuple

import numpy as np

from testbed.search.chance import Stream, below, uniform
from testbed.search.compiling import Floats, Ints, hot, index, inline
from testbed.search.connectivity import disjoint_paths
from testbed.search.graph import Graph, flip, link_count

_SLOTS = 128  # partners listed for each node: half fixed, half learned
# Running totals of the shares of the kinds of move; the rest rewire.
_CUT, _MERGE, _EXCHANGE, _SPLICE, _GROW = 0.02, 0.04, 0.045, 0.09, 0.5
_LONGEST_CHAIN = 4
_LEARNING_LIMIT = 8  # listings of one partner, past which further ones grow rare
_LIKED = 12  # listings at which a link is always worth trying


class Mover(NamedTuple):
    graph: Graph
    k: int
    max_degree: int
    max_links: int
    partners: Ints  # n x _SLOTS: the nodes that new links go to, the likelier ones repeated
    listed: Ints  # n x n: how often each is in `partners`
    edits: Ints  # the pairs that the present move has flipped
    tally: Ints  # the number of edits, and of links
    chance: Stream


def mover_for(
    graph: Graph, odds: Floats, k: int, max_degree: int, max_links: int, chance: Stream
) -> Mover:
    """Row v of `odds` weighs the nodes that v should at first try to link to."""
    n, rng = len(odds), np.random.default_rng(chance)
    marks = (np.arange(_SLOTS // 2) + rng.random((n, 1))) / (_SLOTS // 2)
    drawn = [row.searchsorted(row[-1] * at) for row, at in zip(odds.cumsum(1), marks, strict=True)]
    partners = np.tile(np.array(drawn, np.int32), 2)
    listed = np.array([np.bincount(row, minlength=n) for row in partners], np.int32)
    edits = np.empty((4 * n + 2 * _LONGEST_CHAIN + 2, 2), np.int32)
    tally = np.array([0, link_count(graph)], np.int32)
    return Mover(graph, k, max_degree, max_links, partners, listed, edits, tally, chance)


@hot
def propose(mover: Mover) -> bool:
    """Make a move, if the one drawn is within the limits. Its connectivity is not checked."""
    mover.tally[0] = 0
    kind, node = uniform(mover.chance), below(mover.chance, len(mover.listed))
    if kind < _CUT:
        made = _cut(mover, node) >= 0
    elif kind < _MERGE:
        made = _merge(mover, node)
    elif kind < _EXCHANGE:
        made = _exchange(mover, node)
    elif kind < _SPLICE:
        made = _splice(mover, node)
    elif kind < _GROW:
        made = _grow(mover, node)
    else:
        made = _rewire(mover, node)
    made = made and mover.tally[1] <= mover.max_links
    for edit in range(mover.tally[0]):
        for end in range(2):
            made &= mover.k <= mover.graph.degree[mover.edits[edit, end]] <= mover.max_degree
    if not made:
        undo(mover)
    return made and mover.tally[0] > 0


@hot
def stays_connected(mover: Mover) -> bool:
    """A cut that the move opened would part the ends of a link that it removed."""
    for edit in range(mover.tally[0]):
        a, b = edited(mover, edit)
        if not mover.graph.linked[a, b] and disjoint_paths(mover.graph, a, b, mover.k) < mover.k:
            return False
    return True


@inline
def undo(mover: Mover) -> None:
    for edit in range(mover.tally[0]):
        a, b = edited(mover, edit)
        flip(mover.graph, a, b)
        mover.tally[1] += 1 if mover.graph.linked[a, b] else -1


@hot
def keep(mover: Mover) -> None:
    """Learn from a move that was taken: links that came or went are worth trying again."""
    for edit in range(mover.tally[0]):
        for end in range(2):
            a, b = mover.edits[edit, end], mover.edits[edit, 1 - end]
            if uniform(mover.chance) * mover.listed[a, b] < _LEARNING_LIMIT:
                slot = below(mover.chance, _SLOTS // 2)
                mover.listed[a, mover.partners[a, slot]] -= 1
                mover.listed[a, b] += 1
                mover.partners[a, slot] = b


@inline
def edited(mover: Mover, edit: int) -> tuple[int, int]:
    return index(mover.edits[edit, 0]), index(mover.edits[edit, 1])


@inline
def _grow(mover: Mover, node: int) -> bool:
    """Link a free port. If need be, or by chance, cut a link at the other end or anywhere."""
    degree, n = mover.graph.degree, len(mover.listed)
    for _ in range(n if uniform(mover.chance) < 0.3 else 0):
        if degree[node] >= mover.max_degree:
            node = node + 1 if node + 1 < n else 0
    other = _partner(mover, node)
    if degree[node] >= mover.max_degree or not _set(mover, node, other, True):
        return False
    if degree[other] > mover.max_degree:
        return _cut(mover, other) >= 0
    if mover.tally[1] > mover.max_links or uniform(mover.chance) < 0.5:
        return _cut(mover, other if uniform(mover.chance) < 0.5 else below(mover.chance, n)) >= 0
    return True


@inline
def _rewire(mover: Mover, first: int) -> bool:
    """Cut a link, and relink the loose end, again and again until the chain closes well."""
    degree, loose = mover.graph.degree, _cut(mover, first)
    for _ in range(_LONGEST_CHAIN):
        other = _partner(mover, max(loose, 0))
        if loose < 0 or not _set(mover, loose, other, True):
            return False
        may_end = degree[other] <= mover.max_degree and degree[first] >= mover.k
        if may_end and uniform(mover.chance) < 0.5:
            return True
        loose = _cut(mover, other)
        if loose >= 0 and _likes(mover, loose, first):
            return _set(mover, loose, first, True)
    return False


@hot
def _merge(mover: Mover, a: int) -> bool:
    """Let two nodes that each have the fewest links allowed share one, in place of two."""
    degree, b = mover.graph.degree, below(mover.chance, len(mover.listed))
    if max(degree[a], degree[b]) > mover.k:
        return False
    return min(_cut(mover, a), _cut(mover, b)) >= 0 and _set(mover, a, b, True)


@hot
def _splice(mover: Mover, node: int) -> bool:
    """Take a node out from between two neighbours, and put it into another link."""
    left, right = _cut(mover, node), _cut(mover, node)
    if min(left, right) < 0 or not (_likes(mover, left, right) and _set(mover, left, right, True)):
        return False
    left = _partner(mover, node)
    right = _cut(mover, left)
    return right >= 0 and _set(mover, node, left, True) and _set(mover, node, right, True)


@hot
def _exchange(mover: Mover, a: int) -> bool:
    """Give two nodes each other's links."""
    linked, b = mover.graph.linked, _partner(mover, a)
    for other in range(len(linked)):
        if other not in (a, b) and linked[a, other] != linked[b, other]:
            _flip(mover, a, other)
            _flip(mover, b, other)
    return True


@inline
def _partner(mover: Mover, node: int) -> int:
    if uniform(mover.chance) < 0.02:
        return below(mover.chance, len(mover.listed))
    return index(mover.partners[node, below(mover.chance, _SLOTS)])


@inline
def _likes(mover: Mover, a: int, b: int) -> bool:
    """By chance, whether to try a link that the move needs and did not choose."""
    listings = mover.listed[a, b] + mover.listed[b, a]
    return bool(uniform(mover.chance) * _LIKED < listings + 20 / len(mover.listed))


@inline
def _cut(mover: Mover, node: int) -> int:
    """Remove one of a node's links and return its other end; -1 if that failed."""
    degree = index(mover.graph.degree[node])
    if not degree:
        return -1
    other = index(mover.graph.neighbours[node, below(mover.chance, degree)])
    return other if _set(mover, node, other, False) else -1


@inline
def _set(mover: Mover, a: int, b: int, present: bool) -> bool:
    """Add or remove a link, unless that changes nothing or takes back part of this move."""
    if a == b or mover.graph.linked[a, b] == present:
        return False
    for edit in range(mover.tally[0]):
        if edited(mover, edit) == (min(a, b), max(a, b)):
            return False
    _flip(mover, a, b)
    return True


@inline
def _flip(mover: Mover, a: int, b: int) -> None:
    flip(mover.graph, a, b)
    mover.edits[mover.tally[0], 0], mover.edits[mover.tally[0], 1] = min(a, b), max(a, b)
    mover.tally[0] += 1
    mover.tally[1] += 1 if mover.graph.linked[a, b] else -1
