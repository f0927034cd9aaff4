"""Which columns of a text table are features, and which are labels or ids."""

import re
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
from scsl_cli.datasets.formats.text.delimited import NO_SEPARATOR, Row
from scsl_cli.datasets.formats.text.id_columns import (
    holds_ids,
    is_distinct_text,
    most_telling,
)
from scsl_cli.datasets.formats.text.table import TextTable, mostly_numbers, usual_width

MOST_NAMED = 6
FEWEST_ROWS_TO_SHOW_IDS = 4
_DECORATED_NUMBER = re.compile(r"\W*\d[\d\s.,'’]*\W*")  # 12%, $5, 1 234,5
_UNSPLIT_NUMBERS = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?([\s;|]+[-+]?[\d.,]+([eE][-+]?\d+)?)+")

_MAY_MARK_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class TableReader:
    """`picked` is None where the config leaves the choice of columns open."""

    table: TextTable
    picked: Sequence[int] | None
    dropped: Collection[int]
    reserved: Reserved

    def features(self) -> Content:
        if not self.table.sample:
            raise InputError(f"{self.table.path} holds no rows of numbers.")
        reasons = {p: "used as labels or ids" for p in self._offered if self._is_reserved(p)}
        if self.picked is None:
            reasons = self._guessed_reasons() | reasons
        places = [place for place in self._offered if place not in reasons]
        if not places:
            raise InputError(
                f"{self.table.path} holds no rows of numbers to use as features. If its columns "
                "were not told apart, give {file: FILE, separator: CHARACTER}."
            )
        text_columns = [place for place in reasons if reasons[place] == "text"]
        content = self._numbers(places, text_columns)
        if reasons:
            listed = [f"{self.table.described(p)} ({reasons[p]})" for p in sorted(reasons)]
            note(f"{self.table.path}: left out of the features: {_some(listed)}")
        return content

    def per_item(self) -> Content:
        """Labels: a matrix, or one cell for each item."""
        if not self.table.sample:
            raise InputError(f"{self.table.path} holds no rows.")
        if self._is_plain_list():
            return self._lines()
        places = self._label_places()
        if len(places) == 1:
            return self._cells(places[0])
        if self.picked is not None and not any(map(self._is_numeric, places)):
            return self._joined(places)
        return self._numbers(places, [])

    def names(self) -> Content:
        """Ids or words. In a table of several columns, only row numbers may stand beside them."""
        content = self.per_item()
        if self.picked is None and content.id_column and content.places:
            is_id = cells.heads_ids(self.table.heading(content.places[0]) or "?")
            if not is_id and not cells.counts_up(content.id_column.ids):
                raise self._which_column()
        return content

    @cached_property
    def _offered(self) -> list[int]:
        places = range(self.table.width) if self.picked is None else self.picked
        return [place for place in places if place not in self.dropped]

    @cached_property
    def _id_places(self) -> list[int]:
        if self.table.width < 2:
            return []
        places = (place for place in range(self.table.width) if place not in self.dropped)
        return [p for p in places if holds_ids(self.table, p) or self._has_heading_of_ids(p)]

    def _has_heading_of_ids(self, place: int) -> bool:
        return (self.table.heading(place) or "").lower() in self.reserved.id_headings

    def _is_reserved(self, place: int) -> bool:
        if place in self.reserved.places or self._has_heading_of_ids(place):
            return True
        labels = self.reserved.labels.get((self.table.heading(place) or "").lower())
        if labels is None:
            return False
        pairs = zip(self.table.sampled(place), labels, strict=False)
        return all(cells.plain(here) == cells.plain(there) for here, there in pairs)

    def _is_numeric(self, place: int) -> bool:
        return mostly_numbers(self.table.sampled(place))

    def _is_text(self, place: int) -> bool:
        """Numbers with a unit or a thousands mark are faulty features, not text to leave out."""
        first_row = self.table.sample[0].cells
        if 0 < place < len(first_row) and cells.is_number(first_row[place]):
            return False
        column = self.table.sampled(place)
        if self._is_numeric(place) or all(map(cells.is_number, column)):
            return False
        if place == 0:
            return True
        patterns = (_DECORATED_NUMBER, _UNSPLIT_NUMBERS)
        return not any(pattern.fullmatch(cell) for pattern in patterns for cell in column)

    def _guessed_reasons(self) -> dict[int, str]:
        reasons = {place: "text" for place in self._offered if self._is_text(place)}
        for place in self._id_places:
            if self.table.header:
                reasons[place] = "ids"
        headed = [p for p in self._offered if cells.heads_labels(self.table.heading(p) or "")]
        for place in headed:
            # Several such headings are more likely words that were counted.
            if (len(headed) == 1 and len(self._offered) > 1) or place in reasons:
                reasons[place] = "labels"
        if kept := [self.table.described(place) for place in headed if place not in reasons]:
            note(f"{self.table.path}: {_some(kept)} stay features. If they are labels, drop them")
        return reasons

    def _is_plain_list(self) -> bool:
        """Each line lists an item's names, as in `cat,dog`, `polar bear` or `[1, 4]`."""
        if self.picked is not None or self.dropped:
            return False
        if self.table.sample[-1].cells[0].startswith(("[", "(", "{", "c(")):
            return True
        if self.table.header or self.table.width == 1 == len(self.table.sample[-1].cells):
            return self.table.width == 1 and any(len(r.cells) > 1 for r in self.table.sample)
        if any(self._is_numeric(place) for place in range(1, self.table.width)):
            return False
        return not self._starts_with_ids()

    def _starts_with_ids(self) -> bool:
        first = self.table.sampled(0)
        others = {cell for row in self.table.sample for cell in row.cells[1:]}
        is_table = all(len(row.cells) == 2 for row in self.table.sample)
        are_ids = len(set(first) - others) == len(first) >= FEWEST_ROWS_TO_SHOW_IDS
        return is_table and are_ids and len(others) < len(first)

    def _label_places(self) -> list[int]:
        if self.picked is not None or len(self._offered) == 1:
            return self._offered
        filled = [p for p in self._offered if any(self.table.sampled(p))]
        places = [place for place in filled if place not in self._id_places]
        if not self.table.header and self._starts_with_ids() and not self._is_numeric(1):
            return [1]
        if len(places) > 1 and is_distinct_text(self.table, places[0]):
            del places[0]
        if not places:  # as in "index,id" or "image_id,class_id"
            places = filled[1:]
        if len(places) == 1:
            return places
        numeric = [place for place in places if self._is_numeric(place)]
        values = {cells.whole_number(c) for place in numeric for c in self.table.sampled(place)}
        headed = [place for place in places if cells.heads_labels(self.table.heading(place) or "")]
        is_matrix = len(numeric) > 1 and values <= {-1, 0, 1}
        if len(headed) == 1 and not (is_matrix and headed[0] in numeric):
            return headed
        if is_matrix or (numeric and not self.table.header):
            return numeric
        if places and numeric == places:
            return places
        raise self._which_column()

    def _which_column(self) -> InputError:
        path, header = self.table.path, self.table.header
        names = [self.table.described(place) for place in range(self.table.width)]
        example = header[-1] if header else self.table.width
        return InputError(f"{path} has the columns {_some(names)}. Name one: {path}:{example}")

    def _lines(self) -> Content:
        table = self.table
        if table.separator == " ":  # a name may hold spaces
            table = replace(table, separator=NO_SEPARATOR)
        rows = [row.cells for row in table.ragged_rows()]
        lines = rows[0] if len(rows) == 1 else [table.separator.join(row) for row in rows]
        return Content(np.array(lines, object))

    def _cells(self, place: int) -> Content:
        ids: list[str] = []
        column = [row.cells[place] for row in self._rows([place], ids)]
        values = np.array(column, object) if self.picked else _as_numbers_if_all_are(column)
        return Content(values, self._headings([place]), [place], self._id_column([place], ids))

    def _joined(self, places: list[int]) -> Content:
        """Several columns of names list an item's labels."""
        ids: list[str] = []
        listed = ([row.cells[place] for place in places] for row in self._rows(places, ids))
        lines = ["\t".join(filter(None, names)) for names in listed]
        return Content(np.array(lines, object), None, places, self._id_column(places, ids))

    def _numbers(self, places: list[int], text_columns: list[int]) -> Content:
        ids: list[str] = []
        rows = self._without_numbers_in(text_columns, self._rows(places, ids))
        values = read_numbers(self.table, rows, places)
        return Content(values, self._headings(places), places, self._id_column(places, ids))

    def _headings(self, places: list[int]) -> list[str] | None:
        return [self.table.header[place] for place in places] if self.table.header else None

    def _id_place(self, read: list[int]) -> int | None:
        unread = set(range(self.table.width)).difference(read, self.dropped)
        places = [place for place in self._id_places if place in unread]
        # Under an unknown heading, text that never repeats may still name the rows.
        names = [place for place in sorted(unread) if is_distinct_text(self.table, place)]
        return most_telling(self.table, places, names)

    def _rows(self, read: list[int], ids: list[str]) -> Iterator[Row]:
        """Gathers the rows' ids on the way, which spares a second pass through a large file."""
        id_place = self._id_place(read)
        for row in self.table.rows():
            if id_place is not None:
                ids.append(row.cells[id_place])
            yield row

    def _id_column(self, read: list[int], ids: list[str]) -> IdColumn | None:
        if (place := self._id_place(read)) is None:
            return None
        origin = f"{self.table.path} ({self.table.described(place)})"
        heading = self.table.heading(place) if place in self._id_places else None
        return IdColumn(origin, heading or "", ids)

    def _without_numbers_in(self, text_columns: list[int], rows: Iterator[Row]) -> Iterator[Row]:
        """A column of numbers with gaps must not pass for text."""
        first = self.table.sample[0]
        for row in rows:
            for place in text_columns:
                cell = row.cells[place]
                if cells.is_number(cell) and cell not in cells.MISSING:
                    text = next(c for c in self.table.sampled(place) if not cells.is_number(c))
                    raise InputError(
                        f"{self.table.path}: {self.table.described(place)} mixes text and numbers. "
                        f"From line {first.line} it holds {shown(text)}, and line {row.line} has "
                        f"{cell}. Correct it, or leave it out with "
                        f"{{file: FILE, drop: {place + 1}}}."
                    )
            yield row


