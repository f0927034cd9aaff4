"""Maps from rows to rows. A fitted model is a chain of them per view, preprocessing included.

Class and field names are part of the model file format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy import sparse
from scipy.special import softmax

from scsl_cli.common.arrays import Array, LazyRows, Matrix, Rows, Vector, sparse_matrix
from scsl_cli.common.errors import InputError


class Step(Protocol):
    """A map from a block of rows to as many rows."""

    def __call__(self, rows: Matrix) -> Matrix: ...


@dataclass(frozen=True)
class UnitLength:
    """Scales each row to length 1. A zero row stays zero."""

    def __call__(self, rows: Matrix) -> Matrix:
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        return rows / np.where(lengths > 0, lengths, 1)[:, None]

    def on_sparse(self, rows: sparse.csr_array) -> sparse.csr_array:
        lengths = np.sqrt(rows.power(2).sum(axis=1))
        divisors = np.repeat(np.where(lengths > 0, lengths, 1), np.diff(rows.indptr))
        return _with_values(rows, rows.data / divisors)


@dataclass(frozen=True)
class SignedRoot:
    """Takes the square root of each value's size, and keeps its sign."""

    def __call__(self, rows: Matrix) -> Matrix:
        return np.copysign(np.sqrt(np.abs(rows)), rows)

    def on_sparse(self, rows: sparse.csr_array) -> sparse.csr_array:
        return _with_values(rows, self(rows.data))


@dataclass(frozen=True, eq=False)
class Affine:
    """Maps x to (x - shift) W + offset. A vector W stands for a diagonal matrix."""

    shift: Vector
    weights: Matrix
    offset: Vector | float = 0.0

    def __call__(self, rows: Matrix) -> Matrix:
        return self.linear(rows - self.shift) + self.offset

    def on_sparse(self, rows: sparse.csr_array) -> Matrix:
        if self.weights.ndim == 1:
            return self(rows.toarray())
        return rows @ self._weights_by_row + self._image_of_zero

    def linear(self, rows: Matrix) -> Matrix:
        """Return the rows times W, without the shift and the offset."""
        return rows * self.weights if self.weights.ndim == 1 else rows @ self.weights

    def followed_by(self, second: "Affine") -> "Affine":
        """Return the one map that does what this one and then `second` do."""
        if self.weights.ndim == 1 and second.weights.ndim == 2:
            weights: Matrix = self.weights[:, None] * second.weights
        else:
            weights = second.linear(self.weights)
        offset = second.linear(self.offset - second.shift) + second.offset
        return Affine(self.shift, weights, offset)

    @cached_property
    def _weights_by_row(self) -> Matrix:
        return np.ascontiguousarray(self.weights)  # or SciPy would copy them for every block

    @cached_property
    def _image_of_zero(self) -> Vector:
        return self(np.zeros(len(self.weights)))


@dataclass(frozen=True, eq=False)
class Kernel:
    """Maps a row to exp(-distance / bandwidth) for each landmark."""

    landmarks: Matrix
    bandwidth: float
    distance: str

    def __call__(self, rows: Matrix) -> Matrix:
        values = distances(rows, self.landmarks, self.distance)
        values *= -1 / self.bandwidth
        return np.exp(values, out=values)


@dataclass(frozen=True)
class Softmax:
    """Turns each row of scores into probabilities."""

    NEGLIGIBLE: ClassVar = 1e-15  # products of smaller values are subnormal in float32, and slow

    def __call__(self, rows: Matrix) -> Matrix:
        probabilities = softmax(rows, axis=1)
        return np.where(probabilities > self.NEGLIGIBLE, probabilities, 0)


@dataclass(frozen=True, eq=False)
class Hinges:
    """Maps x to x and max(x - knot, 0) for each knot: a basis of piecewise-linear functions.

    No method fits one, but PPR's models of format 1 hold it, as they may a `laplace` kernel.
    """

    knots: Vector

    def __call__(self, rows: Matrix) -> Matrix:
        return np.hstack([rows, *(np.maximum(rows - knot, 0) for knot in self.knots)])


