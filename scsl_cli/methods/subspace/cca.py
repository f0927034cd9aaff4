"""Linear canonical correlation analysis: of two views, of several, and with the labels as one."""

from itertools import combinations

import numpy as np
from scipy import linalg

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.common.settings import NonNegative
from scsl_cli.methods.parameters import (
    RIDGES,
    chosen_parameter,
    estimator,
    parameter,
    ridge_parameter,
)
from scsl_cli.methods.subspace.base import Power, SubspaceMethod, project_stacked, split_by_width
from scsl_cli.numerics.canonical import (
    canonical_views,
    prepare_whitening,
    whitened_cross,
    whitening_weights,
)
from scsl_cli.numerics.linalg import leading_eigenpairs, require_matrix, ridged
from scsl_cli.numerics.moments import joint_scatter, require_joint_scatter
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.span import in_span, ridge_in_span, spanned
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

CCA_RIDGES = (1e-4, 1e-3, *RIDGES)


@estimator
class CCA(SubspaceMethod):
    """Regularised canonical correlation analysis of two views. It needs no labels.

    Maximises tr(U_aᵀC_abU_b) subject to Uᵥᵀ(Cᵥᵥ + ridge)Uᵥ = I.
    `transform` returns an items × `dim` array for each view.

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
        "power of the correlations that weight the components",
        sweep=(0.0, 0.5, 1.0, 2.0, 4.0),
        detail="They are those of the training rows, and weight both views.",
    )

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        return canonical_views(data.views, self.ridge, count, self.power)


@estimator
class MCCA(SubspaceMethod):
    """Multiset canonical correlation analysis, for any number of views. It needs no labels.

    Maximises the sum of tr(UᵥᵀCᵥₓUₓ) over all pairs of different views, subject to
    Σᵥ Uᵥᵀ(Cᵥᵥ + ridge)Uᵥ = I. With two views it ranks as `CCA` does.
    `transform` returns an items × `dim` array for each view.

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
    """Three-view CCA, with the labels as one more view.

    Solves Cu = λDu, where C is the covariance of all views side by side and D its diagonal blocks.
    Every view scales each direction by λ to the given power.
    `transform` returns an items × `dim` array for each view.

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
        4.0, "power of the eigenvalues that weight them", (0.0, 2.0, 4.0)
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
    blocks = joint_scatter(spans)
    for index, row in enumerate(blocks):
        row[index] = ridged(row[index], ridge_in_span(ridge, views[index]))
    diagonal = linalg.block_diag(*(row[index] for index, row in enumerate(blocks)))
    values, weights = leading_eigenpairs(np.block(blocks), count, diagonal)
    return values, weights * np.sqrt(views[0].size - 1)  # unit variance, not unit scatter
