"""`testbed design`: one design for one problem."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from testbed.design.contract import Progress
    from testbed.design.store import StoredDesign

_LOG_INTERVAL = 2.0


@click.command()
@click.argument("path", metavar="PROBLEM", type=click.Path(path_type=Path))
@click.argument("pairs", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--with", "name", required=True, help="A designer's name, or FILE.py:Class.")
@click.option("--seed", type=int, help="Replaces the problem's seed.")
@click.option("--seconds", metavar="TIME", help="Time to design, such as 30 or 2min.")
@click.option("--steps", type=int, help="A budget that gives the same design every time.")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--fresh", is_flag=True, help="Ignore the cache and any checkpoint.")
@click.option("--json", "as_json", is_flag=True, help="Print the result, with its curve, as JSON.")
def command(
    path: Path,
    pairs: tuple[str, ...],
    name: str,
    out: Path,
    fresh: bool,
    as_json: bool,
    **flags: object,
) -> None:
    """Design a topology for a problem file.

    Each KEY=VALUE sets one of the designer's options, or replaces one of the problem's limits.
    """
    from testbed.design.problem_file import SETTINGS, as_topology, read_problem
    from testbed.design.running import run_designer
    from testbed.inputs.documents import read_settings
    from testbed.topology.formats import check_writable, write_topology

    options = read_settings([*pairs, *(f"{k}={v}" for k, v in flags.items() if v is not None)])
    settings = {key: options.pop(key) for key in SETTINGS if key in options}
    problem, ground = read_problem(path, settings)
    check_writable(out)
    with _progress(name) as progress:
        watched = replace(problem, progress=progress)
        design = run_designer(name, options, watched, fresh=fresh, output=_pass_on)
    write_topology(as_topology(design.edges, ground), out)
    for note in ground.notes:
        click.echo(note, err=True)
    if as_json:
        facts = {
            "designer": name,
            "seed": problem.seed,
            "optimal": design.optimal,
            "links": len(design.edges),
        }
        curve = [point._asdict() for point in design.curve]
        click.echo(json.dumps(facts | design.model_dump() | {"curve": curve}))
    else:
        click.echo(f"{_summary(design)}\nWrote {out}")


def _summary(design: "StoredDesign") -> str:
    links = len(design.edges)
    lines = [f"{design.score_ms:.6f} ms with {links} links"]
    if design.optimal:
        lines[0] += ", proven optimal" + ", with the fewest links" * (design.bound_links == links)
    elif design.bound_ms is not None:
        lines[0] += f"; not proven optimal, but no design is below {design.bound_ms:.6f} ms"
    lines.append(f"{'From the cache; it took' if design.cached else 'Took'} {design.seconds:.1f} s")
    if design.steps:
        lines[1] += f"; --steps {design.steps} replays it"
    return "\n".join(lines)


def _pass_on(printed: str) -> None:
    sys.stderr.write(printed)


@contextmanager
def _progress(name: str) -> Iterator["Progress"]:
    """A bar on a terminal; an occasional line in a log."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    text = bars.TextColumn("{task.description}", markup=False)
    columns = bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn(), text
    due = time.monotonic() + _LOG_INTERVAL

    def show(fraction: float, best_ms: float | None) -> None:
        nonlocal due
        status = name if best_ms is None else f"{name}, best {best_ms:.4f} ms"
        bar.update(task, completed=fraction, description=status)
        if not console.is_terminal and time.monotonic() >= due:
            due = time.monotonic() + _LOG_INTERVAL
            click.echo(f"{fraction:4.0%} {status}", err=True)

    shown = console.is_terminal
    with bars.Progress(*columns, console=console, transient=True, disable=not shown) as bar:
        task = bar.add_task(name, total=1)
        yield show
