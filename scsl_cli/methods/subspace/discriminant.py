"""Discriminant analysis across views: GMLDA, GMMFA, MvDA and CDFE.

Each maximises the spread of different classes over that of one class, as a generalised
eigenproblem. GMLDA and MvDA are made for single labels, so they take a *copy* of an item for each
label that it carries.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import linalg

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import Count, NonNegative
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter, ridge_parameter
from scsl_cli.methods.subspace.base import (
    RECONSTRUCTED,
    SubspaceMethod,
    neighbors_parameter,
    project_stacked,
    unwhitened,
)
from scsl_cli.numerics.graphs import laplacian_form, margin_graphs, smoothness_form
from scsl_cli.numerics.label_pairs import shared_label_pairs
from scsl_cli.numerics.linalg import (
    RANK_TOLERANCE,
    Whitening,
    leading_eigenpairs,
    product_eigenpairs,
    ridged,
    solve_symmetric,
    square_root,
)
from scsl_cli.numerics.moments import (
    require_joint_scatter,
    require_scatters,
    scatter,
    weighted_scatters,
)
from scsl_cli.numerics.span import in_span, ridge_in_span, spanned
from scsl_cli.numerics.steps import Affine
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

GMA_RIDGES = (1e-4, 1e-2, 1.0, 10.0, 100.0)
MANY_ITEMS = 10_000  # past this, 500 neighbours an item would fill the memory


class WhitenedScatters(NamedTuple):
    """Each view's whitening under its constraint, and the blocks G and C after those."""

    whitenings: Sequence[Whitening]
    spread: Sequence[Matrix]
    cross: Matrix


@dataclass(frozen=True, eq=False)
class Scatters:
    """The blocks of GMA's problem.

    Attributes:
        spread: For each view, a factor G of its block A = GGᵀ.
        compactness: Each view's B.
        cross: C.
    """

    spread: Sequence[Matrix]
    compactness: Sequence[Matrix]
    cross: Matrix
    _whitened: dict[tuple[float, ...], WhitenedScatters] = field(default_factory=dict)

    def whitened(self, ridges: tuple[float, ...]) -> WhitenedScatters:
        """Return the problem in which the ridged constraint is the identity. It serves every α."""
        if ridges not in self._whitened:
            if len(self._whitened) == len(GMA_RIDGES):
                self._whitened.popitem()
            first, second = map(_usable, self.compactness, self.spread)
            gamma = np.trace(first) / np.trace(second)
            blocks = ridged(first, ridges[0]), gamma * ridged(second, ridges[1])
            a, b = whitenings = list(map(Whitening.from_scatter, blocks))
            spread = a.of_rows(self.spread[0]), b.of_rows(self.spread[1])
            self._whitened[ridges] = WhitenedScatters(whitenings, spread, a.between(self.cross, b))
        return self._whitened[ridges]


@estimator
class GMA(SubspaceMethod):
    """Generalised multiview analysis (Sharma et al., CVPR 2012), the frame of GMLDA and GMMFA.

    Maximises uᵀ[A_a, αC; αCᵀ, μA_b]u subject to u_aᵀB_a u_a + γ u_bᵀB_b u_b = 1, with
    γ = tr B_a / tr B_b. A subclass says what A, B and C are.
    """

    alpha: NonNegative = chosen_parameter(
        100.0, "weight of the cross-view term", (0.1, 1.0, 10.0, 100.0), start=1.0
    )
    mu: NonNegative = parameter(1.0, "weight of the second view's term", sweep=(0.1, 1.0, 10.0))
    ridge: NonNegative = ridge_parameter(1e-4, GMA_RIDGES)

    def scatters(self, data: TrainingSet) -> Scatters:
        """Return the blocks A, B and C, for the views `in_span`."""
        raise NotImplementedError

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        spans = spanned(data).views
        require_joint_scatter(spans, count=2)
        ridges = tuple(ridge_in_span(self.ridge, view) for view in data.views)
        whitenings, (factor_a, factor_b), cross = self.scatters(data).whitened(ridges)

        def times(stacked: Matrix) -> Matrix:
            a, b = stacked[: len(cross)], stacked[len(cross) :]
            of_a = factor_a @ (factor_a.T @ a) + self.alpha * (cross @ b)
            of_b = self.mu * (factor_b @ (factor_b.T @ b)) + self.alpha * (cross.T @ a)
            return np.concatenate([of_a, of_b])

        size = sum(cross.shape)
        _, stacked = product_eigenpairs(size, times, count, lambda: times(np.eye(size)))
        return project_stacked(spans, unwhitened(stacked, whitenings))


