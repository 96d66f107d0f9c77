"""A table's text as rows of cells, by whichever separator it uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from testbed.errors import InputError
from testbed.inputs.cells import is_number
from testbed.inputs.units import join_units

_LINES_SAMPLED = 200
_RULE = re.compile(r"(?=.*[-=_]{3})[-=_:+|, ;\t]*")


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, without the empty ones at the end

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def split(path: Path, text: str) -> tuple[list[Row], str]:
    """The rows that hold anything, and the separator."""
    if declared := re.match(r'"?sep=(.)"?(?=\n)', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text)
    if separator == " ":
        text = join_units(text.replace("\t", " "))
    return list(_rows(path, text, separator)), separator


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
            if cells and (cells[-1][-1].isalnum() or not _RULE.fullmatch("".join(cells))):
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
    has_empty_cells = any(re.search(r"^\t|\t\t", line) for line in lines)
    if votes[" "] and votes["\t"] and len(words_per_line) == 1 and not has_empty_cells:
        return " "  # tabs and spaces, mixed
    return max(";|\t, ", key=votes.__getitem__)
