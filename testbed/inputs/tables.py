"""The one reader of CSV-like files, as people, scripts and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.errors import InputError
from testbed.inputs.files import read_text, shown
from testbed.inputs.units import LARGEST, join_units

MAX_ROWS = 1_000_000
_LINES_SAMPLED = 200

_BLANKS = frozenset({"", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none"})
_NUMBER = re.compile(
    r"[-+]?(?:\d[\d.,' \u00a0\u202f\u2019]*|[.,]\d+ ?)(?:e[-+]?\d+ ?)?"
    r"(?:[nuµμm]?s(?:ec)?|[kmgt]?(?:bit|bps|b)(?:/s)?|[kc]?m|%)?",
    re.IGNORECASE,
)
_GROUPED = re.compile(
    r"([-+]?[1-9]\d{0,2}([.,' \u00a0\u202f\u2019])\d{3}(?:\2\d{3})*)([.,]\d+)?(\D*)"
)
_NOT_PLAIN = re.compile(r"[^-+0-9.,eE\n]")
_FORMULA = re.compile(r"'*[-=+@#\t\r]")
_RULE = re.compile(r"(?=.*[-=_]{3})[-=_:+|, ;\t]*")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
_TOTALS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, without the empty ones at the end

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[Row]  # without empty rows, comments and an empty margin on the left
    comments: list[Row]  # the `#` lines above the first row
    separator: str
    margin: int
    name_columns: tuple[int, ...] = ()  # their cells say nothing of how numbers are written

    def place(self, row: Row, column: int | None = None) -> str:
        cell = "" if column is None else f", column {self.margin + column + 1}"
        return f"{self.path}:{row.line}{cell}"

    def fault(self, row: Row, column: int, message: object) -> InputError:
        value = shown(row.cell(column)) if row.cell(column) else "empty"
        return InputError(f"{self.place(row, column)}: {value}: {message}")

    def plain_number(self, cell: str) -> str:
        """The cell with a decimal point and no grouping, or a ValueError if that is a guess."""
        grouped = _GROUPED.fullmatch(cell)
        if not grouped:
            return cell.replace(",", ".")
        whole, mark, fraction, unit = grouped.groups("")
        ungrouped = whole.replace(mark, "") + fraction.replace(",", ".") + unit
        if fraction or mark not in ".," or whole.count(mark) > 1:
            return cell if fraction.startswith(mark) else ungrouped
        if mark == self._decimal_mark:
            return cell.replace(",", ".")
        if self.separator == "," and self._decimal_marks_seen == {"."}:
            return ungrouped
        decimal = f"{whole.replace(mark, '.')}0"
        raise ValueError(f"has two readings in this file; write {ungrouped} or {decimal}")

    def plain_numbers(self, cells: Sequence[str]) -> NDArray[np.float64]:
        """The quick way for a row of bare numbers, none negative; a ValueError for any other."""
        text = "\n".join(cells)
        other_mark = {".": ",", ",": "."}.get(self._decimal_mark or "", "\n")
        if other_mark in text or _NOT_PLAIN.search(text):
            raise ValueError
        numbers = np.array(text.replace(",", ".").split("\n"), dtype=np.float64)
        if not ((numbers >= 0) & (numbers < LARGEST)).all():
            raise ValueError
        return numbers

    @cached_property
    def _number_cells(self) -> str:
        rows = (row.cells for row in self.rows)
        if names := self.name_columns:
            rows = ([cell for i, cell in enumerate(cells) if i not in names] for cells in rows)
        return "\n".join(map("\n".join, rows))

    @cached_property
    def _decimal_marks_seen(self) -> set[str]:
        """The marks in numbers such as 1,5 and 0.125, where they cannot group thousands."""
        cells = self._number_cells
        only_decimal = r"^(?:\d*{0}(?:\d\d?|\d{{4,}})|(?:0|\d{{4,}}){0}\d+)[^\d\n.,]*$"
        return {
            mark
            for mark in ".,"
            if mark in cells and re.search(only_decimal.format(f"[{mark}]"), cells, re.MULTILINE)
        }

    @cached_property
    def _decimal_mark(self) -> str | None:
        seen = self._decimal_marks_seen
        if seen:
            return next(iter(seen)) if len(seen) == 1 else None
        has_commas = re.search(r"(?m)^\d+,\d", self._number_cells)
        return "," if has_commas and self.separator == ";" else "."


def is_blank(cell: str) -> bool:
    return cell.casefold() in _BLANKS


def is_total(label: str) -> bool:
    return label.casefold() in _TOTALS


def is_zero(cell: str) -> bool:
    return is_blank(cell) or not cell.partition("e")[0].strip("0., ms")


def is_number(cell: str) -> bool:
    """Whether the cell is meant as a number, with or without a unit."""
    return _NUMBER.fullmatch(cell) is not None


def as_name(cell: str) -> str:
    """A name as it was before `format_table` kept spreadsheets from taking it for a formula."""
    if cell.isascii() and cell[:1] != "'":
        return cell
    guarded = cell.startswith("'") and bool(_FORMULA.match(cell))
    return unicodedata.normalize("NFC", cell[guarded:].replace("\u00a0", " "))


def format_table(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which text stays text, both for a spreadsheet and for `read_table`."""
    return "".join(",".join(map(_formatted, row)) + "\n" for row in rows)


