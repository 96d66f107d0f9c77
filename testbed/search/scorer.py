"""The change in score of a move, found by mending a table of distances a whole row at a time.

Delays are whole ticks held in float32: sums are exact, and rows fill the processor's vectors.
"""

from typing import NamedTuple

import numpy as np

from testbed.search.compiling import Bools, Floats, Ints, Singles, hot, index, piece
from testbed.search.mover import EDITS, Mover, edited
from testbed.search.moves import stays_connected
from testbed.search.paths import distances

_ROW_MULTIPLE = 32  # what the compiler's unrolled vector loop takes at once
FAR = 1e30


class Scorer(NamedTuple):
    """A changed row is written to a spare one, so taking a move back copies nothing."""

    ticks: Singles
    weights: Singles  # symmetric, and 1 in total
    rows: Singles
    current: Ints  # each node's place in `rows`, and then three spare places
    former: Ints  # where its row was before the move, if it is `changed`; else another spare
    changed: Bools
    suspect: Bools  # has a best path over a removed link, and is not waiting in `queue`
    queue: Ints
    even: Singles  # a row of the weight that all pairs share, to stay in the cache; or no row
    worked: Floats  # one number: the rows worked on so far, a measure of time that replays


def scorer_for(ticks: Floats, demand: Floats, extra_rows: int = 0) -> Scorer:
    """Call `load` before use. Paths must stay under 2**24 ticks, and links be 1 tick or more."""
    n = len(ticks)
    weights = aligned_rows(n, n)
    weights[:, :n] = (demand + demand.T) / (2 * demand.sum() or 1)
    places = np.arange(2 * n + 3, dtype=np.int32)
    (changed, suspect), queue = np.zeros((2, n), np.bool_), np.empty(n + 1, np.int32)
    rows = aligned_rows(len(places) + extra_rows, n)
    even = aligned_rows(int((weights == weights[0, 1]).sum() == n * (n - 1)), n)
    even[:, :n] = weights[0, 1]
    current, former = places[n:], places[:n]
    lengths, worked = ticks.astype(np.float32), np.zeros(1)
    return Scorer(lengths, weights, rows, current, former, changed, suspect, queue, even, worked)


