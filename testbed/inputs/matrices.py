"""A number for each pair of sites, from a square table or a list of pairs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.errors import InputError
from testbed.inputs.files import shown
from testbed.inputs.headings import Heading, read_heading
from testbed.inputs.pair_lists import PairList, find_pairs
from testbed.inputs.tables import Row, Table, as_name, is_blank, is_number, is_total, is_zero
from testbed.inputs.units import Unit

MAX_LISTED_SITES = 5_000
_INFINITE = {"inf", "+inf", "infinity", "\u221e"}


@dataclass(frozen=True)
class Matrix:
    """Cells that are laid out by site, but not yet read as numbers of any unit."""

    table: Table
    size: int
    names: tuple[str, ...] | None
    title: str  # with the corner cell
    heading: Heading  # of a pair list's numbers
    cells: Callable[[int], Sequence[str]]  # of a site's row; may stop short
    origin: Callable[[int, int], tuple[Row, int] | None]
    notes: tuple[str, ...] = ()
    listed: bool = False  # from a list of pairs, whose sites have no order of their own

    def fault(self, i: int, j: int, message: object) -> InputError:
        a, b = (self.names[i], self.names[j]) if self.names else (i, j)
        message = f"from {shown(a)} to {shown(b)}: {message}"
        if origin := self.origin(i, j):
            return self.table.fault(*origin, message)
        return InputError(f"{self.table.path}: {message}")

    def numbers(self, unit: Unit, bare: str | None = None) -> NDArray[np.float64]:
        """The values in `unit`, with NaN for a blank or infinite one."""
        values = np.full((self.size, self.size), np.nan)
        factor = float(unit.factor(bare or unit.symbol) or 1)
        for i in range(self.size):
            cells = self.cells(i)
            with suppress(ValueError):
                values[i, : len(cells)] = self.table.plain_numbers(cells) * factor
                continue
            for j, cell in enumerate(cells):
                if not cell or is_blank(cell) or cell.casefold() in _INFINITE:
                    continue
                try:
                    values[i, j] = unit.parse(self.table.plain_number(cell), bare)
                except ValueError as error:
                    if i != j or is_number(cell):  # a diagonal may hold any mark
                        raise self.fault(i, j, error) from None
        return values


def read_matrix(table: Table, meanings: Sequence[str]) -> Matrix:
    """Of a pair list's columns, the first that has one of `meanings` holds the numbers."""
    pairs = find_pairs(table)
    return square(table) if pairs is None else _from_pairs(pairs, meanings)


def _from_pairs(pairs: PairList, meanings: Sequence[str]) -> Matrix:
    table = pairs.table
    headings = {i: read_heading(text) for i, text in (pairs.headings or {2: ""}).items()}
    fitting = ([i for i in headings if headings[i].meaning == wanted] for wanted in meanings)
    columns = next(filter(None, fitting), [i for i in headings if not headings[i].meaning])
    columns = [i for i in columns if not headings[i].guessed] or columns
    if len(columns) != 1:
        raise InputError(f"{table.path}: exactly one column must be named {meanings[0]}")
    names = list(dict.fromkeys(name for row in pairs.rows for name in pairs.ends(row)))
    _check_sites(table, len(names))
    if all(name.isdecimal() and len(name) < 10 for name in names):
        names.sort(key=int)
    index = {name: i for i, name in enumerate(names)}
    listed: list[dict[int, Row]] = [{} for _ in names]
    column = columns[0]
    for row in pairs.rows:
        a, b = pairs.ends(row)
        first = listed[index[a]].setdefault(index[b], row)
        if first.cell(column) != row.cell(column):
            raise table.fault(row, column, f"line {first.line} gives this pair too; keep one")

    def cells(i: int) -> list[str]:
        texts = [""] * len(names)
        for j, row in listed[i].items():
            texts[j] = row.cell(column)
        return texts

    def origin(i: int, j: int) -> tuple[Row, int] | None:
        return (listed[i][j], column) if j in listed[i] else None

    heading = headings[column]
    return Matrix(
        table,
        len(names),
        tuple(names),
        pairs.title,
        heading,
        cells,
        origin,
        pairs.notes,
        listed=True,
    )


def square(table: Table) -> Matrix:
    """A matrix or one of its triangles, with or without labels above and on the left."""
    above, header, body = _sections(table)
    labelled = _has_row_labels(header, body)
    labels = [as_name(row.cells[0]) for row in body] if labelled else None
    offset, size = int(labelled), len(body)
    columns = list(range(offset, size + offset))
    corner = ""
    if header:
        heads = [as_name(cell) for cell in header.cells]
        if len(heads) > size and is_total(heads[-1]):
            body = [Row(line, cells[: size + offset]) for line, cells in body]
            heads.pop()
        if labelled and len(heads) > size:
            corner = heads.pop(0)
        _check_labels(table, header, heads, size)
        if labels:  # the header gives the order of the sites
            body = _in_order(table, body, labels, heads)
        labels = heads
    elif labels:
        _check_labels(table, body[0], labels, size)
    _check_widths(table, body, offset)
    _check_sites(table, size)
    title = " ".join([*(cell for row in table.comments + above for cell in row.cells), corner])
    return Matrix(
        table,
        size,
        tuple(labels) if labels else None,
        title,
        Heading(unit=read_heading(corner).unit),
        lambda i: body[i].cells[offset:],
        lambda i, j: (body[i], columns[j]),
    )


