"""The throughput upper bound of Namyar et al. (SIGCOMM 2021), for a fixed graph of any size."""

import numpy as np
from numpy.typing import NDArray

from testbed.search import sparse

_ROWS_AT_ONCE = 64


def throughput_bound(
    start: NDArray[np.int32], head: NDArray[np.int32], hosts: NDArray[np.int64], exact: bool = True
) -> float:
    """All link capacity over that which the longest permutation of the hosts uses.

    The graph is connected, and its arcs are as in `sparse`. Unless `exact`, each node sends to the
    farthest one still free. That takes little time and memory, and gives a looser true bound.
    """
    hosted, hop = np.flatnonzero(hosts).astype(np.int32), np.ones(len(head))
    rows = (
        row
        for first in range(0, len(hosted), _ROWS_AT_ONCE)
        for row in sparse.path_lengths(start, head, hop, hosted[first : first + _ROWS_AT_ONCE])
    )
    loads = (
        hops[hosted] * np.minimum(count, hosts[hosted])
        for hops, count in zip(rows, hosts[hosted], strict=True)
    )
    if exact:
        from scipy.optimize import linear_sum_assignment

        table = np.array(list(loads))
        return float(len(head) / table[linear_sum_assignment(table, maximize=True)].sum())
    total, free = 0.0, np.ones(len(hosted), np.bool_)
    for row in loads:
        partner = np.where(free, row, -1).argmax()
        total, free[partner] = total + row[partner], False
    return float(len(head) / total)
