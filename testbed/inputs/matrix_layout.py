"""Where the title, the labels and the numbers of a square table are."""

from collections.abc import Callable, Sequence

from testbed.errors import InputError
from testbed.inputs.cells import is_blank, is_number, is_total, is_zero
from testbed.inputs.files import shown
from testbed.inputs.splitting import Row
from testbed.inputs.tables import Table


def _holds_numbers(row: Row) -> bool:
    filled = [cell for cell in row.cells[1:20] if not is_blank(cell)] or row.cells[-1:]
    return 2 * sum(map(is_number, filled)) >= len(filled)


def sections(table: Table) -> tuple[list[Row], Row | None, list[Row]]:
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


def _is_sorted(cells: Sequence[str]) -> bool:
    """As a spreadsheet lists three or more numeric labels."""
    return len(cells) > 2 and list(cells) == sorted(set(cells), key=lambda cell: (len(cell), cell))


def _is_numbered_header(table: Table, rows: list[Row]) -> bool:
    """Whether a first row of numbers labels the columns, as it does in what pandas writes."""
    corner, *heads = rows[0].cells
    if is_number(corner):
        diagonal_below = all(is_zero(row.cell(i)) for i, row in enumerate(rows[1:]))
        is_shifted = diagonal_below and len(heads) > 1 and not is_zero(corner)
        return len(rows) == len(heads) + 2 and (_counts_up(rows[0].cells) or is_shifted)
    if len(rows) < 3 or sorted(heads) != sorted(row.cells[0] for row in rows[1:]):
        return False
    # Any symmetric matrix repeats its first row down its side, so only the corner can tell.
    if _counts_up(heads):
        return True
    is_diagonal = rows[1].cell(1) == corner
    like_labels = _is_sorted(heads) or (all(map(str.isdecimal, heads)) and not is_diagonal)
    if (is_diagonal and corner) or not like_labels:
        return False
    if is_blank(corner):
        raise table.fault(rows[0], 0, "put 0 here, or a word if this row holds the sites' labels")
    return True


def has_row_labels(header: Row | None, body: list[Row]) -> bool:
    firsts = [row.cells[0] for row in body]
    if 2 * sum(not (is_number(cell) or is_blank(cell)) for cell in firsts) > len(firsts):
        return True
    if header:
        return len(header.cells) > len(body) and firsts[0] in header.cells[1:]
    zero_diagonal = all(is_zero(row.cell(i + 1)) for i, row in enumerate(body))
    return _counts_up(firsts) and zero_diagonal and len(body[0].cells) == len(body) + 1


def check_labels(table: Table, row: Row, labels: list[str], size: int) -> None:
    if len(labels) != size:
        raise InputError(
            f"{table.place(row)}: {len(labels)} columns but {size} rows; a matrix must be square"
        )
    seen = set()
    for label in labels:
        if not label or label in seen:
            raise InputError(f"{table.place(row)}: {shown(label)}: give each site its own label")
        seen.add(label)


def in_order(table: Table, body: list[Row], labels: list[str], heads: list[str]) -> list[Row]:
    fold: Callable[[str], str] = str if set(labels) == set(heads) else str.casefold
    known = {fold(head) for head in heads}
    by_label: dict[str, Row] = {}
    for label, row in zip(labels, body, strict=True):
        if fold(label) not in known or by_label.setdefault(fold(label), row) is not row:
            raise table.fault(row, 0, "the rows must have the labels of the columns, each once")
    return [by_label[fold(head)] for head in heads]


def check_widths(table: Table, body: list[Row], offset: int) -> None:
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
