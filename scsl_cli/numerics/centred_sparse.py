"""Views too wide for a covariance matrix, solved by products with their sparse rows alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.common.errors import InputError
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.lanczos import lanczos, symmetric_operator
from scsl_cli.numerics.linalg import RANK_TOLERANCE, leading_eigenpairs, require_matrix
from scsl_cli.numerics.view import View

SOLVER_TOLERANCE = 1e-10  # of the residual, relative to the right-hand side
TINY_RIDGE = 1e-3
MOST_STEPS = 10_000
FEWEST_LANCZOS_STEPS = 100  # about; a smaller operator is cheaper to write out


@dataclass(frozen=True, eq=False)
class CentredSparse:
    """The centred matrix X = rows - mean, which would be dense, and so is never formed."""

    rows: sparse.csr_array
    mean: Vector

    @classmethod
    def from_view(cls, view: View) -> "CentredSparse":
        """Return the one for a view that `is_large_and_sparse`."""

        def compute() -> CentredSparse:
            rows = view.sparse_up_to_shift()
            assert rows is not None
            return cls(rows, rows.sum(axis=0) / view.size)

        return view.remember("centred sparse", compute)

    @cached_property
    def squares(self) -> Vector:
        """The diagonal of XᵀX."""
        size, width = self.rows.shape
        columns = self.rows.indices
        of_stored = np.bincount(columns, (self.rows.data - self.mean[columns]) ** 2, width)
        zero_counts = size - np.bincount(columns, minlength=width)
        return of_stored + zero_counts * self.mean**2

    def times(self, weights: Matrix) -> Matrix:
        """Return XW."""
        return self.rows @ weights - self.mean @ weights

    def transposed_times(self, targets: Matrix) -> Matrix:
        """Return XᵀT."""
        return self._columns @ (targets - targets.mean(axis=0))

    def ridge_weights(self, targets: Matrix, shift: float) -> Matrix:
        """Return the ridge regression (XᵀX + shift I)⁻¹ XᵀT, for a positive shift."""
        size, width = self.rows.shape
        subject = f"regressing {width:,} features onto {targets.shape[1]:,} columns"
        require_matrix(subject, max(size, width) * targets.shape[1])
        columns = map_blocks(lambda target: self.regress(target, shift), list(targets.T))
        return np.column_stack(list(columns))

    def regress(self, target: Vector, shift: float) -> Vector:
        """Return one column of `ridge_weights`, by conjugate gradients."""
        size, width = self.rows.shape
        # Under a tiny ridge, a wide view's XᵀX is nearly singular, and its XXᵀ is not.
        if width > size and shift < TINY_RIDGE * self.squares.mean():
            system = symmetric_operator(size, lambda a: self._gram_times(a) + shift * a)
            return self.transposed_times(_solve(system, target - target.mean()))
        system = symmetric_operator(width, lambda w: self._scatter_times(w) + shift * w)
        preconditioner = sparse.diags_array(1 / (self.squares + shift))
        return _solve(system, self.transposed_times(target), preconditioner)

    def leading_axes(self, count: int) -> Matrix:
        """Return up to `count` principal axes, by Lanczos iteration."""
        size, width = self.rows.shape
        require_matrix(f"finding {count:,} principal axes", width * min(count, size, width))
        if width <= size:
            return operator_eigenpairs(symmetric_operator(width, self._scatter_times), count)[1]
        values, vectors = operator_eigenpairs(symmetric_operator(size, self._gram_times), count)
        return self.transposed_times(vectors / np.sqrt(values))

    @cached_property
    def _columns(self) -> sparse.csc_array:
        return self.rows.T

    def _scatter_times(self, weights: Vector) -> Vector:
        return self.transposed_times(self.times(weights))

    def _gram_times(self, coefficients: Vector) -> Vector:
        return self.times(self.transposed_times(coefficients))


def operator_eigenpairs(operator: LinearOperator, count: int) -> tuple[Vector, Matrix]:
    """Return up to `count` leading positive eigenpairs of a positive semidefinite operator."""
    size = operator.shape[0]
    if size <= max(FEWEST_LANCZOS_STEPS, 3 * count):
        columns = map_blocks(operator.matvec, list(np.eye(size)))
        return leading_eigenpairs(np.column_stack(list(columns)), count)
    values, vectors = lanczos(size, operator.matvec, count, tol=10 * SOLVER_TOLERANCE)
    positive = np.flatnonzero(values > RANK_TOLERANCE * values[-1])[::-1]
    return values[positive], vectors[:, positive]


def _solve(
    system: LinearOperator, right: Vector, preconditioner: sparse.dia_array | None = None
) -> Vector:
    solution, failed = cg(
        system, right, rtol=SOLVER_TOLERANCE, maxiter=MOST_STEPS, M=preconditioner
    )
    if failed:
        raise InputError(
            f"the sparse solver did not converge in {MOST_STEPS:,} steps. "
            "Raise ridge, or add l2 to preprocess."
        )
    return solution
