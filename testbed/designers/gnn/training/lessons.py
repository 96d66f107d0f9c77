"""Searches that the policy guides, and what each of its surveys should have foretold."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from testbed import Budget, Problem, search
from testbed.designers.anneal.guide import Cycle
from testbed.designers.anneal.schedule import solve
from testbed.designers.gnn.advice import Advice, Advisor
from testbed.designers.gnn.guide import DRAFTING_HEAT, PolicyGuide, ScreenedWalk, draws
from testbed.designers.gnn.screen import Log
from testbed.designers.gnn.survey import Survey
from testbed.search.chance import uniform
from testbed.search.compiling import Bools, Singles
from testbed.search.walk import Walk

_DRAWS_PER_NODE = 700
_SURVEYS = 8  # in one search
_MOVES = 300  # kept for each survey
_UNSCREENED = 25  # one step in so many, or the policy would never learn of moves that it turns down


class Lesson(NamedTuple):
    survey: Survey
    belongs: Bools  # for each pair: it is in the design that the search ended with
    flipped: Bools | None  # a move flipped it before the next survey
    moves: Log | None  # some that were scored by then, with `pairs` as places in the survey's


def lessons_from(problem: Problem, advisor: Advisor, hottest: float) -> list[Lesson]:
    """Draft a design, and improve on it by one cooling."""
    effort = _DRAWS_PER_NODE * problem.n // (4 if "failure" in problem.objective else 1)
    problem = replace(problem, steps=effort // draws(problem))
    student = _Student(problem, advisor, hottest)
    design = solve(problem, student, Budget(problem))
    assert not isinstance(design, list)
    final, rng = search.link_matrix(problem.n, design.graph.edges()), np.random.default_rng(0)
    return [sitting.lesson(final, rng) for sitting in student.sittings]


@dataclass
class _Sitting:
    survey: Survey
    logs: list[Log]

    def lesson(self, final: Bools, rng: np.random.Generator) -> Lesson:
        pairs = self.survey.pairs.T
        if not sum(len(log.taken) for log in self.logs):
            return Lesson(self.survey, final[*pairs], None, None)
        log = Log(*map(np.concatenate, zip(*self.logs, strict=True)))
        # Pairs that are no candidates share the place after the last.
        count = pairs.shape[1]
        place = np.full(final.shape, count, np.int32)
        place[*pairs] = np.arange(count)
        log = log._replace(pairs=np.where(log.pairs[..., 0] < 0, -1, place[*log.pairs.T].T))
        flipped = np.isin(np.arange(count), log.pairs[log.taken])
        kept = rng.permutation(len(log.taken))[:_MOVES]
        return Lesson(self.survey, final[*pairs], flipped, Log._make(part[kept] for part in log))


class _LoggedWalk(ScreenedWalk):
    logged = 5000
    logs: list[Log]

    def take_steps(self, steps: int, heat: float, price: float) -> None:
        log, overall = self.screen.log, self.screen.overall
        log.written[0] = 0
        unscreened, level = int(steps / _UNSCREENED + uniform(self.mover.chance)), overall[0]
        super().take_steps(steps - unscreened, heat, price)
        overall[0] = np.inf
        super().take_steps(unscreened, heat, price)
        overall[0] = level
        count = min(log.written[0], self.logged - 1)
        self.logs.append(Log._make([np.arange(count), *(part[:count].copy() for part in log[1:])]))


class _Student(PolicyGuide):
    walks = _LoggedWalk

    def __init__(self, problem: Problem, advisor: Advisor, hottest: float) -> None:
        super().__init__(problem, advisor)
        self.sittings: list[_Sitting] = []
        self._hottest = hottest

    def cycle(self, problem: Problem, step: int) -> Cycle:
        return Cycle(0, problem.steps or 1, self._hottest)

    def advise(self, problem: Problem, walk: Walk, step: int, progress: float) -> int:
        assert isinstance(walk, _LoggedWalk)
        if not step:
            # Drafts are taught the nearest good design, which only a cool search finds.
            cool = self._hottest <= 2 * DRAFTING_HEAT
            self.sittings = self.sittings[:2] + self.sittings[3::2] if cool else []
        super().advise(problem, walk, step, progress)
        walk.logs = self.sittings[-1].logs
        return min((problem.steps or 0) // _SURVEYS, 20 * problem.n // draws(problem) + 2 * step)

    def consult(
        self, problem: Problem, linked: Bools, heat: float, turn: int, table: Singles | None = None
    ) -> tuple[Survey, Advice[np.ndarray], Singles]:
        found = super().consult(problem, linked, heat, turn, table)
        self.sittings.append(_Sitting(found[0], []))
        return found
