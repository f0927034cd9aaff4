"""MATLAB files up to v7, through SciPy, reading only the variables that are needed."""

import io
import struct
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io as scipy_io
from scipy import sparse

from scsl_cli.datasets.formats.entry import Cell, Entry, Node, flatten

HEADER_BYTES = 128
VARIABLE_TAGS = (14, 15)  # a plain matrix, and a compressed one
ENOUGH_FOR_A_NAME = 1 << 18


def is_matlab(start: bytes) -> bool:
    return start[124:HEADER_BYTES] in (b"\x00\x01IM", b"\x01\x00MI")


def matlab_entries(path: Path, wanted: str | None) -> dict[str, Entry]:
    """Cells and structs have to be read to be listed, so all but `wanted` stay closed."""
    entries: dict[str, Entry] = {}
    for name, shape, kind in _variables(path):
        if kind in ("cell", "struct") and wanted in (None, name):
            entries |= flatten(name, _node(_variable(path, name)))
        else:
            entries[name] = Entry(
                shape, kind.replace("char", "text"), partial(_variable, path, name)
            )
    return entries


def _variables(path: Path) -> Iterator[tuple[str, tuple[int, ...], str]]:
    """Listed one at a time, because SciPy's own listing fails on stray bytes after the last."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
        if not is_matlab(header):  # v4 has no header
            yield from scipy_io.whosmat(path)
            return
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack("<II" if header.endswith(b"IM") else ">II", tag)
            if kind not in VARIABLE_TAGS:
                return
            end = file.tell() + size
            start = file.read(min(size, ENOUGH_FOR_A_NAME))
            yield scipy_io.whosmat(io.BytesIO(header + tag + start))[0]
            file.seek(end)


def _variable(path: Path, name: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return scipy_io.loadmat(path, variable_names=[name], appendmat=False)[name]


def _node(value: Any) -> Node:
    if sparse.issparse(value):
        return Entry(value.shape, "sparse", lambda: value)
    array = np.asarray(value)
    elements = array.ravel(order="F") if array.dtype.hasobject else array

    def fields(index: int) -> Node:
        return {field: _node(elements[index][field]) for field in array.dtype.names or ()}

    if array.dtype.names:
        return fields(0) if array.size == 1 else Cell(array.shape, fields, "()")
    if array.dtype.hasobject:
        return Cell(array.shape, lambda index: _node(elements[index]))
    return Entry(
        array.shape, "text" if array.dtype.kind == "U" else array.dtype.name, lambda: array
    )
