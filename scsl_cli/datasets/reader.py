"""Reading the splits of a dataset file. docs/storage.md gives the layout."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import h5py
import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import (
    Array,
    Indices,
    Labels,
    Rows,
    SparseRows,
    gather_by_block,
    selected,
)
from scsl_cli.common.errors import InputError
from scsl_cli.common.files import stamp
from scsl_cli.common.hdf5 import (
    CHECKSUM,
    member_name,
    open_stored,
    read_array,
    read_json,
    verified_checksum,
)
from scsl_cli.common.labels import encode_labels
from scsl_cli.datasets import known_hashes
from scsl_cli.datasets.duplicates import KeyedRows
from scsl_cli.datasets.split import Split, select_rows, with_item_numbers
from scsl_cli.datasets.versions import kept_file

DETAILS = ("images", "texts")

# Reading one row alone costs about as much as reading this many bytes more in a run of rows.
BYTES_A_SEEK = 1 << 15
Opener: TypeAlias = Callable[[], AbstractContextManager[h5py.File]]


def open_unchecked(path: Path) -> AbstractContextManager[h5py.File]:
    return open_stored(path, "dataset", check_seal=False, check_contents=False)


def open_first_time(place: Path, path: Path) -> AbstractContextManager[h5py.File]:
    """Open the dataset of `path`, which lies at `place`. `DatasetFile.of` checks its contents."""
    is_known = place.is_file() and known_hashes.recall(path, [stamp(place)]) is not None
    return open_stored(place, "dataset", check_seal=not is_known, check_contents=False)


@dataclass(eq=False)
class DatasetFile:
    """Holds no open file, so it can be sent to any process that sees the same storage."""

    path: Path
    checksum: str
    _is_right: dict[tuple[int, ...], bool] = field(default_factory=dict)

    @classmethod
    def of(cls, path: Path, file: h5py.File) -> "DatasetFile":
        """The contents of `file`, which is open at `path`. Raises InputError if it is damaged."""
        return cls(path.absolute(), _checked(path, file), {_stamp_of(file): True})

    @contextmanager
    def open(self) -> Iterator[h5py.File]:
        for place in (self.path, kept_file(self.path, self.checksum), self.path):
            with ExitStack() as stack:
                try:
                    file = stack.enter_context(open_unchecked(place))
                    if not self._holds_contents(file):
                        continue
                except InputError:
                    continue
                yield file
                return
        if not os.access(self.path, os.F_OK):
            raise InputError(
                f"a worker cannot see {self.path}. Put the dataset on shared storage, "
                "and leave it there until the run ends."
            )
        raise InputError(f"{self.path} was changed while it was in use. Run the command again.")

    def _holds_contents(self, file: h5py.File) -> bool:
        seen = _stamp_of(file)
        if seen not in self._is_right:
            may_be = file.attrs.get(CHECKSUM, self.checksum) == self.checksum
            self._is_right[seen] = may_be and _checked(self.path, file) == self.checksum
        return self._is_right[seen]


def _stamp_of(file: h5py.File) -> tuple[int, ...]:
    """Of the file that is open, which need not be the one at its path any more."""
    return stamp(Path(file.filename) if os.name == "nt" else file.id.get_vfd_handle())


def _checked(path: Path, file: h5py.File) -> str:
    """The checksum. A large file is hashed again only once its stamp has changed."""
    stamps = [_stamp_of(file)]
    checksum = known_hashes.recall(path, stamps)
    if checksum is None or checksum != file.attrs.get(CHECKSUM, checksum):
        checksum = verified_checksum(path, file)
        known_hashes.remember(path, stamps, checksum)
    return checksum


@dataclass(eq=False)
class StoredRows(KeyedRows):
    open_file: Opener
    member: str
    stored_shape: tuple[int, ...]
    keys: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored_shape

    def read(self, start: int, stop: int) -> Array:
        with self.open_file() as file:
            return file[self.member][start:stop]

    def gather(self, ascending: Indices) -> Array:
        skipped_rows = ascending[-1] + 1 - ascending[0] - len(ascending)
        with self.open_file() as file:
            stored = _without_chunk_cache(file, self.member)
            skipped_bytes = skipped_rows * self.shape[1] * stored.dtype.itemsize
            if skipped_bytes > BYTES_A_SEEK * len(ascending):
                return stored[ascending]
            return gather_by_block(stored, ascending)


def _without_chunk_cache(file: h5py.File, member: str) -> h5py.Dataset:
    """With a cache, HDF5 reads a whole chunk for the sake of one row."""
    access = h5py.h5p.create(h5py.h5p.DATASET_ACCESS)
    access.set_chunk_cache(0, 0, 1.0)
    return h5py.Dataset(h5py.h5d.open(file.id, member.encode(), access), readonly=True)


@dataclass(eq=False)
class StoredSparseRows(SparseRows, KeyedRows):
    """Read whole at first use, which takes memory only for the values that are not zero."""

    open_file: Opener
    member: str
    stored_shape: tuple[int, ...]
    keys: Array | None = None
    _matrix: sparse.csr_array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored_shape

    def as_sparse(self) -> sparse.csr_array:
        if self._matrix is None:
            with self.open_file() as file:
                parts = [file[self.member][name][()] for name in ("data", "indices", "indptr")]
            try:
                matrix = sparse.csr_array(tuple(parts), shape=self.shape)
                matrix.check_format()
            except ValueError as error:
                raise InputError(f"{self.member} is not a sparse matrix: {error}.") from error
            self._matrix = matrix
        return self._matrix


def read_splits(file: h5py.File, open_file: Opener, with_keys: bool) -> dict[str, Split]:
    """`open_file` opens the same contents again, whenever features are read."""
    version = int(file.attrs["format_version"])
    views = read_json(file, "views")
    if views:
        members = {view: member_name(view, version) for view in views}
    else:
        members = {view: view for view in file["test/views"]}
    names = [name for name in ("train", "test", "gallery") if name == "test" or name in file]
    splits = {name: _read_split(file[name], members, open_file, with_keys) for name in names}
    _check_shapes(splits, len(file["label_names"]))
    if "train" not in splits:
        splits = {"train": select_rows(splits["test"], np.arange(0)), **splits}
    return with_item_numbers(splits)


def _read_split(
    group: h5py.Group, members: Mapping[str, str], open_file: Opener, with_keys: bool
) -> Split:
    views: dict[str, Rows] = {}
    view_rows = {}
    for view, member in members.items():
        views[view] = rows = _stored_rows(group["views"][member], open_file)
        if with_keys and "keys" in group:
            rows.keys = group["keys"][member][()]
        if member in group.get("view_rows", ()):
            view_rows[view] = _read_view_rows(group["view_rows"][member], len(rows))
            views[view] = selected(rows, view_rows[view])
    # As objects, because an array of text gives every entry the room of the longest.
    details = {name: group[name].asstr("utf-8")[()] for name in DETAILS if name in group}
    return Split(views, _read_labels(group["labels"]), read_array(group["ids"]), details, view_rows)


def _stored_rows(
    stored: h5py.Dataset | h5py.Group, open_file: Opener
) -> StoredRows | StoredSparseRows:
    if isinstance(stored, h5py.Dataset):
        return StoredRows(open_file, stored.name, stored.shape)
    return StoredSparseRows(open_file, stored.name, tuple(stored.attrs["shape"].tolist()))


def _read_view_rows(stored: h5py.Dataset, row_count: int) -> Indices:
    rows = read_array(stored)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= row_count)).any():
        raise InputError(f"{stored.name} must list rows from 0 to {row_count - 1}.")
    return rows


def _read_labels(stored: h5py.Dataset) -> Labels:
    labels = read_array(stored)
    if labels.shape[1:] in ((0,), (1,)):
        return labels.astype(np.uint8)
    if labels.ndim == 2 and labels.dtype == np.uint8 and labels.max(initial=0) <= 1:
        return labels
    (encoded,), _ = encode_labels([labels])
    return encoded


def _check_shapes(splits: Mapping[str, Split], label_count: int) -> None:
    first = next(iter(splits.values()))
    widths = [*(rows.shape[-1] for rows in first.views.values()), label_count]
    for name, split in splits.items():
        found = [*(rows.shape for rows in split.views.values()), split.labels.shape]
        expected = [(len(split.ids), width) for width in widths]
        if found != expected:
            raise InputError(f"the {name} views and labels have shapes {found}, not {expected}.")
