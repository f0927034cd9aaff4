"""An array as a config names it: `file`, `file:name`, some of its columns, or one in memory."""

import hashlib
import json
import re
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, LazyRows, as_rows, row_blocks
from scsl_cli.common.errors import InputError, MissingFilesError, about, reading
from scsl_cli.common.feedback import note
from scsl_cli.common.files import require_file
from scsl_cli.common.labels import require_few_labels
from scsl_cli.common.memory import require_memory
from scsl_cli.datasets.formats.array_files import open_arrays
from scsl_cli.datasets.formats.arrow_files import ArrowFile
from scsl_cli.datasets.formats.columns import (
    NOTHING_RESERVED,
    Column,
    Content,
    PickedColumns,
    Reserved,
    column_indices,
    is_heading,
)
from scsl_cli.datasets.formats.entry import (
    MOST_LISTED,
    ArrayEntry,
    Members,
    find_entry,
    list_members,
    matrix_shape,
)
from scsl_cli.datasets.formats.hdf5 import Hdf5Arrays, linked_files
from scsl_cli.datasets.formats.text.delimited import open_text
from scsl_cli.datasets.formats.text.table import TextTable
from scsl_cli.datasets.formats.text.table_reader import TableReader

if TYPE_CHECKING:
    from scsl_cli.datasets.formats.arrow_columns import ArrowColumns

DESCRIPTION = re.compile(r"<array [\dx]+ [0-9a-f]{16}>")
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


@dataclass(frozen=True, repr=False)
class InMemory:
    """An array that a program passes where a config would name a file.

    It compares, hashes and prints as a short description of its contents.
    """

    description: str
    values: Any = field(compare=False)
    header: list[str] | None = field(compare=False)

    @classmethod
    def from_values(cls, given: Any) -> "InMemory":
        """Wrap a NumPy or SciPy array, a list, or whatever converts to an array."""
        values = _as_array(given)
        names = list(getattr(given, "columns", ()))  # a data frame's
        header = names if names and all(isinstance(name, str) for name in names) else None
        shape = "x".join(map(str, values.shape))
        return cls(f"<array {shape} {_content_hash(values, header)}>", values, header)

    def __repr__(self) -> str:
        return self.description


