"""Each view's predictors of the labels: two kernel regressions and, if it is sparse, `Cues`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector
from scsl_cli.methods.ppr.calibration import Calibration, probabilities
from scsl_cli.methods.ppr.closeness import kernel_components
from scsl_cli.methods.ppr.kernel_ridge import (
    HeldOut,
    Scaling,
    choose_scaling,
    half_standardized,
    scaled,
    shuffled_items,
)
from scsl_cli.methods.ppr.teaching import ViewRows, taught_ridge, taught_targets
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.steps import Affine, Step, UnitLength
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

HELD_OUT_ROWS = 5000
FULLY_TAUGHT_ROWS = 3000
SECOND_WIDTH = 0.3

SPARSE_DENSITY = 0.1
PRIOR_ROWS = 2  # a feature's rates are drawn towards the labels' own by this many imagined rows
SHARPNESS = 8  # the power whose mean stands for the largest rate
ODDS_SCALE = 0.25  # brings summed log odds to about the range of the other predictions
CUE_FOLDS = 10


@dataclass(frozen=True)
class PredictorSettings:
    """Which parts PPR has. Only the ablation departs from the defaults.

    Attributes:
        ridges: Of the regressions on the first kernel, under the view's best scaling.
        second_ridges: Of those on a narrower kernel of the half-standardised view.
        cues: Whether a sparse view's single features predict too.
        teaching: The share of a view's targets that is the other views' held-out predictions.
        relabels: Whether wrong labels are mended, and missing ones filled in.
    """

    ridges: tuple[float, ...] = (0.1, 2.0, 50.0)
    second_ridges: tuple[float, ...] = (1.0,)
    cues: bool = True
    teaching: float = 0.4
    relabels: bool = True


@dataclass(frozen=True, eq=False)
class Regressions:
    """One view's predictors of the labels.

    Attributes:
        kernel: The steps from the view's rows to the values of its first kernel.
        regression: From those values to predictions of the labels.
        components: From the same values to the kernel's leading components.
        others: Chains of steps from the view's rows to more predictions.
    """

    kernel: tuple[Step, ...]
    regression: Affine
    components: Affine
    others: tuple[tuple[Step, ...], ...]

    def predict(self, rows: Matrix) -> tuple[Matrix, Matrix]:
        """Return all the predictions side by side, and the kernel components."""
        rows = np.asarray(rows, dtype=np.float64)
        values = _through(self.kernel, rows)
        predictions = [self.regression(values), *(_through(chain, rows) for chain in self.others)]
        return np.hstack(predictions), self.components(values)


@dataclass(frozen=True, eq=False)
class Predictor(Regressions):
    """One view's model: its regressions, and their calibration."""

    calibration: Calibration

    def __call__(self, rows: Matrix) -> tuple[Matrix, Matrix]:
        """Return the logits of the label sets, and the kernel components."""
        predictions, components = self.predict(rows)
        return self.calibration(predictions), components


@dataclass(frozen=True, eq=False)
class Embedding:
    """The step from a view's rows to their set probabilities, then their unit closeness vectors.

    Attributes:
        predictor: The view's model.
        basis: Shortens the probabilities. A vector stands for a diagonal matrix.
        directions: From the kernel components to the space that the views share.
    """

    predictor: Predictor
    basis: Matrix
    directions: Matrix

    def __call__(self, rows: Matrix) -> Matrix:
        logits, components = self.predictor(rows)
        shortening = Affine(np.zeros(len(self.basis)), self.basis)
        shortened = shortening.linear(probabilities(logits))
        return np.hstack([shortened, UnitLength()(components @ self.directions)])


@dataclass(frozen=True, eq=False)
class ViewFit:
    """One view's regressions, and what they give for training rows that they did not see.

    Attributes:
        rows: The ascending indices of those rows in the training set.
    """

    regressions: Regressions
    scaling: Scaling
    rows: Indices
    predictions: Matrix
    components: Matrix

    def at(self, rows: Indices) -> Indices:
        """Return where some of its held-out rows are in `predictions` and `components`."""
        return np.searchsorted(self.rows, rows)


