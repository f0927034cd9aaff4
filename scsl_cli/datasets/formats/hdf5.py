"""Arrays in HDF5 files that scsl did not write, and the other files that they draw on.

h5py gives shapes without reading, and lets a large matrix stay on disk.
"""

import errno
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import h5py

from scsl_cli.common.arrays import Array, LazyRows
from scsl_cli.common.errors import InputError, MissingFilesError, reading
from scsl_cli.common.files import cut_short
from scsl_cli.common.hdf5 import read_array
from scsl_cli.datasets.formats.entry import DEEPEST, ArrayEntry, Node, matrix_axes, matrix_shape

MOST_BYTES = 10**12  # a small HDF5 file can declare an array that would be read for ever
MOST_NAMES_OF_A_GROUP = 4  # links can give one group endless names


@dataclass(eq=False)
class DiskMatrix(LazyRows):
    """A matrix that stays in its HDF5 file, and is read a block of rows at a time."""

    stored: h5py.Dataset
    transposed: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        shape = matrix_shape(self.stored.shape)
        return shape[::-1] if self.transposed else shape

    @property
    def T(self) -> "DiskMatrix":
        return DiskMatrix(self.stored, not self.transposed)

    def read(self, start: int, stop: int) -> Array:
        rows, columns = matrix_axes(self.stored.shape)[:: -1 if self.transposed else 1]
        spans = {rows: slice(start, stop), columns: slice(None)}
        with reading(self.stored.file.filename, "HDF5"):
            block = self.stored[tuple(spans.get(axis, 0) for axis in range(self.stored.ndim))]
        return block.T if self.transposed else block


def open_hdf5(path: Path) -> h5py.File:
    """Open a file for reading. It closes when the last thing read from it is dropped."""
    try:
        return h5py.File(path, "r")
    except OSError as error:
        if error.errno == errno.EAGAIN:
            raise InputError(
                f"{path} is in use by another program. Close it there, "
                "or set HDF5_USE_FILE_LOCKING=FALSE."
            ) from error
        if "truncated file" in str(error):
            raise cut_short(path) from error
        if "unable to lock" in str(error).lower():
            return h5py.File(path, "r", locking=False)  # its drive has no locks
        if error.errno or "already open" in str(error):
            raise
        raise InputError(f"{path} is truncated or damaged: {error}.") from error


