"""The columns that name a table's rows, and whether those of two files agree."""

import re
from collections.abc import Sequence
from itertools import combinations

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.formats.columns import IdColumn
from scsl_cli.datasets.formats.text import cells
from scsl_cli.datasets.formats.text.table import TextTable, mostly_numbers

FILE_HEADINGS = {"file", "filename", "file_name", "path", "image"}
_R_ROW_NAMES = re.compile(r"X(\.\d+)?")


def holds_ids(table: TextTable, column: int) -> bool:
    """Return whether a column holds ids, by its heading and its values.

    The heading is not enough, because a bag of words may have the columns "name" and "id".
    """
    heading = table.heading(column)
    if heading is None:
        return column == 0 and is_distinct_text(table, column)
    if _R_ROW_NAMES.fullmatch(heading):
        return cells.counts_up(table.sampled(column))
    if heading.lower() in FILE_HEADINGS:
        return any(table.sampled(column)) and not mostly_numbers(table.sampled(column))
    if not cells.heads_ids(heading):
        return False
    values = table.sampled(column)
    if column == 0 or not mostly_numbers(values):
        return any(values)
    numbers = [cells.whole_number(cell) for cell in values]
    may_repeat = cells.ends_in_id(heading) and 2 * numbers.count(0) <= len(numbers)
    return None not in numbers and (may_repeat or len(set(values)) == len(values))


def is_distinct_text(table: TextTable, column: int) -> bool:
    """Return whether a column holds text that never repeats."""
    values = table.sampled(column)
    return all(values) and len(set(values)) == len(values) and not mostly_numbers(values)


def best_id_column(table: TextTable, ids: Sequence[int], names: Sequence[int]) -> int | None:
    """Return the column, of ids or of other names, that best identifies the items."""

    def preference(column: int) -> tuple[bool, ...]:
        values = table.sampled(column)
        is_nameless = cells.is_nameless(table.heading(column) or "")
        counts_rows = cells.counts_up(values)
        repeats = len(set(values)) < len(values)
        return is_nameless and counts_rows, column not in ids, repeats, is_nameless, counts_rows

    return min([*ids, *names], key=preference, default=None)


def require_agreement(columns: Sequence[IdColumn]) -> None:
    """Refuse files that name different items, or another order, since rows pair by position."""
    for one, other in combinations(columns, 2):
        if (row := _first_conflict(one, other)) is not None:
            raise InputError(
                f"the id columns disagree: item {row + 1} is {one.ids[row]} in {one.origin}, but "
                f"{other.ids[row]} in {other.origin}. Put the files in one order, or match their "
                "rows with ids: {VIEW: FILE:COLUMN, ...}. If a column names nothing, leave it out "
                "with {file: FILE, drop: COLUMN}."
            )


def _first_conflict(one: IdColumn, other: IdColumn) -> int | None:
    """Return the first row in which two columns of ids name different items, or None."""
    if len(one.ids) != len(other.ids) or one.ids == other.ids:
        return None
    # One item may be img/07.jpg here, and txt/07.txt or 7 there.
    for spelling in (cells.plain, _stem, _digits):
        left, right = list(map(spelling, one.ids)), list(map(spelling, other.ids))
        if len(set(left)) < len(set(one.ids)) or len(set(right)) < len(set(other.ids)):
            continue
        if left == right:
            return None
        if set(left) == set(right):
            return _first_difference(left, right)
    if not _name_the_same_things(one, other):
        return None
    return _first_difference(list(map(cells.plain, one.ids)), list(map(cells.plain, other.ids)))


def _name_the_same_things(one: IdColumn, other: IdColumn) -> bool:
    """Return whether two columns of ids should be equal.

    An image's id and its text's may rightly differ, and row numbers name nothing.
    """
    counters = cells.counts_up(one.ids) + cells.counts_up(other.ids)
    if counters == 2:
        return False
    if one.heading.lower() == other.heading.lower() and not cells.is_nameless(one.heading):
        return True
    return counters == 0 and not set(map(cells.plain, one.ids)).isdisjoint(
        map(cells.plain, other.ids)
    )


def _first_difference(left: list[str], right: list[str]) -> int | None:
    pairs = enumerate(zip(left, right, strict=True))
    return next((row for row, (here, there) in pairs if here != there), None)


def _stem(name: str) -> str:
    return cells.plain(re.sub(r"^.*[/\\]|\.[A-Za-z]\w{1,4}$", "", name))


def _digits(name: str) -> str:
    return " ".join(digits.lstrip("0") for digits in re.findall(r"\d+", _stem(name)))
