"""Annealing for the regular graph with the fewest hops between its nodes.

The best such graphs are symmetric, and symmetric graphs are far fewer and cheaper to score. So the
search is over a small base graph that is repeated round a ring: each of its links also has a turn,
the number of copies that it skips. The numbers of copies that divide the size share the work,
and those that have done best get most.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.search.chance import Stream, allowance, below, stream, uniform
from testbed.search.compiling import Ints, hot, index
from testbed.search.hops import count_bits

_MOST_WORK = 8e9  # in words of memory touched; a few seconds
_MOST_SYMMETRIES = 8
_SMALL = 30  # nodes, up to which a search without symmetry can compete


class _Lift(NamedTuple):
    """Base node v has the ports v * degree and on; its copy t is the node t * base + v."""

    base: int
    degree: int
    copies: int
    partner: Ints  # by port: the port at the other end
    turn: Ints  # by port
    neighbours: Ints  # n x degree, made from the two above
    best: Ints  # the neighbours of the best graph
    reached: NDArray[np.uint64]  # 2 x n: as bits, the base nodes within so many hops
    chance: Stream


def fewest_hops(
    start: list[tuple[int, int]], n: int, rng: np.random.Generator, effort: float = 1.0
) -> list[tuple[int, int]]:
    """A graph of the same size and degree as the connected regular `start`, and no more hops."""
    arcs = np.array(sorted([*start, *((b, a) for a, b in start)]), np.int32)
    degree = len(arcs) // n
    whole = _lift(n, degree, 1, rng)
    whole.neighbours[:] = best = arcs[:, 1].reshape(n, degree)
    fewest, bound = _hops(whole, np.inf), _moore_bound(n, degree)

    divisors = [g for g in range(n // 2, 1, -1) if n % g == 0]
    symmetries = divisors[:_MOST_SYMMETRIES] + [1] * (n <= _SMALL or not divisors)
    results: dict[int, list[float]] = {copies: [] for copies in symmetries}
    spent = dict.fromkeys(symmetries, 0.0)
    work = effort * min(_MOST_WORK, 2000.0 * len(arcs) ** 3)
    while results and fewest > bound and sum(spent.values()) < work:
        ranked = sorted(results, key=lambda copies: min(results[copies], default=0))
        copies = min(ranked, key=lambda copies: spent[copies] * (1 + ranked.index(copies)) ** 2)
        lift = _lift(n, degree, copies, rng)
        step_cost = 200 + len(arcs) * -(-lift.base // 64) * (2 + bound / n)
        steps = 1 + int(min(work / 30 / step_cost, 15 * n * len(lift.partner)))
        spent[copies] += steps * step_cost
        hops, earlier = _anneal(lift, steps, bound), results[copies]
        if hops < fewest:
            fewest, best = hops, lift.best
        earlier.append(hops)
        if earlier.count(min(earlier)) > 12:  # it has nothing new to give
            del results[copies]
    return [(a, b) for a, row in enumerate(np.sort(best).tolist()) for b in row if a < b]


def _moore_bound(n: int, degree: int) -> float:
    """The hops from a node to all others if no two short paths ever met."""
    total, left, width = 0, n - 1, degree
    while left > 0:
        total, left = total + left, left - width
        width *= degree - 1
    return float(total)


def _lift(n: int, degree: int, copies: int, rng: np.random.Generator) -> _Lift:
    """A random one. It may have loops and parallel links, which annealing then removes."""
    ports = n // copies * degree
    one, other = rng.permutation(ports)[ports % 2 :].reshape(2, -1)
    partner, turn = np.arange(ports, dtype=np.int32), np.zeros(ports, np.int32)
    partner[one], partner[other] = other, one
    turn[one] = rng.integers(copies, size=len(one))
    turn[other] = -turn[one] % copies
    neighbours, best = np.empty((2, n, degree), np.int32)
    reached = np.empty((2, n), np.uint64)
    return _Lift(n // copies, degree, copies, partner, turn, neighbours, best, reached, stream(rng))


@hot
def _anneal(lift: _Lift, steps: int, bound: float) -> float:
    """Cool once, and return the mean over nodes of their total hops in `lift.best`."""
    ports, n = len(lift.partner), len(lift.neighbours)
    for port in range(ports):
        _join(lift, port, index(lift.partner[port]), index(lift.turn[port]))
    cost, fewest = np.inf, np.inf
    hottest = np.sqrt(n / 32 * lift.copies) / lift.base
    for step in range(steps):
        a, c = below(lift.chance, ports), below(lift.chance, ports)
        b, d = index(lift.partner[a]), index(lift.partner[c])
        ab, cd = index(lift.turn[a]), index(lift.turn[c])
        turn = below(lift.chance, lift.copies)
        if a == c and lift.copies % 2 == 0:
            _join(lift, a, a, turn)
            _join(lift, b, b, turn)
        elif c in (a, b) or (lift.copies > 1 and uniform(lift.chance) < 0.2):
            _join(lift, a, b, turn)
        else:
            _join(lift, a, c, turn)
            if a != b or c != d:
                _join(lift, d if a == b else b, b if c == d else d, (turn + cd - ab) % lift.copies)
        limit = cost + allowance(lift.chance, hottest * 0.4 ** (step / steps))
        hops = _hops(lift, limit)
        wasted = _wasted_ports(lift) if hops <= limit else 0
        trial = hops + wasted * hottest
        if trial > limit:
            _join(lift, a, b, ab)
            _join(lift, c, d, cd)
            continue
        cost = trial
        if hops < fewest and not wasted:
            fewest = hops
            for node in range(n):
                for slot in range(lift.degree):
                    lift.best[node, slot] = lift.neighbours[node, slot]
            if fewest <= bound:
                break
    return fewest


@hot
def _join(lift: _Lift, one: int, other: int, turn: int) -> None:
    """Link two ports. A port can join itself, in the copy half way round the ring."""
    if one == other:
        turn = lift.copies // 2
    lift.partner[one], lift.partner[other] = other, one
    lift.turn[one], lift.turn[other] = turn, (lift.copies - turn) % lift.copies
    (a, slot_a), (b, slot_b) = divmod(one, lift.degree), divmod(other, lift.degree)
    n = len(lift.neighbours)
    b += turn * lift.base
    for _ in range(lift.copies):
        lift.neighbours[a, slot_a], lift.neighbours[b, slot_b] = b, a
        a += lift.base
        b += lift.base if b + lift.base < n else lift.base - n


@hot
def _wasted_ports(lift: _Lift) -> int:
    """Ports on loops and parallel links."""
    wasted = 0
    for node in range(lift.base):
        row = lift.neighbours[node]
        for slot in range(lift.degree):
            wasted += row[slot] == node
            for earlier in range(slot):
                wasted += row[slot] == row[earlier]
    return wasted


@hot
def _hops(lift: _Lift, limit: float) -> float:
    """The total hops from a node, averaged over the base; infinity once it passes `limit`.

    Each bit of a word follows one breadth-first search.
    """
    n, total = len(lift.neighbours), 0
    old, new = lift.reached[0], lift.reached[1]
    for first in range(0, lift.base, 64):
        sources = min(64, lift.base - first)
        for node in range(n):
            old[node] = 0
        for source in range(sources):
            old[first + source] = np.uint64(1) << np.uint64(source)
        missing = sources * (n - 1)
        while missing:
            total += missing
            if total > limit * lift.base:
                return np.inf
            before, missing = missing, sources * n
            for node in range(n):
                bits = old[node]
                for slot in range(lift.degree):
                    bits |= old[np.uint32(lift.neighbours[node, slot])]
                new[node] = bits
            for node in range(n):
                missing -= count_bits(new[node])
            if missing == before:
                return np.inf
            old, new = new, old
    return total / lift.base
