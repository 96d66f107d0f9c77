"""What `testbed run` prints: the plan of a dry run, and the ranking after a real one."""

import math
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from testbed.campaign.forecast import spoken
from testbed.campaign.running import Setup, describe
from testbed.campaign.workers import slots_of

if TYPE_CHECKING:
    from testbed.results.tables import Results

_WORDS = ("topology", "fidelity", "source")


def forecast(setup: Setup, jobs: int | None) -> dict[str, Any]:
    """Nothing is started or written, so a Ray cluster counts for `jobs` cores."""
    backlog, slots = setup.backlog(), slots_of(setup.workforce.workers, jobs)
    at_once = len(slots) or jobs or 1
    rows: dict[tuple[str, int, str], dict[str, float]] = defaultdict(
        lambda: {"trials": 0, "to_run": 0, "seconds": 0.0}
    )
    for job in setup.jobs:
        row = rows[job.subject.name, job.subject.nodes, job.subject.entry.source]
        row["trials"] += len(job.trials)
        row["to_run"] += len(backlog.pending.get(job, ()))
        row["seconds"] += sum(backlog.costs.get(job, ()))
    return {
        "summary": describe(setup, backlog, slots, at_once),
        "out": str(setup.out),
        "trials": setup.plan.trial_count,
        "to_run": backlog.trials,
        "seconds": backlog.seconds(at_once),
        "warnings": list(setup.plan.warnings),
        "topologies": [
            {"topology": name, "nodes": nodes, "source": source, **row}
            for (name, nodes, source), row in rows.items()
        ],
    }


def print_forecast(told: dict[str, Any]) -> None:
    console = _console()
    table = _table("topology", "nodes", "source", "trials", "to run", "core time")
    for row in told["topologies"]:
        *cells, seconds = row.values()
        table.add_row(*map(str, cells), spoken(seconds) if seconds else "")
    console.print(table)
    for line in *(f"Warning: {text}" for text in told["warnings"]), told["summary"]:
        console.print(line, soft_wrap=True)
    console.print(f"Nothing was run. Results would go to {told['out']}.", soft_wrap=True)


def print_results(results: "Results") -> None:
    from testbed.reports.fairness import flags

    console, summary = _console(), results.summary
    for traffic, rows in summary.groupby("traffic", sort=False):
        heads = "topology", "nodes", "links", "ports", "mean ms", "95% interval", "loss %"
        table = _table("rank", *heads, "Mbit/s", "fidelity")
        for row in rows.to_dict("records"):
            low, high = _figure(row["ci95_low_ms"], ".3f"), _figure(row["ci95_high_ms"], ".3f")
            table.add_row(
                _figure(row["rank"], ".0f"),
                row["topology"],
                str(row["nodes"]),
                _figure(row["links"], ".6g"),
                _figure(row["ports"], ".4g"),
                _figure(row["mean_ms"], ".3f"),
                low and f"{low} to {high}",
                _figure(row["loss_pct"], ".2f"),
                _figure(row["throughput_mbps"], ".4g"),
                row["fidelity"],
                style=None if row["fidelity"] in ("ok", "congested") else "red",
            )
        console.print(f"\n{traffic}", style="bold", soft_wrap=True)
        console.print(table)
    console.print()
    for comparison, (title, verdict) in zip(results.comparisons, results.verdicts, strict=True):
        console.print(f"{title}: {verdict}", soft_wrap=True)
        for flag in flags(comparison):
            style = "yellow" if flag.grave else None
            console.print(f"  ! {flag.title}: {flag.text}", style=style, soft_wrap=True)
    console.print(f"Report: {results.path / 'report.html'}", soft_wrap=True)


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a log keeps each row whole
    return console


def _table(*heads: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for head in heads:
        table.add_column(head, justify="left" if head in _WORDS else "right", overflow="fold")
    return table


def _figure(value: Any, form: str) -> str:
    return format(value, form) if isinstance(value, int | float) and math.isfinite(value) else ""
