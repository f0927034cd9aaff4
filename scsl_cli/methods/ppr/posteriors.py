"""What PPR and its codes both start from: each view's probabilities over the label sets.

`fit_posteriors` gives each view several predictors of the labels: two kernel regressions and, for a
sparse view, `Cues`. It calibrates them on held-out predictions, and fits the kernel CCA that
measures closeness.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg
from scipy.special import logit
from sklearn.utils.extmath import randomized_svd

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector
from scsl_cli.common.errors import InputError
from scsl_cli.methods.ppr.calibration import Calibration, KnownSets, calibrate, probabilities
from scsl_cli.methods.ppr.kernel_ridge import HeldOut, choose_scaling, half_standardized, scaled
from scsl_cli.methods.ppr.teaching import taught_ridge, taught_targets
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.steps import Affine, Step, UnitLength
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.numerics.view import View

HELD_OUT_ROWS = 5000
FULLY_TAUGHT_ROWS = 3000
SECOND_WIDTH = 0.3
SOLVER_HISTORY = 10  # past steps that L-BFGS holds, each as large as the weights

SPARSE_DENSITY = 0.1
PRIOR_ROWS = 2  # a feature's rates are drawn towards the labels' own by this many imagined rows
SHARPNESS = 8  # the power whose mean stands for the largest rate
ODDS_SCALE = 0.25  # brings summed log odds to about the range of the other predictions
CUE_FOLDS = 10

COMPONENTS = 128
MOST_DIRECTIONS = 32
CLOSENESS_FOLDS = 5
NEGLIGIBLE = 1e-8  # of a kernel, whose values are at most 1


@dataclass(frozen=True)
class PredictorSettings:
    """Which predictors a view gets. Only the ablation departs from the defaults.

    Attributes:
        ridges: Of the regressions on the first kernel, under the view's best scaling.
        second_ridges: Of those on a narrower kernel of the half-standardised view.
        cues: Whether a sparse view's single features predict too.
        teaching: The share of a view's targets that is the other views' held-out predictions.
    """

    ridges: tuple[float, ...] = (0.1, 1.0, 10.0)
    second_ridges: tuple[float, ...] = (1.0,)
    cues: bool = True
    teaching: float = 0.4


@dataclass(frozen=True, eq=False)
class Predictor:
    """One view's model.

    Attributes:
        kernel: The steps from the view's rows to the values of its first kernel.
        regression: From those values to predictions of the labels.
        components: From the same values to the kernel's leading components.
        others: Chains of steps from the view's rows to more predictions.
        calibration: From all the predictions to the logits of the label sets.
    """

    kernel: tuple[Step, ...]
    regression: Affine
    components: Affine
    others: tuple[tuple[Step, ...], ...]
    calibration: Calibration

    def __call__(self, rows: Matrix) -> tuple[Matrix, Matrix]:
        """Return the logits of the label sets, and the kernel components."""
        rows = np.asarray(rows, dtype=np.float64)
        values = _through(self.kernel, rows)
        predictions = [self.regression(values), *(_through(chain, rows) for chain in self.others)]
        return self.calibration(np.hstack(predictions)), self.components(values)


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
class SharedSpace:
    """Where the views of one item lie close together.

    Attributes:
        directions: For each view, from its kernel components to the space; the best come first.
        reliability: The mean cosine between the views of an item that the fit did not see.
    """

    directions: list[Matrix]
    reliability: float

    @classmethod
    def from_components(cls, components: Sequence[Matrix], held: HeldOut) -> "SharedSpace":
        """Fit a multiset CCA to each view's kernel components, and test it on one fold."""
        unseen = held.folds(CLOSENESS_FOLDS) == 0
        trial = _canonical_directions([rows[~unseen] for rows in components])
        embedded = [
            UnitLength()(rows[unseen] @ directions)
            for rows, directions in zip(components, trial, strict=True)
        ]
        cosines = [np.sum(a * b, axis=1) for a, b in combinations(embedded, 2)]
        return cls(_canonical_directions(components), max(float(np.mean(cosines)), 0))


@dataclass(frozen=True, eq=False)
class Posteriors:
    """The predictors of all views, and how they do on training rows that they did not see.

    Attributes:
        known: The label sets.
        predictors: One for each view.
        scalings: The one chosen for each view.
        held: The held-out rows.
        predictions: For each view, what its calibration takes for those rows.
        space: Compares the views' kernel components.
    """

    known: KnownSets
    predictors: tuple[Predictor, ...]
    scalings: list[tuple[str, ...]]
    held: HeldOut
    predictions: list[Matrix]
    space: SharedSpace

    def held_out_logits(self, view: int) -> Matrix:
        """Return the logits of the label sets for one view's held-out rows."""
        return self.predictors[view].calibration(self.predictions[view])


def shared_posteriors(data: TrainingSet, landmarks: int, seed: int) -> Posteriors:
    """Return the posteriors of a training set, fitted once for every rule and code length."""
    key = (min(landmarks, data.size), seed)
    return data.shared(
        "set posteriors", key, lambda: fit_posteriors(data, *key, PredictorSettings())
    )


