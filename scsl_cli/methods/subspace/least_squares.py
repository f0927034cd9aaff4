"""Least-squares regression onto the labels: plain, and with LCFS's and JFSSL's penalties.

Both of those select features by the ℓ2,1 norm, which they smooth and minimise by iteratively
reweighted least squares.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.common.settings import Count, Iterations, NonNegative
from scsl_cli.methods.parameters import (
    chosen_parameter,
    estimator,
    parameter,
    penalty_parameter,
    ridge_parameter,
)
from scsl_cli.methods.subspace.base import (
    ClassicalMethod,
    has_settled,
    neighbors_parameter,
    project_stacked,
    split_by_width,
)
from scsl_cli.numerics.graphs import smoothness_form
from scsl_cli.numerics.label_pairs import shared_label_pairs
from scsl_cli.numerics.linalg import solve_by_gradients, solve_symmetric
from scsl_cli.numerics.moments import joint_scatter, require_joint_scatter, scatter, sum_moments
from scsl_cli.numerics.regression import label_cross, ridge_shift, ridge_weights
from scsl_cli.numerics.span import penalty_in_span, spanned, weights_in_span
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

LCFS_SMOOTHING = 1e-7

JFSSL_SMOOTHING = 1e-8
JFSSL_TOLERANCE = 1e-5


@estimator
class Regression(ClassicalMethod):
    """Ridge regression predicts the labels linearly from each view, and compares the predictions.

    It takes any number of views. For each view v, it finds the weights Wᵥ that minimise

        ‖XᵥWᵥ − Y‖² + ρᵥ‖Wᵥ‖².

    Y is centred here, and ρᵥ is `ridge` times the mean eigenvalue of XᵥᵀXᵥ. `transform` returns an
    items × labels array for each view.

    Cost: time nd² + d³ and memory d². In a view with more features than items, n and d change
    places and the memory is nd. For a wide sparse view, the time is c × its non-zero values × the
    solver's steps, and the memory is those values plus dc.

    A. E. Hoerl and R. W. Kennard, "Ridge regression: biased estimation for nonorthogonal problems",
    Technometrics 12(1), 1970.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import Regression
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = Regression().fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 4), (60, 4)]
    """

    name = "regression"
    title = "Ridge regression"
    reference = "Hoerl and Kennard, 1970"
    cites = ("hoerl1970ridge",)
    two_views_only = False

    ridge: NonNegative = ridge_parameter(1.0)

    def learn(self, data: TrainingSet) -> list[View]:
        return [self._regress(view, data.label_view) for view in data.views]

    def _regress(self, view: View, labels: View) -> View:
        label_cross(view, labels)  # both moments in one pass over the rows
        return view.project(ridge_weights(view, labels, ridge_shift(view, self.ridge)))


@estimator
class LCFS(ClassicalMethod):
    """Learning coupled feature spaces regresses two views onto the labels and selects features.

    It finds a projection Uᵥ of each view v that minimises

        ½ Σᵥ ‖XᵥUᵥ − Y‖² + (λ₁/2) Σᵥ ‖Uᵥ‖₂,₁ + λ₂ ‖[X_aU_a, X_bU_b]‖ₜᵣ.

    λ₁ is `lambda1` and λ₂ is `lambda2`. The ℓ2,1 norm ‖·‖₂,₁ sums the lengths of each feature's
    weights, which drives those of unhelpful features to zero. The trace norm ‖·‖ₜᵣ sums the
    singular values of the two embeddings placed side by side, which couples them. `transform`
    returns an items × labels array for each view.

    Departures: the features are centred, and in the authors' code they are not. On Wiki's features
    as published, their code has a MAP of 0.232 from image to text and 0.214 from text to image,
    against 0.270 and 0.211 here.

    Cost: time nd², then d³ for each iteration, and memory d².

    K. Wang, R. He, W. Wang, L. Wang and T. Tan, "Learning coupled feature spaces for cross-modal
    matching", IEEE International Conference on Computer Vision, 2013.

    Attributes:
        history_: The objective after each iteration.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import LCFS
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = LCFS().fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 4), (60, 4)]
    """

    name = "lcfs"
    title = "LCFS"
    reference = "Wang et al., ICCV 2013"
    cites = ("wang2013learning",)

    lambda1: NonNegative = penalty_parameter(
        0.1,
        "weight of the ℓ2,1 norm, which selects features",
        (0.01, 0.1, 1.0, 10.0, 100.0),
        powers=(0.5,),
    )
    lambda2: NonNegative = chosen_parameter(
        1e-3, "weight of the trace norm, which couples the views", (1e-4, 1e-3, 1e-2, 1e-1)
    )
    max_iter: Iterations = parameter(5, "number of iterations", sweep=(1, 2, 5, 10, 20))

    def learn(self, data: TrainingSet) -> list[View]:
        spans = spanned(data).views
        require_joint_scatter(spans)
        sum_moments([*spans, data.label_view])
        joint = np.block(joint_scatter(spans))
        crosses = [scatter(view, data.label_view) for view in spans]
        label_squares = np.trace(scatter(data.label_view))

        weights: list[Matrix] = [np.eye(view.width, data.label_view.width) for view in data.views]
        solved = list(map(weights_in_span, data.views, weights))
        penalties: list[Vector] = [np.ones(view.width) for view in data.views]
        history = []
        for _ in range(self.max_iter):
            couplings = trace_norm_forms(joint, solved)
            for index, view in enumerate(data.views):
                coupled = scatter(spans[index]) + self.lambda2 * couplings[index]
                penalty, on_features = penalty_in_span(view, penalties[index])
                solved[index] = PenalisedSystem(coupled).solve(
                    [self.lambda1 * penalty], crosses[index], solved[index]
                )
                weights[index] = on_features(solved[index])
                penalties[index] = row_penalties(weights[index], LCFS_SMOOTHING)
            selection = self.lambda1 / 2 * row_lengths(np.vstack(weights), LCFS_SMOOTHING).sum()
            history.append(
                label_squares + selection + self._fit_and_coupling(joint, crosses, solved)
            )
        self.history_ = np.array(history)
        return [view.project(weight) for view, weight in zip(data.views, weights, strict=True)]

    def _fit_and_coupling(
        self, joint: Matrix, crosses: list[Matrix], weights: list[Matrix]
    ) -> float:
        """Return the objective, without the constant ‖Y‖² and the ℓ2,1 norm."""
        apart = linalg.block_diag(*weights)
        squares = np.maximum(np.linalg.eigvalsh(apart.T @ joint @ apart), 0)
        fit = squares.sum() / 2 - np.vdot(np.vstack(weights), np.vstack(crosses))
        return fit + self.lambda2 * np.sqrt(squares + LCFS_SMOOTHING).sum()


def trace_norm_forms(joint: Matrix, weights: list[Matrix]) -> list[Matrix]:
    """Return Xᵥᵀ(FFᵀ + εI)⁻½Xᵥ for each view, where F = [X_aU_a, X_bU_b], with no n × n matrix."""
    apart = linalg.block_diag(*weights)
    against = joint @ apart  # XᵀF
    squares, rotation = np.linalg.eigh(apart.T @ against)
    floor = np.sqrt(LCFS_SMOOTHING)
    roots = np.sqrt(np.maximum(squares, 0) + LCFS_SMOOTHING)
    # (1/root - 1/floor) / square, rearranged so that it holds as a square goes to 0.
    relief = against @ rotation / np.sqrt(floor * roots * (floor + roots))
    split = len(weights[0])
    parts = slice(split), slice(split, None)
    return [joint[part, part] / floor - relief[part] @ relief[part].T for part in parts]


@estimator
class JFSSL(ClassicalMethod):
    """Joint feature selection and subspace learning regresses onto the labels along a graph.

    It finds a projection Uᵥ of each of two views that minimises

        Σᵥ ‖XᵥUᵥ − Y‖² + λ₁ Σᵥ ‖Uᵥ‖₂,₁ + λ₂ tr(FᵀLF).

    `lambda1` sets λ₁ and `lambda2` sets λ₂. The ℓ2,1 norm ‖·‖₂,₁ sums the lengths of each feature's
    weights, which drives those of unhelpful features to zero. F stacks the two views' embeddings,
    and L is the Laplacian of a graph. The graph joins cross-view pairs that share a label and, with
    weight `beta`, nearest neighbours within each view. `transform` returns an items × labels array
    for each view.

    Departures: λ₂ is `lambda2` divided by the mean number of cross-view edges of an item, so that
    one grid serves any n. Two items count as one class if they share a label. The implementation is
    not confirmed against the authors' code.

    Cost: time n²d for the neighbour graphs, plus nd², then d³ for each iteration, and memory
    d² + n(d + `neighbors`). At `beta: 0` it builds no neighbour graph.

    K. Wang, R. He, L. Wang, W. Wang and T. Tan, "Joint feature selection and subspace learning for
    cross-modal retrieval", IEEE Transactions on Pattern Analysis and Machine Intelligence 38(10),
    2016.

    Attributes:
        history_: The objective after each iteration.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import JFSSL
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = JFSSL().fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 4), (60, 4)]
    """

    name = "jfssl"
    title = "JFSSL"
    reference = "Wang et al., TPAMI 2016"
    cites = ("wang2016joint",)

    lambda1: NonNegative = penalty_parameter(
        1.0,
        "weight of the ℓ2,1 norm, which selects features",
        (0.1, 1.0, 10.0, 100.0),
        powers=(0.5,),
    )
    lambda2: NonNegative = chosen_parameter(
        0.1,
        "weight of the graph, relative to an item's mean number of cross-view edges",
        (0.01, 0.1, 1.0, 10.0),
    )
    beta: NonNegative = parameter(
        1.0, "weight of the graph's edges between neighbours in one view", sweep=(0.1, 1.0, 10.0)
    )
    neighbors: Count = neighbors_parameter()
    max_iter: Iterations = parameter(20, "most iterations", sweep=(1, 5, 20, 50))

    def learn(self, data: TrainingSet) -> list[View]:
        spans = spanned(data).views
        require_joint_scatter(spans, count=2)
        cross = np.vstack([label_cross(view, data.label_view) for view in spans])
        quadratic = linalg.block_diag(*map(scatter, spans))
        if self.lambda2:
            key = self.beta, self.neighbors
            quadratic += self.lambda2 * data.shared("graph", key, lambda: self._graph_form(data))
        label_squares = 2 * np.trace(scatter(data.label_view))

        penalties: list[Vector] = [np.ones(view.width) for view in data.views]
        history: list[float] = []
        system, solved = PenalisedSystem(quadratic), np.zeros_like(cross)
        while len(history) < self.max_iter and not has_settled(history, JFSSL_TOLERANCE):
            forms, on_features = zip(*map(penalty_in_span, data.views, penalties), strict=True)
            solved = system.solve([self.lambda1 * form for form in forms], cross, solved)
            parts = split_by_width(solved, [view.width for view in spans])
            weights = [lift(part) for lift, part in zip(on_features, parts, strict=True)]
            penalties = [row_penalties(part, JFSSL_SMOOTHING) for part in weights]
            fit_and_graph = label_squares + np.vdot(solved, quadratic @ solved - 2 * cross)
            selection = self.lambda1 * row_lengths(np.vstack(weights), JFSSL_SMOOTHING).sum()
            history.append(fit_and_graph + selection)
        self.history_ = np.array(history)
        return project_stacked(data.views, np.vstack(weights))

    def _graph_form(self, data: TrainingSet) -> Matrix:
        """Return the matrix that `lambda2` weighs, for stacked weights in the views' spans."""
        pairs = shared_label_pairs(spanned(data))
        form = pairs.distance_form()
        if self.beta:
            form += self.beta * smoothness_form(data, self.neighbors)
        return form * data.size / pairs.total  # over an item's mean degree

    def idle_parameters(self) -> dict[str, str]:
        if not self.lambda2:
            return dict.fromkeys(("beta", "neighbors"), "lambda2 is 0")
        return {} if self.beta else {"neighbors": "beta is 0"}


