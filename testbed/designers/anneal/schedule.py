"""Cooling cycles that grow, so that any budget is well used and a timed run can be replayed.

The temperature depends on the steps taken alone. When 70% of the budget is gone, the run fixes its
last step at 1.4 times the steps so far and bends the schedule to end there. A replay, which is
told that last step, finds the same turning point.
"""

from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from testbed import Budget, Design, Problem, search
from testbed.designers.anneal.walk import Walk
from testbed.designers.learning import checkpoint

_TURN = 0.7
_OVERTIME = 1.1  # of `seconds`, should the machine slow down after the turn
_POLISH = 0.96  # the progress at which a cycle goes back to the best graph and stops climbing
_STILL = 1e-7
_CHECKPOINT_SECONDS = 10.0


@dataclass(frozen=True)
class _Cycle:
    begin: float
    end: float
    hottest: float

    @classmethod
    def at(cls, step: int, n: int) -> "_Cycle":
        """Twice as long as all before it, up to a length beyond which fresh starts do better."""
        length = min(max(2 * step, 20 * n), 10 * n**3 + 10_000)
        return cls(step, step + length, min(0.2, 0.04 * (length / n**2) ** 0.25))

    def progress(self, step: int) -> float:
        return (step - self.begin) / (self.end - self.begin)

    def ending_by(self, last: int, step: int) -> "_Cycle":
        """The same from `step` on, but faster if it would not be over in time."""
        if self.end <= last:
            return self
        return replace(self, begin=last - (last - step) / (1 - self.progress(step)), end=last)

    def heat(self, step: int) -> float:
        heats = np.minimum(self.hottest, [np.inf, 0.06, 0.015, 0.002])
        return float(np.exp(np.interp(self.progress(step), [0, 0.1, 0.65, _POLISH], np.log(heats))))


@dataclass
class _Position:
    """Where a run stands in its schedule."""

    cycle: _Cycle
    last: int | None = None  # the last step, once that is fixed
    polishing: bool = False
    unrecorded: bool = False  # the walk has a better graph than the budget has heard of
    next_record: int = 0


class Annealing:
    def __init__(self, problem: Problem) -> None:
        _compile()
        self._problem, self._budget, self._walk = problem, Budget(problem), Walk(problem)
        self._seconds = self._budget.max_seconds
        self._at = _Position(_Cycle.at(0, problem.n))
        self._best, delay_ms, links = self._walk.best_design()
        self._budget.record(delay_ms, links)

    def finish(self) -> Design:
        budget, folder = self._budget, self._problem.checkpoints
        path = folder and folder / "anneal.npz"
        if path and path.exists():
            self._resume(path)
        saved_at = budget.seconds
        while self._advance():
            if path and budget.seconds >= saved_at + _CHECKPOINT_SECONDS:
                header = {"budget": budget.state(), "at": asdict(self._at)}
                checkpoint.save(path, header, self._walk.arrays() | {"best": self._best})
                saved_at = budget.seconds
        design = budget.design(search.to_networkx(self._best))
        return design if budget.steps == self._at.last else replace(design, steps=None)

    def _advance(self) -> bool:
        """Take one batch of steps; False when there are none left."""
        at, budget, step, n = self._at, self._budget, self._budget.steps, self._problem.n
        if step >= at.cycle.end:
            at.cycle, at.polishing = _Cycle.at(step, n), False
        at.last = at.last or _last_step(budget)
        if at.last:
            budget.max_steps = at.last
            budget.max_seconds = self._seconds and self._seconds * _OVERTIME
            at.cycle = at.cycle.ending_by(at.last, step) if step < at.last else at.cycle
        # Batches last milliseconds, and are small beside the run so far.
        steps = budget.take(max(10, min(step // 100, 5000, 10**7 // n**2)))
        if steps and not at.polishing and at.cycle.progress(step) >= _POLISH:
            at.polishing = True
            self._walk.return_to_best()
        heat = _STILL if at.polishing else at.cycle.heat(step)
        # Without a price, idle links would pile up wherever no budget holds them back.
        price = heat * (12 if at.polishing else 5 if self._problem.max_links is None else 0)
        at.unrecorded |= self._walk.run(steps, heat, price)
        if at.unrecorded and (step >= at.next_record or not steps):  # a true score costs 500 steps
            at.unrecorded, at.next_record = False, step + min(step, 20_000)
            found, delay_ms, links = self._walk.best_design()
            self._best = found if budget.record(delay_ms, links) else self._best
        return steps > 0

    def _resume(self, path: Path) -> None:
        with checkpoint.reading(path) as (header, stored):
            checkpoint.fill(self._walk.arrays() | {"best": self._best}, stored)
            self._walk.reload()
            self._budget.restore(header["budget"])
            self._at = _Position(**header["at"] | {"cycle": _Cycle(**header["at"]["cycle"])})


def _last_step(budget: Budget) -> int | None:
    """None until the turning point."""
    planned = budget.steps * 7 // 5
    if budget.max_steps is not None and planned >= budget.max_steps:
        return budget.max_steps
    late = budget.max_seconds is not None and budget.seconds >= _TURN * budget.max_seconds
    return planned if late and planned else None


@cache
def _compile() -> None:
    """So that a first run does not spend its seconds on that."""
    walk = Walk(Problem(1 - np.eye(4), 1 - np.eye(4)))
    walk.run(10, 1.0, 0.0)
    walk.return_to_best()
    search.to_networkx(walk.best_design()[0])
