"""The way in for `anneal`, and for designers that guide its search."""

from contextlib import suppress
from functools import cache

import networkx as nx
import numpy as np

from testbed import Budget, Design, InputError, Problem, search
from testbed.designers.anneal.annealing import Annealing
from testbed.designers.anneal.guide import Guide
from testbed.designers.anneal.sweep import Sweep
from testbed.search.mending import mended_start

_ONES = 1 - np.eye(5)


def solve(problem: Problem, guide: Guide, budget: Budget | None = None) -> Design | list[Design]:
    """Pass a budget to count time spent before this call; compiling is then up to the caller."""
    if budget is None:
        compile_for(problem)
    kind = Sweep if problem.pareto else Annealing
    return kind(problem, guide, budget or Budget(problem)).finish()


def compile_for(problem: Problem) -> None:
    """So that a first run does not spend its seconds on that."""
    _compile_walk(*(name for name in ("failure", "throughput") if name in problem.objective))
    if problem.max_changes is not None:
        compile_mending()


@cache
def compile_mending() -> None:
    with suppress(InputError):
        mended_start(Problem(_ONES, _ONES, start=nx.path_graph(5), max_changes=0))


@cache
def _compile_walk(*costly: str) -> None:
    objective = dict.fromkeys(["delay", *costly], 1 / (1 + len(costly)))
    problem = Problem(_ONES, _ONES, max_links=6, steps=200, objective=objective)
    Annealing(problem, Guide(), Budget(problem)).finish()
    graph = search.graph_of(search.harary(5, 2))
    search.can_remove(graph, 0, 1, 2)
    search.flip(graph, 0, 1)
