"""The columns of a Parquet, Arrow or JSON Lines file as features, labels or ids.

Features are one column of equally long lists, or several columns of numbers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, types

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError, about
from scsl_cli.common.feedback import note
from scsl_cli.datasets.formats.arrow_files import ArrowFile
from scsl_cli.datasets.formats.columns import Column, Content, IdColumn, Reserved, column_indices
from scsl_cli.datasets.formats.entry import ArrayEntry
from scsl_cli.datasets.formats.text.cells import heads_ids, heads_labels
from scsl_cli.datasets.formats.text.id_columns import FILE_HEADINGS

PANDAS_INDEX = "__index_level_"


@dataclass(frozen=True)
class ArrowColumns:
    """The columns that a config picks from a file. With none `picked`, those that suit."""

    file: ArrowFile
    picked: Sequence[Column] = ()
    dropped: Sequence[Column] = ()

    def features(self, reserved: Reserved) -> Content:
        """Read a matrix, less the columns that serve as labels or ids."""
        columns = self._of_features(reserved)
        table = self.file.read(self._names(columns))
        with about(self.file.path):
            return Content(_matrix(table), None, columns, self._id_column(reserved))

    def feature_blocks(self) -> Iterator[Array]:
        """Yield the rows of `features` a few at a time."""
        start = 0
        for table in self.file.batches(self._names(self._of_features(Reserved()))):
            if table.num_rows:
                with about(self.file.path):
                    block = _matrix(table, start)
                start += len(block)
                yield block

    def per_item(self, reserved: Reserved) -> Content:
        """Read labels or ids: one column of values or of lists, or a matrix of several columns."""
        columns = self._offered
        if not self.picked and len(columns) > 1:
            columns = [column for column in columns if not self._holds_ids(column)] or columns
        table = self.file.read(names := self._names(columns))
        with about(self.file.path):
            values = _matrix(table) if len(names) > 1 else _entries(table)
        header = names if len(names) > 1 or values.ndim == 1 else None
        return Content(values, header, columns, self._id_column(reserved))

    def entries(self) -> dict[str, ArrayEntry]:
        """List the columns, with a run such as f0, f1, ... as one matrix named `f0..f9`."""
        count, entries = self.file.row_count, {}
        for stem, run in groupby(self._offered, self._stem):
            first, *others = columns = list(run)
            for column in [first] if stem and others else columns:
                name, kind = self._header[column], _plain_type(self.file.schema.types[column])
                shape: tuple[int, ...] = (count,)
                if stem and others:
                    name, shape = self._range(first, others[-1]), (count, len(columns))
                elif _is_list(kind) and (width := self._width(name)):
                    shape, kind = (count, width), kind.value_type
                entries[name] = ArrayEntry.unreadable(_kind_name(kind), "", shape)
        return entries

    @cached_property
    def _header(self) -> list[str]:
        return self.file.schema.names

    @cached_property
    def _kept(self) -> list[int]:
        dropped = self._indices(self.dropped)
        own = [i for i, name in enumerate(self._header) if not name.startswith(PANDAS_INDEX)]
        return [column for column in own if column not in dropped]

    @cached_property
    def _offered(self) -> list[int]:
        picked, kept = self._indices(self.picked), set(self._kept)
        return [c for c in picked if c in kept or len(picked) == 1] if picked else self._kept

    def _indices(self, columns: Sequence[Column]) -> list[int]:
        header = self._header  # its own errors name the file already
        with about(self.file.path):
            return column_indices(columns, header, len(header))

    def _names(self, columns: Sequence[int]) -> list[str]:
        if not columns:
            raise InputError(
                f"{self.file.path} has no columns left, beside those dropped or used as labels."
            )
        return [self._header[column] for column in columns]

    def _of_features(self, reserved: Reserved) -> list[int]:
        def is_feature(column: int) -> bool:
            kind = _plain_type(self.file.schema.field(column).type)
            is_id = self._holds_ids(column) and not self._is_a_word(column)
            is_other = is_id or heads_labels(self._header[column])
            return not is_other and _is_number(kind.value_type if _is_list(kind) else kind)

        columns = [column for column in self._offered if column not in reserved.columns]
        if not self.picked:
            columns = list(filter(is_feature, columns))
        if columns and (others := sorted(set(self._offered) - set(columns))):
            note(f"{self.file.path}: left out of the features: {', '.join(self._names(others))}")
        return columns

    def _holds_ids(self, column: int) -> bool:
        """Return whether a column names the rows. One of real numbers or lists never does."""
        heading, kind = self._header[column], _plain_type(self.file.schema.field(column).type)
        if _is_text(kind):
            return heads_ids(heading) or heading.lower() in FILE_HEADINGS
        return types.is_integer(kind) and heads_ids(heading)

    def _is_a_word(self, column: int) -> bool:
        """Return whether a column of counts merely has a word such as "name" for its heading."""
        first = next(self.file.batches(self._names([column])), None)
        values = first.column(0).to_pylist() if first else []
        return 2 * values.count(0) > len(values) > 1

    def _id_column(self, reserved: Reserved) -> IdColumn | None:
        """Return the column that names the rows, so that files in other orders are noticed."""
        names = [self._header[column] for column in self._kept if self._holds_ids(column)]
        kept = (self._header[column] for column in self._kept)
        in_use = [name for name in kept if name.lower() in reserved.id_headings]
        for name in (in_use or names)[:1]:
            ids = self.file.read([name]).column(0).to_pylist()
            return IdColumn(f"{self.file.path} ({name})", name, list(map(str, ids)))
        return None

    def _stem(self, column: int) -> str | None:
        """Return what stands before the number in a numeric column's name, if it ends in one."""
        name = self._header[column]
        is_numbered = name[-1:].isdecimal() and _is_number(self.file.schema.field(column).type)
        return f"{name.rstrip('0123456789')}#" if is_numbered else None

    def _range(self, first: int, last: int) -> str:
        """Spell a run of columns. In a range, a number is a position and not a name."""
        if self._header[first].isdecimal():
            return f"{first + 1}..{last + 1}"
        return f"{self._header[first]}..{self._header[last]}"

    def _width(self, name: str) -> int | None:
        """Return the length of a column's first list, unless its lists look like labels."""
        is_parquet = self.file.format == "Parquet"
        first = next(self.file.batches([name]), None) if is_parquet else self.file.read([name])
        if not first or not _is_number((column := _plain(first.column(0))).type.value_type):
            return None
        lengths = compute.list_value_length(column).drop_null().unique().to_pylist()
        is_matrix = len(lengths) == 1 or types.is_floating(column.type.value_type)
        return lengths[0] if lengths and is_matrix else None


