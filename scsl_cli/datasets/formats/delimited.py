"""The cells of CSV, TSV and space-separated text, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from scsl_cli.common.errors import InputError

Row = tuple[int, list[str]]

SEPARATORS = ("\t", ";", ",", "|")
SPACES = " "
NO_SEPARATOR = "\x1f"
SAMPLE_ROWS = 50


def read_rows(path: Path, separator: str) -> Iterator[Row]:
    """Each row's line number and cells, less empty rows and the empty cells that end a row."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not re.fullmatch(r"sep=.?", cells[0]):  # Excel's hint
                    yield reader.line_num, cells
        except UnicodeDecodeError as error:
            raise InputError(
                f"{path} is not UTF-8 text, nor an array file that scsl knows. Save it as "
                "CSV UTF-8, .npy, .npz, .mat or HDF5."
            ) from error


def sample(path: Path, separator: str) -> list[list[str]]:
    try:
        return [cells for _, cells in islice(read_rows(path, separator), SAMPLE_ROWS)]
    except csv.Error:  # under the wrong separator, a wide row is one oversized cell
        return []


def find_separator(path: Path) -> str:
    """The first that splits most rows, without leaving numbers joined by spaces."""
    for separator in (*SEPARATORS, SPACES):
        rows = sample(path, separator)
        if Counter(len(cells) > 1 for cells in rows)[True] * 2 > len(rows):
            joined = any(re.fullmatch(r"[-+.\deE]+( +[-+.\deE]+)+", cell) for cell in rows[-1])
            if not joined:
                return separator
    return NO_SEPARATOR


def read_columns(path: Path, *wanted: Collection[str]) -> tuple[list[str], list[Row]]:
    """The lower-case header and the rows below it, padded to its width.

    The header is the first row that has one name from each collection, so titles may precede it.
    """
    for separator in (*SEPARATORS, SPACES):
        for skipped, cells in enumerate(sample(path, separator)):
            header = [cell.lower() for cell in cells]
            if all(set(names) & set(header) for names in wanted):
                rows = islice(read_rows(path, separator), skipped + 1, None)
                return header, [_padded(path, row, header) for row in rows]
    needs = " and ".join("/".join(names) for names in wanted)
    first = next(iter(sample(path, NO_SEPARATOR)), [""])[0][:80]
    raise InputError(f"{path} needs a header row with the columns {needs}. It starts: {first}")


def _padded(path: Path, row: Row, header: list[str]) -> Row:
    line, cells = row
    if len(cells) > len(header):
        raise InputError(
            f"{path}, line {line}: {len(cells)} cells under a header of {len(header)}. "
            "Put quotes around a cell that holds the separator."
        )
    return line, cells + [""] * (len(header) - len(cells))
