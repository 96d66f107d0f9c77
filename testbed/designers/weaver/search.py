"""The backtracking search, and the guides that need no training."""

import heapq
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

from testbed.designers.weaver.configuration import Configuration, describe
from testbed.designers.weaver.requirement import Requirement
from testbed.designers.weaver.state import State, expand, start

MAX_STEPS = 20_000

Finish = Callable[[Configuration], Configuration | None]


class Guide(Protocol):
    """Scores two or more candidates of one state. The highest is taken first."""

    @property
    def best_first(self) -> bool:
        """Whether to take the best of all the open candidates, and not of the latest only."""

    def __call__(self, candidates: Sequence[State]) -> Sequence[float]: ...


class Cheapest:
    best_first = False

    def __call__(self, candidates: Sequence[State]) -> Sequence[float]:
        return [-candidate.cost for candidate in candidates]


class Random:
    best_first = False

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed).random

    def __call__(self, candidates: Sequence[State]) -> Sequence[float]:
        return [self._random() for _ in candidates]


@dataclass(frozen=True)
class Result:
    outcome: Literal["solved", "exhausted", "budget"]
    steps: int  # the rules applied, forced and undone ones included
    repeats: int  # the candidates passed over because they had been seen
    state: State | None = None
    dead_end: State | None = None  # the one with the least left to refine
    finished: Configuration | None = None

    @cached_property
    def configuration(self) -> Configuration | None:
        return self.finished or (describe(self.state) if self.state else None)


def search(
    requirement: Requirement,
    guide: Guide | None = None,
    *,
    max_steps: int = MAX_STEPS,
    finish: Finish | None = None,
    stop: Callable[[], bool] | None = None,
) -> Result:
    """Applies rules until nothing is abstract, all is tried, or the steps or the time run out.

    `finish` has the last word on each concrete configuration: it returns it, perhaps changed, or
    None to make the search go on. `stop` is asked before every step.
    """
    guide = guide or Cheapest()
    # A heap by (depth or 0, score), so that depth-first search is the same loop as best-first.
    frontier: list[tuple[int, float, int, State]] = []
    seen: dict[int, float] = {}
    steps, repeats, offered = -1, 0, 0
    dead_end: State | None = None
    candidates = [start(requirement)]
    while candidates or frontier:
        if len(candidates) > 1:
            level = 0 if guide.best_first else -candidates[0].depth
            for score, candidate in zip(guide(candidates), candidates, strict=True):
                offered += 1
                heapq.heappush(frontier, (level, -score, offered, candidate))
        state = candidates[0] if len(candidates) == 1 else heapq.heappop(frontier)[-1]
        candidates = []
        # A design met again for less may now fit the budget, so it is tried again.
        if (key := state.key) in seen and seen[key] <= state.cost + 1e-9:
            repeats += 1
            continue
        if steps >= max_steps or (stop and stop()):
            return Result("budget", max(steps, 0), repeats, dead_end=dead_end)
        seen[key] = state.cost
        steps += 1
        if state.solved:
            finished = finish(describe(state)) if finish else None
            if finished or not finish:
                return Result("solved", steps, repeats, state, dead_end, finished)
        candidates = expand(state)
        if not candidates and (not dead_end or _distance(state) <= _distance(dead_end)):
            dead_end = state
    return Result("exhausted", steps, repeats, dead_end=dead_end)


def _distance(state: State) -> tuple[int, int]:
    return len(state.agenda), state.depth
