"""Choosing columns by name, by position or by range, and what reading them gives."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scsl_cli.common.arrays import Array, LazyRows, Rows
from scsl_cli.common.errors import InputError, suggestion

Column = int | str
_POSITION = re.compile(r"-?[0-9]{1,12}")


@dataclass(frozen=True)
class IdColumn:
    """The column of a table that names its rows. `origin` says where it is, for messages."""

    origin: str
    heading: str
    ids: list[str]


class Content(NamedTuple):
    """The values that were read from a table or array, with their headings and ids.

    `columns` are the indices that `values` came from, counted from 0; None for them all.
    """

    values: Any
    header: list[str] | None = None
    columns: Sequence[int] | None = None
    id_column: IdColumn | None = None


@dataclass(frozen=True)
class Reserved:
    """The columns that serve as labels or ids, and so are never features.

    columns: those of this table.
    id_headings: the lower-case headings of ids, wherever they were read.
    labels: by lower-case heading, the first values of a column of labels, to know its copies by.
    """

    columns: Collection[int] = ()
    id_headings: Collection[str] = ()
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)


NOTHING_RESERVED = Reserved()


def column_indices(
    columns: Sequence[Column], header: Sequence[str] | None, width: int
) -> list[int]:
    """Return the indices, from 0 and each once, of columns as a config names them.

    A number counts from 1, or back from -1. Text is a heading or, if none matches, a number or
    a range such as `f1..f12` or `2..-2`, which includes both ends.
    """
    indices: list[int] = []
    for column in columns:
        if isinstance(column, str) and ".." in column and not _columns_headed(column, header):
            ends = [end.strip() for end in column.split("..", 1)]
            first, last = (_column_index(_as_position(end), header, width) for end in ends)
            if first > last:
                raise InputError(f"the columns {column} run backwards.")
            indices += range(first, last + 1)
        else:
            indices.append(_column_index(column, header, width))
    return list(dict.fromkeys(indices))


def is_heading(column: Column) -> bool:
    """Return whether a column is named by a heading, and not by a position or a range."""
    return isinstance(column, str) and ".." not in column and not _POSITION.fullmatch(column)


def _as_position(text: str) -> Column:
    return int(text) if _POSITION.fullmatch(text) else text


def _columns_headed(name: str, header: Sequence[str] | None) -> list[int]:
    """Return the columns with this heading; failing that, with it in any letter case."""
    exact = [index for index, heading in enumerate(header or ()) if heading == name]
    folded = [
        index for index, heading in enumerate(header or ()) if heading.lower() == name.lower()
    ]
    return exact or folded


def _column_index(column: Column, header: Sequence[str] | None, width: int) -> int:
    if isinstance(column, str):
        if len(headed := _columns_headed(column, header)) > 1:
            positions = " and ".join(str(index + 1) for index in headed[:5])
            raise InputError(
                f"the header has {column} at columns {positions}. Give its position as a number, "
                f"as in {{file: FILE, columns: {headed[-1] + 1}}}."
            )
        if headed:
            return headed[0]
        column = _as_position(column)
    if isinstance(column, str):
        advice = suggestion(column, header) if header else "It has no header: give a position."
        raise InputError(f"there is no column {column}. {advice}")
    if not 1 <= abs(column) <= width:
        raise InputError(
            f"there is no column {column}. Count from 1 to {width:,}, or back from -1."
        )
    return column - 1 if column > 0 else width + column


@dataclass(eq=False)
class PickedColumns(LazyRows):
    """Some columns of a matrix that may be on disk."""

    rows: Rows
    indices: list[int]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape[0], len(self.indices)

    @property
    def T(self) -> Array:
        return self[:].T

    def read(self, start: int, stop: int) -> Array:
        return self.rows[start:stop][:, self.indices]
