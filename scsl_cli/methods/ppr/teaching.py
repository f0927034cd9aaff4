"""Targets in which the views teach each other, and regressions on them that stay held out.

A view's targets are the labels, softened by the other views' predictions. Those say how typical of
a label a row is, which makes the targets less noisy. But they are made from the labels of the row's
neighbours, so leaving a row out would leave its label in its neighbours' targets. Each fold of the
rows therefore has targets of its own, from teachers that never saw that fold's labels.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Matrix
from scsl_cli.methods.ppr.kernel_ridge import HeldOut, KernelRidge, kernel_ridge
from scsl_cli.numerics.steps import Affine
from scsl_cli.numerics.view import View

FOLDS = 5
TEACHING_RIDGE = 1.0


def taught_targets(
    views: Sequence[View], labels: Matrix, landmarks: Indices, held: HeldOut, share: float
) -> list[Array]:
    """Return each view's targets, as rows × folds × labels. Without teaching there is one fold.

    `share` of a target is the other views' prediction. If it is not 0, every row must be held out.
    """
    if not share:
        return [labels[:, None]] * len(views)
    hidden = np.stack([_hiding(labels, held.folds(FOLDS) == fold) for fold in range(FOLDS)], axis=1)
    side_by_side = hidden.reshape(len(labels), -1)
    fits = (kernel_ridge(view, side_by_side, [TEACHING_RIDGE], landmarks, held) for view in views)
    opinions = [fit.held_out.reshape(hidden.shape) for fit in fits]
    total = np.sum(opinions, axis=0)
    of_others = [(total - own) / (len(opinions) - 1) for own in opinions]
    return [(1 - share) * labels[:, None] + share * opinion for opinion in of_others]


def _hiding(labels: Matrix, is_hidden: Array) -> Matrix:
    """Return the labels with the hidden rows at the mean, and the others scaled up, as in dropout.

    The mean itself stays as it was, since a fall in it would tell which labels were hidden.
    """
    excess = (labels - labels[~is_hidden].mean(axis=0)) / np.mean(~is_hidden)
    return labels.mean(axis=0) + np.where(is_hidden[:, None], 0, excess)


def taught_ridge(
    view: View,
    targets: Array,
    ridges: Sequence[float],
    landmarks: Indices,
    held: HeldOut,
    width: float = 1.0,
) -> KernelRidge:
    """Regress on the mean of the folds' targets, but predict a held-out row from its own fold's."""
    size, folds, label_count = targets.shape
    fit = kernel_ridge(view, targets.reshape(size, -1), ridges, landmarks, held, width)

    def by_fold(columns: Array) -> Array:
        return columns.reshape(-1, len(ridges), folds, label_count)

    weights = by_fold(fit.regression.weights).mean(axis=2).reshape(len(landmarks), -1)
    offset = by_fold(np.asarray(fit.regression.offset)).mean(axis=2).ravel()
    own_fold = by_fold(fit.held_out)[np.arange(len(held.rows)), :, held.folds(folds)]
    return replace(
        fit,
        regression=Affine(fit.regression.shift, weights, offset),
        held_out=own_fold.reshape(len(held.rows), -1),
    )