STEP_TYPES: dict[str, type] = {
    step.__name__: step for step in (UnitLength, SignedRoot, Affine, Kernel, Softmax, Hinges)
}


def distances(rows: Matrix, others: Matrix, kind: str) -> Matrix:
    """Return the squared Euclidean (`rbf`), Euclidean (`laplace`) or chi-square distances."""
    if kind == "chi2":
        return _chi_square_distances(rows, others)
    squared = _squared_distances(rows, others)
    return np.sqrt(squared, out=squared) if kind == "laplace" else squared


def _chi_square_distances(rows: Matrix, others: Matrix) -> Matrix:
    from sklearn.metrics.pairwise import additive_chi2_kernel

    if not len(rows):
        return np.zeros((0, len(others)))
    if rows.min() < 0 or others.min() < 0:
        raise InputError("the chi2 kernel needs non-negative features. Use rbf, or no PCA.")
    return -additive_chi2_kernel(rows, others)


def _squared_distances(rows: Matrix, others: Matrix) -> Matrix:
    centre = others.mean(axis=0)  # far from the origin, the expansion below would cancel
    rows, others = rows - centre, others - centre
    other_squares = np.einsum("ij,ij->i", others, others)
    squared = rows @ (-2 * others).T
    squared += np.einsum("ij,ij->i", rows, rows)[:, None]
    squared += other_squares
    squared[squared < 1e-12 * other_squares] = 0  # a root would magnify the rounding of a true zero
    return squared


def dense(rows: Any) -> Array:
    """Return a dense or sparse matrix as an array."""
    return rows.toarray() if sparse.issparse(rows) else rows


def _with_values(rows: sparse.csr_array, values: Vector) -> sparse.csr_array:
    return sparse.csr_array((values, rows.indices, rows.indptr), shape=rows.shape)


def extended(steps: Sequence[Step], step: Step) -> tuple[Step, ...]:
    """Return the chain with one more step. Two affine maps in a row become one."""
    if steps and isinstance(steps[-1], Affine) and isinstance(step, Affine):
        return (*steps[:-1], steps[-1].followed_by(step))
    return (*steps, step)


@dataclass(eq=False)
class Mapped(LazyRows):
    """Raw rows seen through a chain of steps, which is applied to each block as it is read."""

    raw: Rows
    steps: tuple[Step, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        width = self.raw.shape[1]
        for step in self.steps:
            width = step(np.zeros((0, width))).shape[1]
        return self.raw.shape[0], width

    def read(self, start: int, stop: int) -> Array:
        if self.steps and self._sparse_raw is not None:
            return dense(self._through_steps(self._sparse_raw[start:stop]))
        return self.apply(self.raw[start:stop])

    def apply(self, rows: Array) -> Array:
        """Return other raw rows after the same steps."""
        return self._through_steps(rows)

    def as_sparse(self) -> sparse.csr_array | None:
        """Return all rows as a sparse matrix, if the raw ones are one and no step fills zeros."""
        keeps_zeros = all(isinstance(step, UnitLength | SignedRoot) for step in self.steps)
        if not keeps_zeros or self._sparse_raw is None:
            return None
        return self._through_steps(self._sparse_raw)

    def _through_steps(self, rows: Any) -> Any:
        for step in self.steps:
            if sparse.issparse(rows) and isinstance(step, UnitLength | SignedRoot | Affine):
                rows = step.on_sparse(rows)
            else:
                rows = step(np.asarray(dense(rows), dtype=np.float64))
        return rows

    @cached_property
    def _sparse_raw(self) -> sparse.csr_array | None:
        matrix = sparse_matrix(self.raw)
        if matrix is None or (matrix.dtype == np.float64 and matrix.has_canonical_format):
            return matrix
        copy = matrix.astype(np.float64)
        copy.sum_duplicates()  # or a root would be taken of each part of one value
        return copy