def _formatted(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if _FORMULA.match(value) else value
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[,;|"\s]', text) else text


def check_rows(path: Path, text: str) -> None:
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"{path}: more than the limit of {MAX_ROWS:,} rows")


def read_table(path: Path, text: str | None = None) -> Table:
    text = (read_text(path) if text is None else text).replace("\r\n", "\n").replace("\r", "\n")
    check_rows(path, text)
    if declared := re.match(r'"?sep=(.)"?(?=\n)', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text)
    if separator == " ":
        text = join_units(text.replace("\t", " "))
    rows: list[Row] = []
    comments: list[Row] = []
    lines = list(_rows(path, text, separator))
    # A name such as #1 is no comment. It shows in other columns too.
    hashed = {c for row in lines for c in row.cells[1:] if c[:1] == "#"} if "#" in text else set()
    for row in lines:
        first = row.cells[0]
        if (
            first[:1] != "#"
            or _SPREADSHEET_ERROR.fullmatch(first)
            or (first in hashed and first[1:])
        ):
            rows.append(row)
        elif not rows:
            first = first.lstrip("# ")
            comments.append(
                Row(row.line, [first] * bool(first or separator != " ") + row.cells[1:])
            )
    if not rows:
        raise InputError(f"{path}: the file has no rows")
    margin = _margin(rows)
    if margin:
        rows = [Row(line, cells[margin:] or cells) for line, cells in rows]
    return Table(path, rows, comments, separator, margin)


def _margin(rows: list[Row]) -> int:
    """How many columns on the left are empty, but for a title."""
    body = [row.cells for row in rows if len(row.cells) > 1]
    margin = 0
    while body and not any(cells[margin] for cells in body):
        margin += 1
    return margin


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for fields in reader:
            cells = list(map(str.strip, fields))
            while cells and not cells[-1]:
                cells.pop()
            if reader.line_num > line and _is_left_open(fields[-1], text):
                raise csv.Error("a quote is never closed")
            if cells and not (_RULE.fullmatch(cells[-1]) and _RULE.fullmatch("".join(cells))):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{line}: {error}; check the quotes and separators") from None


def _is_left_open(field: str, text: str) -> bool:
    return "\n" in field and text.endswith('"' + field.replace('"', '""'))


def _separator(text: str) -> str:
    """The separator that most lines show. A decimal comma or a title does not outvote it."""
    filled = (line.strip(" \n")[:2000] for line in io.StringIO(text) if line.strip())
    sample = islice((line for line in filled if not line.startswith("#")), _LINES_SAMPLED)
    lines = [re.sub(r'"[^"]*"', "_", line) for line in sample]
    votes: Counter[str] = Counter()
    for line in lines:
        words = line.split()
        spaced = len(words) > 1 and all("," not in w or re.fullmatch(r"\d+,\d+", w) for w in words)
        shows = next((mark for mark in ";|\t" if mark in line.rstrip()), " " if spaced else ",")
        is_prose = shows == " " and not is_number(words[-1])
        votes[shows] += (1 if is_prose else 4) if shows in line else 0
    commas = {line.count(",") for line in lines}
    if not votes.total() or (votes[","] and len(commas) == 1 and min(commas) > 1):
        return ","  # every line fits a header with commas, whatever else its cells hold
    words_per_line = {len(join_units(line).partition(" #")[0].split()) for line in lines}
    if votes[" "] and votes["\t"] and len(words_per_line) == 1:
        return " "  # tabs and spaces, mixed
    return max(";|\t, ", key=votes.__getitem__)
