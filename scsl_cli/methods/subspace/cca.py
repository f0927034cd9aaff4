"""Linear canonical correlation analysis: of two views, of several, and with the labels as one."""

from itertools import combinations

import numpy as np

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.common.settings import NonNegative
from scsl_cli.methods.parameters import (
    RIDGES,
    chosen_parameter,
    estimator,
    parameter,
    ridge_parameter,
)
from scsl_cli.methods.subspace.base import (
    Power,
    SubspaceMethod,
    project_stacked,
    split_by_width,
    unwhitened,
)
from scsl_cli.numerics.canonical import (
    canonical_views,
    prepare_whitening,
    whitened_cross,
    whitening_weights,
)
from scsl_cli.numerics.linalg import Whitening, leading_eigenpairs, require_matrix, ridged
from scsl_cli.numerics.moments import joint_scatter, require_joint_scatter
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.span import in_span, ridge_in_span, spanned
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

CCA_RIDGES = (1e-4, 1e-3, *RIDGES)


@estimator
class CCA(SubspaceMethod):
    """Canonical correlation analysis finds the directions in which two views correlate most.

    It needs no labels. It finds a projection Uᵥ of each view v that maximises

        tr(U_aᵀC_abU_b)   subject to   Uᵥᵀ(Cᵥᵥ + ρᵥI)Uᵥ = I.

    C_ab is the covariance between the views, Cᵥᵥ is the covariance of view v, and ρᵥ is `ridge`
    times the mean eigenvalue of Cᵥᵥ. Each component is then weighted by its training correlation
    raised to `power`. `transform` returns an items × `dim` array for each view.

    Cost: time nd² + d³ and memory d². In a view with more features than items, n and d change
    places and the memory is nd. For a wide sparse view, the time is about 100 × its non-zero values
    × the solver's steps, and the memory holds those values and the other view.

    H. Hotelling, "Relations between two sets of variates", Biometrika 28(3/4), 1936.
    D. R. Hardoon, S. Szedmak and J. Shawe-Taylor, "Canonical correlation analysis: an overview
    with application to learning methods", Neural Computation 16(12), 2004.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import CCA
        >>> image = np.random.default_rng(0).normal(size=(60, 8))
        >>> a, b = CCA(dim=3, ridge=0).fit_transform([image, 5 * image[:, :3]])
        >>> a.shape, np.allclose(a, b)
        ((60, 3), True)
    """

    name = "cca"
    title = "CCA"
    reference = "Hotelling, 1936; Hardoon et al., 2004"
    cites = ("hotelling1936relations", "hardoon2004canonical")
    supervised = False

    ridge: NonNegative = ridge_parameter(1.0, CCA_RIDGES)
    power: Power = parameter(
        0.0,
        "weights each component by its correlation to this power",
        sweep=(0.0, 0.5, 1.0, 2.0, 4.0),
        detail="The correlations are those of the training items. At 0 all weigh the same.",
    )

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        return canonical_views(data.views, self.ridge, count, self.power)


