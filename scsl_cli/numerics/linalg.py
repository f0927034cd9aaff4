"""Symmetric eigenproblems and solves, safe on rank-deficient and unevenly scaled input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import cg

from scsl_cli.common.arrays import Array, Matrix, Vector
from scsl_cli.common.errors import InputError
from scsl_cli.common.memory import require_memory
from scsl_cli.numerics.lanczos import Times, checked_lanczos, symmetric_operator, symmetric_times

# Each is a share of the largest eigenvalue or variance.
RANK_TOLERANCE = 1e-10
UNEVEN_VARIANCE = 1e-4  # below this, a column's scale may pass for a loss of rank
ROUNDING_VARIANCE = 1e-26  # what rounding can leave in a constant column

LANCZOS_FROM = 30  # rows for each eigenvector; a smaller matrix is quicker to decompose
GRADIENTS_FROM = 500  # rows; a smaller system is quicker to factorise
RESIDUAL = 1e-7  # that conjugate gradients leave, as a share of the right-hand side

WORKING_COPIES = 3  # summing or factorising a matrix holds at least so many of its size
FEWER_FEATURES = (
    "Use fewer features, for example with preprocess: [{pca: 500}], or fewer training rows. "
    "scsl, regression and cca take sparse features of any width."
)


def require_matrix(subject: str, entries: int, remedy: str = FEWER_FEATURES) -> None:
    """Refuse to allocate a float64 matrix that, with its working copies, exceeds the memory."""
    require_memory(subject, WORKING_COPIES * 8 * entries, remedy)


def mean_diagonal(matrix: Matrix) -> float:
    """Return the mean of the diagonal, which is also the mean eigenvalue."""
    return float(np.trace(matrix)) / len(matrix)


def plus_diagonal(matrix: Matrix, diagonal: Vector | float) -> Matrix:
    """Return a copy of a square matrix, with a number or a vector added to its diagonal."""
    result = matrix.copy("K")
    result.flat[:: len(matrix) + 1] += diagonal
    return result


def ridged(matrix: Matrix, ridge: float) -> Matrix:
    """Return B + ridge (tr B / d) I, whose ridge does not depend on the overall scale of B."""
    return plus_diagonal(matrix, ridge * mean_diagonal(matrix))


def positive_spectrum(matrix: Matrix, tolerance: float = RANK_TOLERANCE) -> tuple[Vector, Matrix]:
    """Return the eigenvalues that are positive beyond rounding, largest first, and their vectors.

    Their number does not depend on the scale of any one row and column: where a small column may
    have passed for rounding, the rank is judged again with all columns at unit variance.
    """
    values, vectors = _positive(*np.linalg.eigh(matrix), tolerance)
    variances = np.diag(matrix)
    if not scale_may_hide_rank(variances, len(values)):
        return values, vectors
    scales = unit_scales(variances)
    even_values, even_vectors = _positive(*np.linalg.eigh(_scaled(matrix, scales)), tolerance)
    if len(even_values) <= len(values):
        return values, vectors
    factor = (scales * variances)[:, None] * even_vectors * np.sqrt(even_values)
    return spectrum_of_factor(factor)


def scale_may_hide_rank(variances: Vector, rank: int) -> bool:
    """Return whether columns of these variances might have a higher rank once scaled alike."""
    varying = variances[_varies(variances)]
    return rank < len(varying) and varying.min() < UNEVEN_VARIANCE * varying.max()


def unit_scales(variances: Vector) -> Vector:
    """Return the factors that give each column a variance of 1, and 0 for a constant column."""
    return 1 / np.sqrt(np.where(_varies(variances), variances, np.inf))


def spectrum_of_factor(factor: Matrix) -> tuple[Vector, Matrix]:
    """Return the eigenpairs of FFᵀ, from a pivoted QR decomposition of F.

    The small eigenvalues are accurate even if F's rows differ much in size.
    """
    largest_first = np.argsort(-np.abs(factor).max(axis=1))
    basis, triangle, _ = linalg.qr(factor[largest_first], mode="economic", pivoting=True)
    rotation, roots, _ = linalg.svd(triangle, lapack_driver="gesvd")
    return roots**2, (basis @ rotation)[np.argsort(largest_first)]


def square_root(matrix: Matrix) -> Matrix:
    """Return G with GGᵀ = A, for a positive semidefinite A."""
    scales = np.sqrt(np.diag(matrix).clip(min=0))  # so that small columns stay accurate
    values, vectors = np.linalg.eigh(_scaled(matrix, 1 / np.where(scales > 0, scales, 1)))
    return scales[:, None] * vectors * np.sqrt(values.clip(min=0))


def whitener(matrix: Matrix, tolerance: float = RANK_TOLERANCE) -> Matrix:
    """Return Z with ZᵀBZ = I, within the range of the symmetric matrix B."""
    values, vectors = positive_spectrum(matrix, tolerance)
    return vectors / np.sqrt(values)


@dataclass(frozen=True, eq=False)
class Whitening:
    """A map Z with ZᵀBZ = I, within the range of B. It is for results that any such Z serves.

    Attributes:
        matrix: B's lower Cholesky factor L, which stands for Z = L⁻ᵀ, or Z itself if B is singular.
    """

    matrix: Matrix
    is_factor: bool

    @classmethod
    def from_scatter(cls, scatter: Matrix) -> Self:
        factor = _cholesky(scatter)
        return cls(whitener(scatter), False) if factor is None else cls(factor, True)

    @property
    def rank(self) -> int:
        return self.matrix.shape[1]

    def weights(self, directions: Matrix) -> Matrix:
        """Return ZV, the weights on the features for directions V among the whitened ones."""
        if not self.is_factor:
            return self.matrix @ directions
        return linalg.blas.dtrsm(1, self.matrix, directions, lower=True, trans_a=True)

    def of_rows(self, matrix: Matrix) -> Matrix:
        """Return ZᵀM."""
        return self._of_columns(matrix.T).T

    def between(self, cross: Matrix, other: "Whitening") -> Matrix:
        """Return ZᵀCZ′, where Z′ is the other's."""
        return other._of_columns(self.of_rows(cross))

    def _of_columns(self, matrix: Matrix) -> Matrix:
        if not self.is_factor:
            return matrix @ self.matrix
        if matrix.flags.f_contiguous:  # either way, BLAS gets the matrix as it lies in memory
            return linalg.blas.dtrsm(1, self.matrix, matrix, side=1, lower=True, trans_a=True)
        return linalg.blas.dtrsm(1, self.matrix, matrix.T, lower=True).T


