"""Reading a dataset file: verifying it once, and then reading its rows as they are needed.

docs/reference/files.md gives the layout.
"""

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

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
    with_gaps,
)
from scsl_cli.common.errors import InputError
from scsl_cli.common.files import digest, file_name, stamp, write_text
from scsl_cli.common.hdf5 import (
    CHECKSUM,
    open_stored,
    read_array,
    seal_matches,
    stored_kind,
    verified_checksum,
)
from scsl_cli.common.labels import encode_labels
from scsl_cli.datasets.duplicates import KeyedRows
from scsl_cli.datasets.split import Split, select_rows, with_item_numbers
from scsl_cli.upgrade import upgrade_dataset

VERSIONS = "scsl-versions"
DETAILS = ("images", "texts")
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
HEADER_BYTES = 4096  # a dataset's format is named within these
# Less than this is hashed every time, which is quick and needs no trust in the file system.
ALWAYS_HASHED_BYTES = 32 << 20
ALWAYS_HASHED_FILES = 200
MOST_HASHES = 32
USE_RECORDED_EVERY_SECONDS = 3600
# Reading one row alone costs about as much as reading this many bytes more in a run of rows.
BYTES_A_SEEK = 1 << 15

Stamp: TypeAlias = tuple[int, ...]
Opener: TypeAlias = Callable[[], AbstractContextManager[h5py.File]]


