"""Writing what is derived from stored results: the CSV files, the page and the figures."""

import hashlib
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from testbed.errors import InputError
from testbed.inputs.files import replace_file
from testbed.reports import typeset
from testbed.reports.frames import to_csv
from testbed.reports.page import render_page
from testbed.results.folder import MANIFEST
from testbed.results.tables import Results, load
from testbed.results.writer import storing

PAGE = "report.html"
_LATEX = "ranking.tex"
_DRAWN = "figures/.drawn"  # lists our files there, so that no other is ever removed
_DRAWN_FROM = "figures/.results"  # a digest of what they show


def publish(folder: Path | str) -> Results:
    """The CSV files and the page. It ends every run, so it adds nothing that is slow to make.

    What `report` wrote there earlier is brought up to date, or a paper would show old numbers.
    """
    results = load(folder)
    _write_page(results, results.path)
    if (results.path / _LATEX).exists():
        _write_rankings(results, results.path)
    if (results.path / _DRAWN).exists() and not _are_drawn(results):
        _write_figures(results, results.path)
    return results


def report(
    folders: Sequence[Path],
    out: Path | None = None,
    baseline: str | None = None,
    *,
    figures: bool = True,
) -> tuple[Results, Path]:
    """Everything for a paper, of one results folder or of several compared."""
    results = load(*folders, baseline=baseline)
    out = _destination(results, out)
    _write_page(results, out)
    _write_rankings(results, out)
    if figures:
        _write_figures(results, out)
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


def _write_rankings(results: Results, out: Path) -> None:
    _write(out / _LATEX, typeset.latex(results.comparisons, results.baseline).encode())
    _write(out / "ranking.md", typeset.markdown(results.comparisons, results.baseline).encode())


def _write_figures(results: Results, out: Path) -> None:
    from testbed.reports.figures import draw_figures

    index, drawn = out / _DRAWN, []
    earlier = index.read_text(encoding="utf-8").splitlines() if index.exists() else []
    _write(out / _DRAWN_FROM, b"")  # in case the drawing is broken off
    for name, content in draw_figures(results.study, results.comparisons):
        _write(index.parent / name, content)
        drawn.append(name)
    _write(index, "\n".join(drawn).encode())
    for path in list(index.parent.iterdir()):
        if path.name in earlier and path.name not in drawn:
            path.unlink()
    _write(out / _DRAWN_FROM, _fingerprint(results))


def _are_drawn(results: Results) -> bool:
    stamp = results.path / _DRAWN_FROM
    return stamp.exists() and stamp.read_bytes() == _fingerprint(results)


def _fingerprint(results: Results) -> bytes:
    """Samples never change without a new attempt, whose record has the time when it finished."""
    digest = hashlib.sha256(version("topo-testbed").encode())
    for trial in (trial for run in results.runs for trial in run.trials):
        for record in trial.plan, *trial.attempts:
            digest.update(record.model_dump_json().encode())
    return digest.hexdigest().encode()


def _write(path: Path, content: bytes) -> None:
    with storing(path.parent):
        replace_file(path, content)