@estimator
class GMLDA(GMA):
    """Generalised multiview linear discriminant analysis separates the classes in two views.

    Each direction has a part u_a for the first view and a part u_b for the second. It maximises

        u_aᵀA_a u_a + μ u_bᵀA_b u_b + 2α u_aᵀX_aᵀX_b u_b
        subject to   u_aᵀB_a u_a + γ u_bᵀB_b u_b = 1.

    Aᵥ is the between-class scatter of view v, and Bᵥ is its within-class scatter. α is `alpha`, μ
    is `mu`, and γ is tr B_a / tr B_b. `ridge` is applied to each Bᵥ. `transform` returns an
    items × `dim` array for each view.

    Departures: the method was made for items with one label. Here an item counts once for each
    label that it carries.

    Cost: time nd² + d³ and memory d².

    A. Sharma, A. Kumar, H. Daumé III and D. W. Jacobs, "Generalized multiview analysis: a
    discriminative latent space", IEEE Conference on Computer Vision and Pattern Recognition, 2012.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import GMLDA
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = GMLDA(dim=3).fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "gmlda"
    title = "GMLDA"
    reference = "Sharma et al., CVPR 2012"
    cites: ClassVar[tuple[str, ...]] = ("sharma2012generalized",)

    def scatters(self, data: TrainingSet) -> Scatters:
        return data.shared("class scatters", (), lambda: _class_scatters(spanned(data)))

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        return [centred_on_copies(data, view) for view in super().directions(data, count)]


@estimator
class GMMFA(GMA):
    """Generalised multiview marginal Fisher analysis widens the margins between classes.

    Each direction has a part u_a for the first view and a part u_b for the second. It maximises

        u_aᵀA_a u_a + μ u_bᵀA_b u_b + 2α u_aᵀX_aᵀX_b u_b
        subject to   u_aᵀB_a u_a + γ u_bᵀB_b u_b = 1.

    For view v, uᵥᵀAᵥuᵥ sums the squared distances along the edges of a penalty graph, which joins
    close items that share no label. Bᵥ does the same for an intrinsic graph, which joins close
    items that share one. α is `alpha`, μ is `mu`, and γ is tr B_a / tr B_b. `ridge` is applied to
    each Bᵥ. `transform` returns an items × `dim` array for each view.

    Departures: `pairs` counts the penalty graph's pairs for each class, as the paper describes,
    whereas the authors' code counts them over all classes. Two items count as one class if they
    share a label.

    Cost: time n²d for the neighbour graphs, plus nd² + d³, and memory d² + n(d + `neighbors`).

    A. Sharma, A. Kumar, H. Daumé III and D. W. Jacobs, "Generalized multiview analysis: a
    discriminative latent space", IEEE Conference on Computer Vision and Pattern Recognition, 2012.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import GMMFA
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = GMMFA(dim=3, neighbors=5).fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "gmmfa"
    title = "GMMFA"
    reference = "Sharma et al., CVPR 2012"
    cites: ClassVar[tuple[str, ...]] = ("sharma2012generalized",)

    neighbors: Count | None = parameter(
        None,
        f"same-class neighbours of an item; by default 500, or 50 past {MANY_ITEMS:,} items",
        sweep=(5, 50, 500),
    )
    pairs: Count = parameter(
        2200,
        "closest pairs with another class that are pushed apart, for each label",
        sweep=(20, 400, 2200),
    )

    def scatters(self, data: TrainingSet) -> Scatters:
        neighbors = self._neighbor_count(data.size)

        def compute() -> Scatters:
            intrinsic, penalty = [], []
            for view in data.views:
                inside, across = margin_graphs(view, data.labels, neighbors, self.pairs)
                intrinsic.append(laplacian_form(in_span(view), inside))
                penalty.append(square_root(laplacian_form(in_span(view), across)))
            return Scatters(penalty, intrinsic, scatter(*spanned(data).views))

        return data.shared("margins", (neighbors, self.pairs), compute)

    def _neighbor_count(self, size: int) -> int:
        if self.neighbors is not None:
            return self.neighbors
        return 500 if size <= MANY_ITEMS else 50