@dataclass(frozen=True)
class DatasetFile:
    """One file with known contents. It holds nothing open, so it can be sent to other processes.

    path: absolute. As a rule it is in `scsl-versions`, where no file's contents ever change.
    members: each view's name in HDF5.
    verified: the stamps under which the file is known to have this checksum.
    """

    path: Path
    checksum: str
    members: dict[str, str] = field(compare=False)
    provenance: dict[str, Any] = field(compare=False, repr=False)
    verified: set[Stamp] = field(compare=False, repr=False)

    @classmethod
    def verify(cls, path: Path, folder: Path, *, just_written: bool = False) -> "DatasetFile":
        """Check a dataset file against its checksum. Raises InputError if it is damaged.

        A large file is hashed only if `folder` has no hash for its present stamp.
        """
        is_known = just_written or (path.is_file() and recall_hash(folder, [stamp(path)]))
        with open_stored(path, "dataset", check_seal=not is_known, check_contents=False) as file:
            seen = _stamp_of(file)
            checksum = file.attrs[CHECKSUM] if just_written else recall_hash(folder, [seen])
            if checksum is None or checksum != file.attrs.get(CHECKSUM, checksum):
                checksum = verified_checksum(path, file)
                remember_hash(folder, [seen], checksum)
            return cls(path.absolute(), checksum, *upgrade_dataset(file), {_without_ctime(seen)})

    @property
    def recipe(self) -> dict[str, Any]:
        """The source's settings, the subset and the source files' hash; empty if made by hand."""
        return self.provenance.get("recipe", {})

    @property
    def version_name(self) -> str:
        """Its name in `scsl-versions`. With the checksum in it, a forced build replaces nothing."""
        return f"{recipe_digest(self.recipe)}-{self.checksum[:16]}.h5"

    def at(self, path: Path) -> "DatasetFile | None":
        """Return this file under another of its hard links; None if `path` is not one."""
        with suppress(OSError):
            if _without_ctime(stamp(path)) in self.verified:
                return replace(self, path=path.absolute())
        return None

    def as_linked_in(self, folder: Path) -> "DatasetFile":
        """Return this file under its name in a folder of versions, or else as it is."""
        return self.at(folder / self.version_name) or self

    @contextmanager
    def open(self) -> Iterator[h5py.File]:
        """Open the file for reading. Raises InputError if it is gone, or holds something else."""
        if not os.access(self.path, os.F_OK):
            raise InputError(
                f"a worker cannot see {self.path}. Put the dataset on shared storage, "
                "and leave it there until the run ends."
            )
        with ExitStack() as stack:
            try:
                opening = open_stored(self.path, "dataset", check_seal=False, check_contents=False)
                file = stack.enter_context(opening)
                seen = _without_ctime(_stamp_of(file))
                is_same = (
                    seen in self.verified or verified_checksum(self.path, file) == self.checksum
                )
            except InputError:
                is_same = False
            if not is_same:
                raise InputError(
                    f"{self.path} was changed while it was in use. Run the command again."
                )
            self.verified.add(seen)
            _record_use_once(self.path, time.time() // USE_RECORDED_EVERY_SECONDS)
            yield file


def _stamp_of(file: h5py.File) -> Stamp:
    """Return the stamp of an open file, which need not be the one at its path any more."""
    return stamp(Path(file.filename) if os.name == "nt" else file.id.get_vfd_handle())


def _without_ctime(whole: Stamp) -> Stamp:
    """Return a stamp without the time of the last change of status, which each new link sets."""
    size, modified, _, inode = whole
    return size, modified, inode


def is_plain_hdf5(path: Path) -> bool:
    """Return whether a file is HDF5 that scsl did not write, whatever its layout."""
    with suppress(OSError):
        if not path.is_file() or not h5py.is_hdf5(path):
            return False
        if path.stat().st_size < HEADER_BYTES:
            h5py.File(path, "r").close()  # fails for the stump of a dataset
        elif was_a_dataset(path) or seal_matches(path) is False:
            return False
        return stored_kind(path) is None
    return False


def was_a_dataset(path: Path) -> bool:
    """Return whether a file starts as a dataset does, or is a stump with nothing in it to lose."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    is_stump = len(header) < HEADER_BYTES and HDF5_SIGNATURE.startswith(header[:8])
    return is_stump or b"scsl-dataset" in header


def versions_folder(path: Path) -> Path:
    """Return the folder of the files that `path` has been a link to, and of remembered hashes."""
    return path.parent / VERSIONS / file_name(path.name.removesuffix(".h5"))


def recipe_digest(recipe: dict[str, Any]) -> str:
    """Return a hash of a recipe as text, in which the order of the views counts."""
    return digest(json.dumps(recipe))


def record_use(path: Path) -> None:
    """Note that a file of `scsl-versions` is in use. Its own times would change its stamp."""
    if path.parent.parent.name == VERSIONS:
        with suppress(OSError):  # the folder may be read-only
            path.with_suffix(".used").touch()


@lru_cache(maxsize=16)
def _record_use_once(path: Path, period: float) -> None:
    record_use(path)


def recall_hash(folder: Path, stamps: list[Stamp]) -> str | None:
    """Return the hash that was remembered for files with these stamps, if any."""
    with suppress(OSError, ValueError):
        return (folder / f"{digest(stamps)}.hash").read_text() or None
    return None


def remember_hash(folder: Path, stamps: list[Stamp], found_hash: str) -> None:
    """Save the hash of large or many files, for as long as their stamps show them untouched."""
    total_bytes = sum(size for size, *_ in stamps)
    is_quick = total_bytes <= ALWAYS_HASHED_BYTES and len(stamps) <= ALWAYS_HASHED_FILES
    if is_quick or recall_hash(folder, stamps) == found_hash:
        return
    with suppress(OSError, InputError):  # the folder may be read-only
        write_text(folder / f"{digest(stamps)}.hash", found_hash)
        for old in sorted(folder.glob("*.hash"), key=os.path.getmtime)[:-MOST_HASHES]:
            old.unlink()


@dataclass(eq=False)
class StoredRows(KeyedRows):
    """A dense view of a dataset file, which is opened anew for each read."""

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
    """Open an array without a cache, with which HDF5 would read a whole chunk for one row."""
    access = h5py.h5p.create(h5py.h5p.DATASET_ACCESS)
    access.set_chunk_cache(0, 0, 1.0)
    return h5py.Dataset(h5py.h5d.open(file.id, member.encode(), access), readonly=True)


@dataclass(eq=False)
class StoredSparseRows(SparseRows, KeyedRows):
    """A sparse view of a dataset file. It is read whole at first use, and held as CSR."""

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


def read_splits(
    file: h5py.File, members: Mapping[str, str], open_file: Opener, with_keys: bool
) -> dict[str, Split]:
    """Read the splits of an open dataset file, but for their features.

    `members` gives each view's name in HDF5. `open_file` opens the same contents again, whenever
    features are read.
    """
    members = members or {view: view for view in file["test/views"]}  # a file made by hand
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
            views[view] = with_gaps(rows, view_rows[view])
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
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or ((rows < -1) | (rows >= row_count)).any():
        raise InputError(f"{stored.name} must list rows from 0 to {row_count - 1}, or -1.")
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