def leading_eigenpairs(
    matrix: Matrix, count: int, constraint: Matrix | None = None
) -> tuple[Vector, Matrix]:
    """Return up to `count` leading solutions of Au = λBu with λ > 0, scaled to uᵀBu = 1.

    A is `matrix`. B is `constraint`, which may be singular, and is the identity by default.
    """
    if constraint is not None:
        whitening = Whitening.from_scatter(constraint)
        values, vectors = leading_eigenpairs(whitening.between(matrix, whitening), count)
        return values, fixed_signs(whitening.weights(vectors))
    return product_eigenpairs(len(matrix), symmetric_times(matrix), count, lambda: matrix)


def product_eigenpairs(
    size: int, times: Times, count: int, written_out: Callable[[], Matrix]
) -> tuple[Vector, Matrix]:
    """Return `leading_eigenpairs` of a matrix, from its products with vectors if it is large."""
    count = min(count, size)
    if size >= LANCZOS_FROM * max(count, 20) and (found := checked_lanczos(size, times, count)):
        return _positive(*found, RANK_TOLERANCE)
    matrix = written_out()
    values, vectors = linalg.eigh(matrix, subset_by_index=(size - count, size - 1))
    if len(values) < count:  # LAPACK can lose a cluster of equal eigenvalues
        values, vectors = linalg.eigh(matrix)
    return _positive(values[-count:], vectors[:, -count:], RANK_TOLERANCE)


def fixed_signs(directions: Matrix) -> Matrix:
    """Return the columns with their largest entries positive. Rounding decides a solver's signs."""
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=0)[None], axis=0)
    return directions * np.sign(largest)


