"""Kernel ridge regression with exact leave-one-item-out predictions, and its choice of scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from scsl_cli.common.arrays import Indices, Matrix, row_blocks
from scsl_cli.common.feedback import track
from scsl_cli.numerics.kernels import kernel_on
from scsl_cli.numerics.linalg import plus_diagonal
from scsl_cli.numerics.preprocessing import Preprocessing, preprocessed, standardized
from scsl_cli.numerics.steps import Affine, SignedRoot, Step, UnitLength
from scsl_cli.numerics.view import View

LEAST_VARIANCE = 1e-3  # of a kernel: a constant view must still get a ridge
JITTER = 1e-12  # of a scatter's trace, and so above its rounding

Scaling = tuple[str, ...]
SCALINGS: tuple[Scaling, ...] = (("sqrt", "l2"), ("l2",), ("standardize",), ("sqrt",))
TRIAL_RIDGES = (0.1, 1.0)
TRIAL_ROWS = 800


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The training rows that get predictions from models fitted without them.

    An item's rows are left out together: a picture with five captions would otherwise be predicted
    from its own four copies.
    """

    rows: Indices  # ascending
    items: Indices  # of each row: numbered in random order

    @classmethod
    def drawn(cls, groups: Indices, most_rows: int, seed: int) -> "HeldOut":
        """Draw whole items that have at most `most_rows` rows in all, and two at the least."""
        return cls.first(shuffled_items(groups, seed), most_rows)

    @classmethod
    def first(cls, items: Indices, most_rows: int) -> "HeldOut":
        """Take the items of the lowest numbers, within the same limits."""
        numbers, sizes = np.unique(items, return_counts=True)
        count = max(2, int(np.searchsorted(np.cumsum(sizes), most_rows, side="right")))
        rows = np.flatnonzero(items <= numbers[:count][-1])
        return cls(rows, items[rows])

    @cached_property
    def item_sizes(self) -> Indices:
        """For each row, how many rows its item has."""
        return np.bincount(self.items)[self.items]

    @cached_property
    def larger_items(self) -> list[Indices]:
        """The indices in `rows` of each item that has several."""
        order = np.argsort(self.items, kind="stable")
        by_item = np.split(order, np.cumsum(np.bincount(self.items))[:-1])
        return [item for item in by_item if len(item) > 1]

    def folds(self, count: int) -> Indices:
        """Return each row's fold. An item's rows share one."""
        return self.items % count


def shuffled_items(groups: Indices, seed: int) -> Indices:
    """Return each row's item, numbered from 0 in a random order."""
    distinct, item_of_row = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[item_of_row]


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """Regressions on one kernel, a ridge each, with their predictions side by side.

    Attributes:
        features: The steps from a view's rows to the kernel's value at each landmark.
        regression: From those values to the predictions.
        sample: The kernel's values for the held-out rows.
        held_out: The predictions for those rows, each by models fitted without the row's item.
    """

    features: tuple[Step, ...]
    regression: Affine
    sample: Matrix
    held_out: Matrix


def kernel_ridge(
    view: View,
    targets: Matrix,
    ridges: Sequence[float],
    landmarks: Indices,
    held: HeldOut,
    width: float = 1.0,
) -> KernelRidge:
    """Regress the targets on a Gaussian kernel of the view, once for each ridge.

    Each minimises ‖targets − f(view) − b‖² + λ‖f‖², over f in the span of the landmarks' kernels.
    The bandwidth is `width` median squared distances, and λ is a ridge times the kernel's variance.
    If every row is a landmark, every row must be held out too.
    """
    kernel, matrix = kernel_on(view, landmarks, "rbf", width)
    penalties = np.multiply(ridges, max(1 - matrix.mean(), LEAST_VARIANCE))
    features = view.then(kernel)
    if len(landmarks) == view.size:
        sample = matrix
        fits = [_exact(matrix, targets, penalty, held) for penalty in penalties]
    else:
        sample = features.sample(held.rows)
        moments = _Moments.from_features(features, targets, sample.mean(axis=0))
        fits = [
            _on_landmarks(moments, penalty * matrix, sample, targets[held.rows], held)
            for penalty in penalties
        ]
    weights, offsets, residuals = (np.hstack(parts) for parts in zip(*fits, strict=True))
    known = np.tile(targets[held.rows] + _drop_of_the_mean(targets, held), len(ridges))
    regression = Affine(np.zeros(len(landmarks)), weights, offsets)
    return KernelRidge(features.steps, regression, sample, known - residuals)


def _drop_of_the_mean(targets: Matrix, held: HeldOut) -> Matrix:
    """Return how far the targets' mean falls when a row's item is left out.

    It is added back to the predictions. Otherwise, where the features say little, a label's being
    predicted slightly low would tell the calibration that it is the true one.
    """
    excess = targets[held.rows] - targets.mean(axis=0)
    by_item = np.zeros((held.items.max() + 1, targets.shape[1]))
    np.add.at(by_item, held.items, excess)
    return by_item[held.items] / (len(targets) - held.item_sizes)[:, None]


