"""Matrices that are read a block of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[np.floating]
Vector: TypeAlias = NDArray[np.floating]
Indices: TypeAlias = NDArray[np.integer]
Labels: TypeAlias = NDArray[np.uint8]

BLOCK_ROWS = 2048
BLOCK_VALUES = 1 << 22


class Rows(Protocol):
    """Anything with a shape that gives a slice of its rows as an array."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, block: slice, /) -> Array: ...


def row_blocks(size: int, width: int = 1) -> list[slice]:
    """Even slices of `size` rows, each small enough to hold in memory at this width."""
    most = min(BLOCK_ROWS, max(128, BLOCK_VALUES // max(width, 1)))
    count = max(1, -(-size // most))
    return [slice(*edges) for edges in pairwise(size * i // count for i in range(count + 1))]


def take(rows: Rows, indices: Indices) -> Array:
    """The rows at ascending indices, reading one block at a time."""
    if isinstance(rows, np.ndarray):
        return rows[indices]
    if not len(indices):
        return rows[0:0]
    parts = np.split(indices, np.flatnonzero(np.diff(indices // BLOCK_ROWS)) + 1)
    return np.concatenate([rows[part[0] : part[-1] + 1][part - part[0]] for part in parts])


def first_bad_row(block: Array) -> int | None:
    """The first row that holds NaN or infinity."""
    if block.dtype.kind != "f" or np.isfinite(np.vdot(block, block)):  # one quick pass in BLAS
        return None
    finite = np.isfinite(block).all(axis=1)
    return None if finite.all() else int(finite.argmin())


def distinct_rows(matrix: Array) -> tuple[Array, Indices]:
    """The distinct rows, in an order that depends on their values alone, and each row's place."""
    matrix = np.ascontiguousarray(matrix)
    as_bytes = matrix.view(np.dtype((np.void, matrix.itemsize * matrix.shape[1]))).ravel()
    _, first, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    return matrix[first], places


class LazyRows:
    """Lets rows that stay on disk be used like an array."""

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def read(self, start: int, stop: int) -> Array:
        raise NotImplementedError

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Array:
        if isinstance(index, slice) and index.step is None:
            return self.read(*index.indices(len(self))[:2])
        if isinstance(index, int | np.integer):
            row = range(len(self))[index]
            return self.read(row, row + 1)[0]
        return self[:][index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype=dtype)


@dataclass(eq=False)
class Selected(LazyRows):
    """Some rows of another matrix, at ascending indices."""

    rows: Rows
    indices: Indices

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.indices), self.rows.shape[1]

    def read(self, start: int, stop: int) -> Array:
        return take(self.rows, self.indices[start:stop])


@dataclass(eq=False)
class Stacked(LazyRows):
    """Several matrices, one below the other."""

    parts: Sequence[Rows]

    @property
    def shape(self) -> tuple[int, ...]:
        return sum(part.shape[0] for part in self.parts), self.parts[0].shape[1]

    def read(self, start: int, stop: int) -> Array:
        pieces = []
        for part in self.parts:
            pieces.append(part[max(start, 0) : max(stop, 0)])
            start, stop = start - part.shape[0], stop - part.shape[0]
        return np.concatenate(pieces)


@dataclass(eq=False)
class Densified(LazyRows):
    """A sparse matrix, made dense a block at a time."""

    matrix: sparse.csr_array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def read(self, start: int, stop: int) -> Array:
        return self.matrix[start:stop].toarray()


def as_rows(values: Any) -> Rows:
    if sparse.issparse(values):
        return Densified(sparse.csr_array(values))
    return values if isinstance(values, LazyRows) else np.asarray(values)
