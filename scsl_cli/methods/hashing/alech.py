"""Adaptive label correlation based asymmetric discrete hashing."""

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
    linear_hash,
    nearest_balanced,
    require_varied_labels,
    ridge_from_moments,
    similarity_factors,
)
from scsl_cli.methods.hashing.kernels import (
    AnchorFeatures,
    anchor_features,
    landmarks_parameter,
    require_kernel_rows,
)
from scsl_cli.methods.held_out import ON_A_SAMPLE
from scsl_cli.methods.parameters import (
    chosen_parameter,
    estimator,
    fit_key,
    parameter,
    seed_parameter,
)
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs


@estimator
class ALECH(HashingMethod):
    """Adaptive label correlation hashing fits codes to labels whose correlations it learns too.

    It finds codes B of −1 and +1, a real matrix V of the same shape, a labels × labels matrix P and
    a basis W that minimise

        ‖YP − VW‖² + ‖YP − Y‖² + α‖rS − BVᵀ‖² + β‖B − V‖² + η(‖P‖² + ‖W‖²)

    subject to VᵀV = nI and to each column of V summing to 0. Here r is `bits`, α is `alpha`, β is
    `beta` and η is `eta`. S is twice the cosine of two items' labels, less 1. V starts as the
    principal components of Φ₂, where Φᵥ holds the centred Gaussian kernel values of view v against
    random training items, the landmarks. Each view's hash function G then minimises

        ‖rS − ΦᵥGBᵀ‖² + λ‖B − ΦᵥG‖²,

    where λ is `code_weight`. `bits` is capped at n − 1. The authors encode the gallery as
    `database: learnt` does.

    Departures: the authors solve for G by a pseudo-inverse, as `penalty: 0` does, and here a ridge
    is chosen. The other weights are theirs for MIRFlickr.

    Cost: time and memory grow linearly with n.

    Li, Zhang, Jia, Gao and Chen, "Adaptive label correlation based asymmetric discrete hashing for
    cross-modal retrieval", IEEE TKDE, 2021.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> ALECH(bits=16).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "alech"
    title = "ALECH"
    effort = ON_A_SAMPLE
    reference = "Li et al., IEEE TKDE 2021"
    cites = ("li2021alech",)

    database: Literal["view", "learnt"] = database_parameter(authors="learnt")
    alpha: NonNegative = parameter(
        1e-4, "weight of the error in the labels' similarities", sweep=(1e-6, 1e-4, 0.01, 1.0)
    )
    beta: Positive = parameter(
        1e-3,
        "weight of the distance between the codes and their real form",
        sweep=(1e-3, 0.1, 10.0),
    )
    eta: Positive = parameter(1e-4, "ridge of P and W", sweep=(1e-4, 0.01, 1.0))
    code_weight: Positive = parameter(
        1e4, "weight of the hash functions' distance from the codes", sweep=(1e2, 1e4, 1e6)
    )
    penalty: NonNegative = chosen_parameter(
        0.0, "the hash functions' absolute ridge", (1e-3, 0.01, 0.1, 1.0), start=0.01, is_main=True
    )
    landmarks: Count = landmarks_parameter("first", 500)
    second_landmarks: Count = landmarks_parameter("second", 1000)
    max_iter: Iterations = parameter(10, "number of rounds", sweep=(1, 3, 10, 20))
    seed: Seed = seed_parameter("the landmarks")

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        require_varied_labels(data)
        bits = self._capped("bits", self.bits, data.size - 1)
        key = fit_key(self, "database", "penalty")
        kernels, codes = data.shared("alech", key, lambda: self._kernels_and_codes(data, bits))
        left, right = similarity_factors(data.labels)
        wanted = bits * left @ (right.T @ codes) + self.code_weight * codes
        targets = ridge_from_moments(codes.T @ codes, wanted.T, self.code_weight).T
        self.projections_ = [
            linear_hash(kernel.in_memory, targets, self.penalty) for kernel in kernels
        ]
        self.training_codes_ = as_codes([codes, codes])
        return [kernel.mapped for kernel in kernels]

    def codes_from(self, latent: Matrix, labels: Labels, random: np.random.Generator) -> Matrix:
        """Return the codes B, by updating B, P, W and V in turn from this V."""
        given, (left, right) = float_labels(labels), similarity_factors(labels)

        def wanted_by(other: Matrix) -> Matrix:
            """Return (αrS + βI) times B or V: what the terms that join them ask of the other."""
            return self.alpha * other.shape[1] * left @ (right.T @ other) + self.beta * other

        basis = ridge_from_moments(latent.T @ latent, latent.T @ given, self.code_weight)
        for _ in range(self.max_iter):
            codes = signs(wanted_by(latent))
            cross = given.T @ (latent @ basis + given)
            enriched = given @ ridge_from_moments(2 * given.T @ given, cross, self.eta)
            basis = ridge_from_moments(latent.T @ latent, latent.T @ enriched, self.eta)
            latent = nearest_balanced(enriched @ basis.T + wanted_by(codes), random)
        return codes

    def _kernels_and_codes(
        self, data: TrainingSet, bits: int
    ) -> tuple[list[AnchorFeatures], Matrix]:
        random = np.random.default_rng(self.seed)
        kernels = anchor_features(data.views, (self.landmarks, self.second_landmarks), random)
        components = kernels[1].rows @ principal_axes(kernels[1].in_memory)[1][:, :bits]
        start = np.pad(components, [(0, 0), (0, bits - components.shape[1])])
        return kernels, self.codes_from(start, data.labels, random)

    def _require_memory(self, data: TrainingSet) -> None:
        super()._require_memory(data)
        require_kernel_rows(data.size, max(self.landmarks, self.second_landmarks))
