"""The envelope of every stored file: HDF5 with a format name, a version and a checksum."""

import hashlib
import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import prod
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from scsl_cli.common.arrays import Array, row_blocks
from scsl_cli.common.errors import InputError
from scsl_cli.common.files import replacing, require_file

FORMAT_VERSIONS = {"dataset": 3, "model": 4, "scores": 2}
CHECKSUM = "checksum"
# What h5py raises on reading a file whose structure is damaged.
READ_ERRORS = (OSError, KeyError, RuntimeError, UnicodeDecodeError)
MARK = b"scsl-crc32"
SEAL_BYTES = len(MARK) + 4
# Left out, because HDF5 sets a flag there while a program holds the file open for writing.
HEADER_BYTES = 48
CHUNK_BYTES = 1 << 20


class DamagedFileError(InputError):
    """A stored file cannot be read, or no longer holds what was written."""


@contextmanager
def create_stored(path: Path, kind: str) -> Iterator[h5py.File]:
    """Yield a new file, which gets its checksum and replaces `path` if the block finishes."""
    with replacing(path) as temporary, write_stored(temporary, kind) as file:
        yield file


@contextmanager
def write_stored(path: Path, kind: str) -> Iterator["NewFile"]:
    """Yield a new file at `path` itself, and add its checksum and seal if the block finishes."""
    with _DeferringFile(path, "w+") as raw:
        try:
            with NewFile(raw) as file:
                file.attrs["format"] = f"scsl-{kind}"
                file.attrs["format_version"] = FORMAT_VERSIONS[kind]
                yield file
                raw.raise_failure()
                file.attrs[CHECKSUM] = checksum_of(file)
        finally:
            raw.raise_failure()
    add_seal(path)


class _DeferringFile(io.FileIO):
    """Hides a failed write from HDF5, which crashes the process if it cannot close a file."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        remaining = memoryview(data).cast("B")
        size = len(remaining)
        with self._deferring():
            while remaining and self.failure is None:
                remaining = remaining[super().write(remaining) :]
        return size

    def truncate(self, size: int | None = None) -> int:
        with self._deferring():
            super().truncate(size)
        return size or 0

    def raise_failure(self) -> None:
        if self.failure is not None:
            raise self.failure

    @contextmanager
    def _deferring(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error


class NewFile(h5py.File):
    """A file being written. A long write calls `raise_failure`, to stop once the disk is full."""

    def __init__(self, raw: _DeferringFile) -> None:
        super().__init__(raw, "w", track_order=True)
        self.raise_failure = raw.raise_failure


@contextmanager
def open_stored(
    path: Path, kind: str, *, check_seal: bool = True, check_contents: bool = True
) -> Iterator[h5py.File]:
    """Open for reading. Raises InputError if the file is missing, of another kind or damaged.

    Each of the two checks reads the whole file. A seal that matches settles both.
    """
    require_file(path, f"Give the path of a {kind} file.")
    try:
        is_sealed = seal_matches(path) if check_seal else None
        if is_sealed is False:
            raise _mismatch(path)
        with _open_despite_locks(path) as file:
            _check_envelope(path, file, kind)
            if check_contents and not is_sealed and CHECKSUM in file.attrs:
                verified_checksum(path, file)
            yield file
    except READ_ERRORS as error:
        raise _unreadable(path, kind, error) from error


def _open_despite_locks(path: Path) -> h5py.File:
    """Open a file that a notebook may hold, or whose drive has no locks. Its checksum guards it."""
    try:
        return h5py.File(path, "r")
    except OSError as error:
        if "unable to lock" not in str(error).lower():
            raise
        return h5py.File(path, "r", locking=False)


def _unreadable(path: Path, kind: str, error: Exception) -> InputError:
    if "already open for write" in str(error):
        return InputError(f"{path} is in use: another program has it open for writing. Close it.")
    if isinstance(error, OSError) and error.errno:
        return InputError(f"{path} cannot be read: {os.strerror(error.errno)}.")
    return DamagedFileError(
        f"{path} is truncated, damaged or not an HDF5 {kind} file ({error}). "
        "If scsl wrote it, make it again; arrays of your own belong under dataset.source."
    )


def verified_checksum(path: Path, file: h5py.File) -> str:
    """Return the checksum of a file's contents. Raises if the file records another."""
    try:
        found = checksum_of(file)
        is_sound = found == file.attrs.get(CHECKSUM, found)
    except (TypeError, ValueError):  # a damaged description of a type
        is_sound = False
    if not is_sound:
        raise _mismatch(path)
    return found


