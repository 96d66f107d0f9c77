"""How a policy's advice drafts a first design and then steers the shared walk."""

from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from testbed import Budget, Problem, search
from testbed.designers.anneal.guide import Cycle, Guide
from testbed.designers.anneal.opening import first_graph, first_odds, rough_cost
from testbed.designers.anneal.schedule import compile_mending, solve
from testbed.designers.gnn import screen
from testbed.designers.gnn.advice import Advice, Advisor, rule_of_thumb
from testbed.designers.gnn.survey import Survey, Surveyor
from testbed.search.compiling import Bools, Singles
from testbed.search.walk import Walk

DRAFTING_HEAT = 0.01
# In each draft. Many long links would do equally well, so that none is likely: they need luck.
_NOISE = 0, 0, 1, 0.75, 0.5, 0.25, 0, 0
_NOISY_HANDICAP = 1.03  # the search is slow to undo bad luck
_FIRST_COOLING, _FIRST_HEAT = 20, 0.03  # in draws for each pair of nodes, and as a heat
_SPREAD = 0.7  # the power that flattens the odds, so that unlikely links are still tried
_URGENCY = 50  # the most that a doomed link draws moves, beside an ordinary node
_STRANGERS = 0.05  # the share of new links that are no candidates


class ScreenedWalk(Walk):
    """A step is several draws, and costs about as much as one scored move."""

    logged: ClassVar[int] = 1

    def __init__(self, problem: Problem, first: Bools) -> None:
        super().__init__(problem, first)
        self.screen, self._draws = screen.screen_for(problem.n, self.logged), draws(problem)
        self._effort = problem.n / 30 * (4 if "failure" in problem.objective else 1)

    def take_steps(self, steps: int, heat: float, price: float) -> None:
        count = steps * self._draws
        screen.run(self.state, self.screen, count, heat, price, self.unit, self._effort)

    def follow(self, survey: Survey, advice: Advice[np.ndarray], through: Singles) -> None:
        n, (a, b), terms = len(through), survey.pairs.T, self.screen
        terms.through[:, :n], terms.overall[:], terms.link_terms[:] = through, advice.overall, 0
        terms.link_terms[a, b] = np.stack([advice.worth, advice.ease], 1)
        terms.node_terms[:] = np.stack([advice.rise, advice.doubt], 1)
        flips = _chance(advice.flips) ** _SPREAD
        odds, cut = np.zeros((n, n), np.float32), np.ones((n, n), np.float32)
        odds[a, b] = odds[b, a] = flips
        doomed = survey.present * _chance(-advice.belongs) ** 4
        cut[a, b] = cut[b, a] = np.where(survey.present, flips + doomed, 1)
        lively = odds.sum(1)
        odds += _STRANGERS * lively[:, None] / n
        # A link that surely has to go may need a rare chain of swaps, so begin many there.
        urgent = np.bincount(survey.pairs.ravel(), doomed.repeat(2), n)
        urgent *= min(_URGENCY, n / 2 / (urgent.sum() + 1e-9))
        self.steer(odds, cut=cut, focus=lively / lively.mean() + urgent + 0.25)

    def arrays(self) -> dict[str, NDArray[Any]]:
        names = "through", "link_terms", "node_terms", "overall", "bar"
        return super().arrays() | {name: getattr(self.screen, name) for name in names}


class PolicyGuide(Guide):
    """For one problem's sites, under any preference."""

    walks: ClassVar[type[ScreenedWalk]] = ScreenedWalk

    def __init__(self, problem: Problem, advisor: Advisor) -> None:
        self._surveyor, self._advisor = Surveyor(problem), advisor

    def start(self, problem: Problem) -> Bools:
        """Link what the policy expects a search to end with, and show it the result, by turns."""
        best = linked = first_graph(problem)
        lowest, rng = rough_cost(problem, best), np.random.default_rng(problem.seed % 2**64)
        limits = problem.k, problem.max_degree, problem.max_links
        sparing = not any(limits[1:]) or {"links", "cable"} & set(problem.objective)
        handicap = 1.0
        for draft, noise in enumerate(_NOISE):
            survey, advice, _ = self.consult(problem, linked, DRAFTING_HEAT, draft)
            links = round(_chance(advice.belongs).sum()) if sparing else None
            scores = advice.belongs + rng.logistic(0, noise, len(survey.pairs))
            linked = search.decode(survey.pairs, scores, problem.delays, *limits, links)
            handicap = _NOISY_HANDICAP if noise else handicap
            if (cost := handicap * rough_cost(problem, linked)) < lowest:
                best, lowest = linked, cost
        return best

    def walk(self, problem: Problem, first: Bools) -> Walk:
        walk = self.walks(problem, first)
        walk.steer(first_odds(problem), forget=True)
        return walk

    def cycle(self, problem: Problem, step: int) -> Cycle:
        """One slow cooling, which a short budget cuts short; after that, those of `anneal`."""
        end = _FIRST_COOLING * problem.n**2 / draws(problem)
        if step >= end or problem.pareto:
            return super().cycle(problem, step)
        # The more nodes, the fewer draws each will get, and the less heat it can recover from.
        return Cycle(0, end, _FIRST_HEAT * min(1, 128 / problem.n) ** 0.5)

    def advise(self, problem: Problem, walk: Walk, step: int, progress: float) -> int | None:
        assert isinstance(walk, ScreenedWalk)
        heat = replace(self.cycle(problem, step), begin=0, end=1).heat(progress)
        followed = dict(zip(search.OBJECTIVES, walk.state.weights.tolist(), strict=True))
        aim = replace(problem, objective=followed)
        walk.follow(*self.consult(aim, walk.linked, heat, step, walk.distances()))
        return patience(problem, step)

    def consult(
        self, problem: Problem, linked: Bools, heat: float, turn: int, table: Singles | None = None
    ) -> tuple[Survey, Advice[np.ndarray], Singles]:
        seed = (problem.seed * 2**32 + turn) % 2**64
        survey, through = self._surveyor.survey(problem, linked, heat, seed, table)
        return survey, self._advisor(survey), through


def draws(problem: Problem) -> int:
    """In one step."""
    return max(1, problem.n // 48)


def patience(problem: Problem, step: int) -> int:
    """The steps until the next survey: few while the graph changes fast."""
    longest = (20_000 + 100 * problem.n) // draws(problem)
    return min(longest // (4 if "failure" in problem.objective else 1), 500 + step // 4)


def compile_for(problem: Problem) -> None:
    """So that a first run does not spend its seconds on that."""
    _compile(frozenset(problem.objective) & {"failure", "throughput"})
    if problem.max_changes is not None:
        compile_mending()


@cache
def _compile(costly: frozenset[str]) -> None:
    objective = dict.fromkeys({"delay", *costly}, 1 / (1 + len(costly)))
    problem = Problem(1 - np.eye(5), 1 - np.eye(5), max_links=6, steps=200, objective=objective)
    solve(problem, PolicyGuide(problem, rule_of_thumb), Budget(problem))


def _chance(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -20, 20))))