def fit_posteriors(
    data: TrainingSet, landmarks: int, seed: int, settings: PredictorSettings
) -> Posteriors:
    """Fit and calibrate every view's predictors."""
    known = KnownSets.from_training_set(data)
    landmark_rows = draw_rows(data.size, landmarks, seed)
    is_exact = len(landmark_rows) == data.size
    held = HeldOut.drawn(data.item_groups, data.size if is_exact else HELD_OUT_ROWS, seed + 1)
    if len(known.sets) < 2 or held.items.max() < 1:
        raise InputError("nothing can be learnt: the labels are the same for all items.")
    # The calibration's labels × labels weights come last, after minutes of work on so many labels.
    count = data.label_view.width
    require_matrix(f"PPR with {count:,} labels", SOLVER_HISTORY * count**2, "Keep fewer labels.")

    labels = float_labels(data.labels)
    views = [View(view) for view in data.views]  # their steps then leave out the preprocessing
    scalings = [choose_scaling(view, labels, data.item_groups, seed) for view in views]
    scaled_views = list(map(scaled, views, scalings))
    # Teaching needs every row to be held out. It fades before that ends, so that no curve bends.
    teaching = np.interp(data.size, [FULLY_TAUGHT_ROWS, HELD_OUT_ROWS], [settings.teaching, 0])
    targets = taught_targets(scaled_views, labels, landmark_rows, held, float(teaching))

    fitting = _Fitting(labels, known, landmark_rows, held, seed, settings)
    fits = map(fitting.predictor, views, scaled_views, targets)
    predictors, predictions, components = zip(*fits, strict=True)
    space = SharedSpace.from_components(components, held)
    return Posteriors(known, predictors, scalings, held, list(predictions), space)


@dataclass(frozen=True, eq=False)
class _Fitting:
    """What the fits of all views have in common."""

    labels: Matrix
    known: KnownSets
    landmarks: Indices
    held: HeldOut
    seed: int
    settings: PredictorSettings

    def predictor(
        self, view: View, scaled_view: View, targets: Array
    ) -> tuple[Predictor, Matrix, Matrix]:
        """Return a view's model, and the predictions and kernel components of held-out rows."""
        others, other_predictions = self._other_predictors(view, targets)
        fit = taught_ridge(scaled_view, targets, self.settings.ridges, self.landmarks, self.held)
        to_components, components = kernel_components(fit.sample, self.seed)
        predictions = np.hstack([fit.held_out, *other_predictions])

        truth = self.known.of_row[self.held.rows]
        calibration = calibrate(predictions[truth >= 0], truth[truth >= 0], self.known)
        predictor = Predictor(fit.features, fit.regression, to_components, others, calibration)
        return predictor, predictions, components

    def _other_predictors(
        self, view: View, targets: Array
    ) -> tuple[tuple[tuple[Step, ...], ...], list[Matrix]]:
        """Return the chains of the second kernel and the cues, and their held-out predictions."""
        chains: list[tuple[Step, ...]] = []
        predictions = []
        if self.settings.second_ridges:
            rescaled, ridges = half_standardized(view), self.settings.second_ridges
            # On many rows the kernels are most of the cost, and this one matters less.
            landmarks = self.landmarks if len(self.landmarks) == view.size else self.landmarks[::2]
            fit = taught_ridge(rescaled, targets, ridges, landmarks, self.held, SECOND_WIDTH)
            chains.append((*fit.features, fit.regression))
            predictions.append(fit.held_out)
        if self.settings.cues and (found := fit_cues(view, self.labels, self.held)):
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


def kernel_components(sample: Matrix, seed: int) -> tuple[Affine, Matrix]:
    """Return the map from a kernel's values to its leading components, and the sample's own.

    They are whitened under a ridge, which keeps the weak ones from correlating by chance.
    """
    mean = sample.mean(axis=0)
    centred = sample - mean
    _, strengths, axes = randomized_svd(
        centred, min(COMPONENTS, *sample.shape), n_iter=1, random_state=seed
    )
    strengths = np.maximum(strengths, NEGLIGIBLE)
    weights = axes.T / np.sqrt(strengths * (strengths + strengths.mean()))
    return Affine(mean, weights), centred @ weights


def _canonical_directions(components: Sequence[Matrix]) -> list[Matrix]:
    """Return each view's directions of the largest covariance with the others, weighted by it."""
    joined = np.hstack(components)
    between = joined.T @ joined - linalg.block_diag(*(rows.T @ rows for rows in components))
    covariances, vectors = np.linalg.eigh(between)
    weighted = (vectors * np.maximum(covariances, 0))[:, ::-1][:, :MOST_DIRECTIONS]
    return np.split(weighted, np.cumsum([rows.shape[1] for rows in components])[:-1])


def _through(steps: Sequence[Step], rows: Matrix) -> Matrix:
    for step in steps:
        rows = step(rows)
    return rows