@estimator
class MvDA(SubspaceMethod):
    """Multi-view discriminant analysis separates the classes in one space shared by all views.

    It takes any number of views. It pools the projections of all views, and maximises their
    between-class scatter divided by their within-class scatter, to which `ridge` is applied.
    `transform` returns an items × `dim` array for each view, and `dim` is capped below the number
    of labels.

    Departures: each view has its own ridge. An item counts once for each label that it carries.
    There is no view-consistency term.

    Cost: time nd² + d³ and memory d².

    M. Kan, S. Shan, H. Zhang, S. Lao and X. Chen, "Multi-view discriminant analysis",
    IEEE Transactions on Pattern Analysis and Machine Intelligence 38(1), 2016.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import MvDA
        >>> views = np.random.default_rng(0).normal(size=(3, 60, 8))
        >>> [rows.shape for rows in MvDA(dim=3).fit_transform(views, np.arange(60) % 4)]
        [(60, 3), (60, 3), (60, 3)]
    """

    name = "mvda"
    title = "MvDA"
    reference = "Kan et al., TPAMI 2016"
    cites = ("kan2016multiview",)
    two_views_only = False

    ridge: NonNegative = ridge_parameter(1.0)

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        # The between-class scatter is GGᵀ and the within-class one T - GGᵀ, with T block-diagonal.
        # So the directions are T⁻¹Gv, for the eigenvectors v of the small matrix GᵀT⁻¹G.
        spans = spanned(data).views
        totals = data.shared(
            "scatter of copies", (), lambda: [scatter_of_copies(data, v, v) for v in spans]
        )
        pooling = np.sqrt(len(data.views))
        factors = [between_class_factor(data, view) / pooling for view in spans]
        solved = [
            solve_symmetric(ridged(total, ridge_in_span(self.ridge, view)), factor)
            for view, total, factor in zip(data.views, totals, factors, strict=True)
        ]
        between_shares, mixing = leading_eigenpairs(np.vstack(factors).T @ np.vstack(solved), count)
        within_scatters = between_shares * np.maximum(1 - between_shares, RANK_TOLERANCE)
        mixing = mixing * np.sqrt(data.size / within_scatters)
        return [
            centred_on_copies(data, view.project(weights @ mixing))
            for view, weights in zip(spans, solved, strict=True)
        ]


