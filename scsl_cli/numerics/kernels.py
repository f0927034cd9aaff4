"""Kernels on landmark rows, and the Nyström features that make a kernel method a linear one."""

import numpy as np

from scsl_cli.common.arrays import Indices, Matrix
from scsl_cli.numerics.linalg import require_matrix, whitener
from scsl_cli.numerics.steps import Affine, Kernel, distances
from scsl_cli.numerics.view import View

# Moments are summed before whitening, whose smallest directions would magnify their rounding.
LANDMARK_TOLERANCE = 1e-8
FEWER_LANDMARKS = "Use fewer landmarks, or add pca to preprocess."
MEDIAN_ROWS = 500  # enough to know the median distance


def draw_rows(size: int, count: int, seed: int | np.random.Generator) -> Indices:
    """Return up to `count` of `size` row numbers, drawn without replacement, in ascending order."""
    return np.sort(np.random.default_rng(seed).permutation(size)[:count])


def kernel_on(view: View, rows: Indices, distance: str, width: float) -> tuple[Kernel, Matrix]:
    """Return the kernel whose landmarks are these rows of a view, and its matrix on them.

    Its bandwidth is `width` times the median distance between landmarks: the median heuristic.
    """
    subject = f"a kernel on {len(rows):,} landmarks of {view.width:,} features"
    require_matrix(subject, len(rows) * max(len(rows), view.width), FEWER_LANDMARKS)
    landmarks = view.sample(rows)
    pairwise = distances(landmarks, landmarks, distance)
    sample = pairwise[:: 1 + len(pairwise) // MEDIAN_ROWS]
    median = float(np.median(sample[sample > 0])) if sample.any() else 1.0
    bandwidth = width * median
    return Kernel(landmarks, bandwidth, distance), np.exp(-pairwise / bandwidth)


def nystrom_features(view: View, rows: Indices, distance: str, width: float) -> View:
    """Return the view as φ(x) = k(x, landmarks) K⁻½, whose inner products approximate k."""
    kernel, matrix = kernel_on(view, rows, distance, width)
    whitening = whitener(matrix, LANDMARK_TOLERANCE)
    return view.then(kernel).then(Affine(np.zeros(len(rows)), whitening))
