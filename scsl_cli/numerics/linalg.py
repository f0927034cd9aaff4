"""Symmetric eigenproblems and solves, safe on rank-deficient and unevenly scaled input."""

import numpy as np
from scipy import linalg

from scsl_cli.common.arrays import Array, Matrix, Vector
from scsl_cli.common.errors import InputError
from scsl_cli.common.memory import require_memory

# Each is a share of the largest eigenvalue or variance.
RANK_TOLERANCE = 1e-10
UNEVEN_VARIANCE = 1e-4  # below this, a column's scale may pass for a loss of rank
ROUNDING_VARIANCE = 1e-26  # what rounding can leave in a constant column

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
    result = matrix.copy()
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


def whitener(matrix: Matrix, tolerance: float = RANK_TOLERANCE) -> Matrix:
    """Return Z with ZᵀBZ = I, within the range of the symmetric matrix B."""
    values, vectors = positive_spectrum(matrix, tolerance)
    return vectors / np.sqrt(values)


def leading_eigenpairs(
    matrix: Matrix, count: int, constraint: Matrix | None = None
) -> tuple[Vector, Matrix]:
    """Return up to `count` leading solutions of Au = λBu with λ > 0, scaled to uᵀBu = 1.

    A is `matrix`. B is `constraint`, which may be singular, and is the identity by default.
    """
    if constraint is not None and _cholesky(constraint) is None:
        basis = whitener(constraint)
        values, vectors = leading_eigenpairs(basis.T @ matrix @ basis, count)
        return values, basis @ vectors
    size = len(matrix)
    count = min(count, size)
    values, vectors = linalg.eigh(matrix, constraint, subset_by_index=(size - count, size - 1))
    if len(values) < count:  # LAPACK can lose a cluster of equal eigenvalues
        values, vectors = linalg.eigh(matrix, constraint)
    return _positive(values[-count:], vectors[:, -count:], RANK_TOLERANCE)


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


def _cholesky(matrix: Matrix) -> Matrix | None:
    """Return the lower factor, or None unless the matrix is positive definite beyond rounding."""
    variances = np.diag(matrix)
    factor, failed = linalg.lapack.dpotrf(matrix.T, lower=True, clean=False)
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