@dataclass(frozen=True)
class Reference:
    """Where an array is, and how to read it.

    `name` is an array of a binary file, or columns of a table.
    """

    path: Path
    name: str = ""
    columns: tuple[Column, ...] = ()
    drop: tuple[Column, ...] = ()
    header: bool | None = None
    separator: str | None = None
    array: InMemory | None = None

    @classmethod
    def parse(cls, text: str) -> "Reference":
        file, _, name = text.rpartition(":")
        if len(file) < 2 or Path(text).expanduser().is_file():  # one letter is a Windows drive
            file, name = text, ""
        return cls(Path(file.strip()).expanduser(), name.strip())

    @classmethod
    def from_array(cls, array: InMemory) -> "Reference":
        return cls(Path(array.description), array=array)

    def __str__(self) -> str:
        return f"{self.path}:{self.name}" if self.name else str(self.path)

    def existing_path(self) -> Path:
        if DESCRIPTION.fullmatch(str(self.path)):
            raise MissingFilesError(f"{self.path} was passed in memory, and is in no file.")
        return require_file(self.path, "Paths are relative to the working directory.")

    def files(self) -> list[Path]:
        """Return every file whose change would alter the array."""
        if self.array:
            return []
        return list(dict.fromkeys([self.existing_path(), *self._linked_files(self._variables())]))

    @property
    def is_text(self) -> bool:
        return self._variables() is None

    @property
    def is_table(self) -> bool:
        """Whether its file holds columns of the same rows, and not separate arrays."""
        return isinstance(self._variables(), ArrowFile | None)

    @property
    def table_key(self) -> Hashable:
        """A key that references to the columns of one table share."""
        if self.array:
            return self.array
        return self.existing_path().resolve(), "" if self.is_table else self.name.lstrip("/")

    def matrix(self) -> Any:
        """Read numbers in two dimensions: an array, a sparse matrix, or a matrix left on disk."""
        return self.features().values

    def features(self, reserved: Reserved = NOTHING_RESERVED) -> Content:
        """Read the matrix, less the columns that serve as labels or ids."""
        if (variables := self._variables()) is None:
            with reading(self.path, "text"):
                return self._table_reader(reserved).features()
        if isinstance(variables, ArrowFile):
            return self._arrow_columns(variables).features(reserved)
        values = self._load(variables)
        if len(values.shape) == 1:
            values = values.reshape(-1, 1)
        dtype = values[:0].dtype if isinstance(values, LazyRows) else values.dtype
        if dtype.kind not in "biuf" or len(values.shape) != 2 or 0 in values.shape:
            raise InputError(
                f"{self} is {dtype.name} of shape {values.shape}, "
                "where a matrix of real numbers is needed."
            )
        return self._with_columns(values, reserved.columns)

    def blocks(self) -> Iterator[Array]:
        """Yield the matrix a block of rows at a time. Most formats are then never held whole."""
        variables, entry = self._variables(), None
        if isinstance(variables, ArrowFile):
            yield from self._arrow_columns(variables).feature_blocks()
            return
        if variables is not None and not (self.columns or self.drop):
            entry = self._entry(variables)
        with reading(self, "an array"):
            if entry and entry.blocks and entry.kind != "text" and 0 not in entry.shape:
                yield from entry.blocks()
            else:
                rows = as_rows(self.matrix())
                yield from (np.asarray(rows[block]) for block in row_blocks(*rows.shape))

    def per_item(self, reserved: Reserved = NOTHING_RESERVED) -> Content:
        """Read labels: a vector or a matrix, with the columns' names if the file has them."""
        if (variables := self._variables()) is None:
            with reading(self.path, "text"):
                content = self._table_reader(reserved).per_item()
        elif isinstance(variables, ArrowFile):
            content = self._arrow_columns(variables).per_item(reserved)
        else:
            content = self._with_columns(self._load(variables), reserved.columns)
        return self._in_memory(content)

    def listed_names(self) -> Content:
        """Read ids or names, as whole numbers if the file holds them so, or else as text."""
        if not self.is_text:
            content = self.per_item()
        elif self.path.suffix.lower() == ".json":
            with reading(self, "a JSON list"), open_text(self.path) as file:
                document = json.load(file)
                content = Content(np.array(document[self.name] if self.name else document))
        else:
            with reading(self.path, "text"):
                content = self._in_memory(self._table_reader().names())
        values = content.values
        if values.dtype == object and values.ndim == 1:
            values = _unwrapped(values)
        if values.ndim == 1 and values.dtype.kind in "US":
            with reading(self, "UTF-8 text"):
                text = values if values.dtype.kind == "U" else np.char.decode(values, "utf-8")
            return content._replace(values=np.char.strip(text))
        if values.ndim == 1 and values.dtype.kind in "iuf" and _are_whole(values):
            return content._replace(values=values.astype(np.int64))
        raise InputError(f"{self} must hold one whole number or one name per entry.")

    def names(self) -> Array:
        """Return the values alone of `listed_names`."""
        return self.listed_names().values

    def _variables(self) -> Members | ArrowFile | None:
        if array := self.array:
            entry = ArrayEntry(array.values.shape, "", lambda: array.values, stored_bytes=0)
            return {"": lambda: entry}
        return open_arrays(self.existing_path())

    def _full_name(self, variables: Members) -> str:
        """Return the array's name, which may be left out for a file's only array."""
        if self.name:
            return self.name.lstrip("/")
        first = list(islice(variables, 2))
        listed = list(list_members(variables)) if len(first) == 1 else []
        return listed[0] if len(listed) == 1 else ""

    def _linked_files(self, variables: Members | ArrowFile | None) -> list[Path]:
        if not isinstance(variables, Hdf5Arrays):
            return []
        with reading(self, "HDF5"):
            return linked_files(variables.file, self._full_name(variables))

    def _entry(self, variables: Members) -> ArrayEntry:
        self._refuse_keys_of_text()
        self._linked_files(variables)  # refuses any that is gone
        with reading(self, "an array"), about(self.path):
            entry = find_entry(variables, self._full_name(variables))
        if entry is None:
            raise self._not_found(variables)
        return entry

    def _load(self, variables: Members) -> Any:
        entry = self._entry(variables)
        if not entry.is_lazy:
            remedy = "Save it as .npy or HDF5, which are read a block at a time."
            require_memory(f"{self} {entry.shape}", entry.least_bytes, remedy)
        with reading(self, "an array"), about(self):
            values = entry.load()
        return values.reshape(matrix_shape(values.shape)) if len(values.shape) > 2 else values

    def _not_found(self, variables: Members) -> InputError:
        listed = islice(list_members(variables).items(), MOST_LISTED)
        contents = ", ".join(f"{name} {entry.shape}".strip() for name, entry in listed)
        if self.name:
            problem = f"has no array {self.name}"
        else:
            problem = f"needs a name, as in {self.path}:NAME"
        return InputError(f"{self.path} {problem}. It holds: {contents or 'nothing'}.")

    def _with_columns(self, values: Any, reserved: Collection[int] = ()) -> Content:
        header = self.array.header if self.array else None
        if not (self.columns or self.drop or reserved):
            return Content(values, header)
        if len(values.shape) != 2:
            raise InputError(f"{self} has shape {values.shape}, and so no columns to choose from.")
        width = values.shape[1]
        with about(self):
            picked = column_indices(self.columns, header, width) or range(width)
            dropped = set(column_indices(self.drop, header, width))
        offered = [column for column in picked if column not in dropped]
        columns = [column for column in offered if column not in reserved]
        if not columns:
            raise InputError(f"{self} has no columns left, beside those dropped or used as labels.")
        if len(columns) < len(offered):
            note(f"{self}: the columns used as labels or ids are left out of the features")
        if sparse.issparse(values):
            return Content(sparse.csr_array(values)[:, columns], None, columns)
        return Content(PickedColumns(values, columns), None, columns)

    def _in_memory(self, content: Content) -> Content:
        values, shape = content.values, content.values.shape
        if len(shape) not in (1, 2):
            raise InputError(f"{self} has shape {shape}, not one entry or row per item.")
        if len(shape) == 2:
            with about(self):
                require_few_labels(min(shape))
        require_memory(f"{self} {shape}", 2 * prod(shape), "Check that it is the array you mean.")
        values = values.toarray() if sparse.issparse(values) else np.asarray(values)
        if 1 in shape:
            header = content.header if shape[1:] in ((), (1,)) else None
            return content._replace(values=values.ravel(), header=header)
        return content._replace(values=values)

    def _refuse_keys_of_text(self) -> None:
        if self.header is not None or self.separator:
            raise InputError(f"{self} is not text, so it has no header or separator to set.")

    def _picked_columns(self) -> tuple[Column, ...]:
        if self.name and self.columns:
            raise InputError(f"{self}: give the columns after the colon or as columns, not both.")
        return (self.name,) if self.name else self.columns

    def _arrow_columns(self, file: ArrowFile) -> "ArrowColumns":
        from scsl_cli.datasets.formats.arrow_columns import ArrowColumns

        self._refuse_keys_of_text()
        return ArrowColumns(file, self._picked_columns(), self.drop)

    def _table_reader(self, reserved: Reserved = NOTHING_RESERVED) -> TableReader:
        columns = self._picked_columns()
        headings = [[str(column).lower()] for column in columns + self.drop if is_heading(column)]
        table = None
        if headings and self.header is not False:
            table = TextTable.with_columns(self.path, headings, self.separator)
        table = table or TextTable.open(self.path, self.separator, self.header)
        with about(self.path):
            picked = column_indices(columns, table.header, table.width) if columns else None
            dropped = set(column_indices(self.drop, table.header, table.width))
        return TableReader(table, picked, dropped, reserved)


