"""Kernels on landmark rows, and the Nyström features that make a kernel method a linear one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from scsl_cli.common.arrays import Indices, Matrix
from scsl_cli.numerics.linalg import plus_diagonal, require_matrix
from scsl_cli.numerics.steps import Affine, Kernel, distances
from scsl_cli.numerics.view import View

# Moments are summed before whitening, whose smallest directions would magnify their rounding.
LANDMARK_TOLERANCE = 1e-8
ROUNDING = 1e-13  # of a kernel, whose values are at most 1
FEWER_LANDMARKS = "Use fewer landmarks, or add pca to preprocess."
MEDIAN_ROWS = 500  # enough to know the median distance


def draw_rows(size: int, count: int, seed: int | np.random.Generator) -> Indices:
    """Return up to `count` of `size` row numbers, drawn without replacement, in ascending order."""
    return np.sort(np.random.default_rng(seed).permutation(size)[:count])


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Some rows of a view, with the distances between them, which serve a kernel of any width."""

    view: View
    rows: Matrix
    distance: str
    pairwise: Matrix
    median: float

    @classmethod
    def from_view(cls, view: View, indices: Indices, distance: str) -> Self:
        """Take the rows at these distinct, ascending indices."""
        subject = f"a kernel on {len(indices):,} landmarks of {view.width:,} features"
        require_matrix(subject, len(indices) * max(len(indices), view.width), FEWER_LANDMARKS)
        rows = view.sample(indices)
        pairwise = distances(rows, rows, distance)
        sample = pairwise[:: 1 + len(pairwise) // MEDIAN_ROWS]
        median = float(np.median(sample[sample > 0])) if sample.any() else 1.0
        return cls(view, rows, distance, pairwise, median)

    def kernel(self, width: float) -> tuple[Kernel, Matrix]:
        """Return the kernel on the landmarks, and its matrix on them.

        Its bandwidth is `width` times the median distance between landmarks: the median heuristic.
        """
        bandwidth = width * self.median
        matrix = self.pairwise / -bandwidth
        return Kernel(self.rows, bandwidth, self.distance), np.exp(matrix, out=matrix)

    def nystrom_features(self, width: float) -> View:
        """Return the view as φ(x) = k(x, landmarks) Z, whose inner products approximate k.

        Z whitens the landmarks' matrix K, in the directions that pass `LANDMARK_TOLERANCE`.
        """
        kernel, matrix = self.kernel(width)
        whitening, of_landmarks = _whitened(matrix)
        features = self.view.then(kernel).then(Affine(np.zeros(len(matrix)), whitening))
        if self.view.size == len(matrix):
            return features.held(of_landmarks)
        if self.view.size < 2 * len(matrix):  # whitening the rows costs less than the moments
            return features.held(kernel(self.view[:]) @ whitening)
        return features


def kernel_on(view: View, rows: Indices, distance: str, width: float) -> tuple[Kernel, Matrix]:
    """Return the kernel whose landmarks are these rows of a view, and its matrix on them."""
    return Landmarks.from_view(view, rows, distance).kernel(width)


def _whitened(matrix: Matrix) -> tuple[Matrix, Matrix]:
    """Return Z with ZᵀKZ = I, and KZ, for a kernel's matrix K.

    A pivoted Cholesky factorisation sets aside the landmarks that only repeat others. If the rest
    have no eigenvalue near the tolerance, it gives Z at a fifth of an eigendecomposition's cost.
    """
    size, norm = len(matrix), matrix.sum(axis=1).max()  # which no eigenvalue exceeds
    packed, pivots, rank, _ = lapack.dpstrf(matrix.T, tol=ROUNDING, lower=True)
    factor, order = packed[:, :rank], pivots - 1
    for column in range(1, rank):
        factor[:column, column] = 0
    kept, unpivoted = order[:rank], np.argsort(order)
    among_kept = matrix[np.ix_(kept, kept)] if rank < size else matrix
    lowered = plus_diagonal(among_kept, -LANDMARK_TOLERANCE * norm)
    _, has_small_eigenvalue = lapack.dpotrf(lowered.T, lower=True, clean=False, overwrite_a=True)
    if not has_small_eigenvalue:
        whitening = np.zeros((size, rank))
        whitening[kept] = lapack.dtrtri(factor[:rank], lower=True)[0].T
        return whitening, factor.T.take(unpivoted, axis=1).T
    is_thin = 2 * rank < size  # LᵀL then has K's eigenvalues, and is much smaller
    values, vectors = np.linalg.eigh(factor.T @ factor if is_thin else matrix)
    passes = values > LANDMARK_TOLERANCE * values[-1]
    values, vectors = values[passes], vectors[:, passes]
    whitened = factor[unpivoted] @ vectors if is_thin else vectors * np.sqrt(values)
    return whitened / values, whitened