@estimator
class CDFE(SubspaceMethod):
    """Common discriminant feature extraction draws each class together across two views.

    It finds a projection of each view that maximises

        D_different / (D_same + β S).

    D_different is the mean squared distance of cross-view pairs that share no label, and D_same is
    that of pairs that share one. S measures local smoothness: it is a weighted mean of the squared
    distances between nearest neighbours within each view. β is `beta`, and `ridge` is applied to
    the denominator. `transform` returns an items × `dim` array for each view.

    Departures: this is a reconstruction, and is not confirmed against the authors' code. The
    objective is written as a ratio, and solved as one generalised eigenproblem. Two items count as
    one class if they share a label.

    Cost: time n²d for the neighbour graphs, plus nd² + d³, and memory d² + n(d + `neighbors`). At
    `beta: 0` it builds no neighbour graph.

    D. Lin and X. Tang, "Inter-modality face recognition", European Conference on Computer Vision,
    2006.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import CDFE
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = CDFE(dim=3).fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "cdfe"
    title = "CDFE"
    reference = "Lin and Tang, ECCV 2006"
    cites: ClassVar[tuple[str, ...]] = ("lin2006intermodality",)
    nature = RECONSTRUCTED

    beta: NonNegative = chosen_parameter(
        0.1, "weight of keeping each view's neighbours close", (0.0, 0.1, 1.0, 10.0)
    )
    ridge: NonNegative = ridge_parameter(1e-3, (1e-3, 0.1, 1.0, 10.0))
    neighbors: Count = neighbors_parameter()

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        spans = spanned(data)
        require_joint_scatter(spans.views, count=2)
        within, between = mean_distance_forms(spans)
        if self.beta:
            edge_count = data.size * min(self.neighbors, data.size - 1)
            weight = 2 * self.beta / edge_count
            within = within + weight * smoothness_form(data, self.neighbors)
        constraint = ridged(within, ridge_in_span(self.ridge, *data.views))
        _, weights = leading_eigenpairs(between, count, constraint)
        return project_stacked(spans.views, weights)

    def idle_parameters(self) -> dict[str, str]:
        return {} if self.beta else {"neighbors": "beta is 0"}


def _usable(compactness: Matrix, spread: Matrix) -> Matrix:
    """Return B, or the identity if B is 0, as it is for a view that is constant in each class."""
    if np.trace(compactness) > RANK_TOLERANCE * np.vdot(spread, spread):
        return compactness
    return np.eye(len(compactness))


def _class_scatters(data: TrainingSet) -> Scatters:
    """Return each view's between-class factor and within-class scatter, and the cross product."""
    between, within = [], []
    for view in data.views:
        factor = between_class_factor(data, view)
        between.append(factor)
        within.append(scatter_of_copies(data, view, view) - factor @ factor.T)
    return Scatters(between, within, scatter_of_copies(data, *data.views))


def mean_distance_forms(data: TrainingSet) -> tuple[Matrix, Matrix]:
    """Return the mean `distance_form` of cross-view pairs that share a label, and of the rest."""
    sharing = shared_label_pairs(data)
    others = data.size**2 - sharing.total
    if not others:
        raise InputError("cdfe needs items that share no label, and here every pair shares one.")
    everything = data.size * linalg.block_diag(*(scatter(view) for view in data.views))
    within = sharing.distance_form()
    return within / sharing.total, (everything - within) / others


def scatter_of_copies(data: TrainingSet, a: View, b: View) -> Matrix:
    """Return the cross product of two views over all copies, about the copies' mean."""
    copies = data.labels.sum(axis=1, dtype=float)
    if (copies == 1).all():
        return scatter(a, b)
    require_scatters([(a, b)])
    correction = copies.sum() * np.outer(_drift(data, a), _drift(data, b))
    return weighted_scatters([(a, b)], copies)[0] - correction


def between_class_factor(data: TrainingSet, view: View) -> Matrix:
    """Return G, for which GGᵀ is the between-class scatter: √nₗ (meanₗ - mean) for each label."""
    sizes = data.labels.sum(axis=0, dtype=float)
    present = sizes > 0
    class_means = scatter(view, data.label_view)[:, present] / sizes[present]
    return (class_means - _drift(data, view)[:, None]) * np.sqrt(sizes[present])


def centred_on_copies(data: TrainingSet, projected: View) -> View:
    """Move a view that is centred on its plain mean to the mean of the copies."""
    return projected.then(Affine(_drift(data, projected), np.ones(projected.width)))


def _drift(data: TrainingSet, view: View) -> Vector:
    """Return the copies' mean, less the plain mean."""
    return scatter(view, data.label_view).sum(axis=1) / data.labels.sum(dtype=float)
