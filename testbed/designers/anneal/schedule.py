"""Cooling cycles that grow, so that any budget is well used and a timed run can be replayed.

The temperature depends on the steps taken alone. When 70% of the budget is gone, the run fixes its
last step at 1.4 times the steps so far and bends the schedule to end there. A replay, which is
told that last step, finds the same turning point.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from testbed import Budget, Design, Problem, search
from testbed.designers.anneal.walk import Walk

_TURN = 0.7
_OVERTIME = 1.1  # of `seconds`, should the machine slow down after the turn
_POLISH = 0.96  # the progress at which a cycle goes back to the best graph and stops climbing
_STILL = 1e-7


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


def anneal(problem: Problem) -> Design:
    _compile()
    budget, walk, n = Budget(problem), Walk(problem), problem.n
    best, delay_ms, links = walk.best_design()
    budget.record(delay_ms, links)
    seconds, last = budget.max_seconds, None
    cycle, polishing, unrecorded, next_record = _Cycle.at(0, n), False, False, 0
    while True:
        step = budget.steps
        if last is None and (last := _last_step(budget)) is not None:
            budget.max_steps, budget.max_seconds = last, seconds and seconds * _OVERTIME
        if step >= cycle.end:
            cycle, polishing = _Cycle.at(step, n), False
        if last is not None and step < last:
            cycle = cycle.ending_by(last, step)
        # Batches last milliseconds, and are small beside the run so far.
        steps = budget.take(max(10, min(step // 100, 5000, 10**7 // n**2)))
        if steps and not polishing and cycle.progress(step) >= _POLISH:
            polishing = True
            walk.return_to_best()
        heat = _STILL if polishing else cycle.heat(step)
        # Without a price, idle links would pile up wherever no budget holds them back.
        price = heat * (12 if polishing else 5 if problem.max_links is None else 0)
        unrecorded |= walk.run(steps, heat, price)
        if unrecorded and (step >= next_record or not steps):  # a true score costs 500 steps
            unrecorded, next_record = False, step + min(step, 20_000)
            found, delay_ms, links = walk.best_design()
            best = found if budget.record(delay_ms, links) else best
        if not steps:
            design = budget.design(search.to_networkx(best))
            return design if step == last else replace(design, steps=None)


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
