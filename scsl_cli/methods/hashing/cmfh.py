"""Collective matrix factorisation hashing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.common.settings import Iterations, Positive, Seed
from scsl_cli.methods.base import Diagnostics
from scsl_cli.methods.hashing.base import Hashing, HashingMethod, database_parameter
from scsl_cli.methods.hashing.fitting import (
    centred,
    require_room,
    require_varied_labels,
    ridge_from_moments,
    squared_error,
    squared_norm,
    unit_labels,
)
from scsl_cli.methods.parameters import estimator, parameter, seed_parameter
from scsl_cli.numerics.linalg import solve_symmetric
from scsl_cli.numerics.moments import scatter
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

Balance = Annotated[float, Field(gt=0, lt=1)]


@estimator
class CMFH(HashingMethod):
    """Collective matrix factorisation hashing: one latent matrix V explains both views.

    Minimises Σ λᵥ‖Xᵥ − VUᵥ‖² + μ Σ ‖V − XᵥPᵥ‖² + γ(Σ‖Uᵥ‖² + Σ‖Pᵥ‖² + ‖V‖²). A view's code is
    sgn(xPᵥ), and a pair's is the sign of its row of V. It uses no labels.

    Ding, Guo and Zhou, "Collective matrix factorization hashing for multimodal data", CVPR 2014.

    Args:
        bits: Length of the codes.
        database: "view", "fused" (the authors') or "learnt". The last two agree on training rows.
        balance: λ₁. The second view has 1 − λ₁.
        mu: Weight of the hash functions' error.
        gamma: Weight of the squared norms.
        max_iter: Rounds of the alternation.
        seed: Seeds the starting point.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> CMFH(bits=16).fit(views).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "cmfh"
    title = "CMFH"
    reference = "Ding, Guo and Zhou, CVPR 2014"
    cites = ("ding2014cmfh",)
    supervised = False

    balance: Balance = parameter(0.5, "λ, the first view's weight", sweep=(0.1, 0.3, 0.5, 0.7, 0.9))
    mu: Positive = parameter(100.0, "weight of the hash functions' error", (1.0, 10.0, 100.0))
    gamma: Positive = parameter(0.01, "weight of the squared norms", (0.01, 0.1, 1.0, 10.0))
    max_iter: Iterations = parameter(25, "rounds", sweep=(5, 10, 25, 50, 100))
    seed: Seed = seed_parameter("the starting point")

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_, "round")

    def learn_hashing(self, data: TrainingSet) -> Hashing:
        require_room(self.name, data.size, 3 * self.bits)
        problem = Factorisation(data.views, self.balance, self.mu, self.gamma)
        between = problem.axes[0].T @ scatter(*data.views) @ problem.axes[1]

        def latent_of(fusion: list[Matrix]) -> Latent:
            first, second = fusion
            crosses = [
                problem.variances[0][:, None] * first + between @ second,
                problem.variances[1][:, None] * second + between.T @ first,
            ]
            return Latent(first.T @ crosses[0] + second.T @ crosses[1], crosses)

        random = np.random.default_rng(self.seed)
        start = random.random((data.size, self.bits))
        latent = Latent(start.T @ start, problem.crosses_with(start))
        solution = problem.solve(latent, latent_of, random, self.max_iter)
        fusion = problem.on_features(solution.fusion)
        parts = [view.project(weights) for view, weights in zip(data.views, fusion, strict=True)]
        codes = parts[0].centred() + parts[1].centred()
        return Hashing(
            features=[centred(view) for view in data.views],
            projections=problem.on_features(solution.projections),
            fusion=fusion,
            training_codes=[codes, codes],
            arrays={"history": solution.history},
        )


