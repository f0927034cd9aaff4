"""Discrete latent factor hashing, with linear or kernel hash functions."""

from typing import Literal

import numpy as np

from scsl_cli.common.arrays import Labels, Matrix
from scsl_cli.common.settings import Count, Iterations, NonNegative, Positive, Seed
from scsl_cli.methods.hashing.base import (
    HashingMethod,
    as_codes,
    database_parameter,
    shared_between_modes,
)
from scsl_cli.methods.hashing.fitting import (
    centred,
    linear_hash,
    random_signs,
    require_varied_labels,
)
from scsl_cli.methods.hashing.kernels import (
    ANCHORS,
    kernel_hashes,
    logistic_penalty_parameter,
    require_kernel_rows,
)
from scsl_cli.methods.held_out import ON_A_SAMPLE
from scsl_cli.methods.parameters import estimator, parameter, penalty_parameter, seed_parameter
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs


@estimator
class LatentFactorHashing(HashingMethod):
    """The base of DLFH and KDLFH, which learn the same codes and differ in predicting them."""

    reference = "Jiang and Li, IEEE TIP 2019"
    cites = ("jiang2019dlfh",)

    database: Literal["view", "learnt"] = database_parameter(authors="learnt")
    scale: Positive = parameter(
        8.0, "log-odds that two items with equal codes share a label", sweep=(2.0, 4.0, 8.0, 16.0)
    )
    max_iter: Iterations = parameter(
        30, "number of rounds, each on a new sample of items", sweep=(10, 30, 50, 100)
    )
    seed: Seed = seed_parameter("the starting codes and the sampled items")

    def _latent_codes(self, data: TrainingSet) -> list[Matrix]:
        key = (self.bits, self.scale, self.max_iter, self.seed)  # one solve serves every penalty
        return data.shared("latent factor codes", key, lambda: self._solve(data))

    def _solve(self, data: TrainingSet) -> list[Matrix]:
        """Return the codes U and V. Each round fits both against as many sampled rows as bits."""
        require_varied_labels(data)
        random = np.random.default_rng(self.seed)
        first, second = (
            random_signs(random, data.size, self.bits).astype(np.float32) for _ in data.views
        )
        for _ in range(self.max_iter):
            sample = draw_rows(data.size, self.bits, random)
            similar = share_a_label(data.labels, data.labels[sample])
            first = improved_codes(first, second[sample], similar, self.scale)
            second = improved_codes(second, first[sample], similar, self.scale)
        return [first, second]


@estimator
class DLFH(LatentFactorHashing):
    """Discrete latent factor hashing learns codes that predict which items share a label.

    It finds codes of −1 and +1, U for the first view and V for the second, that maximise the
    log-likelihood

        Σᵢⱼ (SᵢⱼΘᵢⱼ − log(1 + exp Θᵢⱼ)),   with Θ = λUVᵀ/r.

    Sᵢⱼ is 1 if items i and j share a label and 0 otherwise, λ is `scale`, and r is `bits`. Ridge
    regression then predicts each view's codes from its features. The authors encode the gallery as
    `database: learnt` does.

    Departures: the features are centred before the regression.

    Cost: time and memory grow linearly with n.

    Jiang and Li, "Discrete latent factor model for cross-modal hashing", IEEE TIP 28(7), 2019.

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

    penalty: NonNegative = penalty_parameter(
        1e-6, "the hash functions' absolute ridge", (1e-6, 0.01, 1.0, 100.0)
    )

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        codes = self._latent_codes(data)
        pairs = zip(data.views, codes, strict=True)
        self.projections_ = [linear_hash(view, targets, self.penalty) for view, targets in pairs]
        self.training_codes_ = as_codes(codes)
        return [centred(view) for view in data.views]


@estimator
class KDLFH(LatentFactorHashing):
    """Kernel discrete latent factor hashing predicts the codes of DLFH with a kernel.

    It learns codes for the training items under the objective of `dlfh`, whose λ is `scale`.
    Logistic regression on a Gaussian kernel then predicts each view's codes from its features. The
    authors encode the gallery as `database: learnt` does.

    Departures: the kernel's width is computed from all training items.

    Cost: time and memory grow linearly with n.

    Jiang and Li, "Discrete latent factor model for cross-modal hashing", IEEE TIP 28(7), 2019.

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
    effort = ON_A_SAMPLE

    max_iter: Iterations = parameter(
        50, "number of rounds, each on a new sample of items", sweep=(10, 30, 50, 100)
    )
    penalty: Positive = logistic_penalty_parameter()
    landmarks: Count = parameter(
        500, "number of landmarks of each kernel", sweep=(100, 250, 500, 1000), detail=ANCHORS
    )

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        codes = self._latent_codes(data)
        anchor_rows = draw_rows(data.size, self.landmarks, np.random.default_rng([self.seed, 1]))
        features, self.projections_ = kernel_hashes(data.views, codes, anchor_rows, self.penalty)
        self.training_codes_ = as_codes(codes)
        return features

    def _require_memory(self, data: TrainingSet) -> None:
        super()._require_memory(data)
        require_kernel_rows(data.size, self.landmarks)


def share_a_label(labels: Labels, others: Labels) -> Matrix:
    """Return 1 for each pair of rows that shares a label, and 0 for the others."""
    return np.minimum(labels.astype(np.float32) @ others.T.astype(np.float32), 1)


def improved_codes(codes: Matrix, others: Matrix, similar: Matrix, scale: float) -> Matrix:
    """Return the codes after one sweep of the bits, against the fixed codes `others`.

    Each bit in turn maximises a lower bound on the likelihood of the pairs' similarities.
    """
    step = scale / codes.shape[1]
    inertia = len(others) * step / 4  # from the bound on the curvature
    codes = codes.copy()

    def errors_of(rows: Matrix, targets: Matrix) -> Matrix:
        """Return S − σ(Θ), through tanh, which NumPy vectorises."""
        return targets - (1 + np.tanh(rows @ others.T * (step / 2))) / 2

    errors = errors_of(codes, similar)
    for bit, column in enumerate(np.ascontiguousarray(others.T)):
        current = codes[:, bit]
        flipped = np.flatnonzero(signs(errors @ column + inertia * current) != current)
        codes[flipped, bit] *= -1
        errors[flipped] = errors_of(codes[flipped], similar[flipped])
    return codes