class PenalisedSystem:
    """Solves (A + R)U = B for one penalty R after another, each from the last solution."""

    def __init__(self, quadratic: Matrix) -> None:
        self.quadratic, self.matrix = quadratic, quadratic.copy()
        self.tries_gradients = True

    def solve(self, penalties: Sequence[Matrix], right: Matrix, guess: Matrix) -> Matrix:
        """Return U, given the diagonal blocks of R as `penalty_in_span` has them."""
        start = 0
        for penalty in penalties:
            own = slice(start, start := start + len(penalty))
            if penalty.ndim == 1:
                np.fill_diagonal(self.matrix[own, own], self.quadratic.diagonal()[own] + penalty)
            else:
                self.matrix[own, own] = self.quadratic[own, own] + penalty
        found = solve_by_gradients(self.matrix, right, guess) if self.tries_gradients else None
        self.tries_gradients = found is not None
        return solve_symmetric(self.matrix, right) if found is None else found


def row_lengths(weights: Matrix, smoothing: float) -> Vector:
    """Return the smoothed length of each row. Their sum is the ℓ2,1 norm."""
    return np.sqrt(np.einsum("ij,ij->i", weights, weights) + smoothing)


def row_penalties(weights: Matrix, smoothing: float) -> Vector:
    """Return the diagonal R for which tr(UᵀRU), plus a constant, majorises the ℓ2,1 norm here."""
    return 1 / (2 * row_lengths(weights, smoothing))
