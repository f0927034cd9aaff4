"""Plain HDF5, and MATLAB v7.3, which is HDF5 with each array's axes reversed.

h5py serves both: it gives shapes without reading, and lets a large matrix stay on disk.
"""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, LazyRows
from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.hdf5 import read_array
from scsl_cli.datasets.formats.entry import DEEPEST, Cell, Entry, Node, flatten


@dataclass(eq=False)
class DiskMatrix(LazyRows):
    stored: h5py.Dataset
    turned: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape[:: -1 if self.turned else 1]

    @property
    def T(self) -> "DiskMatrix":
        return DiskMatrix(self.stored, not self.turned)

    def read(self, start: int, stop: int) -> Array:
        with reading(self.stored.file.filename, "HDF5"):
            return self.stored[:, start:stop].T if self.turned else self.stored[start:stop]


def hdf5_entries(path: Path) -> dict[str, Entry]:
    file = h5py.File(path, "r")  # closes when its last entry is dropped
    entries: dict[str, Entry] = {}
    variables = {name: file[name] for name in file if not name.startswith("#")}
    if any("MATLAB_class" in variable.attrs for variable in variables.values()):
        for name, variable in variables.items():
            entries |= flatten(name, _matlab_node(variable))
        return entries

    def add(name: str, member: h5py.HLObject) -> None:
        if isinstance(member, h5py.Dataset) and member.shape is not None:
            entries[name] = _entry(member, turned=False)

    file.visititems(add)
    return entries


def _entry(stored: h5py.Dataset, turned: bool) -> Entry:
    kind = "text" if h5py.check_string_dtype(stored.dtype) else stored.dtype.name
    if stored.ndim == 2 and kind != "text":
        return Entry(DiskMatrix(stored, turned).shape, kind, lambda: DiskMatrix(stored, turned))
    shape = stored.shape[:: -1 if turned else 1]
    return Entry(shape, kind, lambda: read_array(stored).T if turned else read_array(stored))


def _matlab_node(member: h5py.Dataset | h5py.Group, depth: int = 0) -> Node:
    if depth > DEEPEST:
        raise InputError(f"{member.name} is nested deeper than the limit of {DEEPEST}.")
    if "MATLAB_sparse" in member.attrs:
        shape = int(member.attrs["MATLAB_sparse"]), len(member["jc"]) - 1
        return Entry(shape, "sparse", lambda: _sparse(member, shape))
    if isinstance(member, h5py.Group):
        return {name: _matlab_node(member[name], depth + 1) for name in member}
    if member.attrs.get("MATLAB_empty"):
        return Entry((0, 0), "double", lambda: np.zeros((0, 0)))
    if h5py.check_ref_dtype(member.dtype):
        references = member[()].ravel()
        return Cell(
            member.shape[::-1], lambda i: _matlab_node(member.file[references[i]], depth + 1)
        )
    if member.attrs.get("MATLAB_class") in (b"char", "char"):
        lines = np.array(["".join(map(chr, codes)) for codes in member[()].T])
        return Entry(lines.shape, "text", lambda: lines)
    return _entry(member, turned=True)


def _sparse(group: h5py.Group, shape: tuple[int, int]) -> sparse.csc_array:
    if "data" not in group:
        return sparse.csc_array(shape)
    return sparse.csc_array((group["data"][()], group["ir"][()], group["jc"][()]), shape=shape)
