"""Methods that maximise a covariance and do not whiten: PLS and the bilinear models."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.sparse.linalg import svds

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.settings import NonNegative
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter
from scsl_cli.methods.subspace.base import SubspaceMethod, project_stacked
from scsl_cli.numerics.linalg import RANK_TOLERANCE, leading_eigenpairs, leading_singular_vectors
from scsl_cli.numerics.moments import joint_scatter, scatter, scatters
from scsl_cli.numerics.span import spanned
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

LANCZOS_FROM = 100  # rows and columns; a smaller matrix is quicker to decompose


@estimator
class PLS(SubspaceMethod):
    """Partial least squares, in which the first view predicts the second. It needs no labels.

    Fits X_b ≈ (X_aW)Zᵀ. Each step maximises the covariance of two unit-norm projections, then
    deflates. The views embed as X_aW and X_bZ.
    `transform` returns an items × `dim` array for each view.

    A. Sharma and D. W. Jacobs, "Bypassing synthesis: PLS for face recognition with pose,
    low-resolution and sketch", IEEE Conference on Computer Vision and Pattern Recognition, 2011.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import PLS
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = PLS(dim=3).fit([image, text])
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "pls"
    title = "PLS"
    reference = "Sharma and Jacobs, CVPR 2011"
    cites = ("sharma2011bypassing",)
    supervised = False

    variant: Literal["regression", "svd"] = parameter(
        "regression", "svd takes the singular vectors of the covariance, with no deflation"
    )

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        if self.variant == "regression":
            return predictive_views(spanned(data).views, count)
        a, b = spanned(data).views
        left, _, right = leading_singular_vectors(scatter(a, b), count)
        return [a.project(left), b.project(right)]


@estimator
class BLM(SubspaceMethod):
    """The bilinear model of two views. It needs no labels.

    Takes the principal components of the views side by side: it maximises the variance of X_a u_a +
    X_b u_b for a unit vector u.
    `transform` returns an items × `dim` array for each view.

    J. B. Tenenbaum and W. T. Freeman, "Separating style and content with bilinear models", Neural
    Computation 12(6), 2000.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import BLM
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = BLM(dim=3).fit([image, text])
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "blm"
    title = "BLM"
    reference = "Tenenbaum and Freeman, 2000"
    cites = ("tenenbaum2000separating",)
    supervised = False

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        return bilinear_views(data, 1.0, count)


@estimator
class GMBLM(SubspaceMethod):
    """The bilinear model with a weighted cross term. It needs no labels.

    Maximises uᵀ[S_aa, αS_ab; αS_ba, S_bb]u for a unit vector u, where S holds the scatters of the
    two views.
    `transform` returns an items × `dim` array for each view.

    A. Sharma, A. Kumar, H. Daumé III and D. W. Jacobs, "Generalized multiview analysis: a
    discriminative latent space", IEEE Conference on Computer Vision and Pattern Recognition, 2012.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import GMBLM
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = GMBLM(dim=3).fit([image, text])
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "gmblm"
    title = "GMBLM"
    reference = "Sharma et al., CVPR 2012"
    cites = ("sharma2012generalized",)
    supervised = False

    alpha: NonNegative = chosen_parameter(
        100.0, "weight of the cross-view term", (1.0, 10.0, 100.0, 1e3), start=10.0, is_main=True
    )

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        return bilinear_views(data, self.alpha, count)


def predictive_views(views: Sequence[View], count: int) -> list[View]:
    """Return two views on up to `count` PLS directions, the first view predicting the second."""
    a, b = views
    spread, cross = scatters([(a, a), (a, b)])
    exhausted = np.sqrt(RANK_TOLERANCE) * np.linalg.norm(cross)
    weights, loadings = np.zeros((a.width, 0)), np.zeros((a.width, 0))
    target_loadings = []
    for _ in range(min(count, a.width)):
        direction = _leading_left_vector(cross)
        weight = direction - weights @ (loadings.T @ direction)
        weight /= np.linalg.norm(weight)
        variance = weight @ spread @ weight
        loading = spread @ weight / variance
        target_loading = cross.T @ weight / variance

        weights = np.column_stack([weights, weight])
        loadings = np.column_stack([loadings, loading])
        target_loadings.append(target_loading)
        cross = cross - np.outer(variance * loading, target_loading)
        if np.linalg.norm(cross) <= exhausted:
            break
    return [a.project(weights), b.project(np.column_stack(target_loadings))]


def _leading_left_vector(matrix: Matrix) -> Matrix:
    if min(matrix.shape) < LANCZOS_FROM or not matrix.any():
        return leading_singular_vectors(matrix, 1)[0][:, 0]
    return svds(matrix, k=1, rng=0)[0][:, 0]


def bilinear_views(data: TrainingSet, coupling: float, count: int) -> list[View]:
    """Return two views on their joint principal components, their cross product weighted."""
    views = spanned(data).views
    (first, cross), (_, second) = joint_scatter(views)
    objective = np.block([[first, coupling * cross], [coupling * cross.T, second]])
    _, weights = leading_eigenpairs(objective, count)
    return project_stacked(views, weights)
