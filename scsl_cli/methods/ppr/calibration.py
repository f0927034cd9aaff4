"""From several predictions of the labels to a probability for each known label set.

The predictions are blended. A label's support rises in proportion to its blend, and is corrected by
the single predictions and by the other labels' blends. A set's logit is the sum of its labels'
support, plus a term for its frequency.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix, Vector, row_blocks
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.training import TrainingSet

MOST_SETS = 3000

NO_KNOTS = np.array([-np.inf, np.inf])
BLEND_RIDGE = 0.01  # or the rounding of a constant prediction would be blown up to a signal
SMOOTHING = 0.5
MOST_ITERATIONS = 80
TOLERANCE = 1e-6
LEAST_LOGIT = -35.0  # below the largest. Smaller probabilities are subnormal in products, and slow

# Gaussian priors: weak on the few shared weights, firmer on those of single labels.
PENALTIES = {
    "frequency": 0.01,
    "slopes": 0.01,
    "corrections": 0.1,
    "own_slopes": 1.0,
    "bias": 1.0,
    "mixing": 6.0,
}
# The loss's usual curvature for each row. Searching in these units takes far fewer steps.
CURVATURES = {
    "frequency": 0.1,
    "slopes": 0.01,
    "corrections": 0.003,
    "own_slopes": 0.001,
    "bias": 0.03,
    "mixing": 0.002,
}


@dataclass(frozen=True, eq=False)
class KnownSets:
    """The commonest label sets of the training items.

    Attributes:
        sets: A 0/1 row for each.
        counts: How many items have it.
        of_row: Each training row's index among them, or -1.
    """

    sets: Labels
    counts: Vector
    of_row: Indices

    @classmethod
    def from_training_set(cls, data: TrainingSet) -> "KnownSets":
        every = data.label_sets
        _, item, sizes = np.unique(data.item_groups, return_inverse=True, return_counts=True)
        counts = np.bincount(every.set_of_item, weights=1 / sizes[item]).astype(np.float64)
        commonest = np.argsort(-counts, kind="stable")[:MOST_SETS]
        index = np.full(len(counts), -1)
        index[commonest] = np.arange(len(commonest))
        return cls(every.sets[commonest], counts[commonest], index[every.set_of_item])

    @property
    def log_counts(self) -> Vector:
        return np.log(self.counts + SMOOTHING)


class CalibrationWeights(NamedTuple):
    """The calibration's unknowns. Those with a labels axis belong to single labels."""

    frequency: Array  # of a set's log count
    slopes: Array  # of the blend
    corrections: Array  # of each prediction's difference from the blend
    own_slopes: Array  # labels × (1 + predictions), added to the two above
    bias: Array  # labels
    mixing: Array  # labels × labels


@dataclass(frozen=True, eq=False)
class Calibration:
    """Maps predictions, rows × (predictors × labels), to the logits of the known sets.

    The blend has a slope for each stretch between two `knots`. A fit makes only one stretch.
    """

    blend: Vector
    blend_offset: Vector
    slopes: Matrix
    mixing: Matrix
    sets: Labels
    set_offset: Vector
    knots: Vector

    def __call__(self, predictions: Matrix) -> Matrix:
        terms, blends = _terms(predictions, self.blend, self.blend_offset, self.knots)
        support = np.einsum("ilt,lt->il", terms, self.slopes) + blends @ self.mixing
        return support @ self.sets.T.astype(np.float64) + self.set_offset


def probabilities(logits: Matrix) -> Matrix:
    """Return the softmax of each row, in the logits' own memory."""
    logits -= logits.max(axis=1, keepdims=True)
    np.maximum(logits, LEAST_LOGIT, out=logits)
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    return logits