def _exact(
    kernel: Matrix, targets: Matrix, penalty: float, held: HeldOut
) -> tuple[Matrix, Matrix, Matrix]:
    """Return the weights, intercept and held-out residuals, where every row is a landmark."""
    factor = _cholesky(plus_diagonal(kernel, penalty))
    root, _ = linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)
    # With the intercept's direction projected out, rootᵀroot maps the targets to the weights.
    constant = root.sum(axis=1)
    intercept_map = constant @ root / (constant @ constant)
    root = linalg.blas.dger(-1, constant, intercept_map, a=root, overwrite_a=True)
    weights = root.T @ (root @ targets)

    residuals = weights / np.einsum("ij,ij->j", root, root)[:, None]
    for item in held.larger_items:
        residuals[item] = np.linalg.solve(root[:, item].T @ root[:, item], weights[item])
    return weights, intercept_map @ targets, residuals


@dataclass(frozen=True, eq=False)
class _Moments:
    """The means of the kernel's values Φ and the targets Y, and ΦᵀΦ and ΦᵀY about them."""

    size: int
    mean: Matrix
    target_mean: Matrix
    scatter: Matrix
    cross: Matrix

    @classmethod
    def from_features(cls, features: View, targets: Matrix, near_mean: Matrix) -> "_Moments":
        size, width = features.shape
        target_mean = targets.mean(axis=0)
        drift, cross = np.zeros(width), np.zeros((width, targets.shape[1]))
        scatter = np.zeros((width, width))
        blocks = row_blocks(size, features.raw.shape[1])
        for block in track(blocks, "kernel", len(blocks)):
            values = features[block]
            values -= near_mean  # so that the sums do not cancel
            drift += values.sum(axis=0) / size
            scatter += values.T @ values
            cross += values.T @ (targets[block] - target_mean)
        scatter -= np.outer(size * drift, drift)
        return cls(size, near_mean + drift, target_mean, scatter, cross)


def _on_landmarks(
    moments: _Moments, penalty: Matrix, sample: Matrix, targets: Matrix, held: HeldOut
) -> tuple[Matrix, Matrix, Matrix]:
    """Return the weights, intercept and held-out residuals under Nyström's approximation.

    `sample` and `targets` are those of the held-out rows.
    """
    system = moments.scatter + penalty
    system[np.diag_indices_from(system)] += JITTER * np.trace(system)
    factor = _cholesky(system)
    weights = linalg.cho_solve((factor, True), moments.cross, check_finite=False)
    intercept = moments.target_mean - moments.mean @ weights
    fitted_residuals = targets - sample @ weights - intercept

    centred = (sample - moments.mean).T
    whitened = linalg.solve_triangular(
        factor, centred, lower=True, overwrite_b=True, check_finite=False
    )
    leverages = np.einsum("ij,ij->j", whitened, whitened) + 1 / moments.size
    residuals = fitted_residuals / (1 - leverages)[:, None]
    for item in held.larger_items:
        leverage = whitened[:, item].T @ whitened[:, item] + 1 / moments.size
        residuals[item] = np.linalg.solve(np.eye(len(item)) - leverage, fitted_residuals[item])
    return weights, intercept, residuals


def _cholesky(symmetric: Matrix) -> Matrix:
    """Return the lower Cholesky factor, in the matrix's own memory."""
    return linalg.cholesky(symmetric.T, lower=True, overwrite_a=True, check_finite=False)


def scaled(view: View, scaling: Scaling) -> View:
    """Return the view after the preprocessing steps of these names."""
    return preprocessed(view, [Preprocessing(name) for name in scaling])


def half_standardized(view: View) -> View:
    """Return the view scaled so that rare features count for more, but less than if standardised.

    It takes square roots, centres them, divides by the root of their deviation, and applies l2.
    """
    roots = view.then(SignedRoot())
    inverse_deviations = standardized(roots).affine.weights
    return roots.project(np.sqrt(inverse_deviations)).then(UnitLength())


def choose_scaling(view: View, labels: Matrix, groups: Indices, seed: int) -> Scaling:
    """Return the scaling whose kernel regression has the least held-out error, on a sample."""
    drawn = HeldOut.drawn(groups, TRIAL_ROWS, seed)
    sample, targets = View(view.sample(drawn.rows)), labels[drawn.rows]
    held = HeldOut(np.arange(sample.size), drawn.items)

    def error(scaling: Scaling) -> float:
        fit = kernel_ridge(scaled(sample, scaling), targets, TRIAL_RIDGES, held.rows, held)
        by_ridge = np.hsplit(fit.held_out, len(TRIAL_RIDGES))
        return min(float(np.mean((predictions - targets) ** 2)) for predictions in by_ridge)

    return min(SCALINGS, key=error)
