"""Self-paced cross-modal subspace matching, reconstructed from its objective."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector
from scsl_cli.common.settings import Count, Iterations, NonNegative, Positive, Seed
from scsl_cli.methods.base import Diagnostics
from scsl_cli.methods.held_out import NARROW, ON_A_SAMPLE
from scsl_cli.methods.parameters import (
    chosen_parameter,
    estimator,
    parameter,
    penalty_parameter,
    seed_parameter,
)
from scsl_cli.methods.subspace.base import (
    RECONSTRUCTED,
    ClassicalMethod,
    neighbors_parameter,
    project_stacked,
)
from scsl_cli.methods.subspace.clustered import cluster_count, clusters_parameter, k_means
from scsl_cli.numerics.graphs import smoothness_form
from scsl_cli.numerics.linalg import solve_symmetric
from scsl_cli.numerics.moments import require_joint_scatter, weighted_scatters
from scsl_cli.numerics.span import spanned
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

FEWEST_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class SelfPacedProblem:
    """SCSM's objective, and the exact minimiser of each block of its variables.

    The objective is Σᵢ vᵢ (lossᵢ - pace) + alpha Σ ‖f_ai - f_bj‖² over pairs in one group +
    tr(UᵀRU). `views` are centred and in memory. R, the `regulariser`, holds the ridge and the
    graphs.
    """

    views: list[View]
    group_count: int
    alpha: float
    regulariser: Matrix

    def embed(self, weights: Matrix) -> list[Matrix]:
        parts = np.split(weights, [self.views[0].width])
        return [view[:] @ part for view, part in zip(self.views, parts, strict=True)]

    def losses(self, embeddings: list[Matrix], groups: Indices) -> Vector:
        """Return each item's squared distance from its group's one-hot target, over both views."""
        targets = np.eye(self.group_count)[groups]
        return np.sum([((rows - targets) ** 2).sum(axis=1) for rows in embeddings], axis=0)

    def objective(self, weights: Matrix, groups: Indices, selected: Array, pace: float) -> float:
        a, b = self.embed(weights)
        members = np.eye(self.group_count)[groups]
        degrees = np.bincount(groups)[groups]
        squares = degrees @ (a**2 + b**2).sum(axis=1)
        pair_distances = squares - 2 * np.vdot(members.T @ a, members.T @ b)
        fit = selected @ (self.losses([a, b], groups) - pace)
        penalty = np.vdot(weights, self.regulariser @ weights)
        return float(fit + self.alpha * pair_distances + penalty)

    def best_weights(self, groups: Indices, selected: Array) -> Matrix:
        """Return the stacked U that minimises the objective for these groups and selected items."""
        members = np.eye(self.group_count)[groups]
        emphasis = selected + self.alpha * np.bincount(groups)[groups]
        first, second = (weighted_scatters([(view, view)], emphasis)[0] for view in self.views)
        sums_a, sums_b = (view[:].T @ members for view in self.views)
        coupling = -self.alpha * sums_a @ sums_b.T
        system = np.block([[first, coupling], [coupling.T, second]]) + self.regulariser
        selected_members = members * selected[:, None]
        targets = np.vstack([view[:].T @ selected_members for view in self.views])
        return solve_symmetric(system, targets)

    def better_groups(self, embeddings: list[Matrix], groups: Indices, selected: Array) -> Indices:
        """Return the groups after one sweep of coordinate descent over the items."""
        from scsl_cli.methods.subspace.regrouping import regroup

        a, b = embeddings
        return regroup(a, b, groups.astype(np.int64), selected.astype(float), self.alpha)


@estimator
class SCSM(ClassicalMethod):
    """Self-paced cross-modal subspace matching learns groups in place of labels, easy items first.

    It finds a projection of each view, U_a and U_b, a one-hot group yᵢ for each item i, and a
    weight vᵢ of 0 or 1 that says whether the item is taken in. They minimise

        Σᵢ vᵢ (‖x_aiU_a − yᵢ‖² + ‖x_biU_b − yᵢ‖² − pace) + αΦ + β(‖U_a‖² + ‖U_b‖²).

    x_ai and x_bi are the item's centred features. The pace is the largest error at which an item is
    taken in, and it grows by the factor `growth` each round. Φ sums the squared distances along the
    edges of a graph, which joins cross-view pairs in one group and, with weight `gamma`, nearest
    neighbours within each view. α is `alpha` divided by the mean group size, and β is `beta`.
    `transform` returns an items × `clusters` array for each view.

    Departures: this is a reconstruction from the authors' slides, and is not confirmed against
    their code. The reconstructed parts are the start (k-means clusters of the last view), the pace
    (which starts at the median error) and the scale of `alpha`. Each group keeps its easiest item,
    so that no group becomes empty. The recorded objective falls partly because the pace grows.

    Cost: time n²d for the neighbour graphs, then nd² + d³ for each round, and memory
    d² + n(d + `neighbors`). At `gamma: 0` it builds no neighbour graph.

    Liang et al., "Self-paced cross-modal subspace matching", ACM SIGIR, 2016.

    Attributes:
        history_: The objective after each round, at that round's pace.
        groups_: The group of each training item.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import SCSM
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = SCSM(clusters=4).fit([image, text])
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 4), (60, 4)]
    """

    name = "scsm"
    title = "SCSM"
    reference = "Liang et al., SIGIR 2016"
    cites = ("liang2016selfpaced",)
    nature = RECONSTRUCTED
    supervised = False
    effort = replace(ON_A_SAMPLE, thorough_up_to=NARROW)

    alpha: NonNegative = chosen_parameter(
        1.0, "weight of the graph, relative to the mean group size", (0.1, 1.0, 10.0)
    )
    beta: Positive = penalty_parameter(
        10.0, "weight of the projections' squared norms", (0.1, 10.0, 1000.0)
    )
    gamma: NonNegative = parameter(
        1.0, "weight of the graph's edges between neighbours in one view", sweep=(0.1, 1.0, 10.0)
    )
    clusters: Count | None = clusters_parameter()
    neighbors: Count = neighbors_parameter()
    growth: Annotated[Positive, Field(gt=1)] = parameter(
        1.1,
        "factor by which the largest accepted error grows each round",
        sweep=(1.05, 1.1, 1.3, 2.0),
    )
    max_iter: Iterations = parameter(30, "most rounds", sweep=(1, 5, 10, 30))
    seed: Seed = seed_parameter("k-means")

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_, "round, as the pace grows")

    def learn(self, data: TrainingSet) -> list[View]:
        problem = self._problem(data)
        groups = k_means(data, problem.group_count, self.seed)
        selected = np.ones(data.size, bool)
        weights = problem.best_weights(groups, selected)
        pace = float(np.median(problem.losses(problem.embed(weights), groups)))
        history: list[float] = []
        while len(history) < self.max_iter:
            embeddings = problem.embed(weights)
            previous_groups = groups
            groups = problem.better_groups(embeddings, groups, selected)
            selected = _easy_items(problem.losses(embeddings, groups), groups, pace)
            weights = problem.best_weights(groups, selected)
            history.append(problem.objective(weights, groups, selected, pace))
            pace *= self.growth
            has_settled = selected.all() and np.array_equal(groups, previous_groups)
            if has_settled and len(history) >= FEWEST_ROUNDS:
                break
        self.history_, self.groups_ = np.array(history), groups
        return project_stacked(spanned(data).views, weights)

    def _problem(self, data: TrainingSet) -> SelfPacedProblem:
        views = spanned(data).views
        require_joint_scatter(views, count=2)
        count = cluster_count(data, self.clusters)
        alpha = self.alpha * count / data.size
        regulariser = self.beta * np.eye(sum(view.width for view in views))
        if alpha and self.gamma:
            regulariser += alpha * self.gamma * smoothness_form(data, self.neighbors)
        return SelfPacedProblem([View(view.centred()) for view in views], count, alpha, regulariser)

    def idle_parameters(self) -> dict[str, str]:
        if not self.alpha:
            return dict.fromkeys(("gamma", "neighbors"), "alpha is 0")
        return {} if self.gamma else {"neighbors": "gamma is 0"}


def _easy_items(losses: Vector, groups: Indices, pace: float) -> Array:
    """Select the items within the pace, and each group's easiest, so that no target vanishes."""
    selected = losses <= pace
    by_loss = np.argsort(losses, kind="stable")
    _, first_of_each_group = np.unique(groups[by_loss], return_index=True)
    selected[by_loss[first_of_each_group]] = True
    return selected
