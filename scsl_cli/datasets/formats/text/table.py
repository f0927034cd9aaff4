"""A delimited file as a header and the rows below it, told apart from any titles above."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.formats.text import cells
from scsl_cli.datasets.formats.text.delimited import (
    TextRow,
    is_comment,
    read_rows,
    sample_rows,
    separator_of_header,
    sniff_separator,
)

Cells = Sequence[str]
MOST_TITLE_ROWS = 10
MOST_FRAMES = 3
CONVINCING_RUN = 8
FEWEST_ROWS_TO_COMPARE = 5


@dataclass(frozen=True)
class TextTable:
    """A text file's header and items, which are read a row at a time.

    `sample` holds the first items, from which each column's role is judged.
    `header_is_doubtful` says that the first of them may be a header of numbers instead.
    """

    path: Path
    separator: str
    header: list[str] | None
    sample: list[TextRow]
    header_is_doubtful: bool = False

    @classmethod
    def open(
        cls, path: Path, separator: str | None = None, has_header: bool | None = None
    ) -> "TextTable":
        """Open a table, and work out whichever of its separator and header is not given."""
        separator = separator or sniff_separator(path)
        rows = sample_rows(path, separator)
        written = [row.cells for row in rows]
        start = _first_item(written, has_header)
        items, header = written[start:], None
        if start > 0 and has_header is not False:
            header = _header_among(rows[:start], items, separator)
        is_doubtful = has_header is None and header is None and _may_head_with_numbers(items)
        return cls(path, separator, header, rows[start:], is_doubtful)

    @classmethod
    def with_columns(
        cls, path: Path, wanted: Sequence[Collection[str]], separator: str | None = None
    ) -> "TextTable | None":
        """Open the table under the row that has a lower-case name of each collection, if any."""

        def has_names(row: TextRow) -> bool:
            given = {cell.lower() for cell in row.cells} | {row.cells[0].lower().lstrip("# ")}
            return all(given.intersection(names) for names in wanted)

        separator = separator or separator_of_header(path, wanted)
        if separator is None:
            return None
        rows = sample_rows(path, separator)
        matching = [index for index, row in enumerate(rows) if has_names(row)]
        if not matching:
            return None
        index = max(matching, key=lambda index: len(rows[index].cells))  # a title may have one too
        items = rows[index + 1 :]
        header = _fitted_header(rows[index], [row.cells for row in items])
        return cls(path, separator, header, items)

    @property
    def width(self) -> int:
        if self.header:
            return len(self.header)
        return usual_width([row.cells for row in self.sample])

    def heading(self, column: int) -> str | None:
        return self.header[column] if self.header else None

    def described(self, column: int) -> str:
        """Return the name of a column in messages."""
        return self.heading(column) or f"column {column + 1}"

    def sampled(self, column: int) -> list[str]:
        """Return a column's cells in the first items."""
        return _column_values([row.cells for row in self.sample], column)

    def ragged_rows(self) -> Iterator[TextRow]:
        """Yield every item's row as it is written."""
        if self.sample:
            first_line = self.sample[0].line
            yield from (r for r in read_rows(self.path, self.separator) if r.line >= first_line)

    def rows(self) -> Iterator[TextRow]:
        """Yield every item's row, padded with empty cells to the table's width."""
        width = self.width
        for row in self.ragged_rows():
            if len(row.cells) > width:
                raise InputError(
                    f"{self.path}, line {row.line}: {len(row.cells)} cells, where the table has "
                    f"{width} columns. Put quotes around a cell that holds the separator."
                )
            yield row._replace(cells=row.cells + [""] * (width - len(row.cells)))


def _column_values(rows: Sequence[Cells], column: int) -> list[str]:
    return [row[column] if column < len(row) else "" for row in rows]


def usual_width(rows: Sequence[Cells]) -> int:
    """Return the commonest number of cells in a row."""
    widths = Counter(len(row) for row in rows)
    return max(widths, key=widths.__getitem__, default=0)