def _as_numbers_if_all_are(column: list[str]) -> Array:
    whole = [cells.whole_number(cell) for cell in column]
    if all(number is not None and abs(number) < 2**63 for number in whole):
        return np.array(whole, np.int64)
    is_fractional = None in whole and all(map(cells.is_number, column))
    if is_fractional and not any("," in cell for cell in column):
        return np.array([cells.to_number(cell) for cell in column])
    return np.array(column, object)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def read_numbers(table: TextTable, rows: Iterable[Row], places: Sequence[int]) -> Matrix:
    _require_room(table, len(places))
    parser = _Parser(table, places, usual_width([row.cells for row in table.sample]))
    numbers = np.fromiter(map(parser.parse, rows), (np.float64, (len(places),)))
    parser.require_clear_commas()
    return numbers


def shown(cell: str) -> str:
    return repr(cell[:80]) if cell else "an empty cell"


def _require_room(table: TextTable, width: int) -> None:
    longest_row = max(sum(len(cell) + 1 for cell in row.cells) for row in table.sample)
    estimated_rows = table.path.stat().st_size // longest_row
    remedy = "Save it as .npy or HDF5, which are read a block at a time."
    require_memory(str(table.path), 8 * estimated_rows * width, remedy)


@dataclass
class _Parser:
    """Reads rows, and remembers what shows the meaning of a comma inside a number."""

    table: TextTable
    places: Sequence[int]
    width: int
    first_comma: tuple[int, str] | None = None
    comma_is_decimal: bool = False
    has_point: bool = False

    def parse(self, row: Row) -> Array:
        if row.written < self.width:
            raise InputError(
                f"{self.table.path}, line {row.line}: {row.written} cells, where the table has "
                f"{self.width} columns. Every row needs a value in every column."
            )
        chosen = [row.cells[place] for place in self.places]
        text = " ".join(chosen)
        self.has_point |= "." in text
        if "," in text:
            self._note_commas(row.line, [cell for cell in chosen if "," in cell])
        elif "_" not in text:
            try:
                return np.array(chosen, float)
            except ValueError:
                pass
        return np.array([self._number(row, place) for place in self.places])

    def _note_commas(self, line: int, with_comma: list[str]) -> None:
        self.first_comma = self.first_comma or (line, with_comma[0])
        if not all(map(_MAY_MARK_THOUSANDS.fullmatch, with_comma)):
            self.comma_is_decimal = True

    def _number(self, row: Row, place: int) -> float:
        try:
            return to_number(row.cells[place])
        except ValueError:
            raise InputError(
                f"{self.table.path}, line {row.line}: {shown(row.cells[place])} is not a number. "
                f"Correct it, or leave out its column with {{file: FILE, drop: {place + 1}}}."
            ) from None

    def require_clear_commas(self) -> None:
        if self.first_comma and (self.has_point or not self.comma_is_decimal):
            line, cell = self.first_comma
            raise InputError(
                f"{self.table.path}, line {line}: the comma in {cell} may mark decimals or "
                "thousands. Save the numbers with decimal points and no thousands separator."
            )
