"""Label-consistent matrix factorisation hashing."""

from typing import Literal

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.settings import Iterations, Positive, Seed
from scsl_cli.methods.base import Diagnostics
from scsl_cli.methods.hashing.base import Hashing, HashingMethod, database_parameter
from scsl_cli.methods.hashing.factorisation import Balance, Factorisation, Latent
from scsl_cli.methods.hashing.fitting import (
    centred,
    require_room,
    require_varied_labels,
    unit_labels,
)
from scsl_cli.methods.parameters import estimator, parameter, seed_parameter
from scsl_cli.numerics.linalg import solve_symmetric
from scsl_cli.numerics.training import TrainingSet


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
