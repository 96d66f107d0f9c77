"""One design: from the cache, or made in a process of its own and checked against the limits."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from testbed.design import process
from testbed.design.checking import accept, as_floats, check_problem
from testbed.design.contract import Problem, no_progress
from testbed.design.discovery import IMPORT_SECONDS, find
from testbed.design.job import make_design
from testbed.design.plugin import Fault, Plugin
from testbed.design.store import Slot, StoredDesign
from testbed.errors import InputError, RunError

GRACE_SECONDS = 30.0  # beyond twice the problem's `seconds`
SILENT_SECONDS = 60.0  # without progress, where the problem has no `seconds`
COMPILE_SECONDS = 600.0  # more for the built-in designers, which compile on first use


class Declined(RunError):
    """The designer does not take problems of this kind, and has said why."""


class Overdue(RunError):
    """The designer hung, or took far longer than it was given."""


def run_designer(
    name: str,
    options: Mapping[str, Any],
    problem: Problem,
    *,
    folder: Path = Path(),
    fresh: bool = False,
    output: process.Output | None = None,
) -> StoredDesign:
    """Solve `problem` with the designer `name`; relative paths start from `folder`.

    `fresh` ignores the cache and any checkpoint. `output` is given what the designer prints.
    InputError means a bad request, and RunError that the designer failed.
    """
    folder = Path(folder).absolute()
    plugin = find(name, folder)
    check_problem(problem)
    slot = Slot(plugin, options, problem, folder)
    with slot.lock:
        if fresh:
            slot.drop_checkpoints()
        elif design := slot.read():
            problem.progress(1.0, design.score_ms)
            return design
        kept = replace(problem, checkpoints=slot.checkpoints)
        try:
            design, sources = attempt(plugin, options, kept, folder, output)
        except RunError as error:
            error.args = tuple(f"designer {name}: {fault}" for fault in error.args)
            raise
        if sources:
            slot.write(design, sources)
        slot.drop_checkpoints()
    return design


def attempt(
    plugin: Plugin,
    options: Mapping[str, Any],
    problem: Problem,
    folder: Path,
    output: process.Output | None = None,
) -> tuple[StoredDesign, dict[str, str]]:
    """A checked design, and the digests of its sources unless they changed meanwhile."""
    delays, demand = as_floats(problem)
    sent = replace(problem, delays=delays, demand=demand, progress=no_progress)
    job = partial(make_design, plugin, dict(options), sent)
    with process.start(job, folder, output) as worker:
        result = _await_result(worker, problem, COMPILE_SECONDS if plugin.built_in else 0)
    if faults := result.get("input_faults"):
        raise option_error(plugin, faults)
    if reason := result.get("declined"):
        raise Declined(reason)
    design = accept(problem, result["design"])
    problem.progress(1.0, design.score_ms)
    return design, result["sources"]


def option_error(plugin: Plugin, faults: list[Fault]) -> InputError:
    places = (("" if key == "designer" else f"{key}: ", text) for key, text in faults)
    return InputError(*(f"designer {plugin.name}: {place}{text}" for place, text in places))


def _await_result(worker: process.Worker, problem: Problem, extra: float) -> Any:
    allowed, overdue = IMPORT_SECONDS + extra, "importing it takes over {:g} s"
    since, reached = time.monotonic(), -math.inf
    while True:
        try:
            message = worker.receive(since + allowed)
        except TimeoutError:
            raise Overdue(overdue.format(allowed)) from None
        if "result" in message:
            return message["result"]
        if "started" in message:
            since = time.monotonic()
            allowed, overdue = _allowance(problem, extra)
            continue
        fraction, best_ms = message["progress"]
        problem.progress(fraction, best_ms)
        if problem.seconds is None and fraction > reached:
            since, reached = time.monotonic(), fraction


def _allowance(problem: Problem, extra: float) -> tuple[float, str]:
    if problem.seconds is None:
        remedy = "if it needs longer, set `seconds` or have it call problem.progress()"
        return SILENT_SECONDS + extra, f"it was stopped after {{:g}} s without progress; {remedy}"
    given = f"`seconds` is {problem.seconds:g}; if it needs longer, raise that"
    return 2 * problem.seconds + GRACE_SECONDS + extra, f"it was stopped after {{:g}} s, as {given}"
