"""A feasible graph within so many changes of a network that may break the limits."""

from typing import TYPE_CHECKING

import numpy as np

from testbed.errors import InputError
from testbed.search import moves
from testbed.search.chance import allowance, stream
from testbed.search.compiling import Bools, hot
from testbed.search.graph import graph_of, link_matrix
from testbed.search.limits import breaches, short_start
from testbed.search.mover import CHANGES, Mover, keep, mover_for
from testbed.search.repair import Repair

if TYPE_CHECKING:
    from testbed.design.contract import Problem

_REPAIRS = 8  # tries, each with other chances
_HEATS = 0.1, 0.2, 0.3, 0.2, 0.1, 0.5, 0.3, 0.2, 0.1  # in changes
_STEPS_PER_HEAT = 60_000


def mended_start(problem: "Problem") -> Bools:
    """The problem's starting graph, changed if need be. InputError if no way is found."""
    assert problem.start is not None
    origin = link_matrix(problem.n, problem.start.edges())
    limits = problem.k, problem.max_degree, problem.max_links
    if not (faults := breaches(origin, *limits)):
        return origin
    fault = f"the starting graph breaks the limits ({'; '.join(faults)})"
    if "max_changes" not in problem.needs:
        raise InputError(f"{fault}; let `max_changes` mend it")
    linked = _repaired(problem, origin)
    if linked is None:
        raise InputError(
            f"{fault}, and no design that keeps all its links was found: "
            "drop keep_start, or raise max_degree or max_links"
        )
    fewest, allowed = int((linked != origin).sum()) // 2, problem.max_changes
    if allowed is None or fewest <= allowed:
        return linked
    # The seed is not the problem's, so that the count in the message is enough for any run.
    mover = mover_for(graph_of(linked), stream(0), *limits, origin, None, problem.keep_start)
    steps = min(_STEPS_PER_HEAT, 8 * problem.n**3)
    for heat in _HEATS:
        fewest = min(fewest, _shed_changes(mover, steps, heat, allowed))
        if fewest <= allowed:
            return linked
    raise InputError(
        f"{fault}, and no design within max_changes: {allowed} was found; "
        f"the nearest one changes {fewest} links, so raise max_changes to {fewest}"
    )


def _repaired(problem: "Problem", origin: Bools) -> Bools | None:
    n, k, delays = problem.n, problem.k, np.asarray(problem.delays, np.float64)
    for seed in range(_REPAIRS):
        linked = origin.copy()
        rank = np.where(origin, np.inf if problem.keep_start else 0, 0).astype(np.float32)
        ports, links = problem.max_degree or n, problem.max_links or n * n
        if Repair(linked, rank, delays, k, ports, links).run(seed):
            return linked
    return None if problem.keep_start else short_start(delays, k)


@hot
def _shed_changes(mover: Mover, steps: int, heat: float, enough: int) -> int:
    """Anneal the number of changes until it is low enough, and return the lowest that it was."""
    fewest = changes = mover.tally[CHANGES]
    for _ in range(steps):
        if fewest <= enough:
            break
        if moves.draw(mover):
            more = mover.tally[CHANGES] - changes
            if more <= allowance(mover.chance, heat) and moves.stays_connected(mover):
                keep(mover)
                changes += more
                fewest = min(fewest, changes)
            else:
                moves.undo(mover)
    return int(fewest)
