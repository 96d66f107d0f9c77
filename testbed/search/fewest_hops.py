"""Annealing for the regular graph with the fewest hops between its nodes.

The best such graphs are symmetric, and symmetric graphs are far fewer and cheaper to score. So the
search is over a small base graph that is repeated round a ring: each of its links also has a turn,
the number of copies that it skips. Every number of copies that divides the size gets a trial, and
the most promising get the rest of the work.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.search.chance import Stream, allowance, below, stream, uniform
from testbed.search.compiling import Ints, hot, index

_MOST_WORK = 4e9  # in words of memory touched; a few seconds
_MOST_COPIES_TRIED = 8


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
    fewest, bound = _hops(whole), _moore_bound(n, degree)

    choices = [g for g in range(1, n // 2 + 1) if n % g == 0 and n // g * degree % 2 == 0]
    found = dict.fromkeys(choices[-_MOST_COPIES_TRIED:], np.inf)
    work = effort * min(_MOST_WORK, 500.0 * len(arcs) ** 3)
    for trial in range(40):
        if fewest <= bound:
            break
        ranked = sorted(found, key=found.__getitem__)
        copies = list(found)[-1 - trial % len(found)] if trial < 2 * len(found) else None
        copies = copies or ranked[trial % min(3, len(ranked))]
        lift = _lift(n, degree, copies, rng)
        step_cost = 200 + len(arcs) * -(-lift.base // 64) * (2 + bound / n)
        mean = _anneal(lift, int(work / 40 / step_cost) + 1, bound)
        found[copies] = min(found[copies], mean)
        if mean < fewest:
            fewest, best = mean, lift.best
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
    one, other = rng.permutation(ports).reshape(2, -1)
    partner, turn = np.empty((2, ports), np.int32)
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
    hottest = (1.0 + n / 32) / lift.base
    for step in range(steps):
        a, c = below(lift.chance, ports), below(lift.chance, ports)
        b, d = index(lift.partner[a]), index(lift.partner[c])
        ab, cd = index(lift.turn[a]), index(lift.turn[c])
        turn = below(lift.chance, lift.copies)
        if c in (a, b) or (lift.copies > 1 and uniform(lift.chance) < 0.2):
            _join(lift, a, b, turn)
        else:
            _join(lift, a, d, turn)
            _join(lift, c, b, (ab + cd - turn) % lift.copies)
        hops, wasted = _hops(lift), _wasted_ports(lift)
        trial = hops + wasted * hottest
        if trial > cost + allowance(lift.chance, hottest * 0.15 ** (step / steps)):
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
def _hops(lift: _Lift) -> float:
    """The total hops from a node, averaged over the base: 64 breadth-first searches at a time."""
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
            before, missing = missing, sources * n
            for node in range(n):
                bits = old[node]
                for slot in range(lift.degree):
                    bits |= old[np.uint32(lift.neighbours[node, slot])]
                new[node] = bits
            for node in range(n):
                missing -= _count_bits(new[node])
            if missing == before:
                return np.inf
            old, new = new, old
    return total / lift.base


@hot
def _count_bits(bits: np.uint64) -> int:
    """The classic sideways sum, which the compiler turns into one instruction."""
    u = np.uint64
    bits -= (bits >> u(1)) & u(0x5555555555555555)
    bits = (bits & u(0x3333333333333333)) + ((bits >> u(2)) & u(0x3333333333333333))
    bits = (bits + (bits >> u(4))) & u(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((bits * u(0x0101010101010101)) >> u(56)))
