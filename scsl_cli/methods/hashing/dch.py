"""Discrete cross-modal hashing."""

from typing import Literal

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.settings import Iterations, NonNegative, Positive, Seed
from scsl_cli.methods.hashing.base import (
    HashingMethod,
    as_codes,
    database_parameter,
    shared_between_modes,
)
from scsl_cli.methods.hashing.fitting import (
    centred,
    random_signs,
    require_varied_labels,
    ridge_from_moments,
    view_ridge,
)
from scsl_cli.methods.parameters import estimator, parameter, penalty_parameter, seed_parameter
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs

MOST_SWEEPS = 10


@estimator
class DCH(HashingMethod):
    """Discrete cross-modal hashing learns codes from which a classifier recovers the labels.

    Minimises, over codes B of −1 and +1, a linear classifier W and a projection Pᵥ of each view v,

        ‖Y − BW‖² + λ‖W‖² + μ Σᵥ (‖B − XᵥPᵥ‖² + δ‖Pᵥ‖²).

    λ is `classifier_penalty`, μ is `mu` and δ is `penalty`. The codes are updated one bit at a
    time. An item with centred features x in view v has the code sgn(xPᵥ). The authors encode the
    gallery as `database: learnt` does.

    Departures: only the linear form is implemented. The code that circulates for this method omits
    the terms in μ, so the default `mu` of 1e-5 is not confirmed against it.

    Cost: time and memory grow linearly with n.

    Xu, Shen, Yang, Shen and Li, "Learning discriminative binary codes for large-scale cross-modal
    retrieval", IEEE TIP 26(5), 2017.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> DCH(bits=16).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "dch"
    title = "DCH"
    reference = "Xu et al., IEEE TIP 2017"
    cites = ("xu2017dch",)

    database: Literal["view", "learnt"] = database_parameter(authors="learnt")
    classifier_penalty: Positive = parameter(1.0, "the classifier's ridge", sweep=(0.1, 1.0, 10.0))
    mu: NonNegative = parameter(
        1e-5, "weight of the hash functions' error", sweep=(1e-5, 1e-3, 0.1)
    )
    penalty: NonNegative = penalty_parameter(
        0.01, "the hash functions' absolute ridge", (0.01, 0.1, 1.0, 10.0, 100.0)
    )
    max_iter: Iterations = parameter(5, "number of rounds", sweep=(1, 2, 5, 10))
    seed: Seed = seed_parameter("the starting codes")

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        require_varied_labels(data)
        labels = float_labels(data.labels)
        first, second = (view.centred() for view in data.views)

        def projections_for(codes: Matrix) -> list[Matrix]:
            pairs = zip(data.views, (first, second), strict=True)
            return [view_ridge(view, rows.T @ codes, self.penalty) for view, rows in pairs]

        codes = random_signs(np.random.default_rng(self.seed), data.size, self.bits)
        for _ in range(self.max_iter):
            classifier = ridge_from_moments(
                codes.T @ codes, codes.T @ labels, self.classifier_penalty
            )
            projections = projections_for(codes)
            predicted = first @ projections[0] + second @ projections[1]
            target = labels @ classifier.T + self.mu * predicted
            codes = sweep_bits(target, classifier @ classifier.T, np.zeros_like(codes))
        self.projections_ = projections_for(codes)
        self.training_codes_ = as_codes([codes, codes])
        return [centred(view) for view in data.views]


def sweep_bits(target: Matrix, gram: Matrix, start: Matrix, sweeps: int = MOST_SWEEPS) -> Matrix:
    """Lower tr(BGBᵀ) − 2 tr(BᵀT) over B of -1 and +1, by discrete cyclic coordinate descent."""
    between_bits = gram - np.diag(np.diag(gram))
    codes = start.copy()
    moving = np.arange(len(codes))  # rows are independent, and one that a sweep leaves is done
    for _ in range(sweeps):
        rows, wanted = codes[moving], target[moving]
        for bit, couplings in enumerate(between_bits):
            rows[:, bit] = signs(wanted[:, bit] - rows @ couplings)
        changed = (rows != codes[moving]).any(axis=1)
        codes[moving] = rows
        moving = moving[changed]
    return codes
