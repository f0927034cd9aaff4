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


def holds_ids(table: TextTable, place: int) -> bool:
    """The values count too, because a bag of words may have the columns "name" and "id"."""
    heading = table.heading(place)
    if heading is None:
        return place == 0 and is_distinct_text(table, place)
    if _R_ROW_NAMES.fullmatch(heading):
        return cells.counts_up(table.sampled(place))
    if heading.lower() in FILE_HEADINGS:
        return any(table.sampled(place)) and not mostly_numbers(table.sampled(place))
    if not cells.heads_ids(heading):
        return False
    column = table.sampled(place)
    if place == 0 or not mostly_numbers(column):
        return any(column)
    numbers = [cells.whole_number(cell) for cell in column]
    may_repeat = cells.ends_in_id(heading) and 2 * numbers.count(0) <= len(numbers)
    return None not in numbers and (may_repeat or len(set(column)) == len(column))


def is_distinct_text(table: TextTable, place: int) -> bool:
    column = table.sampled(place)
    return all(column) and len(set(column)) == len(column) and not mostly_numbers(column)


def most_telling(table: TextTable, ids: Sequence[int], names: Sequence[int]) -> int | None:
    """Of the columns of ids and of other names, the one that best tells which item a row is."""

    def rank(place: int) -> tuple[bool, ...]:
        column = table.sampled(place)
        is_nameless = cells.is_nameless(table.heading(place) or "")
        counts_rows = cells.counts_up(column)
        repeats = len(set(column)) < len(column)
        return is_nameless and counts_rows, place not in ids, repeats, is_nameless, counts_rows

    return min([*ids, *names], key=rank, default=None)


def require_agreement(columns: Sequence[IdColumn]) -> None:
    """Rows pair by position, so files that name their rows must name the same ones in order."""
    for one, other in combinations(columns, 2):
        if (row := _first_conflict(one, other)) is not None:
            raise InputError(
                f"the id columns disagree: item {row + 1} is {one.ids[row]} in {one.origin}, but "
                f"{other.ids[row]} in {other.origin}. Put the files in one order, or match their "
                "rows with ids: {VIEW: FILE:COLUMN, ...}. If a column names nothing, leave it out "
                "with {file: FILE, drop: COLUMN}."
            )


def _first_conflict(one: IdColumn, other: IdColumn) -> int | None:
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
    """An image's id and its text's may rightly differ, and row numbers name nothing."""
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
