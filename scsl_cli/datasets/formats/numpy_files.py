"""NumPy's .npy and .npz, and SciPy's sparse .npz. Pickled objects are refused."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.formats.entry import Entry


def npy_entries(path: Path) -> dict[str, Entry]:
    with path.open("rb") as file:
        return {"": _entry(file, lambda: np.load(path, mmap_mode="r", allow_pickle=False))}


def npz_entries(path: Path) -> dict[str, Entry]:
    entries = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if (name := member.removesuffix(".npy")) != member:
                with archive.open(member) as file:
                    entries[name] = _entry(file, partial(_member, path, name))
    if not entries:
        raise InputError(
            f"{path} is a zip archive with no arrays. Save a workbook as CSV, a tensor as .npy."
        )
    if {"format", "shape", "data"} <= entries.keys():
        shape = tuple(int(size) for size in _member(path, "shape"))
        return {"": Entry(shape, "sparse", lambda: sparse.load_npz(path))}
    return entries


def _member(path: Path, name: str) -> np.ndarray:
    with np.load(path, allow_pickle=False) as archive:
        return archive[name]


def _entry(file: IO[bytes], load: Callable[[], Any]) -> Entry:
    is_old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        return Entry(shape, "pickled", _refuse)
    return Entry(shape, "text" if dtype.kind in "US" else dtype.name, load)


def _refuse() -> None:
    raise InputError(
        "it holds pickled objects, which can run code and are never loaded. "
        "Save it as a plain array of numbers or strings."
    )
