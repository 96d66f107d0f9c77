"""How much work the parts of a guided search are, in moves drawn.

These are rough fits to timings, since the clock itself would keep runs from replaying.
"""

from typing import NamedTuple

from testbed import Problem


class Effort(NamedTuple):
    look: float
    score: float  # a move, but for the rows of distances that this works on
    row: float
    take: float
    step: float  # about as long as one of `anneal`
    survey: float


def effort_for(problem: Problem) -> Effort:
    n, hops = problem.n, problem.n**2 * ("throughput" in problem.objective)
    step = (1 + n / 64 + n**2 / 24_000) * (2 if "failure" in problem.objective else 1)
    return Effort(
        look=0.7 + n / 400,
        score=1.5 + n / 200 + hops / 1500,
        row=0.02 + n / 4000,
        take=n / 50 + hops / 70,
        step=step + hops / 6000,
        survey=12_000.0 + 25 * n,
    )