def leading_correlated(
    first: Matrix, cross: Matrix, second: Matrix, count: int
) -> tuple[Matrix, Matrix]:
    """Return up to `count` pairs u, v of largest uᵀCv with uᵀAu = vᵀBv = 1, given A, C and B."""
    of_first, of_second = Whitening.from_scatter(first), Whitening.from_scatter(second)
    left, _, right = leading_singular_vectors(of_first.between(cross, of_second), count)
    stacked = fixed_signs(np.vstack([of_first.weights(left), of_second.weights(right)]))
    return stacked[: len(first)], stacked[len(first) :]


def leading_singular_vectors(matrix: Matrix, count: int) -> tuple[Matrix, Vector, Matrix]:
    """Return the thin SVD as U, the values and V, cut to at most `count` non-zero values."""
    if matrix.shape[0] > matrix.shape[1]:
        right, values, left = leading_singular_vectors(matrix.T, count)
        return left, values, right
    squares, left = leading_eigenpairs(matrix @ matrix.T, count)
    values = np.sqrt(squares)
    return left, values, matrix.T @ left / values


def solve_symmetric(matrix: Matrix, right: Matrix) -> Matrix:
    """Return A⁻¹R for a symmetric A or, if A is singular, a least-squares solution.

    That solution is the shortest, unless the scale of the columns hides some of A's rank.
    """
    factor = _cholesky(matrix)
    if factor is not None:
        return linalg.cho_solve((factor, True), right, check_finite=False)
    values, vectors = _nonzero_spectrum(matrix)
    variances = np.abs(np.diag(matrix))
    if scale_may_hide_rank(variances, len(values)):
        scales = unit_scales(variances)
        even_values, even_vectors = _nonzero_spectrum(_scaled(matrix, scales))
        if len(even_values) > len(values):
            values, vectors = even_values, scales[:, None] * even_vectors
    return vectors / values @ (vectors.T @ right)


def solve_by_gradients(matrix: Matrix, right: Matrix, guess: Matrix) -> Matrix | None:
    """Return A⁻¹R by conjugate gradients from a guess, or None if `solve_symmetric` is quicker.

    They need few steps where A is positive definite and near its diagonal, as after `pca`.
    """
    steps, diagonal = len(matrix) // (4 * right.shape[1]), np.diag(matrix)  # a factorisation's cost
    if len(matrix) < GRADIENTS_FROM or not steps or not _varies(diagonal).all():
        return None
    scales = 1 / np.sqrt(diagonal)[:, None]

    def times(flat: Vector) -> Vector:
        return (scales * (matrix @ (scales * flat.reshape(right.shape)))).ravel()

    system, start = symmetric_operator(right.size, times), (guess / scales).ravel()
    found, failed = cg(system, (scales * right).ravel(), start, rtol=RESIDUAL, maxiter=steps)
    return None if failed else scales * found.reshape(right.shape)


def _cholesky(matrix: Matrix) -> Matrix | None:
    """Return the lower factor, or None unless the matrix is positive definite beyond rounding."""
    variances = np.diag(matrix)
    by_column = matrix if matrix.flags.f_contiguous else matrix.T
    factor, failed = linalg.lapack.dpotrf(by_column, lower=True, clean=False)
    if failed or not _varies(variances).all():
        return None
    # Rounding can carry a singular matrix through with a pivot that is nearly zero.
    if (np.diag(factor) ** 2 < RANK_TOLERANCE * variances).any():
        return None
    return factor


def _varies(variances: Vector) -> Array:
    return variances > ROUNDING_VARIANCE * variances.max()


def _scaled(matrix: Matrix, scales: Vector) -> Matrix:
    return scales[:, None] * matrix * scales


def _nonzero_spectrum(matrix: Matrix) -> tuple[Vector, Matrix]:
    values, vectors = np.linalg.eigh(matrix)
    is_nonzero = np.abs(values) > RANK_TOLERANCE * np.abs(values).max()
    return values[is_nonzero], vectors[:, is_nonzero]


def _positive(values: Vector, vectors: Matrix, tolerance: float) -> tuple[Vector, Matrix]:
    """Return those of the ascending eigenpairs that exceed the tolerance, largest first."""
    if not values[-1] > 0:
        raise InputError(
            "nothing can be learnt: a view, or the labels, are the same for all items."
        )
    positive = np.flatnonzero(values > tolerance * values[-1])[::-1]
    return values[positive], vectors[:, positive]
