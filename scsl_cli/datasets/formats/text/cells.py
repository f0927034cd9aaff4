"""What a cell of text holds: a number, nothing, or the heading of ids or labels."""

import re
from collections.abc import Sequence
from functools import lru_cache

MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "NULL", "null")
LABEL_HEADINGS = {"label", "labels", "class", "classes", "category", "target"}
ID_HEADINGS = {"id", "ids", "index", "item", "name", "row"}

_TRUTH = {"true": "1", "false": "0"}
_NAMELESS = re.compile(r"|unnamed: [\d.]+|level_0|\.\.\.1", re.IGNORECASE)
_ENDS_IN_ID = re.compile(r"(?i:(.*[\W_])?ids?|(image|img|item|photo|doc)id)|.*[a-z]I[dD]")


def to_number(cell: str) -> float:
    """Parse a number, with a decimal comma or as true or false too. Raises ValueError."""
    if "_" in cell:  # Python would read the id 0001_35 as a number
        raise ValueError(cell)
    return float(_TRUTH.get(cell.lower()) or cell.replace(",", ".").replace("−", "-"))


@lru_cache(maxsize=1024)  # counts repeat a few values in thousands of columns
def is_number(cell: str) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    return True


def whole_number(cell: str) -> int | None:
    """Return the integer in a cell, or None. It is exact even for ids too long for a float."""
    if re.fullmatch(r"[-+]?[0-9]{1,40}", cell):
        return int(cell)
    if is_number(cell) and to_number(cell).is_integer():
        return int(to_number(cell))
    return None


def plain(cell: str) -> str:
    """Return a spelling to compare by: a spreadsheet writes 007 as 7, and NumPy as 7.0."""
    number = whole_number(cell)
    return cell.casefold() if number is None else str(number)


def counts_up(cells: Sequence[str]) -> bool:
    """Return whether the cells are 0, 1, 2, ... or 1, 2, 3, ..."""
    first = whole_number(cells[0]) if cells else None
    if first is None or first not in (0, 1):
        return False
    return all(whole_number(cell) == number for number, cell in enumerate(cells, first))


def is_nameless(heading: str) -> bool:
    """Return whether pandas or R gave this heading to row numbers, also by saving them twice."""
    return bool(_NAMELESS.fullmatch(heading))


def ends_in_id(heading: str) -> bool:
    return bool(_ENDS_IN_ID.fullmatch(heading))


def heads_ids(heading: str) -> bool:
    return heading.lower() in ID_HEADINGS or is_nameless(heading) or ends_in_id(heading)


def heads_labels(heading: str) -> bool:
    return heading.lower() in LABEL_HEADINGS