def _numeric_columns(rows: Sequence[Cells]) -> list[int]:
    """Return the columns of numbers, judged by the lower half of the rows, below any title."""
    content = [row for row in rows if not is_comment(row[0])]
    lower = content[len(content) // 2 :]
    width = max(map(len, lower), default=0)
    return [column for column in range(width) if mostly_numbers(_column_values(lower, column))]


def mostly_numbers(values: Cells) -> bool:
    """Return whether at least half of the cells that are not missing are numbers."""
    given = [cell for cell in values if cell and cell not in cells.MISSING]
    numbers = filter(cells.is_number, given)
    return bool(given) and any(islice(numbers, (len(given) - 1) // 2, None))


def _first_item(rows: Sequence[Cells], has_header: bool | None) -> int:
    """Return the index of the first row that is neither a title nor the header."""
    if numeric := _numeric_columns(rows):
        width = usual_width(rows[len(rows) // 2 :])
        found = (index for index, row in enumerate(rows) if _holds_numbers(row, numeric, width))
        start = next(found, 0)
        if width == 1:  # under its heading, a word in a list of class ids is an item's
            start = min(start, _below_known_heading(rows) or start)
    else:
        start = 0 if has_header is False else _below_known_heading(rows)
    if has_header is False or start + 1 >= len(rows):
        return start
    candidate, below = rows[start], rows[start + 1 :]
    if has_header:
        is_headed = start > 0 and len(rows[start - 1]) >= len(candidate)
        return start if is_headed else start + 1
    if numeric and (_counts_columns(candidate, below) or _has_known_heading(candidate, below)):
        return start + 1
    return start


def _header_among(
    above: Sequence[TextRow], items: Sequence[Cells], separator: str
) -> list[str] | None:
    """Return the header, if any: the last row above the items, unless that one gives units."""
    fitting = []
    for row in reversed(above[-2:]):
        header = _fitted_header(row, items)
        if not _is_title(row, header, items, separator):
            fitting.append(header)
    known = (header for header in fitting if _has_known_heading(header, items))
    last = _fitted_header(above[-1], items)
    return next(known, last if last in fitting else None)


def _fitted_header(row: TextRow, items: Sequence[Cells]) -> list[str]:
    """Return a row as headings: without NumPy's #, and with the corner that R leaves out."""
    header = list(row.cells)
    if 1 < len(header) == usual_width(items) - 1 < row.written:  # the last column is nameless
        header.append("")
    if is_comment(header[0]) and (header[0] != "#" or len(header) > usual_width(items)):
        header[0] = header[0].lstrip("# ")
        if not header[0] and len(header) > usual_width(items):
            del header[0]
    if len(header) + 1 == usual_width(items) and _names_rows(_column_values(items, 0), header):
        return ["", *header]
    return header


def _is_title(row: TextRow, header: Cells, items: Sequence[Cells], separator: str) -> bool:
    """Return whether a row above the items only looks like their header."""
    spare_cells = len(header) - usual_width(items)
    if spare_cells < 0 or (spare_cells > 0 and separator == " "):
        return True
    # "# item feature matrix" must not make ids of the first feature.
    return is_comment(row.cells[0]) and any(
        (cells.heads_ids(heading) or cells.heads_labels(heading))
        and any(
            _is_float(c) and cells.whole_number(c) is None for c in _column_values(items, column)
        )
        for column, heading in enumerate(header)
    )


def _holds_numbers(row: Cells, numeric: list[int], width: int) -> bool:
    """Return whether a row is an item, by having numbers in the numeric columns.

    Half suffice, so that a typo in the first row is reported, and not taken for a title.
    """
    fewest_cells = min(width, 2 if cells.is_number(row[0]) else 4)  # not "Features, 2007"
    if is_comment(row[0]) or len(row) < fewest_cells:
        # An item whose last cell is empty, such as one with no label, is shorter too.
        return numeric[0] == 0 and width == 2 and row[0] in ("0", "1")
    judged = [column for column in numeric if column > 0] or numeric
    found = [row[column] for column in judged if column < len(row)]
    numbers = sum(cells.is_number(cell) or cell in cells.MISSING for cell in found)
    return 2 * numbers >= len(found) and (numbers > 0 or cells.is_number(row[0]))


def _below_known_heading(rows: Sequence[Cells]) -> int:
    """Return the index of the first item in a table of text: below a well-known heading, or 0."""
    for index, row in enumerate(rows[:MOST_TITLE_ROWS]):
        below = rows[index + 1 :]
        is_table = len(row) > 1 and all(len(item) == len(row) for item in below)
        if len(row) > max(map(len, below), default=0):  # a title
            continue
        headings = row if is_table else row[:1]
        if _has_known_heading(headings, below) or (is_table and not row[0]):
            return index + 1
    return 0


def _has_known_heading(row: Cells, below: Sequence[Cells]) -> bool:
    """Return whether a row heads ids or labels. A word that recurs below is a value instead."""
    return any(
        cell not in _column_values(below, column)
        for column, cell in enumerate(row)
        if cell.lower() in cells.ID_HEADINGS or cells.heads_labels(cell)
    )


def _counts_columns(row: Cells, below: Sequence[Cells]) -> bool:
    """Return whether a row is pandas' header 0, 1, 2, ..., which restarts for each joined frame."""
    if not all(cell.isdecimal() or not cells.is_number(cell) for cell in row):
        return False
    numbers = [cell for cell in row if cell.isdecimal()]
    words = [cell for cell in row if not cell.isdecimal()]
    has_corner = cells.heads_ids(row[0])
    if cells.counts_up(numbers) and len(words) == has_corner and (has_corner or len(numbers) >= 3):
        return True
    runs = _runs_from_zero([int(cell) for cell in numbers])
    if not 1 <= len(runs) <= MOST_FRAMES:
        return False
    columns = (_column_values(below, column) for column, cell in enumerate(row) if cell.isdecimal())
    above_floats = any(all(map(_is_float, values)) for values in columns)
    if above_floats and len(runs) == 1 and runs[0] + len(below) >= CONVINCING_RUN:
        return True
    return has_corner or max(runs) >= (3 if above_floats else CONVINCING_RUN)


def _may_head_with_numbers(rows: Sequence[Cells]) -> bool:
    """Return whether the first row is unlike the rest, as years, wavelengths or word ids are."""
    columns = _numeric_columns(rows)
    table = [[row[column] for column in columns if column < len(row)] for row in rows]
    table = [row for row in table if len(row) == len(columns) and all(map(cells.is_number, row))]
    if len(columns) < 2 or len(table) < max(FEWEST_ROWS_TO_COMPARE, len(rows)):
        return False
    first, *below = ([cells.to_number(cell) for cell in row] for row in table)
    are_whole = all(cell.isdecimal() for cell in table[0])
    # Joined frames count their columns from 0, and only the last may be a lone one, of labels.
    runs = _runs_from_zero(list(map(int, first))) if are_whole else []
    if 0 < len(runs) <= MOST_FRAMES and 1 not in runs[:-1] and max(runs) >= min(3, len(first)):
        return first not in below
    if len(set(first)) < len(first):
        return False
    is_sorted = [sorted(row) in (row, row[::-1]) for row in (first, *below)]
    is_far_larger = len(first) > 2 and median(first) > 2 * max(map(max, below)) >= 0
    return (
        (are_whole and all(any(map(_is_float, row)) for row in table[1:]))
        or (is_far_larger and (are_whole or is_sorted[0]))
        or (len(first) >= CONVINCING_RUN and is_sorted[0] and not any(is_sorted[1:]))
    )


def _runs_from_zero(numbers: list[int]) -> list[int]:
    """Return the lengths of the runs 0, 1, 2, ... that make up the numbers; none if they do not."""
    runs: list[int] = []
    for number in numbers:
        if number == 0:
            runs.append(0)
        if not runs or number != runs[-1]:
            return []
        runs[-1] += 1
    return runs


def _is_float(cell: str) -> bool:
    return cells.is_number(cell) and not cell.lstrip("+-").isalnum()


def _names_rows(values: Cells, header: Cells) -> bool:
    """Return whether a first column without a heading holds R's row names.

    A lone title above two columns of numbers is no header, unless the first counts the rows.
    """
    if len(set(values)) < len(values):
        return False
    if not any(map(cells.is_number, values)) or cells.counts_up(values):
        return True
    return len(header) > 1 and all(cell.isdecimal() for cell in values)
