"""Every chart of a report, in groups that share a size or a traffic entry."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from testbed.reports.charts import across, fronts, heat, within
from testbed.reports.charts.model import Chart, HeatMap
from testbed.reports.ranking import Comparison
from testbed.reports.study import grouped


class Group(NamedTuple):
    title: str
    charts: Sequence[Chart | HeatMap]


def by_comparison(comparisons: Sequence[Comparison]) -> list[Group]:
    groups = []
    for comparison in comparisons:
        charts: list[Chart | HeatMap] = [
            chart for kind in (fronts, within, heat) for chart in kind.charts(comparison)
        ]
        groups.append(Group(comparison.title, charts))
    return groups


def trends(comparisons: Sequence[Comparison]) -> list[Group]:
    """Along each sweep of a traffic key, then along the sizes."""
    groups = [Group(title, charts) for title, charts in across.sweeps(comparisons)]
    for (traffic, _), sizes in grouped(
        comparisons, lambda c: (c.first.traffic, c.first.probe)
    ).items():
        if len(sizes) > 1:
            groups.append(Group(f"{traffic}, by size", across.by_size(sizes)))
    return groups


def slug(title: str) -> str:
    return re.sub(r"[^\w.]+", "-", title.lower()).strip("-.").encode()[:120].decode(errors="ignore")
