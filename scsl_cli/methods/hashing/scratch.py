"""Scalable discrete matrix factorisation hashing."""

from typing import Literal

import numpy as np
from scipy.linalg import orthogonal_procrustes

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.settings import Count, Iterations, Positive, Seed
from scsl_cli.methods.base import Diagnostics
from scsl_cli.methods.hashing.base import (
    HashingMethod,
    as_codes,
    database_parameter,
    shared_between_modes,
)
from scsl_cli.methods.hashing.cmfh import Balance, balance_parameter
from scsl_cli.methods.hashing.fitting import (
    require_varied_labels,
    ridge_from_moments,
    squared_error,
    squared_norm,
    view_ridge,
)
from scsl_cli.methods.hashing.kernels import ANCHORS, anchor_features, require_kernel_rows
from scsl_cli.methods.held_out import ON_A_SAMPLE
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter, seed_parameter
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs


@estimator
class SCRATCH(HashingMethod):
    """Scalable discrete matrix factorisation hashing factorises kernel features and the labels.

    It finds latent factors V, codes B of −1 and +1, an orthogonal rotation R, a basis G of the
    labels and, for each view v, a basis Uᵥ and a projection Pᵥ that minimise

        Σᵥ λᵥ‖Φᵥ − VUᵥ‖² + α‖Y − VG‖² + ‖B − VR‖² + μ Σᵥ ‖V − ΦᵥPᵥ‖²
        + γ(Σᵥ ‖Uᵥ‖² + Σᵥ ‖Pᵥ‖² + ‖G‖² + ‖V‖²).

    Φᵥ holds the items' centred Gaussian kernel values against `landmarks` random training items. λ₁
    is `balance`, λ₂ is 1 − λ₁, α is `alpha`, μ is `mu` and γ is `gamma`. An item with the kernel
    values φ in view v has the code sgn(φPᵥR). The authors encode the gallery as `database: learnt`
    does.

    Cost: time and memory grow linearly with n.

    Li, Chen, Zhang, Luo, Nie, Zhang and Xu, "SCRATCH: a scalable discrete matrix factorization
    hashing for cross-modal retrieval", ACM Multimedia 2018.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> SCRATCH(bits=16).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "scratch"
    title = "SCRATCH"
    effort = ON_A_SAMPLE
    reference = "Li et al., ACM Multimedia 2018"
    cites = ("li2018scratch",)

    database: Literal["view", "learnt"] = database_parameter(authors="learnt")
    balance: Balance = balance_parameter()
    alpha: Positive = parameter(
        500.0, "weight of the error in rebuilding the labels", sweep=(50.0, 500.0, 5000.0)
    )
    mu: Positive = chosen_parameter(
        1000.0, "weight of the hash functions' error", (10.0, 100.0, 1000.0), start=100.0
    )
    gamma: Positive = chosen_parameter(
        5.0, "weight of the penalty on the squared norms", (0.5, 5.0), is_main=True
    )
    landmarks: Count = parameter(
        500, "number of landmarks of each kernel", sweep=(100, 250, 500, 1000), detail=ANCHORS
    )
    max_iter: Iterations = parameter(20, "number of rounds", sweep=(2, 5, 10, 20, 50))
    seed: Seed = seed_parameter("the starting point and the landmarks")

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_, "round")

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        require_varied_labels(data)
        random = np.random.default_rng(self.seed)
        kernels = anchor_features(data.views, (self.landmarks, self.landmarks), random)
        # V rebuilds three matrices, each with its own weight and basis: Φ₁, Φ₂ and Y.
        targets = [kernels[0].rows, kernels[1].rows, float_labels(data.labels)]
        latent: Matrix = random.standard_normal((data.size, self.bits))
        rotation = np.linalg.qr(random.standard_normal((self.bits, self.bits)))[0]
        history = []
        for _ in range(self.max_iter):
            codes = signs(latent @ rotation)
            crosses = [latent.T @ target for target in targets]
            gram = latent.T @ latent
            bases = [
                ridge_from_moments(gram, cross, self.gamma / weight)
                for cross, weight in zip(crosses, self._weights, strict=True)
            ]
            projections = [
                view_ridge(kernel.in_memory, cross.T, self.gamma / self.mu)
                for kernel, cross in zip(kernels, crosses[:2], strict=True)
            ]
            predictions = [targets[view] @ projections[view] for view in (0, 1)]
            cost = self._rebuilding_cost(targets, gram, crosses, bases)
            cost += self.mu * sum(squared_norm(latent - part) for part in predictions)
            cost += self.gamma * sum(map(squared_norm, [latent, *bases, *projections]))
            history.append(cost + squared_norm(codes - latent @ rotation))
            wanted = self.mu * (predictions[0] + predictions[1]) + codes @ rotation.T
            latent = self._best_latent(targets, bases, wanted)
            rotation = orthogonal_procrustes(latent, codes)[0]
        self.projections_ = [projection @ rotation for projection in projections]
        self.training_codes_ = as_codes([codes, codes])
        self.history_ = np.array(history)
        self.rotation_ = rotation
        return [kernel.mapped for kernel in kernels]

    def _require_memory(self, data: TrainingSet) -> None:
        super()._require_memory(data)
        require_kernel_rows(data.size, self.landmarks)

    @property
    def _weights(self) -> tuple[float, float, float]:
        return self.balance, 1 - self.balance, self.alpha

    def _best_latent(self, targets: list[Matrix], bases: list[Matrix], wanted: Matrix) -> Matrix:
        """Return the V that minimises the objective. `wanted` is μ Σ ΦᵥPᵥ + BRᵀ."""
        gram = np.zeros((self.bits, self.bits))
        for weight, target, basis in zip(self._weights, targets, bases, strict=True):
            wanted = wanted + target @ (weight * basis.T)
            gram += weight * basis @ basis.T
        inverse = ridge_from_moments(gram, np.eye(self.bits), 1 + 2 * self.mu + self.gamma)
        return wanted @ inverse

    def _rebuilding_cost(
        self, targets: list[Matrix], gram: Matrix, crosses: list[Matrix], bases: list[Matrix]
    ) -> float:
        terms = zip(self._weights, targets, crosses, bases, strict=True)
        return sum(
            weight * squared_error(squared_norm(target), gram, cross, basis)
            for weight, target, cross, basis in terms
        )