@dataclass(frozen=True, eq=False)
class Hdf5Arrays(Mapping[str, Callable[[], Node]]):
    """Every array of an HDF5 file that h5py can open, by any of its names."""

    file: h5py.File

    def __getitem__(self, name: str) -> Callable[[], Node]:
        if (
            not name
            or name not in self.file
            or isinstance(member_or_none(self.file, name), h5py.Group)
        ):
            raise KeyError(name)
        return partial(self._entry, name)

    def __iter__(self) -> Iterator[str]:
        visits: Counter[h5py.Group] = Counter()
        waiting = [("", self.file["/"], [self.file["/"]])]
        while waiting:
            prefix, group, above = waiting.pop(0)
            for name in group:
                member = member_or_none(group, name)
                if not isinstance(member, h5py.Group):
                    if member is None or getattr(member, "shape", None) is not None:
                        yield prefix + name
                elif member not in above and visits[member] < MOST_NAMES_OF_A_GROUP:
                    visits[member] += 1
                    waiting.append((f"{prefix}{name}/", member, [*above, member]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _entry(self, name: str) -> ArrayEntry:
        member = member_or_none(self.file, name)
        if not isinstance(member, h5py.Dataset) or member.shape is None:
            return ArrayEntry.unreadable(
                "broken link", "it is empty, or links to what is not there."
            )
        return dataset_entry(member, transposed=False)


def member_or_none(group: h5py.Group, name: str) -> h5py.HLObject | None:
    """Return a member of a group, or None for a link that leads nowhere."""
    try:
        return group[name]
    except (KeyError, OSError, RuntimeError):  # a link that dangles or loops
        return None


def disk_matrix(stored: h5py.Dataset, transposed: bool = False) -> DiskMatrix:
    """Return an HDF5 matrix as rows that stay on disk, unless it is past the limit of size."""
    if stored.nbytes > MOST_BYTES:
        raise InputError(
            f"{stored.name} takes {stored.nbytes / 1e9:,.0f} GB, and the limit is "
            f"{MOST_BYTES / 1e9:,.0f} GB. Use fewer items or features."
        )
    return DiskMatrix(stored, transposed)


def dataset_entry(stored: h5py.Dataset, transposed: bool) -> ArrayEntry:
    """Return the entry of an HDF5 array. A matrix of numbers is lazy."""
    kind = "text" if h5py.check_string_dtype(stored.dtype) else stored.dtype.name
    shape = stored.shape[::-1] if transposed else stored.shape
    if len(matrix_shape(shape)) == 2 and kind != "text":
        return ArrayEntry(shape, kind, partial(disk_matrix, stored, transposed), is_lazy=True)

    def load() -> Array:
        return read_array(stored).T if transposed else read_array(stored)

    return ArrayEntry(shape, kind, load, stored_bytes=stored.nbytes)


def linked_files(group: h5py.Group, name: str, depth: int = 0) -> list[Path]:
    """Return the files that an array draws on, through links, virtual sources or raw storage.

    Raises MissingFilesError for one that is gone, where HDF5 would give fill values.
    """
    if depth > DEEPEST:
        raise InputError(f"{name} passes through more links than the limit of {DEEPEST}.")
    files: list[Path] = []
    member = group.file if name.startswith("/") else group
    for part in filter(None, name.split("/")):
        if not isinstance(member, h5py.Group):
            return files
        link = member.get(part, getlink=True)
        if isinstance(link, h5py.SoftLink):
            files += linked_files(member, link.path, depth + 1)
        elif isinstance(link, h5py.ExternalLink):
            source = _locate(link.filename, member, "HDF5_EXT_PREFIX")
            files += [source, *linked_files(open_hdf5(source), link.path, depth + 1)]
        member = member_or_none(member, part)
    if isinstance(member, h5py.Dataset):
        files += [
            _locate(file, member, "HDF5_EXTFILE_PREFIX") for file, *_ in member.external or ()
        ]
        files += _virtual_sources(member, depth) if member.is_virtual else []
    return list(dict.fromkeys(files))


def _virtual_sources(virtual: h5py.Dataset, depth: int) -> list[Path]:
    files = []
    mappings = {(source.file_name, source.dset_name) for source in virtual.virtual_sources()}
    for file_name, name in sorted(mappings):
        for path in _source_paths(file_name, virtual):
            file = open_hdf5(path)
            files += [path, *linked_files(file, name, depth + 1)]
            if "%b" not in name and not isinstance(member_or_none(file, name), h5py.Dataset):
                raise MissingFilesError(
                    f"{_full_name(virtual)} draws on {path}:{name}, which is gone."
                )
    return files


def _source_paths(file_name: str, virtual: h5py.Dataset) -> list[Path]:
    own = Path(virtual.file.filename)
    if file_name == ".":
        return [own]
    if "%b" in file_name:  # a numbered series, which ends at the first that is missing
        pattern = own.parent / file_name.replace("%b", "*")
        return sorted(pattern.parent.glob(pattern.name))
    return [_locate(file_name.replace("%%", "%"), virtual, "HDF5_VDS_PREFIX")]


def _locate(file_name: str, user: h5py.HLObject, prefix_variable: str) -> Path:
    """Return the path of a linked file, searching the folders in the order that HDF5 does."""
    given, beside = Path(file_name), Path(user.file.filename).parent
    prefixes = os.environ.get(prefix_variable, "").replace("${ORIGIN}", str(beside))
    folders = [*map(Path, filter(None, prefixes.split(os.pathsep))), beside, Path()]
    relative = given.name if given.is_absolute() else given
    candidates = [given] if given.is_absolute() else []
    for path in candidates + [folder / relative for folder in folders]:
        if path.is_file():
            return path
    raise MissingFilesError(f"{_full_name(user)} draws on {file_name}, which does not exist.")


def _full_name(member: h5py.HLObject) -> str:
    return f"{member.file.filename}:{member.name}"
