"""The noise model: how many of the given labels are wrong, and what each row's probably are.

The views' held-out predictions of the labels are weighted and added to give logits z. They define
the probability p of a row's true labels: a softmax if every row has one label, and else a sigmoid
for each. The given labels y are the true ones, or at the rate r the work of some `Kind` of noise:

    P(y) = (1 − r) p(y) + r P(y | noise).

The weights and r are fitted by maximum likelihood for each kind, and the likeliest is taken.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import scipy
from scipy.special import expit, gammaln, logit, logsumexp, softmax

from scsl_cli.common.arrays import Array, Labels, Matrix, Vector

Kind = Literal["other", "symmetric", "swap-one"]
"""The labels of some other item; as many drawn evenly; or the true ones with one exchanged."""

LEAST_RATE, START_RATE, MOST_RATE = 1e-6, 0.4, 0.95
# Gains of the log likelihood: by the evidence, without which no noise can be seen, and by noise.
NOTABLE_EVIDENCE, NOTABLE_GAIN = 10.0, 2.5
# The kinds that are tried, each with the least rate that is believed. Among classes, the kinds
# hardly differ. Several labels that go together look like some noise of the kind `other`.
KINDS_FOR_CLASSES: dict[Kind, float] = {"other": 0.1}
KINDS_FOR_SETS: dict[Kind, float] = {"other": 0.25, "symmetric": 0.1, "swap-one": 0.1}

START_WEIGHT = 6.0
WEIGHT_PENALTY, BIAS_PENALTY = 0.003, 0.3  # Gaussian priors
RAREST = 1e-6
MOST_ITERATIONS = 200


class Explanation(NamedTuple):
    """What a noise model makes of each row's given labels.

    Attributes:
        log_likelihood: Of the given labels.
        doubt: The probability that they are the work of noise.
        expected: The posterior probability of each true label.
    """

    log_likelihood: Vector
    doubt: Vector
    expected: Matrix


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """One kind of noise at one rate, with the map from the views' evidence to the true labels.

    Evidence is views × rows × labels: centred predictions, with zeros where a view is missing.

    Attributes:
        weights: Of each view's evidence.
        bias: Of each label's logit.
        given: The labels that it was fitted to.
    """

    kind: Kind
    rate: float
    weights: Vector
    bias: Vector
    given: "GivenLabels"

    @property
    def is_clean(self) -> bool:
        return self.rate < 2 * LEAST_RATE

    def logits(self, evidence: Array) -> Matrix:
        return np.tensordot(self.weights, evidence, 1) + self.given.prior_logits + self.bias

    def explain(self, logits: Matrix, labels: Matrix) -> Explanation:
        """Weigh each row's given labels against its logits, by Bayes' rule."""
        if_right = self.given.log_probability(labels, logits)
        if_wrong, alternative = self._if_wrong(logits, labels, if_right)
        total = np.logaddexp(if_right + np.log1p(-self.rate), if_wrong + np.log(self.rate))
        doubt = np.exp(if_wrong + np.log(self.rate) - total)
        return Explanation(total, doubt, labels + doubt[:, None] * (alternative - labels))

    def relabel(
        self, evidence: Array, labels: Matrix, labelled: Array, seed: int
    ) -> tuple[Matrix, Labels]:
        """Return the posterior probability of each true label, and one draw of the true labels.

        A calibration that is fitted to such draws is unbiased. The likeliest labels would make it
        too sure of itself.
        """
        random, logits = np.random.default_rng(seed), self.logits(evidence)
        expected, drawn = self.given.expected(logits), self.given.draw(logits, random)
        given, logits = labels[labelled], logits[labelled]
        _, doubt, expected[labelled] = self.explain(logits, given)
        others = (
            _swapped_back(given, logits, random) if self.kind == "swap-one" else drawn[labelled]
        )
        drawn[labelled] = np.where((random.random(len(doubt)) < doubt)[:, None], others, given)
        return expected, drawn

    def _if_wrong(self, logits: Matrix, labels: Matrix, if_right: Vector) -> tuple[Vector, Matrix]:
        """Return the log probability of the given labels under noise, and the true ones' mean."""
        sizes, count = labels.sum(axis=1), labels.shape[1]
        if self.kind == "swap-one":
            # To put label j in the place of label i multiplies a set's probability by e^(zⱼ − zᵢ).
            intruder, lost = _swap_logits(labels, logits)
            odds = logsumexp(intruder, axis=1) + logsumexp(lost, axis=1)
            ways = np.maximum(sizes * (count - sizes), 1)
            restored = labels - softmax(intruder, axis=1) + softmax(lost, axis=1)
            return if_right + odds - np.log(ways), restored
        if self.kind == "other":
            by_chance = self.given.log_probability(labels, self.given.prior_logits)
        else:
            log_ways = gammaln(count + 1) - gammaln(sizes + 1) - gammaln(count - sizes + 1)
            by_chance = np.log(self.given.size_shares[sizes.astype(int)]) - log_ways
        return by_chance, self.given.expected(logits)


