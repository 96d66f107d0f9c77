"""A table of sites with their coordinates."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed.errors import InputError
from testbed.inputs.cells import as_name, is_number, is_total
from testbed.inputs.headings import read_heading
from testbed.inputs.splitting import Row
from testbed.inputs.tables import Table, read_table
from testbed.inputs.units import METRES, NUMBER
from testbed.topology.ground.geometry import Floats
from testbed.topology.limits import check_size

DEGREE_RANGES = {"longitude": 180, "latitude": 90}
_HEMISPHERES = {"longitude": "EW", "latitude": "NS"}


@dataclass(frozen=True, eq=False)
class Places:
    points: Floats
    geographic: bool
    names: tuple[str, ...] | None
    notes: tuple[str, ...]


def degrees(value: object, axis: str) -> float:
    """A longitude or a latitude, typed as -74.01 or as 74.01°W."""
    text, side = str(value).strip(), ""
    if text and text[-1].upper() in _HEMISPHERES[axis]:
        text, side = text[:-1], text[-1].upper()
    angle = signed(text.rstrip("° ").replace(",", "."))
    if side in ("W", "S"):
        angle = -abs(angle)
    if abs(angle) > DEGREE_RANGES[axis]:
        raise ValueError(f"a {axis} lies within {DEGREE_RANGES[axis]} degrees of zero")
    return angle


def signed(value: object, unit: str | None = None) -> float:
    """A coordinate that may be negative, in metres if it has a unit."""
    text = str(value).strip().replace("\u2212", "-")
    size = (METRES if unit else NUMBER).parse(text.removeprefix("-"), unit)
    return -size if text.startswith("-") else size


def read_places(path: Path) -> Places:
    table = read_table(path)
    header, axes = _header(table)
    rows = [row for row in table.rows if row.line > header.line]
    notes = []
    while rows and _is_footnote(table, rows[-1], axes):
        notes.append(f"Line {rows.pop().line} of {path.name} has no coordinates and is left out.")
    if not rows:
        raise InputError(f"{path}: no rows below the header")
    check_size(str(path), nodes=len(rows))
    points = np.array([[_coordinate(table, header, row, axis) for axis in axes] for row in rows])
    others = [column for column in range(len(header.cells)) if column not in axes]
    others.sort(key=lambda column: read_heading(header.cells[column]).meaning != "name")
    labels = (tuple(as_name(row.cell(column)) for row in rows) for column in others)
    usable = [names for names in labels if len(set(names) - {""}) == len(rows)]
    usable.sort(key=lambda names: all(map(is_number, names)))
    geographic = read_heading(header.cells[axes[0]]).meaning == "longitude"
    return Places(points, geographic, usable[0] if usable else None, tuple(notes[::-1]))


def _is_footnote(table: Table, row: Row, axes: tuple[int, int]) -> bool:
    if is_total(row.cells[0]) and any(map(row.cell, axes)) and len(row.cells) > 1:
        raise table.fault(row, 0, "this row may be a site or a summary; remove it, or rename it")
    return is_total(row.cells[0]) or len(row.cells) == 1


def _header(table: Table) -> tuple[Row, tuple[int, int]]:
    for row in table.possible_headers:
        meanings = [read_heading(cell).meaning for cell in row.cells]
        for across, up in (("longitude", "latitude"), ("x", "y")):
            if across in meanings and up in meanings:
                return row, (meanings.index(across), meanings.index(up))
    raise InputError(
        f"{table.path}: needs a header with the columns latitude and longitude, or x_m and y_m"
    )


def _coordinate(table: Table, header: Row, row: Row, column: int) -> float:
    axis, unit, _ = read_heading(header.cells[column])
    if len(row.cells) > len(header.cells):
        raise table.fault(row, len(header.cells), "this column has no heading")
    try:
        if axis in DEGREE_RANGES:
            return degrees(row.cell(column), axis)
        return signed(table.plain_number(row.cell(column)), unit or METRES.symbol)
    except ValueError as error:
        raise table.fault(row, column, error) from None
