"""Reading features, labels or ids from a text table, and working out which is which."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.memory import require_memory
from scsl_cli.datasets.formats.columns import Content, IdColumn, Reserved
from scsl_cli.datasets.formats.text import cells
from scsl_cli.datasets.formats.text.cells import to_number
from scsl_cli.datasets.formats.text.delimited import NO_SEPARATOR, TextRow, unended_line
from scsl_cli.datasets.formats.text.id_columns import (
    best_id_column,
    holds_ids,
    is_distinct_text,
)
from scsl_cli.datasets.formats.text.regular import read_regular
from scsl_cli.datasets.formats.text.table import TextTable, mostly_numbers, usual_width

MOST_NAMED = 6
FEWEST_ROWS_TO_SHOW_IDS = 4
_DECORATED_NUMBER = re.compile(r"\W*\d[\d\s.,'’]*\W*")  # 12%, $5, 1 234,5
_UNSPLIT_NUMBERS = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?([\s;|]+[-+]?[\d.,]+([eE][-+]?\d+)?)+")

_MAY_MARK_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class TableReader:
    """Reads the columns of a table that a config means.

    `picked` is None where the config leaves the choice of columns open.
    """

    table: TextTable
    picked: Sequence[int] | None
    dropped: Collection[int]
    reserved: Reserved

    def features(self) -> Content:
        """Read the columns of numbers, and note those that are left out."""
        if not self.table.sample:
            raise InputError(f"{self.table.path} holds no rows of numbers.")
        if self.table.header_is_doubtful:
            raise InputError(
                f"{self.table.path}, line {self.table.sample[0].line} may be a header of numbers, "
                "or the first item. Say which, as in {file: FILE, header: true}, for each file "
                "that has such a line."
            )
        reasons = {c: "used as labels or ids" for c in self._offered if self._is_reserved(c)}
        if self.picked is None:
            reasons = self._guessed_reasons() | reasons
        columns = [column for column in self._offered if column not in reasons]
        if not columns:
            raise InputError(
                f"{self.table.path} holds no rows of numbers to use as features. If its columns "
                "were not told apart, give {file: FILE, separator: CHARACTER}."
            )
        text_columns = [column for column in reasons if reasons[column] == "text"]
        content = self._numbers(columns, text_columns)
        if reasons:
            listed = [f"{self.table.described(c)} ({reasons[c]})" for c in sorted(reasons)]
            note(f"{self.table.path}: left out of the features: {_some(listed)}")
        return content

    def per_item(self) -> Content:
        """Read labels: a matrix, or one cell for each item."""
        if not self.table.sample:
            raise InputError(f"{self.table.path} holds no rows.")
        if self._is_plain_list():
            return self._lines()
        columns = self._label_columns()
        if len(columns) == 1:
            return self._cells(columns[0])
        if self.picked is not None and not any(map(self._is_numeric, columns)):
            return self._joined(columns)
        return self._numbers(columns, [])

    def names(self) -> Content:
        """Read ids or words. In a table of several columns, only row numbers may be beside them."""
        content = self.per_item()
        if self.picked is None and content.id_column and content.columns:
            is_id = cells.heads_ids(self.table.heading(content.columns[0]) or "?")
            if not is_id and not cells.counts_up(content.id_column.ids):
                raise self._which_column()
        return content

    @cached_property
    def _offered(self) -> list[int]:
        columns = range(self.table.width) if self.picked is None else self.picked
        return [column for column in columns if column not in self.dropped]

    @cached_property
    def _id_columns(self) -> list[int]:
        if self.table.width < 2:
            return []
        columns = (column for column in range(self.table.width) if column not in self.dropped)
        return [c for c in columns if holds_ids(self.table, c) or self._has_heading_of_ids(c)]

    def _has_heading_of_ids(self, column: int) -> bool:
        return (self.table.heading(column) or "").lower() in self.reserved.id_headings

    def _is_reserved(self, column: int) -> bool:
        if column in self.reserved.columns or self._has_heading_of_ids(column):
            return True
        labels = self.reserved.labels.get((self.table.heading(column) or "").lower())
        if labels is None:
            return False
        pairs = zip(self.table.sampled(column), labels, strict=False)
        return all(cells.plain(here) == cells.plain(there) for here, there in pairs)

    def _is_numeric(self, column: int) -> bool:
        return mostly_numbers(self.table.sampled(column))

    def _is_text(self, column: int) -> bool:
        """Return whether a column is text. Numbers with a unit are faulty features instead."""
        first_row = self.table.sample[0].cells
        if 0 < column < len(first_row) and cells.is_number(first_row[column]):
            return False
        values = self.table.sampled(column)
        if self._is_numeric(column) or all(map(cells.is_number, values)):
            return False
        if column == 0:
            return True
        patterns = (_DECORATED_NUMBER, _UNSPLIT_NUMBERS)
        return not any(pattern.fullmatch(cell) for pattern in patterns for cell in values)

    def _guessed_reasons(self) -> dict[int, str]:
        """Return, for each column that seems to be no feature, what it holds instead."""
        reasons = {column: "text" for column in self._offered if self._is_text(column)}
        for column in self._id_columns:
            if self.table.header:
                reasons[column] = "ids"
        headed = [c for c in self._offered if cells.heads_labels(self.table.heading(c) or "")]
        for column in headed:
            # Several such headings may be words that were counted.
            if (len(headed) == 1 and len(self._offered) > 1) or column in reasons:
                reasons[column] = "labels"
        if counted := [c for c in headed if c not in reasons and not self._is_reserved(c)]:
            raise InputError(
                f"{self.table.path}: {_some([self.table.described(c) for c in counted])} may be "
                "labels, or features such as counts of words. Name the features, as in "
                "{file: FILE, columns: FIRST..LAST}, or give the labels as drop."
            )
        return reasons

    def _is_plain_list(self) -> bool:
        """Return whether each line lists an item's names, as in `cat,dog` or `[1, 4]`."""
        if self.picked is not None or self.dropped:
            return False
        if self.table.sample[-1].cells[0].startswith(("[", "(", "{", "c(")):
            return True
        if self.table.header or self.table.width == 1 == len(self.table.sample[-1].cells):
            return self.table.width == 1 and any(len(r.cells) > 1 for r in self.table.sample)
        if any(self._is_numeric(column) for column in range(1, self.table.width)):
            return False
        return not self._starts_with_ids()

    def _starts_with_ids(self) -> bool:
        first = self.table.sampled(0)
        others = {cell for row in self.table.sample for cell in row.cells[1:]}
        is_table = all(len(row.cells) == 2 for row in self.table.sample)
        are_ids = len(set(first) - others) == len(first) >= FEWEST_ROWS_TO_SHOW_IDS
        return is_table and are_ids and len(others) < len(first)

    def _label_columns(self) -> list[int]:
        """Return the columns that hold the labels, or ask which they are."""
        if self.picked is not None or len(self._offered) == 1:
            return self._offered
        filled = [c for c in self._offered if any(self.table.sampled(c))]
        columns = [column for column in filled if column not in self._id_columns]
        if not self.table.header and self._starts_with_ids() and not self._is_numeric(1):
            return [1]
        if len(columns) > 1 and is_distinct_text(self.table, columns[0]):
            del columns[0]
        if not columns:  # as in "index,id" or "image_id,class_id"
            columns = filled[1:]
        if len(columns) == 1:
            return columns
        numeric = [column for column in columns if self._is_numeric(column)]
        values = {cells.whole_number(c) for column in numeric for c in self.table.sampled(column)}
        headed = [
            column for column in columns if cells.heads_labels(self.table.heading(column) or "")
        ]
        is_matrix = len(numeric) > 1 and values <= {-1, 0, 1}
        if len(headed) == 1 and not (is_matrix and headed[0] in numeric):
            return headed
        # Beside the numbers, text that repeats may be the labels just as well.
        rivals = [
            column
            for column in set(columns).difference(numeric)
            if not is_distinct_text(self.table, column)
            and (self.table.heading(column) or "").lower() != "split"
        ]
        if not rivals and (is_matrix or (numeric and not self.table.header)):
            return numeric
        if columns and numeric == columns:
            return columns
        raise self._which_column()

    def _which_column(self) -> InputError:
        path, header = self.table.path, self.table.header
        names = [self.table.described(column) for column in range(self.table.width)]
        example = header[-1] if header else self.table.width
        return InputError(
            f"{path} has the columns {_some(names)}. Name one: {path}:{example}, or several: "
            f"{path}:FIRST..LAST"
        )

    def _lines(self) -> Content:
        table = self.table
        if table.separator == " ":  # a name may hold spaces
            table = replace(table, separator=NO_SEPARATOR)
        rows = [row.cells for row in table.ragged_rows()]
        lines = rows[0] if len(rows) == 1 else [table.separator.join(row) for row in rows]
        return Content(np.array(lines, object))

    def _cells(self, column: int) -> Content:
        (texts,), id_column = self._texts([column])
        values = np.array(texts, object) if self.picked else _as_numbers_if_all_are(texts)
        return Content(values, self._headings([column]), [column], id_column)

    def _joined(self, columns: list[int]) -> Content:
        """Read several columns of names as one list of each item's labels."""
        by_column, id_column = self._texts(columns)
        lines = ["\t".join(filter(None, names)) for names in zip(*by_column, strict=True)]
        return Content(np.array(lines, object), None, columns, id_column)

    def _texts(self, columns: list[int]) -> tuple[list[list[str]], IdColumn | None]:
        """Return the cells of each of these columns, and the ids beside them."""
        id_columns = self._ids_beside(columns)
        wanted = columns + id_columns
        if regular := read_regular(self.table, [], wanted):
            found = regular.cells
        else:
            found = {column: [] for column in wanted}
            deque(self._rows(found), maxlen=0)
        return [found[column] for column in columns], self._id_column(id_columns, found)

    def _numbers(self, columns: list[int], text_columns: list[int]) -> Content:
        _require_room(self.table, len(columns))
        id_columns = self._ids_beside(columns)
        regular = read_regular(self.table, columns, id_columns + text_columns)
        if regular and not any(_is_figure(cell) for c in text_columns for cell in regular.cells[c]):
            values, found = regular
        else:
            found = {column: [] for column in id_columns}
            rows = self._without_numbers_in(text_columns, self._rows(found))
            values = _read_numbers(self.table, rows, columns)
        return Content(values, self._headings(columns), columns, self._id_column(id_columns, found))

    def _headings(self, columns: list[int]) -> list[str] | None:
        return [self.table.header[column] for column in columns] if self.table.header else None

    def _ids_beside(self, read: list[int]) -> list[int]:
        """Return the one column of ids that is not being read, or none."""
        unread = set(range(self.table.width)).difference(read, self.dropped)
        columns = [column for column in self._id_columns if column in unread]
        # Under an unknown heading, text that never repeats may still name the rows.
        names = [column for column in sorted(unread) if is_distinct_text(self.table, column)]
        best = best_id_column(self.table, columns, names)
        return [] if best is None else [best]

    def _rows(self, kept: dict[int, list[str]]) -> Iterator[TextRow]:
        """Yield the rows, and add their cells to the columns of `kept`, which spares a pass."""
        for row in self.table.rows():
            for column, own in kept.items():
                own.append(row.cells[column])
            yield row

    def _id_column(self, beside: list[int], found: dict[int, list[str]]) -> IdColumn | None:
        if not beside:
            return None
        (column,) = beside
        origin = f"{self.table.path} ({self.table.described(column)})"
        heading = self.table.heading(column) if column in self._id_columns else None
        return IdColumn(origin, heading or "", found[column])

    def _without_numbers_in(
        self, text_columns: list[int], rows: Iterator[TextRow]
    ) -> Iterator[TextRow]:
        """Yield the rows, and refuse a column of numbers with gaps that passed for text."""
        first = self.table.sample[0]
        for row in rows:
            for column in text_columns:
                cell = row.cells[column]
                if _is_figure(cell):
                    text = next(c for c in self.table.sampled(column) if not cells.is_number(c))
                    raise InputError(
                        f"{self.table.path}: {self.table.described(column)} mixes text and "
                        f"numbers. From line {first.line} it holds {_quoted(text)}, and line "
                        f"{row.line} has {cell}. Correct it, or leave it out with "
                        f"{{file: FILE, drop: {column + 1}}}."
                    )
            yield row


