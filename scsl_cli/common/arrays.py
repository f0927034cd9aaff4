"""Matrices that are read a block of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil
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
FEWEST_BLOCK_ROWS = 128
BLOCK_VALUES = 1 << 22
MOST_VALUES_HELD = 1 << 24


class Rows(Protocol):
    """Anything with a shape that gives a slice of its rows as an array."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, block: slice, /) -> Array: ...


def row_blocks(size: int, width: int = 1) -> list[slice]:
    """Split `size` rows into even slices, each small enough to hold in memory at this width."""
    affordable = max(FEWEST_BLOCK_ROWS, BLOCK_VALUES // max(width, 1))
    most_rows = min(BLOCK_ROWS, affordable)
    count = max(1, ceil(size / most_rows))
    edges = [size * number // count for number in range(count + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def take(rows: Rows, indices: Indices) -> Array:
    """Return what `rows[indices]` gives for an array: the indices may repeat, in any order."""
    if isinstance(rows, np.ndarray):
        return rows[indices]
    if not len(indices):
        return rows[0:0]
    indices = _counted_from_start(np.asarray(indices), rows.shape[0])
    gather = rows.gather if isinstance(rows, LazyRows) else partial(gather_by_block, rows)
    if (np.diff(indices) > 0).all():
        return gather(indices)
    ascending, inverse = np.unique(indices, return_inverse=True)
    return gather(ascending)[inverse]


def _counted_from_start(indices: Indices, size: int) -> Indices:
    if indices.min() < -size or indices.max() >= size:
        raise IndexError(f"an index is out of bounds for {size} rows")
    return indices.astype(np.intp) % size


def gather_by_block(rows: Rows, ascending: Indices) -> Array:
    """Return the rows at distinct, ascending indices, reading at most a block at once."""
    new_block = np.flatnonzero(np.diff(ascending // BLOCK_ROWS)) + 1
    pieces = []
    for wanted in np.split(ascending, new_block):
        span = rows[wanted[0] : wanted[-1] + 1]
        pieces.append(span if len(span) == len(wanted) else span[wanted - wanted[0]])
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def sparse_matrix(rows: Rows) -> sparse.csr_array | None:
    """Return the whole matrix if these rows are held sparse. It may be shared: do not change it."""
    return rows.as_sparse() if isinstance(rows, LazyRows) else None


def numbered(values: Array) -> Indices:
    """Number the distinct values from 0, in order of first appearance, and return each value's."""
    _, first_indices, sorted_numbers = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_indices))[sorted_numbers]


def occurrence_numbers(values: Array) -> Indices:
    """Return, for each value, how many equal ones stand before it."""
    order = np.argsort(values, kind="stable")
    in_order = values[order]
    occurrences = np.empty(len(values), np.intp)
    occurrences[order] = np.arange(len(values)) - np.searchsorted(in_order, in_order)
    return occurrences


def indices_in(known: Array, wanted: Array) -> Indices:
    """Return, for each wanted value, its first index in `known`, or -1."""
    if not len(known):
        return np.full(len(wanted), -1)
    distinct, first_indices = np.unique(known, return_index=True)
    nearest = np.searchsorted(distinct, wanted).clip(max=len(distinct) - 1)
    return np.where(distinct[nearest] == wanted, first_indices[nearest], -1)


def first_bad_row(block: Array) -> int | None:
    """Return the index of the first row that holds NaN or infinity."""
    if block.dtype.kind != "f":
        return None
    flat = block.ravel("K")  # no copy of a block that is stored by columns
    if np.isfinite(np.vdot(flat, flat)):  # one quick pass in BLAS
        return None
    finite = np.isfinite(block).all(axis=1)
    return None if finite.all() else int(finite.argmin())


def distinct_rows(matrix: Array) -> tuple[Array, Indices]:
    """Return the distinct rows, ordered by their values alone, and each row's index there."""
    matrix = np.ascontiguousarray(matrix)
    as_bytes = matrix.view(np.dtype((np.void, matrix.itemsize * matrix.shape[1]))).ravel()
    _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
    return matrix[first], inverse


class LazyRows:
    """Lets rows that stay on disk be used like an array. A subclass gives `shape` and `read`."""

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def read(self, start: int, stop: int) -> Array:
        raise NotImplementedError

    def gather(self, ascending: Indices) -> Array:
        """Return the rows at one or more distinct, ascending indices."""
        return gather_by_block(self, ascending)

    def as_sparse(self) -> sparse.csr_array | None:
        return None

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Array:
        if isinstance(index, slice) and index.step is None:
            start, stop, _ = index.indices(len(self))
            return self.read(start, stop)
        if isinstance(index, int | np.integer):
            row = range(len(self))[index]
            return self.read(row, row + 1)[0]
        if isinstance(index, np.ndarray) and index.ndim == 1 and index.dtype.kind in "iu":
            return take(self, index)
        return self[:][index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype=dtype)


@dataclass(eq=False)
class _IndexedRows(LazyRows):
    """A matrix with one row for each index into another."""

    rows: Rows
    indices: Indices

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.indices), self.rows.shape[1]


class Selected(_IndexedRows):
    """Some rows of another matrix. The indices may repeat, in any order."""

    def read(self, start: int, stop: int) -> Array:
        return take(self.rows, self.indices[start:stop])

    def gather(self, ascending: Indices) -> Array:
        return take(self.rows, self.indices[ascending])

    def as_sparse(self) -> sparse.csr_array | None:
        whole = sparse_matrix(self.rows)
        return None if whole is None else whole[self.indices]


def selected(rows: Rows, indices: Indices) -> Rows:
    """Return some rows of a matrix lazily, without any layer that would change nothing."""
    if isinstance(rows, Selected):
        return selected(rows.rows, rows.indices[indices])
    if isinstance(rows, WithGaps):
        return with_gaps(rows.rows, rows.indices[indices])
    return rows if is_every_row(indices, rows.shape[0]) else Selected(rows, indices)


class WithGaps(_IndexedRows):
    """Some rows of another matrix, and a row of NaN wherever the index is -1."""

    def read(self, start: int, stop: int) -> Array:
        indices = self.indices[start:stop]
        found = take(self.rows, indices[indices >= 0])
        block = np.full((len(indices), self.shape[1]), np.nan, np.result_type(found, np.float32))
        block[indices >= 0] = found
        return block


def with_gaps(rows: Rows, indices: Indices) -> Rows:
    """Return some rows of a matrix lazily, where the index -1 stands for a missing row."""
    return WithGaps(rows, indices) if (indices < 0).any() else selected(rows, indices)


def masked(rows: Rows, is_present: Array) -> Rows:
    """Return a matrix lazily, with a gap in the place of each row that is not present."""
    return spread_over(selected(rows, np.flatnonzero(is_present)), is_present)


def spread_over(rows: Rows, is_present: Array) -> Rows:
    """Return a matrix lazily, with its rows at the marked places and gaps at the others."""
    return with_gaps(rows, np.where(is_present, np.cumsum(is_present) - 1, -1))


def held_if_small(rows: Rows) -> Rows:
    """Return dense rows in memory if they are few, for a caller that will read them often."""
    is_small = rows.shape[0] * rows.shape[1] <= MOST_VALUES_HELD
    return rows[:] if is_small and sparse_matrix(rows) is None else rows


def is_every_row(indices: Indices, size: int) -> bool:
    return len(indices) == size and np.array_equal(indices, np.arange(size))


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

    def gather(self, ascending: Indices) -> Array:
        pieces = []
        for part in self.parts:
            is_inside = (ascending >= 0) & (ascending < part.shape[0])
            pieces.append(take(part, ascending[is_inside]))
            ascending = ascending - part.shape[0]
        return np.concatenate(pieces)

    def as_sparse(self) -> sparse.csr_array | None:
        matrices = [sparse_matrix(part) for part in self.parts]
        if any(matrix is None for matrix in matrices):
            return None
        return sparse.vstack(matrices, format="csr")


class SparseRows(LazyRows):
    """A sparse matrix, made dense a block at a time. A subclass gives `shape` and `as_sparse`."""

    def as_sparse(self) -> sparse.csr_array:
        raise NotImplementedError

    def read(self, start: int, stop: int) -> Array:
        return self.as_sparse()[start:stop].toarray()

    def gather(self, ascending: Indices) -> Array:
        return self.as_sparse()[ascending].toarray()


@dataclass(eq=False)
class Densified(SparseRows):
    """A sparse matrix in memory."""

    matrix: sparse.csr_array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def as_sparse(self) -> sparse.csr_array:
        return self.matrix


def as_rows(values: Any) -> Rows:
    if sparse.issparse(values):
        return Densified(sparse.csr_array(values))
    return values if isinstance(values, LazyRows) else np.asarray(values)