def _mismatch(path: Path) -> DamagedFileError:
    return DamagedFileError(
        f"{path} is damaged, or was edited: its contents do not match its checksum. "
        "Delete it and make it again."
    )


def checksum_of(file: h5py.File) -> str:
    """Return the SHA-256 of every name, attribute and array, however HDF5 lays them out."""
    names = ["/"]
    file.visit(names.append)
    hasher = hashlib.sha256()
    for name in sorted(names):
        for part in _contents(name, file[name]):
            hasher.update(part)
    return hasher.hexdigest()


def _contents(name: str, member: h5py.HLObject) -> Iterator[Any]:
    yield _as_bytes(name)
    for key in sorted(member.attrs):
        if (name, key) != ("/", CHECKSUM):
            yield _as_bytes(key)
            yield _as_bytes(member.attrs[key])
    if not isinstance(member, h5py.Dataset):
        return
    yield f"{member.dtype.str}{member.shape}".encode()
    if not member.shape:
        yield _as_bytes(member[()])
        return
    for block in row_blocks(member.shape[0], prod(member.shape[1:])):
        yield _as_bytes(member[block])


def _as_bytes(values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind in "UO":
        return ascii(array.tolist()).encode()
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def stored_kind(path: Path) -> str | None:
    """Return `dataset`, `model` or `scores` for a file of scsl's own, and None for any other."""
    with suppress(*READ_ERRORS), _open_despite_locks(path) as file:
        found = _format(file)
        if found.startswith("scsl-"):
            return found.removeprefix("scsl-")
    return None


def _format(file: h5py.File) -> str:
    found = file.attrs.get("format", "not stated")
    return found.decode() if isinstance(found, bytes) else str(found)


def _check_envelope(path: Path, file: h5py.File, kind: str) -> None:
    found = _format(file)
    if found != f"scsl-{kind}":
        raise InputError(
            f"{path} is HDF5, but not an scsl-{kind} file (its format is {found}). "
            "Give another path; arrays of your own belong under dataset.source."
        )
    version, latest = file.attrs["format_version"], FORMAT_VERSIONS[kind]
    if version not in range(1, latest + 1):
        raise InputError(
            f"{path} has format_version {version}, and this scsl reads up to {latest}. "
            "Upgrade scsl."
        )


def member_name(name: str) -> str:
    """Escape a user's name where HDF5 would read it as a path. Different names stay different."""
    escaped = name.replace("%", "%25").replace("/", "%2F").replace("\0", "%00")
    return f"%{escaped}" if escaped in ("", ".") else escaped


def write_array(group: h5py.Group, name: str, values: Any) -> None:
    array = np.asarray(values)
    if array.dtype.kind in "UO":
        if with_null := next((text for text in map(str, array.flat) if "\0" in text), None):
            raise InputError(f"{with_null[:80]!r}, in {name}, has a null character. Remove it.")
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


def add_seal(path: Path) -> None:
    """Append a CRC to a file, after the HDF5 data. An edit through HDF5 removes it.

    HDF5 can hang on a damaged file, so the CRC is checked before HDF5 is given one.
    """
    with path.open("r+b") as file:
        file.write(_seal_of(file, os.fstat(file.fileno()).st_size))


def seal_matches(path: Path) -> bool | None:
    """Return whether the CRC at a file's end matches the file, or None if it has none."""
    with path.open("rb") as file:
        size = max(0, os.fstat(file.fileno()).st_size - SEAL_BYTES)
        file.seek(size)
        seal = file.read()
        return seal == _seal_of(file, size) if seal.startswith(MARK) else None


def _seal_of(file: IO[bytes], size: int) -> bytes:
    """Return the seal of a file's first `size` bytes, and leave its position after them."""
    file.seek(HEADER_BYTES)
    crc = 0
    for start in range(HEADER_BYTES, size, CHUNK_BYTES):
        crc = zlib.crc32(file.read(min(CHUNK_BYTES, size - start)), crc)
    return MARK + crc.to_bytes(4, "little")
