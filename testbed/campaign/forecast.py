"""What is left to do of a campaign, and how long that should take."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from testbed.campaign.entries import DesignerEntry
from testbed.campaign.planning import Plan
from testbed.campaign.trials import Job, Trial, measuring_seconds
from testbed.design.budget import DEFAULT_SECONDS
from testbed.results.folder import StoredTrial, find_trials
from testbed.results.record import SOUND

_DESIGNER_START_SECONDS = 3.0


class Cost(NamedTuple):
    """Estimated seconds of one core."""

    designing: float
    measuring: float


@dataclass(frozen=True)
class Backlog:
    pending: dict[Job, list[Trial]]  # in the order to run them
    measured: dict[str, StoredTrial]  # a trial that has the graph, by `Job.network`
    costs: dict[Job, Cost]

    @property
    def trials(self) -> int:
        return sum(map(len, self.pending.values()))

    def seconds(self, slots: int) -> float:
        totals = list(map(sum, self.costs.values()))
        return max([sum(totals) / slots, *totals])


def backlog_of(plan: Plan, jobs: list[Job], out: Path, virtual_time: bool) -> Backlog:
    """Whatever has no sound result in `out`, which is only read."""
    stored = find_trials(out, [trial.plan for job in jobs for trial in job.trials])
    pending: dict[Job, list[Trial]] = {}
    measured, costs = {}, {}
    for job in jobs:
        found = [stored[trial.plan.folder] for trial in job.trials]
        for trial, old in zip(job.trials, found, strict=True):
            if old.measured:
                measured[job.network] = old
            if old.outcome not in SOUND:
                pending.setdefault(job, []).append(trial)
    made = {job.design for job in jobs if job.network in measured and not job.subject.front}
    for job, trials in pending.items():
        designing = 0 if job.design in made else _designing_seconds(job)
        costs[job] = Cost(designing, measuring_seconds(plan, job, trials, virtual_time))
        made.add(job.design)
    # Whole repetitions first, so that a broken-off run still compares; in each, the longest first.
    order = sorted(pending, key=lambda job: (job.repetition, -sum(costs[job])))
    return Backlog({job: pending[job] for job in order}, measured, costs)


def spoken(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _designing_seconds(job: Job) -> float:
    if not isinstance(entry := job.subject.entry, DesignerEntry):
        return 0
    return _DESIGNER_START_SECONDS + (entry.seconds or DEFAULT_SECONDS)