def fit_views(
    data: TrainingSet, targets: Matrix, landmarks: int, seed: int, settings: PredictorSettings
) -> list[ViewFit]:
    """Regress the targets, a row for each training row, on each view's own rows."""
    items = shuffled_items(data.item_groups, seed + 1)
    views = [View(view) for view in data.views]  # their steps then leave out the preprocessing
    parts, scalings = [], []
    for number, view in enumerate(views):
        rows = data.rows_with(number)
        groups = data.item_groups[rows]
        scalings.append(choose_scaling(view, targets[rows], groups, seed))
        held = HeldOut.first(items[rows], view.size if view.size <= landmarks else HELD_OUT_ROWS)
        landmark_rows = draw_rows(view.size, landmarks, seed)
        parts.append(ViewRows(scaled(view, scalings[-1]), rows, landmark_rows, held))
    # Teaching needs every row to be held out. It fades before that ends, so that no curve bends.
    largest = max(view.size for view in views)
    teaching = np.interp(largest, [FULLY_TAUGHT_ROWS, HELD_OUT_ROWS], [settings.teaching, 0])

    def fit(view: View, scaling: Scaling, part: ViewRows, taught: Array) -> ViewFit:
        others, predictions = _other_predictors(view, part, taught, targets[part.rows], settings)
        first = taught_ridge(part.view, taught, settings.ridges, part.landmarks, part.held)
        to_components, components = kernel_components(first.sample, seed)
        regressions = Regressions(first.features, first.regression, to_components, others)
        held_out = np.hstack([first.held_out, *predictions])
        return ViewFit(regressions, scaling, part.rows[part.held.rows], held_out, components)

    return list(map(fit, views, scalings, parts, taught_targets(parts, targets, float(teaching))))


def _other_predictors(
    view: View, part: ViewRows, taught: Array, labels: Matrix, settings: PredictorSettings
) -> tuple[tuple[tuple[Step, ...], ...], list[Matrix]]:
    """Return the chains of the second kernel and the cues, and their held-out predictions."""
    chains: list[tuple[Step, ...]] = []
    predictions = []
    if ridges := settings.second_ridges:
        # On many rows the kernels are most of the cost, and this one matters less.
        landmarks = part.landmarks if len(part.landmarks) == view.size else part.landmarks[::2]
        rescaled = half_standardized(view)
        fit = taught_ridge(rescaled, taught, ridges, landmarks, part.held, SECOND_WIDTH)
        chains.append((*fit.features, fit.regression))
        predictions.append(fit.held_out)
    if settings.cues and (found := fit_cues(view, labels, part.held)):
        cues, held_out = found
        chains.append((cues,))
        predictions.append(held_out)
    return tuple(chains), predictions


@dataclass(frozen=True, eq=False)
class Cues:
    """Predicts each label twice: by the strongest feature present, and by all, as naive Bayes does.

    A kernel spreads its trust over all of an item's tags, but often one tag settles a label alone.

    Attributes:
        rates: Features × labels: the share of the rows with the feature that have the label.
        prior: The share of all rows that have each label.
    """

    rates: Matrix
    prior: Vector

    @classmethod
    def from_counts(cls, together: Matrix, occurrences: Vector, prior: Vector) -> "Cues":
        return cls((together + PRIOR_ROWS * prior) / (occurrences[:, None] + PRIOR_ROWS), prior)

    def __call__(self, rows: Matrix) -> Matrix:
        present = (rows != 0).astype(np.float64)
        gains = np.maximum(self.rates - self.prior, 0)
        strongest = (present @ gains**SHARPNESS) ** (1 / SHARPNESS)
        log_odds = present @ (logit(self.rates) - logit(self.prior))
        counts = np.maximum(present.sum(axis=1, keepdims=True), 1)
        return np.hstack([strongest, ODDS_SCALE * log_odds / np.sqrt(counts)])


def fit_cues(view: View, labels: Matrix, held: HeldOut) -> tuple[Cues, Matrix] | None:
    """Return a sparse view's cues and their cross-validated predictions; None for a dense one."""
    present = view.sample(held.rows) != 0
    if present.mean() > SPARSE_DENSITY:
        return None
    prior = (labels.sum(axis=0) + 0.5) / (len(labels) + 1)
    together, occurrences = np.zeros((view.width, labels.shape[1])), np.zeros(view.width)
    for block in view.blocks:
        in_block = view[block] != 0
        together += in_block.T @ labels[block]
        occurrences += in_block.sum(axis=0)

    predictions = np.empty((len(held.rows), 2 * labels.shape[1]))
    for fold in range(CUE_FOLDS):
        in_fold = held.folds(CUE_FOLDS) == fold
        rows, their_labels = present[in_fold], labels[held.rows[in_fold]]
        others = together - rows.T @ their_labels, occurrences - rows.sum(axis=0)
        predictions[in_fold] = Cues.from_counts(*others, prior)(rows)
    return Cues.from_counts(together, occurrences, prior), predictions


def _through(steps: Sequence[Step], rows: Matrix) -> Matrix:
    for step in steps:
        rows = step(rows)
    return rows
