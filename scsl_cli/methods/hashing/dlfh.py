"""Discrete latent factor hashing, with linear or kernel hash functions."""

from typing import Literal

import numpy as np

from scsl_cli.common.arrays import Labels, Matrix
from scsl_cli.common.settings import Count, Iterations, NonNegative, Positive, Seed
from scsl_cli.methods.hashing.base import Hashing, HashingMethod, database_parameter
from scsl_cli.methods.hashing.fitting import (
    centred,
    draw_sample,
    linear_hash,
    random_signs,
    require_room,
    require_varied_labels,
)
from scsl_cli.methods.hashing.kernels import kernel_hashes, values_per_row
from scsl_cli.methods.parameters import estimator, parameter, seed_parameter
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.retrieval.codes import signs


@estimator
class LatentFactorHashing(HashingMethod):
    reference = "Jiang and Li, IEEE TIP 2019"
    cites = ("jiang2019dlfh",)

    database: Literal["view", "learnt"] = database_parameter()
    scale: Positive = parameter(8.0, "λ, the largest logit of a pair", sweep=(2.0, 4.0, 8.0, 16.0))
    max_iter: Iterations = parameter(30, "rounds", sweep=(10, 30, 50, 100))
    seed: Seed = seed_parameter("the starting codes and the sampled rows")

    def _latent_codes(self, data: TrainingSet) -> list[Matrix]:
        key = (self.bits, self.scale, self.max_iter, self.seed)  # one solve serves every penalty
        return data.shared("latent factor codes", key, lambda: self._solve(data))

    def _solve(self, data: TrainingSet) -> list[Matrix]:
        """U and V. Each round fits both to the similarities to as many sampled rows as bits."""
        require_varied_labels(data)
        require_room(self.name, data.size, data.label_view.width + 6 * self.bits)
        random = np.random.default_rng(self.seed)
        first, second = (
            random_signs(random, data.size, self.bits).astype(np.float32) for _ in data.views
        )
        for _ in range(self.max_iter):
            sample = draw_sample(random, data.size, self.bits)
            similar = share_a_label(data.labels, data.labels[sample])
            first = improved_codes(first, second[sample], similar, self.scale)
            second = improved_codes(second, first[sample], similar, self.scale)
        return [first, second]


@estimator
class DLFH(LatentFactorHashing):
    """Discrete latent factor hashing: codes that make the pairs' similarities likely.

    Maximises Σᵢⱼ SᵢⱼΘᵢⱼ − log(1 + exp Θᵢⱼ), with Θ = λUVᵀ/r and Sᵢⱼ = 1 where i and j share a
    label, over codes U and V of the two views. Ridge regression then predicts each from its view.

    Jiang and Li, "Discrete latent factor model for cross-modal hashing", IEEE TIP 28(7), 2019.

    Args:
        bits: Length of the codes.
        database: "view" or "learnt" (the authors').
        scale: λ.
        max_iter: Rounds, each on a new sample of rows.
        seed: Seeds the starting codes and the samples.
        penalty: Ridge of the hash functions.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> DLFH(bits=16).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "dlfh"
    title = "DLFH"

    penalty: NonNegative = parameter(
        1e-6, "the hash functions' absolute ridge", (1e-6, 0.01, 1.0, 100.0)
    )

    def learn_hashing(self, data: TrainingSet) -> Hashing:
        codes = self._latent_codes(data)
        pairs = zip(data.views, codes, strict=True)
        return Hashing(
            features=[centred(view) for view in data.views],
            projections=[linear_hash(view, targets, self.penalty) for view, targets in pairs],
            training_codes=codes,
        )


@estimator
class KDLFH(LatentFactorHashing):
    """Kernel DLFH: the codes of `DLFH`, predicted by kernel logistic regression.

    Maximises Σᵢⱼ SᵢⱼΘᵢⱼ − log(1 + exp Θᵢⱼ), with Θ = λUVᵀ/r and Sᵢⱼ = 1 where i and j share a
    label, over codes U and V of the two views.

    Jiang and Li, "Discrete latent factor model for cross-modal hashing", IEEE TIP 28(7), 2019.

    Args:
        bits: Length of the codes.
        database: "view" or "learnt" (the authors').
        scale: λ.
        max_iter: Rounds, each on a new sample of rows.
        seed: Seeds the starting codes, the samples and the landmarks.
        penalty: Ridge of the logistic regressions.
        landmarks: Random training rows that the kernels are measured to.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> KDLFH(bits=16).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "kdlfh"
    title = "KDLFH"

    max_iter: Iterations = parameter(50, "rounds", sweep=(10, 30, 50, 100))
    penalty: Positive = parameter(0.01, "ridge of the logistic regressions", (1e-3, 0.01, 0.1))
    landmarks: Count = parameter(500, "anchors of the kernels", sweep=(100, 250, 500, 1000))

    def learn_hashing(self, data: TrainingSet) -> Hashing:
        require_room(
            self.name, data.size, values_per_row(min(self.landmarks, data.size), self.bits)
        )
        codes = self._latent_codes(data)
        anchor_rows = draw_sample(np.random.default_rng([self.seed, 1]), data.size, self.landmarks)
        features, weights = kernel_hashes(data.views, codes, anchor_rows, self.penalty)
        return Hashing(features, weights, training_codes=codes)


def share_a_label(labels: Labels, others: Labels) -> Matrix:
    return np.minimum(labels.astype(np.float32) @ others.T.astype(np.float32), 1)


def improved_codes(codes: Matrix, others: Matrix, similar: Matrix, scale: float) -> Matrix:
    """Each bit in turn maximises a lower bound on the likelihood of the pairs with `others`."""
    step = scale / codes.shape[1]
    inertia = len(others) * step / 4  # from the bound on the curvature
    codes = codes.copy()

    def errors_of(rows: Matrix, targets: Matrix) -> Matrix:
        """S − σ(Θ), through tanh, which NumPy vectorises."""
        return targets - (1 + np.tanh(rows @ others.T * (step / 2))) / 2

    errors = errors_of(codes, similar)
    for bit, column in enumerate(np.ascontiguousarray(others.T)):
        current = codes[:, bit]
        flipped = np.flatnonzero(signs(errors @ column + inertia * current) != current)
        codes[flipped, bit] *= -1
        errors[flipped] = errors_of(codes[flipped], similar[flipped])
    return codes