def _unwrapped(entries: Array) -> Array:
    """Return plain names from a MATLAB cell, which gives each in a list of its own."""
    listed = [entry if isinstance(entry, list) else [entry] for entry in entries]
    if any(len(names) != 1 for names in listed):
        return entries
    return np.array([names[0] for names in listed])


def _are_whole(numbers: Array) -> bool:
    return bool(np.isfinite(numbers).all() and (numbers == numbers.round()).all())


def _as_array(given: Any) -> Any:
    if sparse.issparse(given):
        return sparse.csr_array(given)
    if isinstance(given, list | tuple | range):
        return _from_entries(list(given))
    if not hasattr(given, "__array__"):
        raise InputError(f"{given!r:.80} is neither a file, as in f.npz:NAME, nor an array.")
    if np.ma.is_masked(given):
        raise InputError("the array has masked values. Fill them, or remove their items.")
    try:
        values = np.asarray(given)
    except (TypeError, RuntimeError) as error:  # a tensor on a GPU, or one with gradients
        raise InputError(f"the array cannot be read by NumPy: {error}") from error
    if values.ndim == 0:
        raise InputError(f"{given!r:.80} is one value, where an array is needed.")
    if values.dtype.kind in "OT" and values.ndim == 1:
        return _from_entries(values.tolist())
    return values


def _from_entries(entries: list[Any]) -> Array:
    """Return a list as an array: a matrix for rows of numbers, and otherwise one list per item."""
    if all(isinstance(entry, str) for entry in entries):
        return np.array(entries, str)
    try:
        numbers = np.array(entries)
        if numbers.dtype.kind in "biuf" and numbers.size:
            return numbers
    except ValueError:  # the lengths differ
        pass
    lists = np.empty(len(entries), object)
    for index, entry in enumerate(entries):
        lists[index] = _plain_values(entry)
    return lists


def _plain_values(entry: Any) -> list[Any]:
    if isinstance(entry, set | frozenset):
        entry = sorted(entry, key=str)
    if isinstance(entry, _COLLECTIONS):
        return [value for element in entry for value in _plain_values(element)]
    if entry is None or type(entry).__name__ == "NAType":  # pandas' missing value
        return []
    value = entry.item() if isinstance(entry, np.generic) else entry
    if not isinstance(value, str | bytes | int | float):
        raise InputError(f"{value!r:.80} is neither a number nor a name.")
    return [value]


def _content_hash(values: Any, header: list[str] | None) -> str:
    hasher = hashlib.sha256(repr((values.dtype.str, header)).encode())
    is_sparse = sparse.issparse(values)
    for part in (values.indptr, values.indices, values.data) if is_sparse else (values,):
        for block in row_blocks(len(part), part[:1].size):
            rows = part[block]
            hasher.update(repr(rows.tolist()).encode() if rows.dtype.hasobject else rows.tobytes())
    return hasher.hexdigest()[:16]
