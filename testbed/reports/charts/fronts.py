"""A designer's Pareto front: the delay that it predicts beside the delay that was measured."""

from collections.abc import Iterator
from statistics import fmean

from testbed.reports.charts.model import Chart, Series, series_of
from testbed.reports.charts.within import WHISKERS, naming
from testbed.reports.entry import Entry
from testbed.reports.ranking import Comparison
from testbed.reports.study import grouped

OBJECTIVES = {
    "delay": "Predicted one-way delay (ms)",
    "links": "Links",
    "cable": "Cable (ms of link delay)",
    "throughput": "Predicted throughput bound",
    "failure": "Predicted delay after the worst failure (ms)",
}


def charts(comparison: Comparison) -> Iterator[Chart]:
    """One for each front and each of its objectives other than delay."""
    points = [entry for entry in comparison.listed if entry.first.front and entry.used]
    fronts = grouped(points, lambda entry: (entry.first.front, entry.first.run))
    for (front, _), entries in () if comparison.first.bulk else fronts.items():
        assert entries[0].first.network
        for objective in entries[0].first.network.values:
            if objective != "delay":
                yield _chart(comparison, front, entries, objective)


def _chart(comparison: Comparison, front: str, entries: list[Entry], objective: str) -> Chart:
    def place(entry: Entry) -> float:
        return fmean(trial.network.values[objective] for trial in entry.used if trial.network)

    entries = sorted(entries, key=place)
    predicted = [entry.mean("predicted_ms") for entry in entries]
    series = [Series("Predicted", list(map(place, entries)), predicted)]
    series += [
        series_of(entry, [place(entry)], [entry.mean("mean_ms")], [entry.margin("mean_ms")])
        for entry in entries
    ]
    note = (
        "The line is the delay that each design predicts for this traffic, and the coloured points "
        f"are measured. {WHISKERS}"
    )
    title, label = f"The front of {front}: predicted and measured", naming(comparison, "mean_ms")[1]
    name = f"front-{front}-{objective}"
    return Chart(name, title, note, OBJECTIVES[objective], label, series, from_zero=False)