@estimator
class LCMFH(HashingMethod):
    """Label-consistent matrix factorisation hashing: CMFH with V a linear map of the labels.

    Minimises CMFH's objective under V = ŶZ, for labels Ŷ of unit length. A view's code is
    sgn(xPᵥ). The learnt codes are the signs of the centred V, one for each label set.

    Wang, Gao, Wang and He, "Label consistent matrix factorization hashing for large-scale
    cross-modal similarity search", IEEE TPAMI 2019.

    Args:
        bits: Length of the codes.
        database: "view" or "learnt" (the authors').
        balance: λ₁. The second view has 1 − λ₁.
        mu: Weight of the hash functions' error.
        gamma: Weight of the squared norms.
        max_iter: Rounds of the alternation.
        seed: Seeds the starting point.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> LCMFH(bits=16).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "lcmfh"
    title = "LCMFH"
    reference = "Wang, Gao, Wang and He, IEEE TPAMI 2019"
    cites = ("wang2019lcmfh",)

    database: Literal["view", "learnt"] = database_parameter()
    balance: Balance = parameter(0.5, "λ, the first view's weight", sweep=(0.1, 0.3, 0.5, 0.7, 0.9))
    mu: Positive = parameter(10.0, "weight of the hash functions' error", (0.1, 1.0, 10.0))
    gamma: Positive = parameter(1e-3, "weight of the squared norms", (1e-3, 0.1, 1.0, 10.0))
    max_iter: Iterations = parameter(20, "rounds", sweep=(2, 5, 10, 20, 50))
    seed: Seed = seed_parameter("the starting point")

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_, "round")

    def learn_hashing(self, data: TrainingSet) -> Hashing:
        require_varied_labels(data)
        require_room(self.name, data.size, data.label_view.width + 2 * self.bits)
        problem = Factorisation(data.views, self.balance, self.mu, self.gamma)
        labels = unit_labels(data.labels)
        label_gram, label_crosses = labels.T @ labels, problem.crosses_with(labels)
        on_labels = [solve_symmetric(label_gram, cross.T) for cross in label_crosses]

        def label_map(fusion: list[Matrix]) -> Matrix:
            """The Z for which ŶZ is nearest to Σ XᵥFᵥ."""
            return on_labels[0] @ fusion[0] + on_labels[1] @ fusion[1]

        def latent(mapping: Matrix) -> Latent:
            crosses = [cross @ mapping for cross in label_crosses]
            return Latent(mapping.T @ label_gram @ mapping, crosses)

        random = np.random.default_rng(self.seed)
        start = latent(random.random((labels.shape[1], self.bits)))
        solution = problem.solve(
            start, lambda fusion: latent(label_map(fusion)), random, self.max_iter
        )
        centred_sets = unit_labels(data.label_sets.sets) - labels.mean(axis=0)
        codes = (centred_sets @ label_map(solution.fusion))[data.label_sets.set_of_item]
        return Hashing(
            features=[centred(view) for view in data.views],
            projections=problem.on_features(solution.projections),
            training_codes=[codes, codes],
            arrays={"history": solution.history},
        )


@dataclass(frozen=True)
class Latent:
    """The shared factor V, known by VᵀV and each XᵥᵀV."""

    gram: Matrix
    crosses: Sequence[Matrix]


@dataclass(frozen=True)
class Solution:
    """Pᵥ and Fᵥ on the principal axes, and the objective by round. The best free V is Σ XᵥFᵥ."""

    projections: list[Matrix]
    fusion: list[Matrix]
    history: Vector


class Factorisation:
    def __init__(self, views: Sequence[View], balance: float, mu: float, gamma: float) -> None:
        self.views = views
        self.variances = [principal_axes(view)[0] for view in views]
        self.axes = [principal_axes(view)[1] for view in views]
        self.weights, self.mu, self.gamma = (balance, 1 - balance), mu, gamma

    def crosses_with(self, matrix: Matrix) -> list[Matrix]:
        """Each XᵥᵀM."""
        other = View(matrix)
        pairs = zip(self.views, self.axes, strict=True)
        return [axes.T @ scatter(view, other) for view, axes in pairs]

    def on_features(self, matrices: Sequence[Matrix]) -> list[Matrix]:
        return [axes @ matrix for axes, matrix in zip(self.axes, matrices, strict=True)]

    def solve(
        self,
        latent: Latent,
        latent_of: Callable[[list[Matrix]], Latent],
        random: np.random.Generator,
        rounds: int,
    ) -> Solution:
        """Alternate the exact minimisers. `latent_of` gives the allowed V nearest to Σ XᵥFᵥ."""
        bits = len(latent.gram)
        projections: list[Matrix] = [
            axes.T @ random.random((len(axes), bits)) for axes in self.axes
        ]
        history = []
        for _ in range(rounds):
            bases = self._bases(latent)
            fusion = self._fusion(bases, projections)
            latent = latent_of(fusion)
            projections = self._projections(latent)
            history.append(self._objective(latent, bases, projections))
        return Solution(projections, fusion, np.array(history))

    def _bases(self, latent: Latent) -> list[Matrix]:
        """Uᵥ = (VᵀV + γ/λᵥ I)⁻¹VᵀXᵥ."""
        return [
            ridge_from_moments(latent.gram, cross.T, self.gamma / weight)
            for cross, weight in zip(latent.crosses, self.weights, strict=True)
        ]

    def _fusion(self, bases: list[Matrix], projections: list[Matrix]) -> list[Matrix]:
        """Fᵥ = (λᵥUᵥᵀ + μPᵥ) [Σ λᵥUᵥUᵥᵀ + (2μ + γ)I]⁻¹."""
        weighted = [weight * basis for weight, basis in zip(self.weights, bases, strict=True)]
        gram = weighted[0] @ bases[0].T + weighted[1] @ bases[1].T
        return [
            ridge_from_moments(gram, basis + self.mu * projection.T, 2 * self.mu + self.gamma).T
            for basis, projection in zip(weighted, projections, strict=True)
        ]

    def _projections(self, latent: Latent) -> list[Matrix]:
        """Pᵥ = (XᵥᵀXᵥ + γ/μ I)⁻¹XᵥᵀV."""
        return [
            cross / (variances + self.gamma / self.mu)[:, None]
            for cross, variances in zip(latent.crosses, self.variances, strict=True)
        ]

    def _objective(self, latent: Latent, bases: list[Matrix], projections: list[Matrix]) -> float:
        latent_norm = float(np.trace(latent.gram))
        total = self.gamma * latent_norm
        for view, cross in enumerate(latent.crosses):
            basis, projection, variances = bases[view], projections[view], self.variances[view]
            rebuilding = squared_error(variances.sum(), latent.gram, cross.T, basis)
            predicted = variances[:, None] * projection
            predicting = latent_norm + float(np.vdot(projection, predicted - 2 * cross))
            total += self.weights[view] * rebuilding + self.mu * predicting
            total += self.gamma * (squared_norm(basis) + squared_norm(projection))
        return total
