"""The envelope of every stored file: HDF5 with a format name and a version."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError
from scsl_cli.common.files import replacing

FORMAT_VERSION = 1


@contextmanager
def create_stored(path: Path, kind: str) -> Iterator[h5py.File]:
    with replacing(path) as temporary, h5py.File(temporary, "w", track_order=True) as file:
        file.attrs["format"] = f"scsl-{kind}"
        file.attrs["format_version"] = FORMAT_VERSION
        yield file


@contextmanager
def open_stored(path: Path, kind: str) -> Iterator[h5py.File]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such {kind} file.")
    try:
        with h5py.File(path, "r") as file:
            _check_envelope(path, file, kind)
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not an HDF5 {kind} file ({error}). "
            "Delete it and make it again, or give another path."
        ) from error


def stored_kind(path: Path) -> str | None:
    """`dataset`, `model` or `scores` for a file of scsl's own."""
    with suppress(OSError), h5py.File(path, "r") as file:
        return _format(file).partition("scsl-")[2] or None
    return None


def _format(file: h5py.File) -> str:
    found = file.attrs.get("format", "not stated")
    return found.decode() if isinstance(found, bytes) else str(found)


def _check_envelope(path: Path, file: h5py.File, kind: str) -> None:
    if (found := _format(file)) != f"scsl-{kind}":
        raise InputError(
            f"{path} is HDF5, but not an scsl-{kind} file (its format is {found}). "
            "Give another path; arrays of your own belong under dataset.source."
        )
    version = file.attrs["format_version"]
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, and this scsl reads up to {FORMAT_VERSION}. "
            "Upgrade scsl."
        )


def member_name(name: str) -> str:
    """HDF5 reads a slash as a path, so a user's name stores it escaped."""
    return name.replace("/", "%2F")


def write_array(group: h5py.Group, name: str, values: Any) -> None:
    array = np.asarray(values)
    if array.dtype.kind in "UO":
        group.create_dataset(name, data=array.astype(object), dtype=h5py.string_dtype())
    else:
        group.create_dataset(name, data=array)


def read_array(stored: h5py.Dataset) -> Array:
    if h5py.check_string_dtype(stored.dtype):
        return np.asarray(stored.asstr("utf-8")[()], dtype=str)
    return np.asarray(stored[()])


def write_json(group: h5py.Group, name: str, value: object) -> None:
    group.attrs[name] = json.dumps(value, default=lambda number: number.item())


def read_json(group: h5py.Group, name: str, default: Any = None) -> Any:
    return json.loads(group.attrs[name]) if name in group.attrs else default
