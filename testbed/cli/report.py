"""`testbed report`: report again from stored results, or compare several runs."""

from pathlib import Path

import click

from testbed.cli._options import json_option

_FOLDER = click.Path(path_type=Path)


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=_FOLDER)
@click.option("--out", metavar="DIR", type=_FOLDER, help="[default: DIR, or comparison-<names>]")
@click.option("--baseline", metavar="NAME", help="The topology that differences are taken from.")
@click.option("--figures/--no-figures", default=True, help="Draw the SVG and PDF files.")
@json_option
def command(
    folders: tuple[Path, ...], out: Path | None, baseline: str | None, figures: bool, as_json: bool
) -> None:
    """Report on stored results, or compare several runs.

    Writes report.html, the CSV files, the ranking as LaTeX and Markdown, and each figure as SVG
    and PDF.
    """
    from testbed.reports.fairness import flags
    from testbed.results.publish import PAGE, report

    results, out = report(folders, out, baseline, figures=figures)
    if as_json:
        click.echo(results.summary.to_json(orient="records", double_precision=15))
        return
    for comparison, (title, verdict) in zip(results.comparisons, results.verdicts, strict=True):
        click.echo(f"{title}\n  {verdict}")
        for flag in flags(comparison):
            click.echo(f"  ! {flag.title}: {flag.text}")
    click.echo(f"Wrote {out / PAGE}")