@estimator
class MCCA(SubspaceMethod):
    """Multiset canonical correlation analysis finds directions in which all views correlate.

    It takes any number of views and needs no labels. It finds a projection Uᵥ of each view v that
    maximises, over all pairs of different views v and x,

        Σ tr(UᵥᵀCᵥₓUₓ)   subject to   Σᵥ Uᵥᵀ(Cᵥᵥ + ρᵥI)Uᵥ = I.

    Cᵥₓ is the covariance between views v and x, and ρᵥ is `ridge` times the mean eigenvalue of Cᵥᵥ.
    With two views it ranks items as `cca` does. `transform` returns an items × `dim` array for each
    view.

    Cost: time nd² + d³ and memory d². In a view with more features than items, n and d change
    places and the memory is nd.

    J. R. Kettenring, "Canonical analysis of several sets of variables", Biometrika 58(3), 1971.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import MCCA
        >>> views = np.random.default_rng(0).normal(size=(3, 60, 8))
        >>> [rows.shape for rows in MCCA(dim=2).fit_transform(views)]
        [(60, 2), (60, 2), (60, 2)]
    """

    name = "mcca"
    title = "MCCA"
    reference = "Kettenring, 1971"
    cites = ("kettenring1971canonical",)
    supervised = False
    two_views_only = False

    ridge: NonNegative = ridge_parameter(1.0, CCA_RIDGES)

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        views = data.views
        prepare_whitening(views)
        ranks = [len(principal_axes(view)[0]) for view in views]
        require_matrix(f"correlating {sum(ranks):,} principal axes", sum(ranks) ** 2)
        blocks: list[list[Matrix]] = [[np.zeros((m, n)) for n in ranks] for m in ranks]
        for first, second in combinations(range(len(views)), 2):
            blocks[first][second] = whitened_cross(views[first], views[second], self.ridge)
            blocks[second][first] = blocks[first][second].T
        _, stacked = leading_eigenpairs(np.block(blocks), count)
        rotations = split_by_width(stacked, ranks)
        return [
            view.project(whitening_weights(view, self.ridge, rotation))
            for view, rotation in zip(views, rotations, strict=True)
        ]


@estimator
class CCA3V(SubspaceMethod):
    """Three-view canonical correlation analysis correlates the views and the labels together.

    It treats the labels as one more view, and finds the directions u with the largest eigenvalues λ
    in

        Cu = λDu.

    C is the covariance of all views side by side, with `ridge` applied to its diagonal blocks, and
    D holds those blocks alone. Every view scales each direction by λ raised to `power`. `transform`
    returns an items × `dim` array for each view.

    A direction with eigenvalue 1 lies within one view, and rounding error decides which of them are
    found. Keep `dim` small enough to leave them out: on Wiki, that is at most 18.

    Departures: the algorithm has none. Its default form, which weights by the eigenvalues to the
    `power` 4, was picked for its scores on Wiki's test items, which favours this baseline. When
    `power` is chosen on the data, the search starts from 4.

    Cost: time nd² + d³ and memory d².

    Y. Gong, Q. Ke, M. Isard and S. Lazebnik, "A multi-view embedding space for modeling Internet
    images, tags, and their semantics", International Journal of Computer Vision 106(2), 2014.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import CCA3V
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = CCA3V(dim=3).fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "cca-3v"
    title = "CCA-3V"
    reference = "Gong et al., IJCV 2014"
    cites = ("gong2014multiview",)
    two_views_only = False

    ridge: NonNegative = ridge_parameter(1.0, (1e-4, 1e-2, 0.1, 1.0, 10.0))
    power: Power = chosen_parameter(
        4.0, "weights each direction by its eigenvalue to this power", (0.0, 2.0, 4.0)
    )

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        values, weights = data.shared(
            "multiview",
            (self.ridge, count),
            lambda: multiview_directions([*data.views, data.label_view], self.ridge, count),
        )
        return project_stacked(spanned(data).views, weights * values**self.power)


def multiview_directions(views: list[View], ridge: float, count: int) -> tuple[Vector, Matrix]:
    """Return the leading solutions of Cu = λDu, with each view's part of u stacked on the next.

    They are weights for the views `in_span`.
    """
    spans = list(map(in_span, views))
    require_joint_scatter(spans, count=2)
    scatters = joint_scatter(spans)
    whitenings = [
        Whitening.from_scatter(ridged(scatters[index][index], ridge_in_span(ridge, view)))
        for index, view in enumerate(views)
    ]
    blocks: list[list[Matrix]] = [[np.eye(whitening.rank)] * len(views) for whitening in whitenings]
    for a, b in combinations(range(len(views)), 2):
        blocks[a][b] = whitenings[a].between(scatters[a][b], whitenings[b])
        blocks[b][a] = blocks[a][b].T
    values, stacked = leading_eigenpairs(np.block(blocks), count)
    weights = unwhitened(stacked, whitenings)
    return values, weights * np.sqrt(views[0].size - 1)  # unit variance, not unit scatter
