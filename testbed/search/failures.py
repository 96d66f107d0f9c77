"""The most delay that the failure of one link adds, from a scorer's table of distances.

A failure changes only the paths between the link's two sides, so the rows of the smaller side are
found again, each from its neighbours' rows, and their rise counts twice.
"""

from typing import NamedTuple

import numpy as np

from testbed.search.compiling import Bools, Ints, Singles, hot, index, piece
from testbed.search.mover import EDITS, Mover, edited
from testbed.search.scorer import FAR, Scorer, less

_LIKELY = (0.9, 0.6)  # shares of the worst loss, above which links are tried in the first rounds


class Failures(NamedTuple):
    losses: Singles  # n x n: what each link's failure added when it was last tried
    side: Ints
    inside: Bools  # is in `side`
    stale: Bools  # has a neighbour whose row fell
    touched: Bools  # by the present move
    rounds: Ints  # a row for each link: its ends, and when to try it


def failures_for(mover: Mover) -> Failures:
    """Its scorer needs n `extra_rows`."""
    n = len(mover.listed)
    inside, stale, touched = np.zeros((3, n), np.bool_)
    losses, side = np.zeros((n, n), np.float32), np.empty(n, np.int32)
    rounds = np.empty((mover.max_links, 3), np.int32)
    return Failures(losses, side, inside, stale, touched, rounds)


@hot
def worst_loss(
    failures: Failures, scorer: Scorer, mover: Mover, expected: float, limit: float
) -> float:
    """In ticks; infinity if it is over `limit`. The graph must have no bridge.

    The links that were near the `expected` worst, or are near the present move, go first.
    """
    graph, touched, rounds, count = mover.graph, failures.touched, failures.rounds, 0
    for node in range(len(touched)):
        touched[node] = False
    for edit in range(mover.tally[EDITS]):
        a, b = edited(mover, edit)
        touched[a] = touched[b] = True
    for a in range(len(touched)):
        for slot in range(graph.degree[a]):
            b = index(graph.neighbours[a, slot])
            if a < b:
                known = failures.losses[a, b] * (1 + touched[a] + touched[b])
                turn = (known < _LIKELY[0] * expected) + (known < _LIKELY[1] * expected)
                rounds[count, 0], rounds[count, 1] = a, b
                rounds[count, 2] = 0 if touched[a] and touched[b] else turn
                count += 1
    worst = 0.0
    for turn in range(len(_LIKELY) + 1):
        for link in range(count):
            if rounds[link, 2] == turn:
                a, b = index(rounds[link, 0]), index(rounds[link, 1])
                loss = _loss(failures, scorer, mover, a, b)
                failures.losses[a, b] = failures.losses[b, a] = loss
                worst = max(worst, loss)
                if worst > limit:
                    return np.inf
    return worst


@piece
def _loss(failures: Failures, scorer: Scorer, mover: Mover, a: int, b: int) -> float:
    graph, side, stale = mover.graph, failures.side, failures.stale
    size = _find_side(failures, scorer, mover, a, b)
    if not size:
        return 0.0
    a, b = (a, b) if side[0] == a else (b, a)
    for node in side[:size]:
        row = scorer.rows[_detour(scorer, node)]
        for other in range(len(row)):
            row[other] = FAR if other != node else 0.0
        stale[node] = True
    # Detours enter the side anywhere, so sweep towards the link and away from it by turns.
    inwards, moving = True, True
    while moving:
        moving = False
        for place in range(size):
            node = index(side[size - 1 - place if inwards else place])
            if stale[node]:
                stale[node] = False
                if _lower_row(failures, scorer, mover, node, b if node == a else -1):
                    moving = True
                    for slot in range(graph.degree[node]):
                        stale[graph.neighbours[node, slot]] = True
        inwards = not inwards
    loss = 0.0
    for node in side[:size]:
        new, old = scorer.rows[_detour(scorer, node)], scorer.rows[scorer.current[node]]
        weights, part = scorer.weights[node], np.float32(0)
        for other in range(len(new)):
            part += (new[other] - old[other]) * weights[other]
        loss += float(part)
        failures.inside[node] = False
    return 2 * loss


@piece
def _find_side(failures: Failures, scorer: Scorer, mover: Mover, a: int, b: int) -> int:
    """List the nodes that reach one end over the link, from the other end outwards."""
    graph, side, inside, delay = mover.graph, failures.side, failures.inside, scorer.ticks[a, b]
    from_a, from_b = scorer.rows[scorer.current[a]], scorer.rows[scorer.current[b]]
    if from_a[b] < delay:
        return 0
    lean = np.float32(0)
    for node in range(len(from_a)):
        lead = from_b[node] - from_a[node]
        lean += np.float32(lead == delay) - np.float32(lead == -delay)
    root, lead = (a, delay) if lean <= 0 else (b, -delay)
    side[0], inside[root] = root, True
    done, size = 0, 1
    while done < size:
        node = side[done]
        done += 1
        for slot in range(graph.degree[node]):
            other = graph.neighbours[node, slot]
            if from_b[other] - from_a[other] == lead and not inside[other]:
                side[size], inside[other] = other, True
                size += 1
    return size


@piece
def _lower_row(failures: Failures, scorer: Scorer, mover: Mover, node: int, barred: int) -> bool:
    """Let a row profit by those of its neighbours but `barred`, and say whether it fell."""
    row, fell, last = (
        scorer.rows[_detour(scorer, node)],
        np.float32(0),
        mover.graph.degree[node] - 1,
    )
    scorer.worked[0] += 1
    for slot in range(0, last + 1, 4):  # four at a time, as rows are short and loops cost
        p, to_p = _exit(failures, scorer, mover, node, slot, barred)
        q, to_q = _exit(failures, scorer, mover, node, min(slot + 1, last), barred)
        r, to_r = _exit(failures, scorer, mover, node, min(slot + 2, last), barred)
        s, to_s = _exit(failures, scorer, mover, node, min(slot + 3, last), barred)
        rows = scorer.rows
        for target in range(len(row)):
            offer = less(
                less(to_p + rows[p, target], to_q + rows[q, target]),
                less(to_r + rows[r, target], to_s + rows[s, target]),
            )
            fell += np.float32(offer < row[target])
            row[target] = less(row[target], offer)
    return bool(fell > 0)


@piece
def _exit(
    failures: Failures, scorer: Scorer, mover: Mover, node: int, slot: int, barred: int
) -> tuple[int, np.float32]:
    """The place of a neighbour's row, and the delay to that neighbour."""
    other = mover.graph.neighbours[node, slot]
    place = _detour(scorer, other) if failures.inside[other] else index(scorer.current[other])
    return place, np.float32(FAR) if other == barred else scorer.ticks[node, other]


@piece
def _detour(scorer: Scorer, node: int) -> int:
    """The place of a node's row during a failure."""
    return len(scorer.rows) - 1 - node
