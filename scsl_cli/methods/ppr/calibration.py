"""From several predictions of the labels to a probability for each known label set.

The predictions are blended. A label's support is a rising, piecewise-linear function of its blend,
corrected by the single predictions and by the other labels' blends. A set's logit is the sum of its
labels' support, plus terms for its frequency and size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize, nnls

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix, Vector, row_blocks
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.training import TrainingSet

MOST_SETS = 3000

KNOTS = (-np.inf, 0.1, 0.3, 0.6, np.inf)
PIECES = len(KNOTS) - 1
BLEND_RIDGE = 0.01  # or the rounding of a constant prediction would be blown up to a signal
SMOOTHING = 0.5
MOST_ITERATIONS = 80
TOLERANCE = 1e-6
LEAST_LOGIT = -35.0  # below the largest. Smaller probabilities are subnormal in products, and slow

# Gaussian priors: weak on the few shared weights, firmer on those of single labels.
PENALTIES = {
    "traits": 0.01,
    "slopes": 0.01,
    "corrections": 0.1,
    "own_slopes": 1.0,
    "bias": 1.0,
    "mixing": 6.0,
}
# The loss's usual curvature for each row. Searching in these units takes far fewer steps.
CURVATURES = {
    "traits": 0.1,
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


class CalibrationWeights(NamedTuple):
    """The calibration's unknowns. Those with a labels axis belong to single labels."""

    traits: Array  # of a set's log count, size and squared size
    slopes: Array  # of the blend's pieces
    corrections: Array  # of each prediction's difference from the blend
    own_slopes: Array  # labels × (pieces + predictions), added to the two above
    bias: Array  # labels
    mixing: Array  # labels × labels


@dataclass(frozen=True, eq=False)
class Calibration:
    """Maps predictions, rows × (predictors × labels), to the logits of the known sets."""

    blend: Vector
    blend_offset: Vector
    slopes: Matrix
    mixing: Matrix
    sets: Labels
    set_offset: Vector

    def __call__(self, predictions: Matrix) -> Matrix:
        terms, blended = _terms(predictions, self.blend, self.blend_offset)
        support = np.einsum("ilt,lt->il", terms, self.slopes) + blended @ self.mixing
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
    blend, blend_offset = _best_blend(predictions, known.sets[truth])
    terms, blended = _terms(predictions, blend, blend_offset)
    term_means, blend_means = terms.mean(axis=0), blended.mean(axis=0)
    weights = Likelihood(terms - term_means, blended - blend_means, truth, known).best_weights()

    slopes = _slopes_by_label(weights)
    bias = weights.bias - np.sum(term_means * slopes, axis=1) - blend_means @ weights.mixing
    set_offset = known.sets @ bias + _traits(known) @ weights.traits
    return Calibration(blend, blend_offset, slopes, weights.mixing, known.sets, set_offset)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The penalised log loss of held-out rows, as a function of the flattened weights."""

    terms: Array  # rows × labels × (pieces + predictions)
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
        self.unflattened(lowest).traits[0] = 0
        self.unflattened(lowest).slopes[:] = 0
        found = minimize(
            in_units,
            np.zeros(len(units)),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lowest, np.inf),
            options={"maxiter": MOST_ITERATIONS, "ftol": TOLERANCE},
        )
        return self.unflattened(found.x * units)

    def __call__(self, flat: Vector) -> tuple[float, Vector]:
        weights = self.unflattened(flat)
        sets, traits = self.known.sets.astype(np.float64), _traits(self.known)
        support = np.einsum("ilt,lt->il", self.terms, _slopes_by_label(weights))
        support += self.blended @ weights.mixing + weights.bias

        def sum_block(block: slice) -> tuple[float, Matrix, Vector]:
            true = np.arange(block.stop - block.start), self.truth[block]
            logits = support[block] @ sets.T
            logits += traits @ weights.traits
            logits[true] += weights.traits[0] * self._uncounted[block]
            margins = logits.max(axis=1) - logits[true]
            errors = probabilities(logits)
            loss = np.sum(margins - np.log(errors.max(axis=1)))
            errors[true] -= 1
            by_trait = errors.sum(axis=0) @ traits
            by_trait[0] += errors[true] @ self._uncounted[block]
            return loss, errors @ sets, by_trait

        blocks = row_blocks(len(support), 32 * len(sets))  # small enough to stay in the cache
        losses, by_label, by_trait = zip(*map_blocks(sum_block, blocks), strict=True)
        errors = np.concatenate(by_label)
        by_term = np.einsum("ilt,il->lt", self.terms, errors)
        gradient = CalibrationWeights(
            traits=np.sum(by_trait, axis=0),
            slopes=by_term[:, :PIECES].sum(axis=0),
            corrections=by_term[:, PIECES:].sum(axis=0),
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
        shapes = [(3,), (PIECES,), (terms - PIECES,), (labels, terms), (labels,), (labels, labels)]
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


def _traits(known: KnownSets) -> Matrix:
    """Return each known set's log count, size and squared size."""
    sizes = known.sets.sum(axis=1, dtype=np.float64)
    return np.column_stack([np.log(known.counts + SMOOTHING), sizes, sizes**2 / 4])


def _slopes_by_label(weights: CalibrationWeights) -> Matrix:
    return np.concatenate([weights.slopes, weights.corrections]) + weights.own_slopes


def _by_label(predictions: Matrix, labels: int) -> Array:
    """Return the predictions as rows × labels × predictors."""
    predictors = predictions.shape[1] // labels
    return predictions.reshape(len(predictions), predictors, labels).transpose(0, 2, 1)


def _best_blend(predictions: Matrix, labels: Labels) -> tuple[Vector, Vector]:
    """Return the predictors' non-negative least-squares weights, and each label's intercept."""
    stacked = _by_label(predictions, labels.shape[1])
    means, prior = stacked.mean(axis=0), labels.mean(axis=0)
    design, targets = (stacked - means).reshape(labels.size, -1), (labels - prior).ravel()
    ridge = np.sqrt(BLEND_RIDGE) * np.eye(design.shape[1])
    blend, _ = nnls(np.vstack([design, ridge]), np.append(targets, np.zeros(len(ridge))))
    return blend, prior - means @ blend


def _terms(predictions: Matrix, blend: Vector, offset: Vector) -> tuple[Array, Matrix]:
    """Return the terms that each label's support is linear in, and the blended predictions."""
    stacked = _by_label(predictions, len(offset))
    blended = stacked @ blend + offset
    pieces = np.clip(blended[:, :, None], KNOTS[:-1], KNOTS[1:])
    return np.concatenate([pieces, stacked - blended[:, :, None]], axis=2), blended
