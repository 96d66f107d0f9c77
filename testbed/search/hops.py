"""The longest permutation of a changing graph, exactly and as a smooth stand-in.

Its length is a whole number that most moves leave alone, so it cannot lead a search. The stand-in
is the same assignment problem with an entropy term: the sum of pull[i] * pull[j] * 16 ** hops[i, j]
over all pairs, where Sinkhorn's iteration sets the pulls so that each node's row sums to 1. Far
pairs count most, and above all those that a long permutation cannot do without.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.search.assignment import Assignment, assignment_for, longest
from testbed.search.compiling import Floats, hot, index, piece
from testbed.search.graph import Graph

SHARPNESS = float(np.log(16))
_DEPTH = 2  # hops below the permutation's mean, under which pairs all count alike
_HIGHEST_POWER = 100  # keeps sums finite


class Hops(NamedTuple):
    table: NDArray[np.int16]  # n x n
    matching: Assignment
    share: Floats  # each node's share of the permutation's hops: the dual of the assignment
    pull: Floats
    powers: Floats  # by hops
    pulls: Floats  # the total pull of each set of eight nodes in a row, by its bits
    reached: NDArray[np.uint64]  # 2 x n: as bits, the sources within so many hops


def hops_for(n: int) -> Hops:
    table, reached = np.zeros((n, n), np.int16), np.zeros((2, n), np.uint64)
    pulls = np.zeros((-(-n // 64) * 8, 256))
    share, pull = np.ones((2, n))
    return Hops(table, assignment_for(n), share, pull, np.zeros(n + 1), pulls, reached)


@hot
def exact_length(hops: Hops, graph: Graph) -> float:
    """Fill the table for a connected graph, and return the hops of its longest permutation."""
    n, table = len(hops.table), hops.table
    for first in range(0, n, 64):
        everyone, width = _begin(hops, first), min(64, n - first)
        old, new = hops.reached[0], hops.reached[1]
        for node in range(n):
            for source in range(width):
                table[node, first + source] = 0
        level, going = 0, True
        while going:
            level += 1
            going = _spread(graph, old, new)
            for node in range(n):
                fresh = new[node] & ~old[node] & everyone
                while fresh:
                    lowest = fresh & (np.uint64(0) - fresh)
                    table[node, first + count_bits(lowest - np.uint64(1))] = level
                    fresh ^= lowest
            old, new = new, old
    return float(longest(hops.matching, table))


@hot
def reweigh(hops: Hops, length: float, rounds: int) -> None:
    """Fit the pulls to the table, whose longest permutation has this length."""
    n, pull = len(hops.table), hops.pull
    floor = max(0, int(length) // n - _DEPTH)
    power = 1.0
    for count in range(n + 1):
        power *= 16 if floor < count <= floor + _HIGHEST_POWER else 1
        hops.powers[count] = power
    for turn in range(rounds + 1):
        for node in range(n):
            excess = min(_HIGHEST_POWER, max(-_HIGHEST_POWER, 2 * hops.share[node] - floor))
            pull[node] = np.exp(-SHARPNESS * excess / 2)
        for node in range(n if turn < rounds else 0):
            row = 0.0
            for other in range(n):
                row += pull[other] * hops.powers[np.uint16(hops.table[node, other])]
            hops.share[node] += np.log(pull[node] * row) / (2 * SHARPNESS)
    for node in range(n):
        sums, bit = hops.pulls[node // 8], 1 << node % 8
        for bits in range(bit):
            sums[bit + bits] = sums[bits] + pull[node]


@hot
def soft_length(hops: Hops, graph: Graph) -> float:
    """The stand-in under the present pulls, in hops, but for a constant; infinity if cut apart."""
    n, total = len(hops.table), 0.0
    for node in range(n):
        total += hops.pull[node]
    total *= total
    for first in range(0, n, 64):
        everyone, level = _begin(hops, first), 0
        old, new = hops.reached[0], hops.reached[1]
        while True:
            weight, common = hops.powers[level + 1] - hops.powers[level], everyone
            for node in range(n):
                common &= old[node]
            if common == everyone:
                break
            for node in range(n if weight else 0):
                missing, part = everyone & ~old[node], 0.0
                for byte in range(8):
                    bits = (missing >> np.uint64(8 * byte)) & np.uint64(255)
                    part += hops.pulls[np.uint64(first // 8 + byte), bits]
                total += weight * hops.pull[node] * part
            if not _spread(graph, old, new):
                return np.inf
            old, new, level = new, old, level + 1
    return float(n / SHARPNESS * np.log(total))


@piece
def _begin(hops: Hops, first: int) -> np.uint64:
    """Start a breadth-first search in each bit, from 64 nodes or the rest. Returns those bits."""
    reached, everyone = hops.reached[0], np.uint64(0)
    for node in range(len(reached)):
        reached[node] = 0
    for source in range(min(64, len(reached) - first)):
        reached[first + source] = np.uint64(1) << np.uint64(source)
        everyone |= reached[first + source]
    return everyone


@piece
def _spread(graph: Graph, old: NDArray[np.uint64], new: NDArray[np.uint64]) -> bool:
    """Go one hop further, and say whether any search did."""
    grown = np.uint64(0)
    for node in range(len(old)):
        bits, slot = old[node], index(graph.degree[node])
        while slot:
            slot -= 1
            bits |= old[np.uint32(graph.neighbours[node, np.uint32(slot)])]
        new[node] = bits
        grown |= bits ^ old[node]
    return bool(grown)


@hot
def count_bits(bits: np.uint64) -> int:
    """The classic sideways sum, which the compiler turns into one instruction."""
    u = np.uint64
    bits -= (bits >> u(1)) & u(0x5555555555555555)
    bits = (bits & u(0x3333333333333333)) + ((bits >> u(2)) & u(0x3333333333333333))
    bits = (bits + (bits >> u(4))) & u(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((bits * u(0x0101010101010101)) >> u(56)))
