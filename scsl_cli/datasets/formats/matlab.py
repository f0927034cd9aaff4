"""MATLAB files: up to v7 through SciPy, and v7.3 through h5py. Only what is needed is read."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from math import prod
from pathlib import Path
from typing import IO, Any, TypeAlias

import h5py
import numpy as np
import scipy
from scipy import sparse

from scsl_cli.common.arrays import Array
from scsl_cli.common.files import cut_short
from scsl_cli.datasets.formats.entry import ArrayEntry, CellArray, Members, Node, matlab_object
from scsl_cli.datasets.formats.hdf5 import dataset_entry

HEADER_BYTES = 128
TAG_BYTES = 8
VARIABLE_TAGS = (14, 15)  # a plain matrix, and a compressed one
ENOUGH_FOR_A_NAME = 1 << 18

Variable = tuple[str, tuple[int, ...], str]

Member: TypeAlias = h5py.Dataset | h5py.Group


def is_matlab(start: bytes) -> bool:
    """Return whether a file's first bytes are the header of MATLAB v5 to v7."""
    return start[124:HEADER_BYTES] in (b"\x00\x01IM", b"\x01\x00MI")


def matlab_variables(path: Path) -> Members:
    """Return the variables of a MATLAB file up to v7, each to be loaded on demand."""
    return {
        name: cache(partial(_variable_node, path, name, shape, kind))
        for name, shape, kind in _listed_variables(path)
        if not name.startswith("__")  # where MATLAB keeps the contents of its objects
    }


def _listed_variables(path: Path) -> Iterator[Variable]:
    """Yield each variable's name, shape and class, by walking the file's tags.

    SciPy's own listing fails on an object or on stray bytes.
    """
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
        if not is_matlab(header):  # v4 has no header
            yield from _version4_variables(path)
            return
        for position, size in variable_spans(file, path.stat().st_size, path):
            file.seek(position)
            yield _describe_variable(header + file.read(min(size, ENOUGH_FOR_A_NAME)), position)


def _version4_variables(path: Path) -> list[Variable]:
    variables = scipy.io.whosmat(path)
    try:  # the listing does not show whether the last one is whole
        _load(path, variable_names=[variables[-1][0]], appendmat=False)
    except (ValueError, TypeError) as error:
        raise cut_short(path) from error
    return variables


def variable_spans(file: IO[bytes], file_size: int, name: object) -> list[tuple[int, int]]:
    """Return the position and size of each variable of a v5 to v7 file. Refuses a cut file."""
    file.seek(0)
    header = file.read(HEADER_BYTES)
    spans = []
    while is_matlab(header) and len(tag := file.read(TAG_BYTES)) == TAG_BYTES:
        kind, size = struct.unpack("<II" if header.endswith(b"IM") else ">II", tag)
        if kind not in VARIABLE_TAGS:  # stray bytes
            break
        if file.tell() + size > file_size:
            raise cut_short(name)
        spans.append((file.tell() - TAG_BYTES, TAG_BYTES + size))
        file.seek(size, io.SEEK_CUR)
    if is_matlab(header) and not spans and file_size < HEADER_BYTES + TAG_BYTES:
        raise cut_short(name)
    return spans


def _describe_variable(alone: bytes, position: int) -> Variable:
    """Return the name, shape and class of a variable, from a file that holds just its start."""
    try:
        return scipy.io.whosmat(io.BytesIO(alone))[0]
    except Exception:  # SciPy raises all sorts
        pass
    try:
        loaded = _load(io.BytesIO(alone))
        key, value = next(pair for pair in loaded.items() if _is_object(pair[1]))
        return _object_name(key, value), (), "object"
    except Exception:
        return f"(byte {position})", (), "damaged"


def _is_object(value: Any) -> bool:
    return isinstance(value, scipy.io.matlab.MatlabOpaque | scipy.io.matlab.MatlabFunction)


def _object_name(key: str, value: Array) -> str:
    """Return an object's name, which SciPy gives as its first field, under the key None."""
    return value[0][0].decode() if key == "None" else key


def _variable_node(path: Path, name: str, shape: tuple[int, ...], kind: str) -> Node:
    def load() -> Any:
        return _load(path, variable_names=[name], appendmat=False)[name]

    if kind in ("cell", "struct"):  # they have to be read to be listed
        return _scipy_node(load())
    if kind in ("object", "function", "opaque"):
        return matlab_object("object")
    if kind == "damaged":
        return ArrayEntry.unreadable("unreadable", "it is damaged.")
    if kind in ("sparse", "logical"):  # a logical one may be sparse too, whatever its shape
        return ArrayEntry(shape, kind, load, stored_bytes=min(prod(shape), path.stat().st_size))
    return ArrayEntry(shape, "text" if kind == "char" else kind, load)