def aligned_rows(count: int, n: int) -> Singles:
    width = -(-n // _ROW_MULTIPLE) * _ROW_MULTIPLE
    memory = np.zeros(count * width + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][: count * width].reshape(count, width)


def load(scorer: Scorer, mover: Mover) -> None:
    """Start again from the mover's graph."""
    n = len(scorer.ticks)
    scorer.rows[scorer.current[:n], :n] = distances(mover.graph, scorer.ticks.astype(np.float64))


@hot
def total(scorer: Scorer) -> float:
    """The score, in ticks."""
    result = 0.0
    for node in range(len(scorer.ticks)):
        row, weights = scorer.rows[scorer.current[node]], scorer.weights[node]
        for other in range(len(row)):
            result += np.float64(row[other]) * weights[other]
    return result


@hot
def settle(scorer: Scorer, keep: bool) -> None:
    """Keep the rows of the move just scored, or go back to those before it."""
    for node in range(len(scorer.ticks)):
        now, before = scorer.current[node], scorer.former[node]
        back = scorer.changed[node] & (not keep)
        scorer.current[node], scorer.former[node] = (before, now) if back else (now, before)
        scorer.changed[node] = False


@hot
def change(scorer: Scorer, mover: Mover, limit: float) -> float:
    """The rise in score of the present move; infinity if it is over `limit` or breaks `k`.

    New links go in first. The table is then a lower bound, and rows rise from the removed links
    outwards, so most bad moves pass the limit long before the work is done.
    """
    graph, n, rise = mover.graph, len(scorer.ticks), 0.0
    suspect, queue = scorer.suspect, scorer.queue
    for edit in range(mover.tally[EDITS]):
        a, b = edited(mover, edit)
        if graph.linked[a, b]:
            rise += _add_link(scorer, a, b)
    for node in range(n):
        suspect[node] = False
    for edit in range(mover.tally[EDITS]):
        a, b = edited(mover, edit)
        if not graph.linked[a, b]:
            from_a, from_b = scorer.rows[scorer.current[a]], scorer.rows[scorer.current[b]]
            delay = scorer.ticks[a, b]
            for node in range(n):
                suspect[node] |= abs(from_a[node] - from_b[node]) == delay
    first = last = 0
    for edit in range(mover.tally[EDITS]):
        a, b = edited(mover, edit)
        if not graph.linked[a, b]:
            last = _enqueue(scorer, b, _enqueue(scorer, a, last))

    patience = 5 * n
    while first != last and (rise <= limit or patience < 0):
        if patience == 0:
            # Rows can creep up by a short link at a time. Coming down from above always ends soon.
            if not stays_connected(mover):
                return np.inf
            for node in range(n):
                last = _enqueue(scorer, node, last)
            slot = first
            while slot != last:
                _forget_row(scorer, index(queue[slot]))
                slot = slot + 1 if slot < n else 0
        patience -= 1
        node = index(queue[first])
        first = first + 1 if first < n else 0
        suspect[node] = True
        step, moved = _mend_row(scorer, mover, node)
        rise += step
        for slot in range(graph.degree[node] if moved else 0):
            last = _enqueue(scorer, index(graph.neighbours[node, slot]), last)
    if patience < 0:
        rise = _rise_of_changed_rows(scorer)
    return rise if rise <= limit and stays_connected(mover) else np.inf


@piece
def _enqueue(scorer: Scorer, node: int, last: int) -> int:
    scorer.queue[last] = node
    last += scorer.suspect[node]
    scorer.suspect[node] = False
    return last if last < len(scorer.queue) else 0


@piece
def _add_link(scorer: Scorer, a: int, b: int) -> float:
    n, rows, current = len(scorer.ticks), scorer.rows, scorer.current
    delay, rise = scorer.ticks[a, b], 0.0
    lead = rows[current[n + 1]]  # how much nearer each node is to a than to b
    from_a, from_b = rows[current[a]], rows[current[b]]
    for node in range(len(lead)):
        lead[node] = from_b[node] - from_a[node]
    for node in range(n):
        if abs(lead[node]) > delay:
            near, far = (a, b) if lead[node] > 0 else (b, a)
            old, new, onward = rows[current[node]], rows[current[n]], rows[current[far]]
            head_start, part = old[near] + delay, np.float32(0)
            weights = scorer.even[0] if len(scorer.even) else scorer.weights[node]
            for other in range(len(old)):
                was = old[other]
                new[other] = now = less(was, head_start + onward[other])
                part += (now - was) * weights[other]
            rise += float(part)
            scorer.worked[0] += 0.5
            _adopt_spare(scorer, node)
    return rise


@piece
def _mend_row(scorer: Scorer, mover: Mover, node: int) -> tuple[float, bool]:
    """Make a row the best of its neighbours' rows. Returns the rise, and whether it moved."""
    n, rows, current = len(scorer.ticks), scorer.rows, scorer.current
    degree = index(mover.graph.degree[node])
    scorer.worked[0] += 1
    p, to_p = _exit(scorer, mover, node, 0)
    q, to_q = _exit(scorer, mover, node, min(1, degree - 1))
    r, to_r = _exit(scorer, mover, node, min(2, degree - 1))
    s, to_s = _exit(scorer, mover, node, min(3, degree - 1))
    for slot in range(4, degree):  # fold any further ones into the first
        t, to_t = _exit(scorer, mover, node, slot)
        folded = index(current[n + 1 + slot % 2])
        for other in range(rows.shape[1]):
            rows[folded, other] = less(to_p + rows[p, other], to_t + rows[t, other])
        p, to_p = folded, np.float32(0)
    old, new, weights = rows[current[node]], rows[current[n]], scorer.weights[node]
    rise, moved = np.float32(0), np.float32(0)
    for other in range(len(old)):
        now = less(
            less(to_p + rows[p, other], to_q + rows[q, other]),
            less(to_r + rows[r, other], to_s + rows[s, other]),
        )
        step = now - old[other]
        new[other] = now
        rise += step * weights[other]
        moved += np.float32(step != 0)
    # The node itself and the padding came out above 0, where they belong.
    if moved == len(old) - n + 1:
        return 0.0, False
    new[node] = 0
    for other in range(n, len(new)):
        new[other] = 0
    _adopt_spare(scorer, node)
    return float(np.float64(rise)), True


@piece
def _exit(scorer: Scorer, mover: Mover, node: int, slot: int) -> tuple[int, np.float32]:
    """The place of a neighbour's row, and the delay to that neighbour."""
    other = mover.graph.neighbours[node, slot]
    return index(scorer.current[other]), scorer.ticks[node, other]


@piece
def less(one: np.float32, other: np.float32) -> np.float32:
    return one if one < other else other


@piece
def _forget_row(scorer: Scorer, node: int) -> None:
    n = len(scorer.ticks)
    row = scorer.rows[scorer.current[n]]
    for other in range(len(row)):
        row[other] = FAR if other != node and other < n else 0
    _adopt_spare(scorer, node)


@piece
def _rise_of_changed_rows(scorer: Scorer) -> float:
    rise = 0.0
    for node in range(len(scorer.ticks)):
        if scorer.changed[node]:
            new, old = scorer.rows[scorer.current[node]], scorer.rows[scorer.former[node]]
            weights, part = scorer.weights[node], np.float32(0)
            for other in range(len(new)):
                part += (new[other] - old[other]) * weights[other]
            rise += float(part)
    return rise


@piece
def _adopt_spare(scorer: Scorer, node: int) -> None:
    """The first spare row becomes the node's."""
    current, former, spare = scorer.current, scorer.former, len(scorer.ticks)
    current[node], current[spare] = current[spare], current[node]
    if not scorer.changed[node]:
        former[node], current[spare] = current[spare], former[node]
        scorer.changed[node] = True
