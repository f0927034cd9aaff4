"""The few leading eigenpairs of a large symmetric matrix, from its products with vectors."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import blas
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from scsl_cli.common.arrays import Matrix, Vector

Times = Callable[[Vector], Vector]

TOLERANCE = 1e-8  # of a residual, relative to its eigenvalue
CHECK_TOLERANCE = 1e-2
MOST_RESTARTS = 40


def symmetric_operator(size: int, times: Times) -> LinearOperator:
    """Return the size × size matrix whose product with a vector is `times`, as SciPy takes it."""
    return LinearOperator((size, size), times, dtype=np.float64)


def lanczos(
    size: int, times: Times, count: int, seed: int = 0, **options: float
) -> tuple[Vector, Matrix]:
    """Return the `count` largest eigenvalues, ascending, and their vectors."""
    start = np.random.default_rng(seed).standard_normal(size)
    operator = symmetric_operator(size, times)
    return eigsh(operator, count, which="LA", v0=start, **{"tol": TOLERANCE} | options)


def checked_lanczos(size: int, times: Times, count: int) -> tuple[Vector, Matrix] | None:
    """Return what `lanczos` does, or None if it is slow to converge or has missed an eigenvalue.

    One start vector finds only one copy of a repeated eigenvalue. So a second looks for anything
    larger in what is left.
    """

    def rest_times(vector: Vector) -> Vector:
        return times(vector) - vectors @ (values * (vector @ vectors))

    try:
        values, vectors = lanczos(size, times, count, ncv=2 * count + 20, maxiter=MOST_RESTARTS)
        (next_value,), _ = lanczos(
            size, rest_times, 1, 1, tol=CHECK_TOLERANCE, maxiter=MOST_RESTARTS
        )
    except ArpackError:
        return None
    return (values, vectors) if next_value < values[0] else None


def symmetric_times(matrix: Matrix) -> Times:
    """Return the product of a symmetric matrix with a vector, which reads only half of it."""
    return partial(
        blas.dsymv, 1, np.asfortranarray(matrix if matrix.flags.f_contiguous else matrix.T)
    )
