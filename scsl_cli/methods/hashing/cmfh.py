"""Collective matrix factorisation hashing."""

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.settings import Iterations, Positive, Seed
from scsl_cli.methods.base import Diagnostics
from scsl_cli.methods.hashing.base import Hashing, HashingMethod
from scsl_cli.methods.hashing.factorisation import Balance, Factorisation, Latent
from scsl_cli.methods.hashing.fitting import centred, require_room
from scsl_cli.methods.parameters import estimator, parameter, seed_parameter
from scsl_cli.numerics.moments import scatter
from scsl_cli.numerics.training import TrainingSet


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
