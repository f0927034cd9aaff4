"""CMFH and LCMFH, and the collective matrix factorisation that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.common.settings import Iterations, Positive, Seed
from scsl_cli.methods.base import Diagnostics
from scsl_cli.methods.hashing.base import (
    AnyDatabase,
    HashingMethod,
    as_codes,
    database_parameter,
    shared_between_modes,
)
from scsl_cli.methods.hashing.fitting import (
    centred,
    require_varied_labels,
    ridge_from_moments,
    squared_error,
    squared_norm,
    unit_labels,
)
from scsl_cli.methods.parameters import (
    chosen_parameter,
    estimator,
    parameter,
    penalty_parameter,
    seed_parameter,
)
from scsl_cli.numerics.canonical import cross_on_axes
from scsl_cli.numerics.linalg import solve_symmetric
from scsl_cli.numerics.moments import scatter
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

Balance = Annotated[float, Field(gt=0, lt=1)]


def balance_parameter() -> Any:
    """Declare λ, which divides a weight of 1 between the two views."""
    shares = (0.1, 0.3, 0.5, 0.7, 0.9)
    return parameter(
        0.5,
        "the first view's weight, between 0 and 1",
        sweep=shares,
        detail="The second view has the rest.",
    )


def mu_parameter(authors: float, grid: Sequence[float]) -> Any:
    meaning = "weight of the hash functions' error"
    return chosen_parameter(authors, meaning, grid, start=1.0, powers=(0, -0.5))


def gamma_parameter(authors: float, grid: Sequence[float]) -> Any:
    """Declare γ, for which γ/μ is the hash functions' ridge, and should be near an eigenvalue.

    A γ above the singular values shrinks V to 0. So on large features, μ has to fall instead.
    """
    return penalty_parameter(
        authors, "weight of the penalty on the squared norms", grid, powers=(1, 0.5)
    )


@estimator
class CMFH(HashingMethod):
    """Collective matrix factorisation hashing finds one set of factors that explains both views.

    It needs no labels. It finds a matrix V of `bits` latent factors for each item and, for each
    view v, a basis Uᵥ and a projection Pᵥ that minimise

        Σᵥ λᵥ‖Xᵥ − VUᵥ‖² + μ Σᵥ ‖V − XᵥPᵥ‖² + γ(Σᵥ ‖Uᵥ‖² + Σᵥ ‖Pᵥ‖² + ‖V‖²).

    λ₁ is `balance`, λ₂ is 1 − λ₁, μ is `mu` and γ is `gamma`. An item with centred features x in
    view v has the code sgn(xPᵥ). A fused code is the sign of the factors that best fit both of an
    item's views, so fused and learnt codes agree on the training items. The authors encode the
    gallery as `database: fused` does.

    Departures: every step is the exact minimiser of this objective, and there are 25 rounds by
    default. The authors' two versions of their code weight some terms differently.

    Cost: time and memory grow linearly with n.

    Ding, Guo and Zhou, "Collective matrix factorization hashing for multimodal data", CVPR 2014.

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

    database: AnyDatabase = database_parameter(authors="fused")
    balance: Balance = balance_parameter()
    mu: Positive = mu_parameter(100.0, (1.0, 10.0, 100.0))
    gamma: Positive = gamma_parameter(0.01, (0.01, 0.1, 1.0, 10.0))
    max_iter: Iterations = parameter(25, "number of rounds", sweep=(5, 10, 25, 50, 100))
    seed: Seed = seed_parameter("the starting point")

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_, "round")

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        problem = Factorisation(data.views, self.balance, self.mu, self.gamma)
        between = cross_on_axes(*data.views)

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
        self.projections_ = problem.on_features(solution.projections)
        self.fusion_ = fusion
        self.training_codes_ = as_codes([codes, codes])
        self.history_ = solution.history
        return [centred(view) for view in data.views]


