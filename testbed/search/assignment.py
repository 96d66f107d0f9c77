"""The longest permutation of a table, found again quickly after the table changed a little."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.search.compiling import Ints, hot, index, piece

_UNREACHED = 2**30


class Assignment(NamedTuple):
    """The Hungarian method's state: table[r, c] <= of_row[r] + of_column[c], equal if matched."""

    of_row: Ints
    of_column: Ints
    row_in: Ints  # by column; -1 if it is free
    column_of: Ints
    gap: Ints  # this and the rest are working space, by column
    reached_by: Ints
    done: Ints


def assignment_for(n: int) -> Assignment:
    matching = Assignment(*np.zeros((7, n), np.int32))
    matching.row_in[:] = matching.column_of[:] = -1
    return matching


@hot
def longest(matching: Assignment, table: NDArray[np.int16]) -> int:
    """The highest sum of one entry from each row and column. Pairs that still fit stay matched."""
    n, of_column, cheapest = len(table), matching.of_column, _UNREACHED
    for column in range(n):
        cheapest = min(cheapest, of_column[column])
    for column in range(n):
        of_column[column] -= cheapest  # or they would climb for ever
    for row in range(n):
        most = np.int32(-_UNREACHED)
        for column in range(n):
            most = max(most, np.int32(table[row, column] - of_column[column]))
        matching.of_row[row], column = most, index(matching.column_of[row])
        if column >= 0 and table[row, column] - of_column[column] < most:
            matching.column_of[row] = matching.row_in[column] = -1
    for row in range(n):
        if matching.column_of[row] < 0:
            _match(matching, table, row)
    total = 0
    for row in range(n):
        total += table[row, matching.column_of[row]]
    return total


@piece
def _match(matching: Assignment, table: NDArray[np.int16], start: int) -> None:
    """Find the cheapest path of exchanges to a free column, by Dijkstra's method, and take it."""
    n, gap, done, row_in = len(table), matching.gap, matching.done, matching.row_in
    for column in range(n):
        gap[column], done[column] = _UNREACHED, 0
    reached_by, row, nearest, so_far = matching.reached_by, start, 0, 0
    while row >= 0:
        base, least = so_far + matching.of_row[row], _UNREACHED << 18
        for column in range(n):
            offer = base + matching.of_column[column] - table[row, column]
            reached_by[column] = row if offer < gap[column] else reached_by[column]
            gap[column] = min(gap[column], offer)
            # Gaps mostly tie, and then a free column ends the search at once.
            rank = (index(gap[column]) << 17) + ((row_in[column] >= 0) << 16) + column
            least = min(least, _UNREACHED << 18 if done[column] else rank)
        nearest = least & 0xFFFF
        row, so_far, done[nearest] = index(row_in[nearest]), index(gap[nearest]), 1
    matching.of_row[start] -= so_far
    for column in range(n):
        if done[column] and column != nearest:
            matching.of_column[column] += so_far - gap[column]
            matching.of_row[row_in[column]] -= so_far - gap[column]
    while nearest >= 0:
        row = index(reached_by[nearest])
        row_in[nearest], former = row, index(matching.column_of[row])
        matching.column_of[row], nearest = nearest, former
