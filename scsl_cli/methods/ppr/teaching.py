"""Targets in which the views teach each other, and regressions on them that stay held out.

A view's targets are the labels, softened by the other views' predictions. Those say how typical of
a label a row is, which makes the targets less noisy. But they are made from the labels of the row's
neighbours, so leaving a row out would leave its label in its neighbours' targets. Each fold of the
rows therefore has targets of its own, from teachers that never saw that fold's labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Matrix
from scsl_cli.methods.ppr.kernel_ridge import HeldOut, KernelRidge, kernel_ridge
from scsl_cli.numerics.steps import Affine
from scsl_cli.numerics.view import View

FOLDS = 5
TEACHING_RIDGE = 1.0


@dataclass(frozen=True, eq=False)
class ViewRows:
    """One view's training rows.

    Attributes:
        rows: Their indices in the training set.
        landmarks: Those that its kernels are built on.
        held: Those that get held-out predictions. An item has the same fold in every view.
    """

    view: View
    rows: Indices
    landmarks: Indices
    held: HeldOut


def taught_targets(parts: Sequence[ViewRows], labels: Matrix, share: float) -> list[Array]:
    """Return each view's targets, as rows × folds × labels. Without teaching there is one fold.

    `share` of a target is the other views' prediction, if the row has another view. Unless `share`
    is 0, every row must be held out.
    """
    if not share:
        return [labels[part.rows, None] for part in parts]
    opinions = [_opinions(part, labels[part.rows]) for part in parts]
    total, teachers = np.zeros((len(labels), FOLDS, labels.shape[1])), np.zeros((len(labels), 1, 1))
    for part, own in zip(parts, opinions, strict=True):
        total[part.rows] += own
        teachers[part.rows] += 1
    targets = []
    for part, own in zip(parts, opinions, strict=True):
        given, others = labels[part.rows, None], teachers[part.rows] - 1
        targets.append(given + share * (total[part.rows] - own - others * given) / others.clip(1))
    return targets


def _opinions(part: ViewRows, labels: Matrix) -> Array:
    """Return a view's held-out predictions, rows × folds × labels, without each fold's labels."""
    folds = part.held.folds(FOLDS)
    hidden = np.stack([_hiding(labels, folds == fold) for fold in range(FOLDS)], axis=1)
    side_by_side = hidden.reshape(len(labels), -1)
    fit = kernel_ridge(part.view, side_by_side, [TEACHING_RIDGE], part.landmarks, part.held)
    return fit.held_out.reshape(hidden.shape)


def _hiding(labels: Matrix, is_hidden: Array) -> Matrix:
    """Return the labels with the hidden rows at the mean, and the others scaled up, as in dropout.

    The mean itself stays as it was, since a fall in it would tell which labels were hidden.
    """
    if is_hidden.all():
        return np.broadcast_to(labels.mean(axis=0), labels.shape)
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