def _holds_numbers(row: Row) -> bool:
    filled = [cell for cell in row.cells[1:20] if not is_blank(cell)] or row.cells[-1:]
    return 2 * sum(map(is_number, filled)) >= len(filled)


def _sections(table: Table) -> tuple[list[Row], Row | None, list[Row]]:
    """The title rows, the header and the body, which ends before any footnotes and totals."""
    rows = table.rows
    numeric = [i for i, row in enumerate(rows) if _holds_numbers(row)]
    if not numeric:
        raise InputError(f"{table.path}: found neither a matrix nor columns source and target")
    wide = max(2, max(len(rows[i].cells) for i in numeric) - 1)
    start = next(
        (i for i in numeric if len(rows[i].cells) >= wide or is_number(rows[i].cells[0])), 0
    )
    heads = [i for i in range(start) if len(rows[i].cells) >= wide]
    header, top = (rows[heads[-1]], heads[-1]) if heads else (None, start)
    body = rows[top + bool(header) :]
    names = set(header.cells) if header else set()
    while len(body) > 1 and (
        is_total(body[-1].cells[0])
        or not (
            _holds_numbers(body[-1]) or body[-1].cells[0] in names or is_blank(body[-1].cells[0])
        )
    ):
        body.pop()
    if header is None and _is_numbered_header(table, body):
        header = body.pop(0)
    return rows[:top], header, body


def _counts_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(i + first) for i in range(len(cells))] for first in (0, 1))


def _is_numbered_header(table: Table, rows: list[Row]) -> bool:
    """Whether a first row of numbers labels the columns, as it does in what pandas writes."""
    corner, *heads = rows[0].cells
    if is_number(corner):
        return len(rows) == len(heads) + 2 and _counts_up(rows[0].cells)
    if len(rows) < 3 or sorted(heads) != sorted(row.cells[0] for row in rows[1:]):
        return False
    # Any symmetric matrix repeats its first row down its side, so only the corner can tell.
    if _counts_up(heads):
        return True
    if rows[1].cell(1) == corner or not all(map(str.isdecimal, heads)):
        return False
    if is_blank(corner):
        raise table.fault(rows[0], 0, "put 0 here, or a word if this row holds the sites' labels")
    return True


def _has_row_labels(header: Row | None, body: list[Row]) -> bool:
    firsts = [row.cells[0] for row in body]
    if 2 * sum(not (is_number(cell) or is_blank(cell)) for cell in firsts) > len(firsts):
        return True
    if header:
        return len(header.cells) > len(body) and firsts[0] in header.cells[1:]
    zero_diagonal = all(is_zero(row.cell(i + 1)) for i, row in enumerate(body))
    return _counts_up(firsts) and zero_diagonal and len(body[0].cells) == len(body) + 1


def _check_sites(table: Table, count: int) -> None:
    if count > MAX_LISTED_SITES:
        raise InputError(f"{table.path}: more than the limit of {MAX_LISTED_SITES:,} sites")


def _check_labels(table: Table, row: Row, labels: list[str], size: int) -> None:
    if len(labels) != size:
        raise InputError(
            f"{table.place(row)}: {len(labels)} columns but {size} rows; a matrix must be square"
        )
    seen = set()
    for label in labels:
        if not label or label in seen:
            raise InputError(f"{table.place(row)}: {shown(label)}: give each site its own label")
        seen.add(label)


def _in_order(table: Table, body: list[Row], labels: list[str], heads: list[str]) -> list[Row]:
    fold: Callable[[str], str] = str if set(labels) == set(heads) else str.casefold
    known = {fold(head) for head in heads}
    by_label: dict[str, Row] = {}
    for label, row in zip(labels, body, strict=True):
        if fold(label) not in known or by_label.setdefault(fold(label), row) is not row:
            raise table.fault(row, 0, "the rows must have the labels of the columns, each once")
    return [by_label[fold(head)] for head in heads]


def _check_widths(table: Table, body: list[Row], offset: int) -> None:
    size = len(body)
    for row in body:
        if len(row.cells) - offset > size:
            raise InputError(
                f"{table.place(row)}: {len(row.cells) - offset} columns but {size} rows; "
                "a matrix must be square, and a list of pairs needs columns source and target"
            )
    if size > 2 + max(len(row.cells) for row in body) - offset:
        raise InputError(
            f"{table.path}: {size} rows but fewer columns; a matrix must be square, "
            "and a list of pairs needs columns source and target"
        )
