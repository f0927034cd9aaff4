"""Scalable asymmetric discrete cross-modal hashing."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.settings import Count, Iterations, NonNegative, Positive, Seed
from scsl_cli.methods.hashing.base import (
    HashingMethod,
    as_codes,
    database_parameter,
    shared_between_modes,
)
from scsl_cli.methods.hashing.fitting import (
    linear_hash,
    nearest_balanced,
    random_signs,
    require_varied_labels,
    ridge_from_moments,
    unit_labels,
)
from scsl_cli.methods.hashing.kernels import (
    anchor_features,
    landmarks_parameter,
    require_kernel_rows,
)
from scsl_cli.methods.held_out import ON_A_SAMPLE
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter, seed_parameter
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs

BASIS_PENALTY = 1e-3


@estimator
class BATCH(HashingMethod):
    """Scalable asymmetric discrete cross-modal hashing fits codes to the labels' similarity.

    It finds codes B of −1 and +1, a real matrix V of the same shape, and bases G and Uᵥ that
    minimise

        ‖rŶŶᵀ − BVᵀ‖² + ω‖B − V‖² + (1 − 2η)‖Y − VG‖² + η Σᵥ ‖Φᵥ − VUᵥ‖²

    subject to VᵀV = nI and to each column of V summing to 0. Here r is `bits`, ω is `omega`, η is
    `eta`, and Ŷ is Y with each labelled item's vector scaled to unit length. Φᵥ holds the centred
    Gaussian kernel values of view v against random training items, the landmarks. Ridge regression
    then predicts B from each Φᵥ. `bits` is capped at n − 1. The authors encode the gallery as
    `database: learnt` does.

    Departures: where the objective leaves directions of V free, the random directions that fill
    them are made to meet both constraints.

    Cost: time and memory grow linearly with n.

    Wang et al., "BATCH: a scalable asymmetric discrete cross-modal hashing", IEEE TKDE, 2020.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> BATCH(bits=16).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "batch"
    title = "BATCH"
    effort = ON_A_SAMPLE
    reference = "Wang et al., IEEE TKDE 2020"
    cites = ("wang2020batch",)

    database: Literal["view", "learnt"] = database_parameter(authors="learnt")
    eta: Annotated[float, Field(ge=0, le=0.5)] = parameter(
        0.05,
        "weight of rebuilding each view; the labels have the rest of 1",
        sweep=(0.0, 0.05, 0.25, 0.5),
    )
    omega: NonNegative = parameter(
        0.01,
        "weight of the distance between the codes and their real form",
        sweep=(0.01, 1.0, 100.0),
    )
    penalty: Positive = chosen_parameter(
        0.01, "the hash functions' absolute ridge", (1e-3, 0.01, 0.1, 1.0), is_main=True
    )
    landmarks: Count = landmarks_parameter("first", 500)
    second_landmarks: Count = landmarks_parameter("second", 1000)
    max_iter: Iterations = parameter(6, "number of rounds", sweep=(1, 3, 6, 12))
    seed: Seed = seed_parameter("the starting point and the landmarks")

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        require_varied_labels(data)
        bits = self._capped("bits", self.bits, data.size - 1)
        counts = self.landmarks, self.second_landmarks
        random = np.random.default_rng(self.seed)
        kernels = anchor_features(data.views, counts, random)
        labels = unit_labels(data.labels)
        targets = [float_labels(data.labels), kernels[0].rows, kernels[1].rows]
        weights = [1 - 2 * self.eta, self.eta, self.eta]

        def wanted_by(other: Matrix) -> Matrix:
            """Return (rŶŶᵀ + ωI) times B or V: what the first two terms ask of the other."""
            return bits * labels @ (labels.T @ other) + self.omega * other

        codes = random_signs(random, data.size, bits)
        latent: Matrix = random.standard_normal((data.size, bits))
        for _ in range(self.max_iter):
            wanted, gram = wanted_by(codes), latent.T @ latent
            for weight, target in zip(weights, targets, strict=True):
                basis = ridge_from_moments(gram, latent.T @ target, BASIS_PENALTY)
                wanted += target @ (weight * basis.T)
            latent = nearest_balanced(wanted, random)
            codes = signs(wanted_by(latent))
        self.projections_ = [
            linear_hash(kernel.in_memory, codes, self.penalty) for kernel in kernels
        ]
        self.training_codes_ = as_codes([codes, codes])
        return [kernel.mapped for kernel in kernels]

    def _require_memory(self, data: TrainingSet) -> None:
        super()._require_memory(data)
        require_kernel_rows(data.size, max(self.landmarks, self.second_landmarks))