def calibrate(predictions: Matrix, truth: Indices, known: KnownSets) -> Calibration:
    """Fit a calibration to held-out predictions whose true sets are `truth`."""
    blend, blend_offset = best_blend(predictions, known.sets[truth])
    terms, blends = _terms(predictions, blend, blend_offset, NO_KNOTS)
    term_means, blend_means = terms.mean(axis=0), blends.mean(axis=0)
    weights = Likelihood(terms - term_means, blends - blend_means, truth, known).best_weights()

    slopes = _slopes_by_label(weights)
    bias = weights.bias - np.sum(term_means * slopes, axis=1) - blend_means @ weights.mixing
    set_offset = known.sets @ bias + weights.frequency * known.log_counts
    return Calibration(
        blend, blend_offset, slopes, weights.mixing, known.sets, set_offset, NO_KNOTS
    )


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The penalised log loss of held-out rows, as a function of the flattened weights."""

    terms: Array  # rows × labels × (1 + predictions)
    blended: Matrix
    truth: Indices
    known: KnownSets

    def best_weights(self) -> CalibrationWeights:
        """Return the weights of least loss, by L-BFGS-B."""
        units = 1 / np.sqrt(self._penalties + len(self.truth) * self._spread(CURVATURES))

        def in_units(point: Vector) -> tuple[float, Vector]:
            loss, gradient = self(point * units)
            return loss, gradient * units

        # Leaving a row out lowers its own set's count and its own labels' predictions. Negative
        # weights on those would read the true set from that, which no new row allows.
        lowest = np.full(len(units), -np.inf)
        self.unflattened(lowest).frequency[:] = 0
        self.unflattened(lowest).slopes[:] = 0
        found = scipy.optimize.minimize(
            in_units,
            np.zeros(len(units)),
            jac=True,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(lowest, np.inf),
            options={"maxiter": MOST_ITERATIONS, "ftol": TOLERANCE},
        )
        return self.unflattened(found.x * units)

    def __call__(self, flat: Vector) -> tuple[float, Vector]:
        weights = self.unflattened(flat)
        sets, log_counts = self.known.sets.astype(np.float64), self.known.log_counts
        support = np.einsum("ilt,lt->il", self.terms, _slopes_by_label(weights))
        support += self.blended @ weights.mixing + weights.bias

        def sum_block(block: slice) -> tuple[float, Matrix, float]:
            true = np.arange(block.stop - block.start), self.truth[block]
            logits = support[block] @ sets.T
            logits += weights.frequency * log_counts
            logits[true] += weights.frequency * self._uncounted[block]
            margins = logits.max(axis=1) - logits[true]
            errors = probabilities(logits)
            loss = np.sum(margins - np.log(errors.max(axis=1)))
            errors[true] -= 1
            by_frequency = errors.sum(axis=0) @ log_counts + errors[true] @ self._uncounted[block]
            return loss, errors @ sets, by_frequency

        blocks = row_blocks(len(support), 32 * len(sets))  # small enough to stay in the cache
        losses, by_label, by_frequency = zip(*map_blocks(sum_block, blocks), strict=True)
        errors = np.concatenate(by_label)
        by_term = np.einsum("ilt,il->lt", self.terms, errors)
        gradient = CalibrationWeights(
            frequency=np.array([sum(by_frequency)]),
            slopes=by_term[:, :1].sum(axis=0),
            corrections=by_term[:, 1:].sum(axis=0),
            own_slopes=by_term,
            bias=errors.sum(axis=0),
            mixing=self.blended.T @ errors,
        )
        shrinkage = self._penalties * flat
        loss = float(sum(losses) + shrinkage @ flat / 2)
        return loss, np.concatenate(gradient, axis=None) + shrinkage

    def unflattened(self, flat: Vector) -> CalibrationWeights:
        """Return the parts of `flat`, each in its own shape and sharing its memory."""
        parts = np.split(flat, np.cumsum(self._sizes)[:-1])
        shapes = self._shapes.values()
        return CalibrationWeights(
            *(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True))
        )

    @property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        _, labels, terms = self.terms.shape
        shapes = [(1,), (1,), (terms - 1,), (labels, terms), (labels,), (labels, labels)]
        return dict(zip(CalibrationWeights._fields, shapes, strict=True))

    @property
    def _sizes(self) -> list[int]:
        return [int(np.prod(shape)) for shape in self._shapes.values()]

    def _spread(self, by_field: dict[str, float]) -> Vector:
        """Return a flat vector that repeats each field's value for all its weights."""
        return np.repeat([by_field[name] for name in CalibrationWeights._fields], self._sizes)

    @cached_property
    def _penalties(self) -> Vector:
        return self._spread(PENALTIES)

    @cached_property
    def _uncounted(self) -> Vector:
        """The change in the log count of each row's set when its item is left out."""
        counts = self.known.counts[self.truth]
        return np.log((np.maximum(counts - 1, 0) + SMOOTHING) / (counts + SMOOTHING))


def _slopes_by_label(weights: CalibrationWeights) -> Matrix:
    return np.concatenate([weights.slopes, weights.corrections]) + weights.own_slopes


def _by_label(predictions: Matrix, labels: int) -> Array:
    """Return the predictions as rows × labels × predictors."""
    predictors = predictions.shape[1] // labels
    return predictions.reshape(len(predictions), predictors, labels).transpose(0, 2, 1)


def best_blend(predictions: Matrix, labels: Labels) -> tuple[Vector, Vector]:
    """Return the predictors' non-negative least-squares weights, and each label's intercept."""
    stacked = _by_label(predictions, labels.shape[1])
    means, prior = stacked.mean(axis=0), labels.mean(axis=0)
    design, targets = (stacked - means).reshape(labels.size, -1), (labels - prior).ravel()
    ridge = np.sqrt(BLEND_RIDGE) * np.eye(design.shape[1])
    blend, _ = scipy.optimize.nnls(
        np.vstack([design, ridge]), np.append(targets, np.zeros(len(ridge)))
    )
    return blend, prior - means @ blend


def blended(predictions: Matrix, blend: Vector) -> Matrix:
    """Return the weighted sum of the predictors, rows × labels."""
    return _by_label(predictions, predictions.shape[1] // len(blend)) @ blend


def _terms(
    predictions: Matrix, blend: Vector, offset: Vector, knots: Vector
) -> tuple[Array, Matrix]:
    """Return the terms that each label's support is linear in, and the blended predictions."""
    blends = blended(predictions, blend) + offset
    pieces = np.clip(blends[:, :, None], knots[:-1], knots[1:])
    corrections = _by_label(predictions, len(offset)) - blends[:, :, None]
    return np.concatenate([pieces, corrections], axis=2), blends
