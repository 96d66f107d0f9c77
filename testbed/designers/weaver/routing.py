"""The one operation of rules that is not arithmetic: the quickest path with bandwidth to spare."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from testbed.designers.weaver.layout import ABSTRACT, SOURCE, TARGET, TOLERANCE, Row


def sending_ms(frame: int, mbps: float) -> float:
    """The time to put so many bytes on a link."""
    return frame * 8 / 1000 / mbps if mbps else math.inf if frame else 0.0


def quickest(
    rows: Sequence[Row],
    links: Iterable[int],
    ends: tuple[int, int],
    bandwidth: float,
    frame: int,
    columns: tuple[int, ...],
) -> tuple[float, tuple[int, ...]]:
    """The delay and the path (component, link, component, ...), or infinity and no path."""
    delay_column, rate_column, free_column = columns
    neighbours = defaultdict(list)
    for link in links:
        row = rows[link]
        if row[free_column] + TOLERANCE >= bandwidth and not row[ABSTRACT]:
            neighbours[row[SOURCE]].append((link, row[TARGET]))
            neighbours[row[TARGET]].append((link, row[SOURCE]))
    frontier: list[tuple[float, tuple[int, ...]]] = [(0.0, ends[:1])]
    reached = {0}
    while frontier:
        delay, path = heapq.heappop(frontier)
        if (here := path[-1]) in reached:
            continue
        if here == ends[1]:
            return round(delay, 9), path
        reached.add(here)
        for link, there in neighbours[here]:
            if there not in reached:
                hop = rows[link][delay_column] + sending_ms(frame, rows[link][rate_column])
                heapq.heappush(frontier, (delay + hop, (*path, link, there)))
    return math.inf, ()