def _load(file: Path | io.BytesIO, **options: Any) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        return scipy.io.loadmat(file, **options)


def _scipy_node(value: Any) -> Node:
    if _is_object(value):
        return matlab_object("object")
    if sparse.issparse(value):
        return ArrayEntry(value.shape, "sparse", lambda: value, stored_bytes=value.data.nbytes)
    array = np.asarray(value)
    if not array.dtype.hasobject:
        kind = "text" if array.dtype.kind == "U" else array.dtype.name
        return ArrayEntry(array.shape, kind, lambda: array)
    elements, fields = array.ravel(order="F"), array.dtype.names
    if not fields:
        return CellArray(array.shape, lambda index: _scipy_node(elements[index]))

    def members(index: int) -> Members:
        return {field: partial(_scipy_node, elements[index][field]) for field in fields}

    return members(0) if array.size == 1 else CellArray(array.shape, members, fields)


# Version 7.3 is HDF5, with each array's axes reversed.


def is_matlab73(file: h5py.File) -> bool:
    for name in file:
        with suppress(KeyError, OSError, RuntimeError):  # a broken link
            if "MATLAB_class" in file[name].attrs:
                return True
    return False


def matlab73_variables(group: h5py.Group) -> Members:
    """Return the variables of a v7.3 file, or the fields of a struct in one."""
    return {name: partial(_hdf5_member, group, name) for name in group if not name.startswith("#")}


def _hdf5_member(group: h5py.Group, key: str | h5py.Reference) -> Node:
    return _hdf5_node(group[key])


def _hdf5_node(member: Member) -> Node:
    kind = _class_of(member)
    if "MATLAB_object_decode" in member.attrs:  # a table, string or datetime: only a handle is here
        return matlab_object(kind or "object")
    if "MATLAB_sparse" in member.attrs:
        return _hdf5_sparse(member)
    if isinstance(member, h5py.Group):
        return _hdf5_struct(member)
    if member.attrs.get("MATLAB_empty"):
        return ArrayEntry((0, 0), "double", lambda: np.zeros((0, 0)))
    if h5py.check_ref_dtype(member.dtype):
        return _hdf5_cell(member)
    if kind == "char":
        return ArrayEntry(
            member.shape[::-1][:1] + member.shape[-3::-1], "text", partial(_hdf5_text, member)
        )
    if kind and kind not in ("double", "single", "logical") and "int" not in kind:
        return matlab_object(kind)
    return dataset_entry(member, transposed=True)


def _class_of(member: Member) -> str:
    kind = member.attrs.get("MATLAB_class", "")
    return kind.decode() if isinstance(kind, bytes) else str(kind)


def _hdf5_cell(stored: h5py.Dataset) -> CellArray:
    references = cache(lambda: stored[()].ravel())
    return CellArray(
        stored.shape[::-1], lambda index: _hdf5_member(stored.file, references()[index])
    )


def _hdf5_struct(group: h5py.Group) -> Node:
    """Return a struct's fields, or an array of structs.

    Such an array is stored by field, as references that, unlike a cell's, have no class.
    """
    fields = {name: group[name] for name in group}
    if not fields or not all(map(_is_field_of_many, fields.values())):
        return matlab73_variables(group)
    cells = {name: _hdf5_cell(stored) for name, stored in fields.items()}

    def members(index: int) -> Members:
        return {name: partial(cell.element, index) for name, cell in cells.items()}

    shape = next(iter(cells.values())).shape
    return members(0) if prod(shape) == 1 else CellArray(shape, members, tuple(cells))


def _is_field_of_many(member: Member) -> bool:
    holds_references = isinstance(member, h5py.Dataset) and h5py.check_ref_dtype(member.dtype)
    return bool(holds_references) and not _class_of(member)


def _hdf5_text(stored: h5py.Dataset) -> Array:
    """Return one string for each row of UTF-16 characters."""
    codes = np.moveaxis(np.atleast_2d(stored[()].T), 1, -1).astype("<u2")
    rows = codes.reshape(-1, codes.shape[-1])
    texts = [row.tobytes().decode("utf-16-le", "replace") for row in rows]
    return np.array(texts).reshape(codes.shape[:-1])


def _hdf5_sparse(group: h5py.Group) -> ArrayEntry:
    shape = int(group.attrs["MATLAB_sparse"]), len(group["jc"]) - 1

    def load() -> sparse.csc_array:
        if "data" not in group:
            return sparse.csc_array(shape)
        matrix = sparse.csc_array((group["data"][()], group["ir"][()], group["jc"][()]), shape)
        matrix.check_format()
        return matrix

    return ArrayEntry(
        shape, "sparse", load, stored_bytes=sum(part.nbytes for part in group.values())
    )
