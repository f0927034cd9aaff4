"""Maps from rows to rows. A fitted model is a chain of them per view, preprocessing included.

Class and field names are part of the model file format.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import (
    MOST_VALUES_HELD,
    Array,
    LazyRows,
    Matrix,
    Rows,
    Vector,
    held_if_small,
    sparse_matrix,
)
from scsl_cli.common.errors import InputError

SPARSE_DENSITY = 0.03
# A narrow view, such as the labels, costs little but its products with wide dense ones.
NARROW_WIDTH, NARROW_SPARSE_DENSITY = 100, 0.2
FULL_COLUMN = 0.9  # a column as dense as this may be far from zero, and would need a shift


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
        return self.of_shifted(rows - self.shift)

    def of_shifted(self, rows: Matrix) -> Matrix:
        """Return the map of rows from which the shift has been taken already."""
        mapped = self.linear(rows)
        mapped += self.offset
        return mapped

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
        if not len(rows):  # as when a chain is asked for its width
            return np.zeros((0, len(self.landmarks)))
        if self.distance == "rbf":
            centre, factors, of_sparse = self._expansion
            rows = rows - centre
            terms = np.column_stack([rows, np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))])
            values = (made_sparse(terms) if of_sparse else terms) @ factors
        else:
            values = distances(rows, self.landmarks, self.distance) / -self.bandwidth
        return np.exp(values, out=values)

    @cached_property
    def _expansion(self) -> tuple[Vector | float, Matrix, bool]:
        """A centre c, and F for which [x − c, ‖x − c‖², 1]F is the exponents of `rbf`."""
        of_sparse = is_sparse_enough((self.landmarks != 0).mean(axis=0))
        centre = 0.0 if of_sparse else self.landmarks.mean(axis=0)
        others = self.landmarks - centre
        squares = np.einsum("ij,ij->i", others, others)
        factors = np.vstack([-2 * others.T, np.ones(len(others)), squares])
        return centre, np.ascontiguousarray(factors / -self.bandwidth), of_sparse


@dataclass(frozen=True)
class Softmax:
    """Turns each row of scores into probabilities."""

    NEGLIGIBLE: ClassVar = 1e-15  # products of smaller values are subnormal in float32, and slow

    def __call__(self, rows: Matrix) -> Matrix:
        from scipy.special import softmax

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

    if rows.min() < 0 or others.min() < 0:
        raise InputError("the chi2 kernel needs non-negative features. Use rbf, or no PCA.")
    return -additive_chi2_kernel(rows, others)


def _squared_distances(rows: Matrix, others: Matrix) -> Matrix:
    centre = others.mean(axis=0)  # far from the origin, the expansion below would cancel
    centred = others - centre
    rows, others = centred if rows is others else rows - centre, centred
    other_squares = np.einsum("ij,ij->i", others, others)
    squared = rows @ others.T  # of a matrix with itself, BLAS computes only half
    squared *= -2
    squared += np.einsum("ij,ij->i", rows, rows)[:, None]
    squared += other_squares
    squared[squared < 1e-12 * other_squares] = 0  # a root would magnify the rounding of a true zero
    return squared


def is_sparse_enough(densities: Vector) -> bool:
    """Return whether columns with these shares of non-zero values are best multiplied as sparse."""
    limit = NARROW_SPARSE_DENSITY if len(densities) <= NARROW_WIDTH else SPARSE_DENSITY
    return bool(densities.mean() < limit and densities.max() < FULL_COLUMN)


def made_sparse(rows: Array) -> sparse.csr_array:
    nonzero = np.flatnonzero(rows != 0)  # several times as fast as SciPy's own conversion
    coordinates = np.divmod(nonzero, rows.shape[1])
    return sparse.csr_array((rows[coordinates].astype(np.float64), coordinates), shape=rows.shape)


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
class Revisited(LazyRows):
    """Rows in memory that one candidate after another embeds, by chains that mostly start alike.

    Each block keeps its outputs under the latest chain, so a shared step is taken once.
    """

    rows: Array
    _outputs: dict[tuple[int, int], list[tuple[Step, Array]]] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape

    def read(self, start: int, stop: int) -> Array:
        return self.rows[start:stop]

    def through(self, steps: Sequence[Step], start: int, stop: int) -> Array:
        """Return a block of the rows after these steps."""
        outputs, rows = self._outputs.setdefault((start, stop), []), self.rows[start:stop]
        for index, step in enumerate(part for whole in steps for part in _parts_of(whole)):
            if index < len(outputs) and outputs[index][0] == step:
                rows = outputs[index][1]
                continue
            del outputs[index:]
            rows = step(np.asarray(rows, dtype=np.float64))
            if index == len(outputs) and len(self) * rows.shape[1] <= MOST_VALUES_HELD:
                outputs.append((step, rows))
        return rows.copy()


@dataclass(frozen=True, eq=False)
class _Shift:
    """Subtracts a vector. Candidates' affine maps often have the same one."""

    shift: Vector

    def __call__(self, rows: Matrix) -> Matrix:
        return rows - self.shift

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Shift) and np.array_equal(self.shift, other.shift)


def _parts_of(step: Step) -> tuple[Step, ...]:
    if not isinstance(step, Affine):
        return (step,)
    return _Shift(step.shift), step.of_shifted


def revisited(rows: Rows) -> Rows:
    """Return rows that many candidates will embed: in memory, if they are few and dense."""
    held = held_if_small(rows)
    return Revisited(held) if isinstance(held, np.ndarray) else held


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
        if isinstance(self.raw, Revisited):
            return self.raw.through(self.steps, start, stop)
        if self.steps and self._sparse_raw is not None:
            return dense(self._through_steps(self._sparse_raw[start:stop]))
        return self.apply(self.raw[start:stop])

    def apply(self, rows: Array) -> Array:
        """Return other raw rows after the same steps."""
        return self._through_steps(rows)

    def as_sparse(self) -> sparse.csr_array | None:
        """Return all rows as a sparse matrix, if the raw ones are one and no step fills zeros."""
        if not self._keeps_zeros or self._sparse_raw is None:
            return None
        return self._through_steps(self._sparse_raw)

    def sparse_block(self, block: slice) -> sparse.csr_array:
        """Return some rows as a sparse matrix. If they can, the steps then skip the zeros too."""
        if self._keeps_zeros:
            return self._through_steps(made_sparse(self.raw[block]))
        return made_sparse(self[block])

    @property
    def _keeps_zeros(self) -> bool:
        return all(isinstance(step, UnitLength | SignedRoot) for step in self.steps)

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
