"""One call of HiGHS within a budget, where each solve and each branch is a step."""

import warnings
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

from testbed import Budget
from testbed.designers.exact.model import Model
from testbed.search.compiling import Floats

_OPTIMAL = 0
_MOST_NODES = 2**31 - 1
_MARGIN = 0.1  # keeps the known design inside the search
_PROGRESS_INTERVAL = 0.2


class Answer(NamedTuple):
    bound: float  # no solution costs less
    solution: Floats | None
    optimal: bool


def solve(model: Model, costs: Floats, known: float, whole: bool, budget: Budget) -> Answer:
    """Minimise `costs`, of which `known` is attainable. Unless `whole`, links may be fractions."""
    options = {"mip_rel_gap": 0.0}
    if whole:
        options["objective_bound"] = known + _MARGIN
    if budget.max_seconds is not None:
        options["time_limit"] = max(budget.max_seconds - budget.seconds, 0.0)
    if budget.max_steps is not None:
        options["node_limit"] = min(budget.max_steps - budget.steps, _MOST_NODES)
    with warnings.catch_warnings(), ThreadPoolExecutor(1) as pool:
        warnings.filterwarnings("ignore", "Unrecognized options")  # scipy passes them on
        solving = pool.submit(model.solve, costs, whole, options)
        while not wait([solving], _PROGRESS_INTERVAL).done:
            budget.take(0)  # reports progress
    result = solving.result()

    optimal = result.status == _OPTIMAL
    bound = max((result.mip_dual_bound if whole else result.fun) or 0.0, 0.0)
    if not optimal and budget.max_seconds is not None:
        return Answer(bound, None, False)  # what it held when the clock stopped would not replay
    budget.steps += 1 + max(result.mip_node_count or 0, 0)
    budget.steps = min(budget.steps, budget.max_steps or budget.steps)
    return Answer(bound, result.x, optimal)
