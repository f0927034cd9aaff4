"""The SCSL estimator: its parameters, and which solver they call for."""

from typing import Any, Literal

import numpy as np

from scsl_cli.common.settings import Count, Iterations, NonNegative, Positive, Seed
from scsl_cli.methods.base import Diagnostics
from scsl_cli.methods.parameters import (
    chosen_parameter,
    estimator,
    parameter,
    ridge_parameter,
    seed_parameter,
)
from scsl_cli.methods.scsl.solvers import (
    IterationSettings,
    LabelSpace,
    Solution,
    printed_system,
    repaired_system,
    solve_alternating,
    solve_as_printed,
    solve_directly,
)
from scsl_cli.methods.subspace.base import DEFAULT_DIM, ClassicalMethod
from scsl_cli.numerics.steps import Affine
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.numerics.view import View

ALPHAS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4)


@estimator
class SCSL(ClassicalMethod):
    """Semantic-consistent subspace learning maps every view close to one projection of the labels.

    It takes any number of views. It finds a projection Wᵥ of each view v, its factors Pᵥ and Qᵥ,
    and a projection U of the labels that minimise

        Σᵥ (‖XᵥWᵥ − YU‖² − a tr(WᵥᵀXᵥᵀYCYᵀXᵥWᵥ) + γ‖Wᵥ − PᵥQᵥ‖² + ρᵥ‖Wᵥ‖²)

    subject to PᵥᵀPᵥ = I and UᵀYᵀYU = I. Y is centred here. The second term is the Hilbert-Schmidt
    independence criterion (HSIC), which rewards embeddings that depend on the labels. C holds the
    correlations between the labels, scaled so that a minimum exists. The weight a is
    `alpha` / (1 + `alpha`), γ is `gamma`, and ρᵥ is `ridge` times the mean eigenvalue of XᵥᵀXᵥ.
    `transform` returns an items × `dim` array for each view.

    Departures: this is a repaired form of the paper's objective. The constraint on U, the scaling
    of the HSIC term and the ridge are changes, so `alpha` is not on the paper's scale.
    `solver: paper` runs the algorithm as it is printed, without them and without centring.

    Cost: time nd² + d³ and memory d². In a view with more features than items, n and d change
    places and the memory is nd. For a wide sparse view, the time is c × its non-zero values × the
    solver's steps, and the memory is those values plus dc.

    M. Xu, Z. Zhu and Y. Zhao, "Towards learning a semantic-consistent subspace for cross-modal
    retrieval", Multimedia Tools and Applications, doi:10.1007/s11042-018-6578-0.

    Attributes:
        history_: The objective at the initial point, where W is 0, and after each iteration.
        label_weights_: U, labels × `dim`.
        label_correlation_: C, labels × labels.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import SCSL
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = SCSL(dim=3).fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "scsl"
    title = "SCSL"
    reference = "Xu, Zhu and Zhao, Towards Learning a Semantic-Consistent Subspace"
    cites = ("xu2018towards",)
    two_views_only = False

    alpha: NonNegative = chosen_parameter(
        1.0,
        "weight of the HSIC term, which rewards dependence on the labels; not on the paper's scale",
        ALPHAS,
    )
    gamma: Positive = parameter(
        100.0,
        "ties each projection W to its factors PQ, if embedding_dim is below dim",
        sweep=ALPHAS[2:],
    )
    ridge: NonNegative = ridge_parameter(1.0)
    dim: Count = parameter(DEFAULT_DIM, "dimensions of the shared space", sweep=(2, 5, 10, 15, 20))
    embedding_dim: Count | None = parameter(
        None, "rank of each projection's factors P and Q; by default dim", sweep=(2, 5, 10, 15, 20)
    )
    solver: Literal["direct", "alternating", "paper"] = parameter(
        "direct",
        "direct is the closed form, alternating iterates, and paper is the algorithm as printed",
    )
    max_iter: Iterations | None = parameter(
        None,
        "most iterations; by default 1000, or 50 for the paper solver",
        sweep=(1, 5, 20, 50, 200),
    )
    tol: NonNegative = parameter(
        1e-10, "relative fall of the objective that ends the iteration", sweep=(1e-4, 1e-7, 1e-10)
    )
    seed: Seed = seed_parameter("the starting point of the iteration")

    @property
    def nature(self) -> str:  # type: ignore[override]
        if self.solver == "paper":
            return "run by the published algorithm, as it is printed"
        return (
            "solved in a repaired form: the projected labels are constrained to be orthonormal, "
            "the HSIC term is rescaled to bound the objective, so that alpha is not on the "
            "paper's scale, and a ridge is added"
        )

    def learn(self, data: TrainingSet) -> list[View]:
        space = data.shared("label space", (), lambda: LabelSpace.from_training_set(data))
        if self.solver == "paper":
            solution = self._solve_printed(data, space)
        else:
            solution = self._solve_repaired(data, space)
        if solution.warning:
            self.notes_.append(solution.warning)
        self.label_correlation_ = space.correlation
        self.label_rank_ = np.array(space.rank)
        self.label_weights_ = solution.label_weights
        self.history_ = np.array(solution.history)

        pairs = zip(data.views, solution.weights, strict=True)
        if self.solver == "paper":  # which does not centre
            return [view.then(Affine(np.zeros(view.width), weights)) for view, weights in pairs]
        return [view.project(weights) for view, weights in pairs]

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(
            self.history_, "iteration", 0, self._iterative_params(), self.label_correlation_
        )

    def _iterative_params(self) -> dict[str, Any]:
        """Return the parameters under which the solver takes several steps, if these do not.

        That takes the alternating solver, and a `dim` below the rank of the labels. At that rank
        every U is as good as any other, and one step is all.
        """
        if self.solver == "paper":
            return {}
        dim, rank = self.label_weights_.shape[1], int(self.label_rank_)
        if rank == 1:
            return {}
        values: dict[str, Any] = {}
        if dim >= rank:
            dim = rank // 2
            values["dim"] = dim
        if self._has_closed_form(dim):
            values["solver"] = "alternating"
        return values

    def idle_parameters(self) -> dict[str, str]:
        idle = {}
        if self._active_gamma(self.dim) is None:
            idle["gamma"] = "embedding_dim is not below dim"
        if self._has_closed_form(self.dim):
            idle |= dict.fromkeys(("max_iter", "tol", "seed"), "the solver is direct")
        if self.solver == "paper":
            idle |= dict.fromkeys(("ridge", "tol"), "the solver is paper")
        return idle

    def _solve_repaired(self, data: TrainingSet, space: LabelSpace) -> Solution:
        """Solve the problem of the class's docstring, directly or by alternating."""
        dim = self._capped("dim", self.dim, space.rank)
        hsic = self.alpha / (1 + self.alpha) * space.bounded
        gamma = self._active_gamma(dim)
        systems = [
            repaired_system(view, data.label_view, hsic, self.ridge, gamma) for view in data.views
        ]
        if self._has_closed_form(dim):
            return solve_directly(systems, space.basis, dim)
        if self.solver == "direct":
            self.notes_.append("embedding_dim is below dim, which takes the alternating solver")
            self.effective_params_["solver"] = "alternating"
        start = np.random.default_rng(self.seed).standard_normal((space.rank, dim))
        iteration = self._iteration(dim, default_max_iter=1000)
        return solve_alternating(systems, space.basis, start, iteration)

    def _solve_printed(self, data: TrainingSet, space: LabelSpace) -> Solution:
        """Run the paper's Algorithm 1 as it is printed."""
        labels = float_labels(data.labels)
        dim = self._capped("dim", self.dim, labels.shape[1])
        hsic = self.alpha * space.correlation
        gamma = self._active_gamma(dim)
        systems = [printed_system(view, data.label_view, hsic, gamma) for view in data.views]
        start = np.random.default_rng(self.seed).standard_normal((labels.shape[1], dim))
        iteration = self._iteration(dim, default_max_iter=50)
        return solve_as_printed(systems, labels.T @ labels, start, iteration)

    def _has_closed_form(self, dim: int) -> bool:
        return self.solver == "direct" and self._active_gamma(dim) is None

    def _embedding_dim(self, dim: int) -> int:
        return dim if self.embedding_dim is None else min(self.embedding_dim, dim)

    def _active_gamma(self, dim: int) -> float | None:
        """Return gamma, or None when P is wide enough for PQ to equal W, which makes its term 0."""
        return self.gamma if self._embedding_dim(dim) < dim else None

    def _iteration(self, dim: int, default_max_iter: int) -> IterationSettings:
        max_iter = default_max_iter if self.max_iter is None else self.max_iter
        return IterationSettings(self._embedding_dim(dim), max_iter, self.tol)
