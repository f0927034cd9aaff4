"""What PPR and its codes both start from: each view's probabilities over the label sets.

`fit_posteriors` regresses the labels on each view. If the held-out predictions show that labels are
wrong, or some rows have none, it infers the true ones and regresses on those. It then calibrates
the predictions, and fits the kernel CCA that measures closeness.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.methods.ppr import predictors
from scsl_cli.methods.ppr.calibration import KnownSets, best_blend, blended, calibrate
from scsl_cli.methods.ppr.closeness import SharedSpace
from scsl_cli.methods.ppr.kernel_ridge import HeldOut, shuffled_items
from scsl_cli.methods.ppr.noise import NoiseModel, fit_noise
from scsl_cli.methods.ppr.predictors import Predictor, PredictorSettings, ViewFit, fit_views
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.numerics.view import View

SOLVER_HISTORY = 10  # past steps that L-BFGS holds, each as large as the weights


@dataclass(frozen=True, eq=False)
class Posteriors:
    """The predictors of all views, and how they do on training rows that they did not see.

    Attributes:
        known: The label sets.
        predictors: One for each view.
        fits: What each one's calibration takes for the held-out rows.
        space: Compares the views' kernel components.
        labels: The training rows' labels, as given or else the likeliest.
        noise_rate: The share of the given labels that seem to be noise, or 0.
    """

    known: KnownSets
    predictors: tuple[Predictor, ...]
    fits: list[ViewFit]
    space: SharedSpace
    labels: Labels
    noise_rate: float = 0

    @property
    def findings(self) -> dict[str, float]:
        """What a model reports of them, beside its parameters."""
        return {"noise_rate": round(self.noise_rate, 2)} if self.noise_rate else {}

    def held_out_logits(self, view: int, rows: Indices | None = None) -> Matrix:
        """Return the logits of the label sets for one view's held-out rows, or for these."""
        fit = self.fits[view]
        predictions = fit.predictions if rows is None else fit.predictions[fit.at(rows)]
        return self.predictors[view].calibration(predictions)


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
    rows = np.flatnonzero(data.labelled_mask)
    labelled = data if len(rows) == data.size else data.only(rows)
    _require_something_to_learn(labelled)

    def fit(own: TrainingSet, targets: Matrix | None = None) -> list[ViewFit]:
        targets = float_labels(own.labels) if targets is None else targets
        return fit_views(own, targets, landmarks, seed, settings)

    fits = fit(labelled)
    # These rows have held-out predictions in every view.
    sample = HeldOut.drawn(labelled.item_groups, predictors.HELD_OUT_ROWS, seed + 1).rows
    noise = _noise_in(labelled, fits, sample) if settings.relabels else None
    if noise is None or (noise.is_clean and labelled is data):
        return _calibrated(labelled, fits, seed)

    if len(sample) < labelled.size:  # no row may be judged by a model that has seen its labels
        labelled, rows = labelled.only(sample), rows[sample]
        fits = fit(labelled)
        noise = _noise_in(labelled, fits, np.arange(labelled.size))
    evidence = _evidence(data, [replace(own, rows=rows[own.rows]) for own in fits])
    expected, drawn = noise.relabel(evidence, float_labels(data.labels), data.labelled_mask, seed)
    inferred = replace(data, label_view=View(drawn), labelled=None)
    posteriors = _calibrated(inferred, fit(inferred, expected), seed)
    rate = 0 if noise.is_clean else noise.rate
    return replace(posteriors, labels=noise.given.likeliest(expected), noise_rate=rate)


def held_in_every_view(fits: Sequence[ViewFit]) -> Indices:
    """Return the training rows that have a held-out prediction from each view."""
    return reduce(np.intersect1d, [fit.rows for fit in fits])


def _require_something_to_learn(labelled: TrainingSet) -> None:
    for view in range(len(labelled.views)):
        if len(np.unique(labelled.item_groups[labelled.rows_with(view)])) < 2:
            raise InputError("nothing can be learnt: each view needs two items with labels.")
    if len(labelled.label_sets.sets) < 2:
        raise InputError("nothing can be learnt: the labels are the same for all items.")
    # The calibration's labels × labels weights come last, after minutes of work on so many labels.
    count = labelled.label_view.width
    require_matrix(f"PPR with {count:,} labels", SOLVER_HISTORY * count**2, "Keep fewer labels.")


def _noise_in(data: TrainingSet, fits: Sequence[ViewFit], rows: Indices) -> NoiseModel:
    """Fit the noise model to these held-out rows, with each item counted once."""
    rows = rows[np.unique(data.item_groups[rows], return_index=True)[1]]
    evidence = _evidence(data, fits, only_held_out=True)
    return fit_noise(evidence[:, rows], float_labels(data.labels[rows]))


def _evidence(data: TrainingSet, fits: Sequence[ViewFit], only_held_out: bool = False) -> Array:
    """Return views × rows × labels: each view's blended predictions, centred, or else zeros."""
    evidence = np.zeros((len(fits), *data.labels.shape))
    for number, (view, fit) in enumerate(zip(data.views, fits, strict=True)):
        blend, _ = best_blend(fit.predictions, data.labels[fit.rows])
        held_out = blended(fit.predictions, blend)
        rows = data.rows_with(number)
        for block in () if only_held_out else view.blocks:
            predictions, _ = fit.regressions.predict(view[block])
            evidence[number, rows[block]] = blended(predictions, blend) - held_out.mean(axis=0)
        evidence[number, fit.rows] = held_out - held_out.mean(axis=0)
    return evidence


def _calibrated(data: TrainingSet, fits: list[ViewFit], seed: int) -> Posteriors:
    known = KnownSets.from_training_set(data)

    def predictor(fit: ViewFit) -> Predictor:
        truth = known.of_row[fit.rows]
        calibration = calibrate(fit.predictions[truth >= 0], truth[truth >= 0], known)
        return Predictor(**vars(fit.regressions), calibration=calibration)

    paired = held_in_every_view(fits)
    items = shuffled_items(data.item_groups, seed + 1)[paired]
    space = SharedSpace.from_components([fit.components[fit.at(paired)] for fit in fits], items)
    return Posteriors(known, tuple(map(predictor, fits)), fits, space, data.labels)