def _is_figure(cell: str) -> bool:
    return cells.is_number(cell) and cell not in cells.MISSING


def _as_numbers_if_all_are(texts: list[str]) -> Array:
    whole = [cells.whole_number(cell) for cell in texts]
    if all(number is not None and abs(number) < 2**63 for number in whole):
        return np.array(whole, np.int64)
    is_fractional = None in whole and all(map(cells.is_number, texts))
    if is_fractional and not any("," in cell for cell in texts):
        return np.array([cells.to_number(cell) for cell in texts])
    return np.array(texts, object)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _read_numbers(table: TextTable, rows: Iterable[TextRow], columns: Sequence[int]) -> Matrix:
    """Return the matrix of numbers in some columns of these rows."""
    parser = _NumberParser(table, columns, usual_width([row.cells for row in table.sample]))
    numbers = np.fromiter(map(parser.parse, rows), (np.float64, (len(columns),)))
    parser.require_clear_commas()
    return numbers


def _quoted(cell: str) -> str:
    return repr(cell[:80]) if cell else "an empty cell"


def _require_room(table: TextTable, width: int) -> None:
    longest_row = max(sum(len(cell) + 1 for cell in row.cells) for row in table.sample)
    estimated_rows = table.path.stat().st_size // longest_row
    remedy = "Save it as .npy or HDF5, which are read a block at a time."
    require_memory(str(table.path), 8 * estimated_rows * width, remedy)


