"""Scalable discrete matrix factorisation hashing."""

from typing import Literal

import numpy as np
from scipy.linalg import orthogonal_procrustes

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.settings import Count, Iterations, Positive, Seed
from scsl_cli.methods.base import Diagnostics
from scsl_cli.methods.hashing.base import Hashing, HashingMethod, database_parameter
from scsl_cli.methods.hashing.cmfh import Balance
from scsl_cli.methods.hashing.fitting import (
    draw_sample,
    require_room,
    require_varied_labels,
    ridge_from_moments,
    squared_error,
    squared_norm,
    view_ridge,
)
from scsl_cli.methods.hashing.kernels import AnchorFeatures
from scsl_cli.methods.parameters import estimator, parameter, seed_parameter
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.retrieval.codes import signs


@estimator
class SCRATCH(HashingMethod):
    """Scalable discrete matrix factorisation hashing, of kernel features and labels together.

    Minimises Σ λᵥ‖Φᵥ − VUᵥ‖² + α‖Y − VG‖² + ‖B − VR‖² + μ Σ ‖V − ΦᵥPᵥ‖² plus γ times the squared
    norms of Uᵥ, G, Pᵥ and V, with R orthogonal and B of -1 and +1. A view's code is sgn(φ(x)PᵥR).

    Li, Chen, Zhang, Luo, Nie, Zhang and Xu, "SCRATCH: a scalable discrete matrix factorization
    hashing for cross-modal retrieval", ACM Multimedia 2018.

    Args:
        bits: Length of the codes.
        database: "view" or "learnt" (the authors').
        balance: λ₁. The second view has 1 − λ₁.
        alpha: Weight of the labels.
        mu: Weight of the hash functions' error.
        gamma: Weight of the squared norms.
        landmarks: Random training rows that each view's kernel is measured to.
        max_iter: Rounds of the alternation.
        seed: Seeds the starting point and the landmarks.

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
    reference = "Li et al., ACM Multimedia 2018"
    cites = ("li2018scratch",)

    database: Literal["view", "learnt"] = database_parameter()
    balance: Balance = parameter(0.5, "λ, the first view's weight", sweep=(0.1, 0.3, 0.5, 0.7, 0.9))
    alpha: Positive = parameter(500.0, "weight of the labels", sweep=(50.0, 500.0, 5000.0))
    mu: Positive = parameter(1000.0, "weight of the hash functions' error", (10.0, 100.0, 1000.0))
    gamma: Positive = parameter(5.0, "weight of the squared norms", (0.5, 5.0))
    landmarks: Count = parameter(500, "anchors of each kernel", sweep=(100, 250, 500, 1000))
    max_iter: Iterations = parameter(20, "rounds", sweep=(2, 5, 10, 20, 50))
    seed: Seed = seed_parameter("the starting point and the landmarks")

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_, "round")

    def learn_hashing(self, data: TrainingSet) -> Hashing:
        require_varied_labels(data)
        anchors = min(self.landmarks, data.size)
        require_room(self.name, data.size, 4 * anchors + data.label_view.width + 5 * self.bits)
        random = np.random.default_rng(self.seed)
        kernels = [
            AnchorFeatures(view, draw_sample(random, data.size, anchors)) for view in data.views
        ]
        # V rebuilds three matrices, each with its own weight and basis: Φ₁, Φ₂ and Y.
        targets = [kernels[0].rows, kernels[1].rows, data.labels.astype(np.float64)]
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
            pulls = self.mu * (predictions[0] + predictions[1]) + codes @ rotation.T
            latent = self._best_latent(targets, bases, pulls)
            rotation = orthogonal_procrustes(latent, codes)[0]
        return Hashing(
            features=[kernel.mapped for kernel in kernels],
            projections=[projection @ rotation for projection in projections],
            training_codes=[codes, codes],
            arrays={"history": np.array(history), "rotation": rotation},
        )

    @property
    def _weights(self) -> tuple[float, float, float]:
        return self.balance, 1 - self.balance, self.alpha

    def _best_latent(self, targets: list[Matrix], bases: list[Matrix], pulls: Matrix) -> Matrix:
        """The V that minimises the objective. `pulls` is μ Σ ΦᵥPᵥ + BRᵀ."""
        gram = np.zeros((self.bits, self.bits))
        for weight, target, basis in zip(self._weights, targets, bases, strict=True):
            pulls = pulls + target @ (weight * basis.T)
            gram += weight * basis @ basis.T
        inverse = ridge_from_moments(gram, np.eye(self.bits), 1 + 2 * self.mu + self.gamma)
        return pulls @ inverse

    def _rebuilding_cost(
        self, targets: list[Matrix], gram: Matrix, crosses: list[Matrix], bases: list[Matrix]
    ) -> float:
        terms = zip(self._weights, targets, crosses, bases, strict=True)
        return sum(
            weight * squared_error(squared_norm(target), gram, cross, basis)
            for weight, target, cross, basis in terms
        )
