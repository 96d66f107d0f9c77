"""One topology at one size under one traffic entry, over its repetitions."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from testbed.reports import stats
from testbed.reports.study import OUTCOMES, Trial


class Entry:
    def __init__(self, trials: Sequence[Trial]) -> None:
        self.trials = trials
        self.sound = [trial for trial in trials if trial.sound]
        # Unfaithful numbers are never mixed with sound ones; alone, they are shown and marked.
        self.used = self.sound or [trial for trial in trials if trial.flows is not None]
        self.first = (self.used or trials)[0]
        self.label = self.first.label
        self.fidelity = max((trial.outcome for trial in trials), key=OUTCOMES.index)
        self._means: dict[str, float] = {}

    @cached_property
    def mark(self) -> str:
        """What must be said wherever this entry's numbers appear; empty if all is sound."""
        faults = Counter(trial.outcome for trial in self.trials if not trial.sound)
        total = len(self.trials)
        return ", ".join(
            fault if times == total else f"{times} of {total} {fault}"
            for fault, times in faults.items()
        )

    @property
    def marked_label(self) -> str:
        return f"{self.label} ({self.mark})" if self.mark else self.label

    @property
    def drawn(self) -> bool:
        """Whether another repetition could differ. A run of only one does not record that."""
        return bool(self.first.varied) or self.first.run.campaign.get("repetitions") == 1

    def by_repetition(self, measure: str) -> dict[int, float]:
        values = {trial.repetition: trial.values[measure] for trial in self.used or self.trials}
        return {key: value for key, value in values.items() if not math.isnan(value)}

    def mean(self, measure: str) -> float:
        if measure not in self._means:
            values = self.by_repetition(measure).values()
            self._means[measure] = math.fsum(values) / len(values) if values else math.nan
        return self._means[measure]

    def sample(self, measure: str) -> stats.Sample:
        """The independent values. Plain repeats of one experiment count as one."""
        values = list(self.by_repetition(measure).values())
        return np.array(values if self.first.varied else [self.mean(measure)] * bool(values))

    def margin(self, measure: str) -> float:
        return stats.margin(self.sample(measure))

    @cached_property
    def emulator_error_ms(self) -> float:
        """How far from its prediction the mean lay where no queue or fault was at work."""
        errors = [
            abs(trial.values["mean_ms"] - trial.values["predicted_ms"])
            for trial in self.sound
            if trial.outcome == "ok"
        ]
        return float(np.nan_to_num(errors).mean()) if errors else 0.0

    def less(self, other: "Entry", measure: str) -> stats.Difference:
        """Repetitions are paired where they were drawn from the same campaign seed."""
        mine, theirs = self.by_repetition(measure), other.by_repetition(measure)
        if not (mine and theirs):
            return stats.Difference(math.nan)
        if self.drawn and other.drawn and self.first.run.seed == other.first.run.seed:
            shared = [key for key in mine if key in theirs]
            return stats.paired(*(np.array([side[k] for k in shared]) for side in (mine, theirs)))
        samples = self.sample(measure), other.sample(measure)
        if any(e.drawn and len(s) < 2 for e, s in zip((self, other), samples, strict=True)):
            return stats.Difference(self.mean(measure) - other.mean(measure))  # one random draw
        return stats.welch(*samples)