@estimator
class LCMFH(HashingMethod):
    """Label-consistent matrix factorisation hashing derives both views' factors from the labels.

    It minimises the objective of `cmfh`, with the items' latent factors V restricted to

        V = ŶZ.

    Here Ŷ is Y with each labelled item's vector scaled to unit length, and Z is a learnt matrix. An
    item with centred features x in view v has the code sgn(xPᵥ), where Pᵥ is the view's learnt
    projection. The learnt codes are the signs of the centred V, so there is one for each label set.
    The authors encode the gallery as `database: learnt` does.

    Departures: it runs all `max_iter` rounds, 20 by default, with no early stop. It centres queries
    on the training mean, whereas the authors' code uses the queries' own mean.

    Cost: time and memory grow linearly with n.

    Wang, Gao, Wang and He, "Label consistent matrix factorization hashing for large-scale
    cross-modal similarity search", IEEE TPAMI 2019.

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

    database: Literal["view", "learnt"] = database_parameter(authors="learnt")
    balance: Balance = balance_parameter()
    mu: Positive = mu_parameter(10.0, (0.1, 1.0, 10.0))
    gamma: Positive = gamma_parameter(1e-3, (1e-3, 0.1, 1.0, 10.0))
    max_iter: Iterations = parameter(20, "number of rounds", sweep=(2, 5, 10, 20, 50))
    seed: Seed = seed_parameter("the starting point")

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_, "round")

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        require_varied_labels(data)
        problem = Factorisation(data.views, self.balance, self.mu, self.gamma)
        labels = unit_labels(data.labels)
        label_gram, label_crosses = labels.T @ labels, problem.crosses_with(labels)
        on_labels = [solve_symmetric(label_gram, cross.T) for cross in label_crosses]

        def label_map(fusion: list[Matrix]) -> Matrix:
            """Return the Z for which ŶZ is nearest to Σ XᵥFᵥ."""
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
        self.projections_ = problem.on_features(solution.projections)
        self.training_codes_ = as_codes([codes, codes])
        self.history_ = solution.history
        return [centred(view) for view in data.views]


@dataclass(frozen=True)
class Latent:
    """The shared factor V, known by VᵀV and each XᵥᵀV."""

    gram: Matrix
    crosses: Sequence[Matrix]


@dataclass(frozen=True)
class Factors:
    """The solution of a `Factorisation`, on the views' principal axes.

    Attributes:
        projections: Each Pᵥ.
        fusion: Each Fᵥ, for which the best free V is Σ XᵥFᵥ.
        history: The objective after each round.
    """

    projections: list[Matrix]
    fusion: list[Matrix]
    history: Vector


class Factorisation:
    """Collective matrix factorisation, by alternating least squares on moments alone.

    It minimises Σ λᵥ‖Xᵥ − VUᵥ‖² + μ Σ ‖V − XᵥPᵥ‖² + γ(Σ‖Uᵥ‖² + Σ‖Pᵥ‖² + ‖V‖²). The steps need only
    VᵀV and XᵥᵀV, so a round's cost does not depend on the number of rows. Each Xᵥ is taken on its
    principal axes, where XᵥᵀXᵥ is diagonal.
    """

    def __init__(self, views: Sequence[View], balance: float, mu: float, gamma: float) -> None:
        self.views = views
        self.variances = [principal_axes(view)[0] for view in views]
        self.axes = [principal_axes(view)[1] for view in views]
        self.weights, self.mu, self.gamma = (balance, 1 - balance), mu, gamma

    def crosses_with(self, matrix: Matrix) -> list[Matrix]:
        """Return XᵥᵀM for each view, where M has a row for each training item."""
        other = View(matrix)
        pairs = zip(self.views, self.axes, strict=True)
        return [axes.T @ scatter(view, other) for view, axes in pairs]

    def on_features(self, matrices: Sequence[Matrix]) -> list[Matrix]:
        """Return each view's weights on its own features, from those on its principal axes."""
        return [axes @ matrix for axes, matrix in zip(self.axes, matrices, strict=True)]

    def solve(
        self,
        latent: Latent,
        latent_of: Callable[[list[Matrix]], Latent],
        random: np.random.Generator,
        rounds: int,
    ) -> Factors:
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
        return Factors(projections, fusion, np.array(history))

    def _bases(self, latent: Latent) -> list[Matrix]:
        """Return each Uᵥ = (VᵀV + γ/λᵥ I)⁻¹VᵀXᵥ."""
        return [
            ridge_from_moments(latent.gram, cross.T, self.gamma / weight)
            for cross, weight in zip(latent.crosses, self.weights, strict=True)
        ]

    def _fusion(self, bases: list[Matrix], projections: list[Matrix]) -> list[Matrix]:
        """Return each Fᵥ = (λᵥUᵥᵀ + μPᵥ) [Σ λᵥUᵥUᵥᵀ + (2μ + γ)I]⁻¹."""
        weighted = [weight * basis for weight, basis in zip(self.weights, bases, strict=True)]
        gram = weighted[0] @ bases[0].T + weighted[1] @ bases[1].T
        return [
            ridge_from_moments(gram, basis + self.mu * projection.T, 2 * self.mu + self.gamma).T
            for basis, projection in zip(weighted, projections, strict=True)
        ]

    def _projections(self, latent: Latent) -> list[Matrix]:
        """Return each Pᵥ = (XᵥᵀXᵥ + γ/μ I)⁻¹XᵥᵀV."""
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
