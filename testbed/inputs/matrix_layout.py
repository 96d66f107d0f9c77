"""Where the title, the labels and the numbers of a square table are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from testbed.errors import InputError
from testbed.inputs.cells import as_name, is_blank, is_number, is_total, is_zero
from testbed.inputs.files import shown
from testbed.inputs.splitting import Row
from testbed.inputs.tables import Table

_OR_LIST = "and a list of pairs needs columns source and target"
_SQUARE = f"a matrix must be square, {_OR_LIST}"


@dataclass(frozen=True)
class Grid:
    rows: list[Row]  # one for each site
    offset: int  # the column of the first site
    names: tuple[str, ...] | None
    title: str
    corner: str

    def cell(self, i: int, j: int) -> str:
        return self.rows[i].cell(self.offset + j)

    @property
    def diagonal(self) -> list[str]:
        return [self.cell(i, i) for i in range(len(self.rows))]

    def mirrors(self, aspect: Callable[[str], object]) -> bool:
        """Whether each cell is like the one across the diagonal."""
        pairs = ((i, j) for i in range(len(self.rows)) for j in range(i))
        return all(aspect(self.cell(i, j)) == aspect(self.cell(j, i)) for i, j in pairs)


def lay_out(table: Table, sparse: bool = False) -> Grid:
    """A matrix or one of its triangles, with or without labels above and on the left.

    In a `sparse` one, zero is a usual value between two sites.
    """
    above, header, body = _sections(table)
    while len(body) > 1 and is_total(body[-1].cells[0]) and not _is_site(table, header, body):
        body.pop()
    offset, size = int(_has_row_labels(header, body)), len(body)
    labels = [as_name(row.cells[0]) for row in body] * offset
    corner = ""
    if header:
        heads = [as_name(cell) for cell in header.cells]
        # Without labels, a surplus column may be that of a site whose row was empty.
        is_whole = labels or all(row.cell(i) and row.cell(size) for i, row in enumerate(body))
        while is_whole and len(heads) > size and is_total(heads[-1]) and heads[-1] not in labels:
            body = [Row(line, cells[: size + offset]) for line, cells in body]
            heads.pop()
        if labels and len(heads) > size:
            corner = heads.pop(0)
        if len(heads) != size:
            hint = "" if labels else ", and an empty row needs a 0 on the diagonal"
            message = f"{len(heads)} columns but {size} rows; a matrix must be square{hint}"
            raise InputError(f"{table.place(header)}: {message}")
        _check_labels(table, header, heads)
        body, labels = _in_order(table, body, labels, heads) if labels else body, heads
    elif labels:
        _check_labels(table, body[0], labels)
    _check_widths(table, body, offset)
    title = " ".join([*(cell for row in table.comments + above for cell in row.cells), corner])
    grid = Grid(body, offset, tuple(labels) or None, title, corner)
    if not (header and offset):
        _check_alignment(table, grid, sparse and not header)
    return grid


def holds_numbers(row: Row) -> bool:
    filled = [cell for cell in row.cells[1:20] if not is_blank(cell)] or row.cells[-1:]
    return 2 * sum(is_number(cell) or is_blank(cell) for cell in filled) >= len(filled)


def _sections(table: Table) -> tuple[list[Row], Row | None, list[Row]]:
    """The title rows, the header and the body, which ends before any footnotes."""
    rows = table.rows
    numeric = [i for i, row in enumerate(rows) if holds_numbers(row)]
    if not numeric:
        raise InputError(f"{table.path}: found neither a matrix nor columns source and target")
    wide = max(2, max(len(rows[i].cells) for i in numeric) - 1)

    def is_first(cells: list[str]) -> bool:
        return len(cells) >= wide or is_number(cells[0]) or is_zero(cells[-1])

    start = next((i for i in numeric if is_first(rows[i].cells)), 0)
    heads = [i for i in range(start) if len(rows[i].cells) >= wide]
    header, top = (rows[heads[-1]], heads[-1]) if heads else (None, start)
    body = rows[top + bool(header) :]
    names = {"", *(header or body[0]).cells}
    while len(body) > 1 and not (holds_numbers(body[-1]) or body[-1].cells[0] in names):
        body.pop()
    if header is None and _is_numbered_header(table, body):
        header = body.pop(0)
    return rows[:top], header, body


def _is_site(table: Table, header: Row | None, body: list[Row]) -> bool:
    """Tells a last row named Total from the totals, by the cell where it meets its own column."""
    labels = [row.cells[0].casefold() for row in body]
    columns = [cell.casefold() for cell in header.cells] if header else ["", *labels]
    if columns[0] in labels:
        columns.insert(0, "")  # there is no corner
    if labels[-1] not in columns or labels[0] not in columns:
        return False
    first, own = (body[i].cell(columns.index(labels[i])) for i in (0, -1))
    if is_number(own) and is_zero(own):
        return True
    if (bool(own), is_number(own), is_zero(own)) != (bool(first), is_number(first), is_zero(first)):
        return False
    remedy = "remove it or, for a site, put 0 in its own column"
    raise table.fault(body[-1], 0, f"this row may be a site or a summary; {remedy}")


def counts_up(cells: Sequence[str]) -> bool:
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
        return len(rows) == len(heads) + 2 and (counts_up(rows[0].cells) or is_shifted)
    heads = [head for head in heads if not is_total(head)]
    labels = [row.cells[0] for row in rows[1:] if not is_total(row.cells[0])]
    if len(labels) < 2 or sorted(heads) != sorted(labels):
        return False
    # Any symmetric matrix repeats its first row down its side, so only the corner can tell.
    is_diagonal = rows[1].cell(1) == corner
    if counts_up(heads) and (len(heads) > 3 or not is_diagonal):
        return True
    like_labels = _is_sorted(heads) or (all(map(str.isdecimal, heads)) and not is_diagonal)
    if not counts_up(heads) and ((is_diagonal and corner) or not like_labels):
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
    return counts_up(firsts) and zero_diagonal and max(len(row.cells) for row in body) > len(body)


def _check_labels(table: Table, row: Row, labels: list[str]) -> None:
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
            message = f"the rows must have the labels of the columns, each once, {_OR_LIST}"
            raise table.fault(row, 0, message)
    return [by_label[fold(head)] for head in heads]


def _check_widths(table: Table, body: list[Row], offset: int) -> None:
    widest = max(body, key=lambda row: len(row.cells))
    width, size = len(widest.cells) - offset, len(body)
    if not width <= size <= width + 2:
        raise InputError(f"{table.place(widest)}: {width} columns but {size} rows; {_SQUARE}")
    if size < 2:
        raise InputError(f"{table.place(widest)}: only one row holds numbers; {_SQUARE}")


def _check_alignment(table: Table, grid: Grid, may_lack_top: bool) -> None:
    """Empty rows are skipped, so without labels on both sides, cells may have shifted."""
    loose = [i for i, cell in enumerate(grid.diagonal) if not (cell and is_zero(cell))]
    top = grid.rows[0]
    has_gaps = not grid.offset and grid.rows[-1].line - top.line >= len(grid.rows)
    if loose and (has_gaps or not grid.mirrors(bool)):
        remedy = "which must be there and hold 0, unless both rows and columns have labels"
        place = grid.rows[loose[0]], grid.offset + loose[0]
        raise table.fault(*place, f"this cell is on the diagonal, {remedy}")
    taken = {0, *(row.line for row in table.comments + table.rows * (not grid.offset))}
    is_lower = all(len(row.cells) <= grid.offset + i + 1 for i, row in enumerate(grid.rows))
    if may_lack_top and is_lower and top.line - 1 not in taken:
        raise InputError(
            f"{table.place(top)}: the line above this triangle may be the first site's row; "
            "remove it, or write the diagonal's zeros and label the columns"
        )
