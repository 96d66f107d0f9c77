"""Which topologies are compared with which, and in what order they finish."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from testbed.reports import stats
from testbed.reports.entry import Entry
from testbed.reports.measures import MEASURES, counted
from testbed.reports.study import Study, grouped

LOSS_ALLOWANCE = 1.0  # percentage points over the least loss, past which delay cannot rank first
RESOLUTION = 1e-3  # relative differences below this are ties


class Comparison:
    """The topologies of one size under one traffic entry. `entries` are in finishing order."""

    def __init__(self, nodes: int, entries: Sequence[Entry]) -> None:
        self.nodes = nodes
        self.listed = entries  # in the campaign's order
        self.first = next((entry for entry in entries if entry.used), entries[0]).first
        self.measure = "throughput_mbps" if self.first.bulk else "mean_ms"
        self.unit = MEASURES[self.measure].unit
        self._differences = self._test([entry for entry in entries if entry.sound])
        eligible = [entry for entry in entries if self._complete(entry)]
        self.lossy = self._lossy(eligible)
        self.ranks: dict[Entry, int] = {}
        self._rank([entry for entry in eligible if entry not in self.lossy])
        self._rank_by_loss()
        self.entries = [*self.ranks, *(entry for entry in entries if entry not in self.ranks)]

    @property
    def title(self) -> str:
        sizes = sorted({entry.first.nodes for entry in self.listed})
        span = f"{sizes[0]} to " * (len(sizes) > 1)
        return f"{self.first.traffic}, {span}{counted(sizes[-1], 'node')}"

    @property
    def delay(self) -> str:
        """What a delay means under this traffic."""
        return "round-trip delay" if self.first.round_trip else "one-way delay"

    @property
    def quantity(self) -> str:
        return "throughput per flow" if self.first.bulk else f"mean {self.delay}"

    @property
    def leaders(self) -> list[Entry]:
        return [entry for entry, rank in self.ranks.items() if rank == 1]

    def tied(self, entry: Entry) -> bool:
        return list(self.ranks.values()).count(self.ranks.get(entry, 0)) > 1

    def baseline(self, name: str | None = None) -> Entry | None:
        """The sound topology of that name, else the campaign's first sound one."""
        sound = [entry for entry in self.listed if entry.sound]
        named = [entry for entry in sound if name in (entry.label, entry.first.topology)]
        return next(iter(named or sound), None)

    def difference(self, entry: Entry, other: Entry) -> stats.Difference:
        """Its `p` is corrected over all pairs, so it holds whichever baseline is chosen later."""
        return self._differences.get((entry, other), stats.Difference(math.nan))

    def negligible(self, entry: Entry, other: Entry) -> bool:
        """Whether the emulator itself could have made the difference."""
        floor = RESOLUTION * max(entry.mean(self.measure), other.mean(self.measure))
        if not self.first.bulk:
            floor = max(floor, entry.emulator_error_ms + other.emulator_error_ms)
        return abs(self.difference(entry, other).mean) <= floor

    def beats(self, entry: Entry, other: Entry) -> bool:
        """By the test; or, where nothing varied and so there is none, as observed."""
        difference = self.difference(entry, other)
        ahead = difference.mean > 0 if self.first.bulk else difference.mean < 0
        return ahead and not self.negligible(entry, other) and not difference.p >= stats.ALPHA

    def _test(self, entries: list[Entry]) -> dict[tuple[Entry, Entry], stats.Difference]:
        raw = {(a, b): a.less(b, self.measure) for a, b in combinations(entries, 2)}
        corrected = stats.holm(np.array([difference.p for difference in raw.values()]))
        both_ways = {}
        for ((a, b), (mean, margin, effect, _)), p in zip(raw.items(), corrected, strict=True):
            both_ways[a, b] = stats.Difference(mean, margin, effect, float(p))
            both_ways[b, a] = stats.Difference(-mean, margin, -effect, float(p))
        return both_ways

    def _complete(self, entry: Entry) -> bool:
        """A topology that lacks a repetition which others have may have skipped the hard one."""
        rivals = (other for other in self.listed if other.first.run is entry.first.run)
        needed = {trial.repetition for other in rivals for trial in other.sound}
        if not entry.sound or not entry.mean("silent_flows") < entry.mean("flows"):
            return False
        if not entry.first.varied:  # one measurement stands for all its repetitions
            needed &= {trial.repetition for trial in entry.trials}
        return needed == {trial.repetition for trial in entry.sound}

    def _lossy(self, entries: list[Entry]) -> list[Entry]:
        """Those whose delay may be low only because their slow packets never arrived."""
        if self.first.bulk or not entries:
            return []
        best = min(entries, key=lambda entry: entry.mean("loss_pct"))

        def silent(entry: Entry) -> float:
            return entry.mean("silent_flows") / entry.mean("flows")

        return [
            entry
            for entry in entries
            if entry.mean("loss_pct") > best.mean("loss_pct") + LOSS_ALLOWANCE
            or silent(entry) > silent(best) * (1 + RESOLUTION)
        ]

    def _rank(self, entries: list[Entry]) -> None:
        """In the order of the means, a rank is shared up to the first that another beats."""
        left = sorted(entries, key=lambda entry: entry.mean(self.measure), reverse=self.first.bulk)
        while left:
            beaten = (at for at, e in enumerate(left) if any(self.beats(one, e) for one in left))
            # Runs of unequal length can beat each other in a circle, the first included.
            level = left[: next(beaten, 0) or None]
            self.ranks |= dict.fromkeys(level, len(self.ranks) + 1)
            left = [entry for entry in left if entry not in level]

    def _rank_by_loss(self) -> None:
        left = sorted(self.lossy, key=lambda entry: entry.mean("loss_pct"))
        while left:
            most = left[0].mean("loss_pct") + LOSS_ALLOWANCE
            self._rank([entry for entry in left if not entry.mean("loss_pct") > most])
            left = [entry for entry in left if entry not in self.ranks]


def compare(study: Study) -> list[Comparison]:
    """A topology that sizes itself is ranked with those of the nearest planned size."""
    entries = grouped(study.trials, lambda t: (t.label, t.size, t.traffic, t.probe)).values()
    sizes = sorted({trial.size for trial in study.trials if trial.size is not None})

    def place(entry: Entry) -> tuple[int, str, str]:
        trial = entry.first
        nearest = min(sizes, key=lambda size: abs(size - (trial.size or trial.nodes)), default=0)
        return nearest, trial.traffic, trial.probe

    groups = grouped(map(Entry, entries), place)
    return [
        Comparison(key[0] or max(entry.first.nodes for entry in groups[key]), groups[key])
        for key in sorted(groups, key=lambda key: key[0])
    ]