def _matrix(table: pa.Table, start: int = 0) -> Array:
    """Return items × features. `start` is the file's row that the table begins with."""
    if not table.num_rows:
        raise InputError("it has no rows.")
    columns = list(map(_plain, table.columns))
    for name, column in zip(table.column_names, columns, strict=True):
        _require_no_null(name, column, start)
        if _is_list(column.type) and len(columns) > 1:
            raise InputError(f"the column {name} holds lists, so name it alone, as in FILE:{name}.")
        if not _is_number(column.type.value_type if _is_list(column.type) else column.type):
            raise InputError(f"the column {name} holds {column.type}, where numbers are needed.")
    if not _is_list(columns[0].type):
        return np.array([column.to_numpy() for column in columns]).T
    lengths = compute.list_value_length(columns[0]).to_numpy()
    if lengths.min() < lengths.max():
        usual = np.bincount(lengths).argmax()
        row = (lengths != usual).argmax()
        raise InputError(
            f"the column {table.column_names[0]} is ragged: {_row_text(start + row)} has "
            f"{lengths[row]:,} values, and most have {usual:,}. Give every row as many."
        )
    return compute.list_flatten(columns[0]).to_numpy().reshape(len(lengths), lengths[0])


def _entries(table: pa.Table) -> Array:
    """Return one column as a vector, as a matrix of indicators, or as a list for each item."""
    name, column = table.column_names[0], _plain(table.column(0))
    _require_no_null(name, column, 0)
    kind = column.type.value_type if _is_list(column.type) else column.type
    if not (_is_number(kind) or _is_text(kind)):
        raise InputError(
            f"the column {name} holds {column.type}, where numbers or names are needed."
        )
    if not _is_list(column.type):
        return column.to_numpy() if _is_number(kind) else np.array(column.to_pylist(), str)
    is_matrix = _is_number(kind) and len(compute.list_value_length(column).unique()) == 1
    if is_matrix and np.isin(matrix := _matrix(table), (-1, 0, 1)).all():
        return matrix
    return np.fromiter(column.to_pylist(), object)


def _require_no_null(name: str, column: pa.ChunkedArray, start: int) -> None:
    if column.null_count:
        row = column.is_null().index(True).as_py()
    elif _is_list(column.type) and (values := compute.list_flatten(column)).null_count:
        ends = np.cumsum(compute.list_value_length(column).to_numpy())
        row = np.searchsorted(ends, values.is_null().index(True).as_py(), "right")
    else:
        return
    raise InputError(
        f"the column {name} holds a null, first in {_row_text(start + row)}. "
        "Fill it, or remove that row."
    )


def _row_text(row: Any) -> str:
    return f"item {row + 1} (counting from 1; row {row} from 0)"


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = _plain_type(column.type)
    return column if kind == column.type else column.cast(kind)


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """Return the type behind a categorical column or a tensor."""
    return kind.value_type if types.is_dictionary(kind) else getattr(kind, "storage_type", kind)


def _is_list(kind: pa.DataType) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def _is_number(kind: pa.DataType) -> bool:
    return types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)


def _is_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)


def _kind_name(kind: pa.DataType) -> str:
    """Return a type as `inspect` lists it. `cell` is a list for each item, as in MATLAB."""
    if _is_number(kind):
        return pa.array([], kind).to_numpy(zero_copy_only=False).dtype.name
    return "text" if _is_text(kind) else "cell" if _is_list(kind) else f"unreadable {kind}"
