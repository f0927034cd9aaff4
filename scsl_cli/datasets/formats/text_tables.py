"""Numbers and names from delimited text."""

import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.datasets.formats.delimited import (
    NO_SEPARATOR,
    SEPARATORS,
    Row,
    find_separator,
    read_columns,
    read_rows,
    sample,
)

ID_HEADERS = {"", "id", "ids", "index", "item", "name", "row", "unnamed: 0"}
LABEL_HEADERS = {"label", "labels", "class", "classes", "category", "target"}
SPREADSHEET_ERROR = r"#N/A|#[A-Z/0]+[!?]"
_WORDS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class NumberTable:
    values: Matrix
    header: list[str] | None


def holds_numbers(path: Path) -> bool:
    return any(_is_data(cells) for cells in sample(path, find_separator(path))[-2:])


def read_numbers(path: Path) -> NumberTable:
    """The matrix below any title and header, less a first column of row names or numbers."""
    separator = find_separator(path)
    widest = max((len(cells) for cells in sample(path, separator) if _is_data(cells)), default=1)
    rows, header = read_rows(path, separator), None
    for first in rows:
        cells = first[1]
        is_title = len(cells) < min(widest, 2 if _is_number(cells[0]) else 4)  # "Features, 2007"
        if _is_data(cells) and not is_title and not _counts_columns(cells):
            break
        header = cells
    else:
        raise InputError(f"{path} holds no rows of numbers.")

    width = len(first[1])
    if header and len(header) == width - 1 and not _is_number(first[1][0]):
        header = ["", *header]  # R leaves out the corner
    header = header if header and len(header) == width else None
    numbered = bool(header and header[0].lower() in ID_HEADERS)
    named = not _is_number(first[1][0])
    skip = int(width > 1 and (numbered or named))
    if skip:
        note(f"{path}: the first column names the rows, and is left out")
    parser = _Parser(path, width, skip, first_named=first if named and not numbered else None)
    values = np.array([parser.parse(row) for row in chain([first], rows)])
    parser.check_marks()
    return NumberTable(values, header and header[skip:])


def read_names(path: Path) -> Array:
    """A list of names per line."""
    separator = find_separator(path)
    rows = [cells for _, cells in read_rows(path, separator if separator != " " else NO_SEPARATOR)]
    headers = (ID_HEADERS | LABEL_HEADERS) - {""}
    starts = [i + 1 for i, cells in enumerate(rows[:10]) if cells[0].lower() in headers]
    if starts and len(rows[starts[0] - 1]) > 1:
        header = rows[starts[0] - 1]
        raise InputError(
            f"{path} has the columns {', '.join(header)}. Name one: {path}:{header[-1]}"
        )
    return _lists([",".join(cells) for cells in rows[starts[0] if starts else 0 :]])


def read_column(path: Path, name: str) -> Array:
    header, rows = read_columns(path, [name.lower()])
    return _lists([cells[header.index(name.lower())] for _, cells in rows])


def _lists(cells: list[str]) -> Array:
    lists = np.empty(len(cells), object)
    for index, cell in enumerate(cells):
        names = re.split(f"[{''.join(SEPARATORS)}]", cell)
        lists[index] = [name.strip() for name in names if name.strip()]
    return lists


@dataclass
class _Parser:
    """Reads rows, and keeps the evidence of what a comma inside a number means."""

    path: Path
    width: int
    skip: int
    first_named: Row | None  # the first row, if it starts with text under no heading of ids
    comma: Row | None = None
    comma_is_decimal: bool = False
    has_point: bool = False

    def parse(self, row: Row) -> Array:
        line, cells = row
        if len(cells) != self.width:
            raise InputError(
                f"{self.path}, line {line}: {len(cells)} cells, where the first row of numbers has "
                f"{self.width}. Every row needs a value in every column."
            )
        if self.first_named and _is_number(cells[0]):
            first_line, (name, *_) = self.first_named
            raise InputError(
                f"{self.path}: the first column mixes text and numbers. Line {first_line} starts "
                f"with {_shown(name)}, and line {line} with {cells[0]}."
            )
        cells = cells[self.skip :]
        text = " ".join(cells)
        self.has_point |= "." in text
        if "," in text:
            with_comma = [cell for cell in cells if "," in cell]
            self.comma = self.comma or (line, with_comma)
            self.comma_is_decimal = self.comma_is_decimal or not all(
                re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in with_comma
            )
        try:
            return np.array(cells, float)
        except ValueError:
            return np.array([self._number(line, cell) for cell in cells])

    def _number(self, line: int, cell: str) -> float:
        try:
            return _number(cell)
        except ValueError:
            raise InputError(
                f"{self.path}, line {line}: {_shown(cell)} is not a number. Correct or remove it."
            ) from None

    def check_marks(self) -> None:
        if self.comma and (self.has_point or not self.comma_is_decimal):
            line, cells = self.comma
            raise InputError(
                f"{self.path}, line {line}: the comma in {cells[0]} may mark decimals or "
                "thousands. Save the numbers with decimal points and no thousands separator."
            )


def _shown(cell: str) -> str:
    return repr(cell) if cell else "an empty cell"


def _number(cell: str) -> float:
    return float(_WORDS.get(cell.lower()) or cell.replace(",", ".").replace("−", "-"))


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return True


def _is_data(cells: list[str]) -> bool:
    """Mostly numbers, so that a typo in the first row is reported, not taken for a title."""
    values = cells[1:] or cells
    is_comment = cells[0].startswith("#") and not re.fullmatch(SPREADSHEET_ERROR, cells[0])
    return not is_comment and 2 * sum(map(_is_number, values)) >= len(values)


def _counts_columns(cells: list[str]) -> bool:
    """A header of 0, 1, 2, ..., as pandas writes."""
    numbers = cells[1:] if cells[0].lower() in ID_HEADERS else cells
    least = 3 if numbers is cells else 1
    runs = ([str(first + i) for i in range(len(numbers))] for first in (0, 1))
    return len(numbers) >= least and numbers in runs