@dataclass
class _NumberParser:
    """Parses rows, and remembers what shows the meaning of a comma inside a number."""

    table: TextTable
    columns: Sequence[int]
    width: int
    first_comma: tuple[int, str] | None = None
    comma_is_decimal: bool = False
    has_point: bool = False

    def parse(self, row: TextRow) -> Array:
        try:
            return self._parse(row)
        except InputError as error:
            if row.line != unended_line(self.table.path):
                raise
            raise InputError(f"{error} The file stops in this line, so may be truncated.") from None

    def _parse(self, row: TextRow) -> Array:
        if row.written < self.width:
            raise InputError(
                f"{self.table.path}, line {row.line}: {row.written} cells, where the table has "
                f"{self.width} columns. Every row needs a value in every column."
            )
        chosen = [row.cells[column] for column in self.columns]
        text = " ".join(chosen)
        self.has_point |= "." in text
        if "," in text:
            self._note_commas(row.line, [cell for cell in chosen if "," in cell])
        elif "_" not in text:
            try:
                return np.array(chosen, float)
            except ValueError:
                pass
        if len(chosen) > 1 and all(not cell or cell in cells.MISSING for cell in chosen):
            return np.full(len(chosen), np.nan)  # as pandas and R write a row of NaN
        return np.array([self._number(row, column) for column in self.columns])

    def _note_commas(self, line: int, with_comma: list[str]) -> None:
        self.first_comma = self.first_comma or (line, with_comma[0])
        if not all(map(_MAY_MARK_THOUSANDS.fullmatch, with_comma)):
            self.comma_is_decimal = True

    def _number(self, row: TextRow, column: int) -> float:
        try:
            return to_number(row.cells[column])
        except ValueError:
            raise InputError(
                f"{self.table.path}, line {row.line}: {_quoted(row.cells[column])} is not a "
                "number. Correct it, or leave out its column with "
                f"{{file: FILE, drop: {column + 1}}}."
            ) from None

    def require_clear_commas(self) -> None:
        if self.first_comma and (self.has_point or not self.comma_is_decimal):
            line, cell = self.first_comma
            raise InputError(
                f"{self.table.path}, line {line}: the comma in {cell} may mark decimals or "
                "thousands. Save the numbers with decimal points and no thousands separator."
            )
