"""Opening a binary file of arrays, whose format is told by its content. Pickles are refused."""

import shlex
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from scsl_cli.common.arrays import row_blocks
from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.files import cut_short
from scsl_cli.datasets.formats.arrow_files import ArrowFile
from scsl_cli.datasets.formats.entry import ArrayEntry, Members, list_members
from scsl_cli.datasets.formats.hdf5 import Hdf5Arrays, open_hdf5
from scsl_cli.datasets.formats.matlab import (
    HEADER_BYTES,
    is_matlab,
    is_matlab73,
    matlab73_variables,
    matlab_variables,
)
from scsl_cli.datasets.formats.tensors import safetensors_arrays

TORCH_ENDINGS = (".pt", ".pth")
PICKLE_ENDINGS = (".pkl", ".pickle", ".joblib")
BINARY_ENDINGS = (".npy", ".npz", ".h5", ".hdf5", ".mat", ".parquet", ".arrow", ".feather")
ZIP_SIGNATURE = b"PK\x03\x04"
PLACEHOLDERS = {
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run git lfs pull",
    b"/annex/objects/": "a git-annex pointer, not the data. Run git annex get",
    b"<!doctype html": "a web page, not the data. Download the raw file",
    b"<html": "a web page, not the data. Download the raw file",
    b"# created by octave": "in Octave's text format. Save it with -v7",
}

PICKLED = (
    "it holds pickled objects, which can run code and are never loaded. "
    "Save it as a plain array of numbers or strings."
)


# Saves a tensor, or a dict of them, through PyTorch's loader that runs no code.
FROM_TORCH = (
    "import sys, torch, safetensors.torch as s; "
    "t = torch.load(sys.argv[1], 'cpu', weights_only=True); "
    "t = t if isinstance(t, dict) else {'x': t}; "
    "s.save_file({k: v.contiguous().clone() for k, v in t.items() if torch.is_tensor(v)}, "
    "sys.argv[2])"
)


def open_arrays(path: Path) -> Members | ArrowFile | None:
    """Return the arrays of a binary file, a file of named columns, or None for text."""
    with reading(path, "an array file"):
        start, ending = _start_of(path), path.suffix.lower()
        refuse_placeholder(path)
        if ending in TORCH_ENDINGS:
            files = shlex.join([str(path), str(path.with_suffix(".safetensors"))])
            raise InputError(
                f"{path} is a pickle, which can run code. To convert its tensors, run: "
                f'python -c "{FROM_TORCH}" {files}'
            )
        if ending == ".safetensors" or start[5:9] == b"\0\0\0{":  # its header's length, then JSON
            return safetensors_arrays(path)
        if table := ArrowFile.from_path(path):
            return table
        if ending in PICKLE_ENDINGS or start.startswith(b"\x80"):
            raise InputError(f"{path} is a pickle, which can run code. Save it as .npy or .npz.")
        if start.startswith(b"\x93NUMPY"):
            return _npy_array(path)
        if start.startswith(ZIP_SIGNATURE):
            return _npz_arrays(path)
        if h5py.is_hdf5(path):
            file = open_hdf5(path)
            return matlab73_variables(file) if is_matlab73(file) else Hdf5Arrays(file)
        may_be_v4 = ending == ".mat" and b"\0" in start[:4]
        if is_matlab(start) or may_be_v4:
            return matlab_variables(path)
        if ending in BINARY_ENDINGS:
            raise InputError(
                f"{path} is truncated or damaged, or is not the {ending} file that its name says."
            )
    return None


def list_entries(path: Path) -> dict[str, ArrayEntry] | None:
    """Return every array of a binary file by its full name, or None for text."""
    if (variables := open_arrays(path)) is None:
        return None
    with reading(path, "an array file"):
        if isinstance(variables, ArrowFile):
            from scsl_cli.datasets.formats.arrow_columns import ArrowColumns

            return ArrowColumns(variables).entries()
        return list_members(variables)


def refuse_placeholder(path: Path) -> None:
    """Refuse what a clone or a download leaves instead of the data, such as an LFS pointer."""
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Save, download or copy it again.")
    start = _start_of(path).lstrip().lower()
    for signature, description in PLACEHOLDERS.items():
        if start.startswith(signature):
            raise InputError(f"{path} is {description}.")


def open_zip(path: Path) -> zipfile.ZipFile:
    """Open a zip archive. Its list of members is at its end, so one that is cut has none."""
    if not zipfile.is_zipfile(path) and _start_of(path).startswith(ZIP_SIGNATURE):
        raise cut_short(path)
    return zipfile.ZipFile(path)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEADER_BYTES)


def _npy_array(path: Path) -> Members:
    size = path.stat().st_size
    with path.open("rb") as file:
        if b"\n" not in file.readline():  # its header ends in one
            raise cut_short(path)
        file.seek(0)
        entry = _npy_entry(file, partial(np.load, path, "r", allow_pickle=False), path, None)
        if size < file.tell() + entry.least_bytes:
            raise cut_short(path)
    return {"": lambda: entry}


def _npz_arrays(path: Path) -> Members:
    """Return the arrays of NumPy's .npz, or the one matrix of SciPy's sparse .npz."""
    with open_zip(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    names = [member.filename.removesuffix(".npy") for member in members]
    if not names:
        raise InputError(
            f"{path} is a zip archive with no arrays. Save a workbook as CSV, a tensor as .npy."
        )
    if {"format", "shape", "data"} <= set(names):
        size = sum(member.file_size for member in members)
        return {"": partial(_sparse_entry, path, size)}
    return {name: partial(_member_entry, path, name) for name in names}


def _sparse_entry(path: Path, size: int) -> ArrayEntry:
    shape = tuple(int(length) for length in _load_member(path, "shape"))
    return ArrayEntry(shape, "sparse", partial(sparse.load_npz, path), stored_bytes=size)


def _member_entry(path: Path, name: str) -> ArrayEntry:
    with _open_npy(path, name) as file:
        return _npy_entry(file, partial(_load_member, path, name), path, name)


@contextmanager
def _open_npy(path: Path, member: str | None) -> Iterator[IO[bytes]]:
    """Open a .npy file, or a member of a .npz file."""
    if member is None:
        with path.open("rb") as file:
            yield file
    else:
        with zipfile.ZipFile(path) as archive, archive.open(f"{member}.npy") as file:
            yield file


def _load_member(path: Path, name: str) -> np.ndarray:
    with np.load(path, allow_pickle=False) as archive:
        return archive[name]


def _npy_entry(
    file: IO[bytes], load: Callable[[], Any], path: Path, member: str | None
) -> ArrayEntry:
    """Return the entry that the header of a .npy file describes."""
    is_old = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
    shape, is_by_column, dtype = read_header(file)
    if dtype.hasobject:
        return ArrayEntry.unreadable("pickled", PICKLED, shape)
    kind = "text" if dtype.kind in "US" else dtype.name
    offset = file.tell()

    def blocks() -> Iterator[np.ndarray]:
        with _open_npy(path, member) as file:
            file.read(offset)
            for block in row_blocks(*shape):
                content = file.read((block.stop - block.start) * shape[1] * dtype.itemsize)
                yield np.frombuffer(content, dtype).reshape(block.stop - block.start, shape[1])

    size, has_rows = prod(shape) * dtype.itemsize, len(shape) == 2 and not is_by_column
    return ArrayEntry(shape, kind, load, member is None, size, blocks if has_rows else None)
