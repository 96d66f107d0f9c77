import signal
from pathlib import Path

import click

from testbed.cli._options import complete_machine, echo_json, json_option


@click.command("run")
@click.argument("campaign", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="[default: results/NAME]")
@click.option(
    "--machine",
    multiple=True,
    shell_complete=complete_machine,
    help="auto, vm, vagrant, local, ssh://user@host:port or ray. Repeat it for several.",
)
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, 10_000),
    help="Networks at once.  [default: as many as cores and memory allow]",
)
@click.option("--dry-run", is_flag=True, help="Show the plan and its time; start nothing.")
@json_option
def command(
    campaign: Path,
    out: Path | None,
    machine: tuple[str, ...],
    jobs: int | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Measure a campaign and write its report. Run again, it resumes."""
    from testbed.campaign import running, summary
    from testbed.errors import RunError

    if dry_run:
        forecast = summary.forecast(running.set_up(campaign, out, machine), jobs)
        if as_json:
            echo_json(forecast)
        else:
            summary.print_forecast(forecast)
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    results = running.run(campaign, out, machine=machine, jobs=jobs)
    if as_json:
        click.echo(results.summary.to_json(orient="records", indent=1, double_precision=15))
    else:
        summary.print_results(results)
    if not results.ok:
        raise RunError("some trials have no sound result. Running again tries only those.")
