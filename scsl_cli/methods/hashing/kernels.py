"""Gaussian kernels on sampled training rows, or *anchors*, and hash functions learnt on them."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import scipy

from scsl_cli.common.arrays import Indices, Matrix, Vector
from scsl_cli.common.errors import InputError
from scsl_cli.methods.hashing.fitting import centred, squared_norm
from scsl_cli.methods.parameters import chosen_parameter, parameter
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.linalg import positive_spectrum, require_matrix, whitener
from scsl_cli.numerics.steps import Kernel
from scsl_cli.numerics.view import View

ANCHORS = "They are random training items that a kernel is measured to."  # for the docstrings

FLAT_VIEW = 1e-24  # of the mean's squared length: a spread below it is rounding

ANCHOR_TOLERANCE = 1e-8
USUAL_CURVATURE = 0.1  # of the log loss, whose largest is 0.25; it affects only the speed
_STOPPING = {"maxiter": 500, "ftol": 1e-6, "gtol": 0.0}


def landmarks_parameter(view: Literal["first", "second"], default: int) -> Any:
    """Declare the number of landmarks of the `first` or the `second` view."""
    meaning = f"number of landmarks of the {view} view"
    sweep = (100, 250, 500, 1000) if view == "first" else (250, 500, 1000)
    return parameter(default, meaning, sweep=sweep, detail=ANCHORS)


def logistic_penalty_parameter() -> Any:
    """Declare the `penalty` of `kernel_hashes`."""
    meaning = "ridge of the logistic regressions"
    return chosen_parameter(0.01, meaning, (1e-3, 0.01, 0.1), is_main=True)


def spread(view: View) -> float:
    """Return the rows' mean squared distance from their mean, and refuse a constant view."""
    mean = view.mean
    total = sum(squared_norm(view[block] - mean) for block in view.blocks)
    if total <= FLAT_VIEW * view.size * squared_norm(mean):
        raise InputError("nothing can be learnt: a view is the same for all items.")
    return total / view.size


class AnchorFeatures:
    """A view's centred kernel values against its anchors, held in memory.

    φⱼ(x) = exp(−‖x − aⱼ‖² / 2s), with s the mean squared distance of rows to anchors.

    Attributes:
        mapped: The view through the steps that give φ, for the model to keep.
        rows: φ of the training rows.
        in_memory: Those rows as a view, which remembers their principal axes.
    """

    def __init__(self, view: View, anchor_rows: Indices) -> None:
        anchors = view.sample(anchor_rows)
        mean_distance = spread(view) + squared_norm(anchors - view.mean) / len(anchors)
        kernel = view.then(Kernel(anchors, 2 * mean_distance, "rbf"))
        self.rows: Matrix = np.empty(kernel.shape)
        for block in kernel.blocks:
            self.rows[block] = kernel[block]
        kernel.known_mean = self.rows.mean(axis=0)
        self.rows -= kernel.known_mean
        self.mapped = centred(kernel)
        self.in_memory = View(self.rows)


def anchor_features(
    views: Sequence[View], counts: Sequence[int], random: np.random.Generator
) -> list[AnchorFeatures]:
    """Return each view's kernel values against its own number of random anchors."""
    return [
        AnchorFeatures(view, draw_rows(view.size, count, random))
        for view, count in zip(views, counts, strict=True)
    ]


def require_kernel_rows(size: int, landmarks: int) -> None:
    """Refuse the kernel values of `size` training rows if they would not fit in memory."""
    count = min(landmarks, size)
    remedy = "Use fewer landmarks, or train on fewer rows with training.row_share."
    require_matrix(f"a kernel of {size:,} rows on {count:,} landmarks", size * count, remedy)


def kernel_hashes(
    views: Sequence[View], codes: Sequence[Matrix], anchor_rows: Indices, penalty: float
) -> tuple[list[View], list[Matrix]]:
    """Learn hash functions by kernel logistic regression, as SePH and KDLFH do.

    It returns each view as its kernel K to the anchors, and the weights w that give each bit's
    logit. The kernel is exp(−‖x − a‖² / s), with s the mean squared distance between training rows.
    Each bit b minimises Σᵢ log(1 + exp(−bᵢ Kᵢw)) + penalty wᵀK_A w, with no intercept.
    """
    features: list[View] = []
    weights: list[Matrix] = []
    for view, targets in zip(views, codes, strict=True):
        kernel = Kernel(view.sample(anchor_rows), 2 * spread(view), "rbf")
        mapped = view.then(kernel)
        whitening = whitener(kernel(kernel.landmarks), ANCHOR_TOLERANCE)
        nystrom = np.concatenate([mapped[block] @ whitening for block in mapped.blocks])
        features.append(mapped)
        weights.append(whitening @ logistic_weights(nystrom, targets, penalty))
    return features, weights


def logistic_weights(rows: Matrix, codes: Matrix, penalty: float) -> Matrix:
    """Return for each column of -1/+1 codes the w of least summed log loss + penalty ‖w‖²."""
    # On axes scaled by the loss's rough curvature, L-BFGS needs far fewer steps.
    variances, axes = positive_spectrum(rows.T @ rows, tolerance=0)
    scales = 1 / np.sqrt(USUAL_CURVATURE * variances + 2 * penalty)
    scaled = (rows @ (axes * scales)).astype(np.float32)
    penalties = penalty * scales[:, None] ** 2
    targets = codes.astype(np.float32)
    shape = (len(scales), targets.shape[1])

    def loss(flat: Vector) -> tuple[float, Vector]:
        weights = flat.reshape(shape)
        margins = targets * (scaled @ weights.astype(np.float32))
        losses, slopes = _log_loss(margins)
        value = losses.sum(dtype=np.float64) + np.vdot(weights, penalties * weights)
        gradient = scaled.T @ (slopes * targets) + 2 * penalties * weights
        return value, gradient.ravel()

    start = np.zeros(shape).ravel()
    best = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=_STOPPING).x
    return axes * scales @ best.reshape(shape)


def _log_loss(margins: Matrix) -> tuple[Matrix, Matrix]:
    """Return log(1 + exp(−m)) and its derivative, from functions that NumPy vectorises."""
    smaller_odds = np.exp(-np.minimum(np.abs(margins), 50))  # beyond that, float32 is subnormal
    losses = np.log(1 + smaller_odds) + np.maximum(-margins, 0)
    return losses, (np.tanh(margins / 2) - 1) / 2