@dataclass(frozen=True, eq=False)
class GivenLabels:
    """The labels of some rows, which decide the distribution that logits stand for."""

    labels: Matrix

    @cached_property
    def are_classes(self) -> bool:
        """Whether each row has exactly one label."""
        return bool((self.labels.sum(axis=1) == 1).all())

    @cached_property
    def prior_logits(self) -> Vector:
        shares = self.labels.mean(axis=0).clip(RAREST, 1 - RAREST)
        return np.log(shares) if self.are_classes else logit(shares)

    @cached_property
    def size_shares(self) -> Vector:
        """The share of the rows that have no label, one, two, and so on."""
        sizes = self.labels.sum(axis=1).astype(int)
        return np.maximum(
            np.bincount(sizes, minlength=self.labels.shape[1] + 1) / len(sizes), RAREST
        )

    def log_probability(self, labels: Matrix, logits: Matrix) -> Vector:
        if self.are_classes:
            return np.sum(labels * logits, axis=1) - logsumexp(logits, axis=-1)
        return np.sum(labels * logits - np.logaddexp(0, logits), axis=1)

    def expected(self, logits: Matrix) -> Matrix:
        return softmax(logits, axis=1) if self.are_classes else expit(logits)

    def draw(self, logits: Matrix, random: np.random.Generator) -> Labels:
        if self.are_classes:
            return _drawn_class(logits, random)
        return self.likeliest(expit(logits + random.logistic(size=logits.shape)))

    def likeliest(self, expected: Matrix) -> Labels:
        """Return each row's probable labels: at least one, if all the given rows have one."""
        is_top = np.equal.outer(expected.argmax(axis=1), np.arange(expected.shape[1]))
        return ((expected > 0.5) | (is_top & self.labels.any(axis=1).all())).astype(np.uint8)


def fit_noise(evidence: Array, labels: Matrix) -> NoiseModel:
    """Return the likeliest model of these items' labels. It `is_clean` if they seem right.

    Independent sigmoids cannot say which labels go together or how many there are, and a mixture
    with noise can. So a kind is credited only with what it gains beyond its gain without evidence.
    """
    given, (views, _, count) = GivenLabels(labels), evidence.shape
    start = NoiseModel("other", LEAST_RATE, np.full(views, START_WEIGHT), np.zeros(count), given)

    def with_gain(first: NoiseModel, most_rate: float) -> tuple[NoiseModel, float, float]:
        """Return the fitted model, its loss, and how much the evidence lowers that."""
        loss, model = _fit(first, evidence, most_rate)
        blind_loss, _ = _fit(replace(model, weights=np.zeros(0)), evidence[:0], most_rate)
        return model, loss, blind_loss - loss

    best, clean_loss, clean_gain = with_gain(start, LEAST_RATE)
    best_gain = NOTABLE_GAIN
    for kind, least in (KINDS_FOR_CLASSES if given.are_classes else KINDS_FOR_SETS).items():
        model, loss, gain = with_gain(replace(start, kind=kind, rate=START_RATE), MOST_RATE)
        gain = min(gain - clean_gain, clean_loss - loss)
        if model.rate > least and gain > best_gain and clean_gain > NOTABLE_EVIDENCE:
            best, best_gain = model, gain
    return best


def penalised_loss(
    flat: Vector, evidence: Array, given: GivenLabels, kind: Kind
) -> tuple[float, Vector]:
    """Return the loss and its gradient, at the rate, the weights and the biases in `flat`."""
    model = _unflattened(flat, len(evidence), given, kind)
    logits = model.logits(evidence)
    log_likelihood, doubt, expected = model.explain(logits, given.labels)
    errors = given.expected(logits) - expected
    by_rate = np.sum(model.rate - doubt) / (model.rate * (1 - model.rate))
    gradient = np.r_[by_rate, np.tensordot(evidence, errors, 2), errors.sum(axis=0)]
    shrinkage = np.r_[0, WEIGHT_PENALTY * model.weights, BIAS_PENALTY * model.bias]
    return float(shrinkage @ flat / 2 - log_likelihood.sum()), gradient + shrinkage


def _fit(start: NoiseModel, evidence: Array, most_rate: float) -> tuple[float, NoiseModel]:
    """Return the least loss that L-BFGS-B reaches from a model, and the model that has it."""
    views, _, count = evidence.shape
    units = np.r_[0.1, np.full(views, START_WEIGHT), np.ones(count)]  # it then takes fewer steps

    def in_units(point: Vector) -> tuple[float, Vector]:
        loss, gradient = penalised_loss(point * units, evidence, start.given, start.kind)
        return loss, gradient * units

    rates = LEAST_RATE / units[0], most_rate / units[0]
    found = scipy.optimize.minimize(
        in_units,
        np.r_[start.rate, start.weights, start.bias] / units,
        jac=True,
        method="L-BFGS-B",
        bounds=[rates, *[(0, None)] * views, *[(None, None)] * count],
        options={"maxiter": MOST_ITERATIONS, "ftol": 1e-6},
    )
    return found.fun, _unflattened(found.x * units, views, start.given, start.kind)


def _unflattened(flat: Vector, views: int, given: GivenLabels, kind: Kind) -> NoiseModel:
    return NoiseModel(kind, float(flat[0]), flat[1 : 1 + views], flat[1 + views :], given)


def _swap_logits(labels: Matrix, logits: Matrix) -> tuple[Matrix, Matrix]:
    """Return the logits that a label was swapped in, and that it was swapped out."""
    impossible = -1e9  # not -inf, which a row with no label or with all would turn into NaN
    return np.where(labels, -logits, impossible), np.where(labels, impossible, logits)


def _swapped_back(labels: Matrix, logits: Matrix, random: np.random.Generator) -> Matrix:
    intruder, lost = _swap_logits(labels, logits)
    return labels - _drawn_class(intruder, random) + _drawn_class(lost, random)


def _drawn_class(logits: Matrix, random: np.random.Generator) -> Labels:
    """Draw one label for each row from the softmax, by the Gumbel-max trick."""
    drawn = np.argmax(logits + random.gumbel(size=logits.shape), axis=1)
    return np.equal.outer(drawn, np.arange(logits.shape[1])).astype(np.uint8)
