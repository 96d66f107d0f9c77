"""Writing what is derived from stored results: the CSV files, the page and the figures."""

import re
import uuid
from collections.abc import Sequence
from pathlib import Path

from testbed.errors import InputError
from testbed.reports.frames import to_csv
from testbed.reports.page import render_page
from testbed.results.folder import MANIFEST
from testbed.results.tables import Results, load
from testbed.results.writer import storing

PAGE = "report.html"
FIGURES = "figures"


def publish(folder: Path | str) -> Results:
    """The CSV files and the page. It ends every run, so it draws no figure."""
    results = load(folder)
    _write_page(results, results.path)
    return results


def report(
    folders: Sequence[Path],
    out: Path | None = None,
    baseline: str | None = None,
    *,
    figures: bool = True,
) -> tuple[Results, Path]:
    """Everything for a paper, of one results folder or of several compared."""
    from testbed.reports import typeset

    results = load(*folders, baseline=baseline)
    out = _destination(results, out)
    _write_page(results, out)
    _write(out / "ranking.tex", typeset.latex(results.comparisons, baseline).encode())
    _write(out / "ranking.md", typeset.markdown(results.comparisons, baseline).encode())
    if figures:
        from testbed.reports.figures import draw_figures

        for name, content in draw_figures(results.study, results.comparisons):
            _write(out / FIGURES / name, content)
    return results, out


def _destination(results: Results, out: Path | None) -> Path:
    alone = len(results.runs) == 1
    if out is None:
        name = re.sub(r"[^\w.-]+", "-", results.study.title)[:100]
        out = results.path if alone else Path(f"comparison-{name}")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder for the report with --out.")
    if (out / MANIFEST).exists() and not (alone and out.samefile(results.path)):
        raise InputError(
            f"{out} holds the results of a run, whose own report would be overwritten. "
            "Name another folder with --out."
        )
    return out


def _write_page(results: Results, out: Path) -> None:
    for name in "flows", "summary", "topologies":
        _write(out / f"{name}.csv", to_csv(getattr(results, name)).encode())
    _write(out / PAGE, render_page(results.study, results.comparisons, results.baseline).encode())


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all: half a table would pass for a shorter one."""
    staged = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with storing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            staged.write_bytes(content)
            staged.replace(path)
        finally:
            staged.unlink(missing_ok=True)
