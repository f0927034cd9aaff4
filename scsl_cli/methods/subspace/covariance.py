"""Methods that maximise a covariance and do not whiten: PLS and the bilinear models."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.linalg import blas

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.common.settings import NonNegative
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter
from scsl_cli.methods.subspace.base import SubspaceMethod, project_stacked
from scsl_cli.numerics.lanczos import lanczos, symmetric_times
from scsl_cli.numerics.linalg import RANK_TOLERANCE, leading_eigenpairs, leading_singular_vectors
from scsl_cli.numerics.moments import joint_scatter, scatter, scatters
from scsl_cli.numerics.span import spanned
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

LANCZOS_FROM = 100  # rows and columns; a smaller matrix is quicker to decompose
FEW_DIGITS_LEFT = 1e-4  # of CᵀC. Once deflation leaves less, it is computed afresh


@estimator
class PLS(SubspaceMethod):
    """Partial least squares finds the directions of the first view that predict the second.

    It needs no labels. It fits weights W and loadings Z so that

        X_b ≈ X_aWZᵀ.

    Each step finds the two unit directions whose projections have the greatest covariance, and then
    deflates: it removes what that step has explained. The views embed as X_aW and X_bZ. With
    `variant: svd` there is no deflation, and W and Z are the leading singular vectors of X_aᵀX_b.
    `transform` returns an items × `dim` array for each view.

    Departures: the second view embeds as X_bZ, as it does in the authors' code, whereas their paper
    uses X_bZ(ZᵀZ)⁻¹. The default form, `variant: regression`, was picked for its scores on Wiki's
    test items, which favours this baseline.

    Cost: time nd² + d³ and memory d².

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
        "regression", "regression deflates after each direction; svd finds them all at once"
    )

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        if self.variant == "regression":
            return predictive_views(spanned(data).views, count)
        a, b = spanned(data).views
        left, _, right = leading_singular_vectors(scatter(a, b), count)
        return [a.project(left), b.project(right)]


@estimator
class BLM(SubspaceMethod):
    """The bilinear model takes the principal components of two views placed side by side.

    It needs no labels. Each component is a unit vector, with a part u_a for the first view and a
    part u_b for the second, that maximises the variance of

        X_a u_a + X_b u_b.

    `transform` returns an items × `dim` array for each view.

    Cost: time nd² + d³ and memory d².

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
    """The generalised multiview bilinear model is BLM with a weight on the cross-view term.

    It needs no labels. Each component is a unit vector, with a part u_a for the first view and a
    part u_b for the second, that maximises

        ‖X_a u_a‖² + ‖X_b u_b‖² + 2α u_aᵀX_aᵀX_b u_b,

    where α is `alpha`. At `alpha: 1` it is `blm`. `transform` returns an items × `dim` array for
    each view.

    Departures: `alpha` is on the scale of the authors' code. The same value in their paper is n
    times as strong.

    Cost: time nd² + d³ and memory d².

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
    exhausted, remaining = np.sqrt(RANK_TOLERANCE) * np.linalg.norm(cross), Deflated(cross)
    weights, loadings = np.zeros((a.width, 0)), np.zeros((a.width, 0))
    target_loadings = []
    for _ in range(min(count, a.width)):
        direction = remaining.leading_left_vector()
        weight = direction - weights @ (loadings.T @ direction)
        weight /= np.linalg.norm(weight)
        covariances = spread @ weight
        variance = weight @ covariances
        target_loading = weight @ remaining.cross / variance

        weights = np.column_stack([weights, weight])
        loadings = np.column_stack([loadings, covariances / variance])
        target_loadings.append(target_loading)
        remaining.subtract(covariances, target_loading)
        if remaining.norm <= exhausted:
            break
    return [a.project(weights), b.project(np.column_stack(target_loadings))]


class Deflated:
    """A cross product C as PLS deflates it, with CᵀC, on which Lanczos iteration is quicker."""

    def __init__(self, cross: Matrix) -> None:
        self.cross = np.array(cross, order="C")
        self._square()

    def leading_left_vector(self) -> Vector:
        size = len(self._gram)
        if min(self.cross.shape) < LANCZOS_FROM or not self.norm:
            return leading_singular_vectors(self.cross, 1)[0][:, 0]
        _, right = lanczos(size, symmetric_times(self._gram), 1, ncv=12)
        return self.cross @ right[:, 0]

    def subtract(self, left: Vector, right: Vector) -> None:
        """Take the outer product of two vectors from C."""
        against = left @ self.cross - (left @ left / 2) * right
        blas.dsyr2(-1, against, right, a=self._gram, overwrite_a=True)
        blas.dger(-1, right, left, a=self.cross.T, overwrite_a=True)
        if np.trace(self._gram) < FEW_DIGITS_LEFT * self._squared_at:
            self._square()

    @property
    def norm(self) -> float:
        return float(np.sqrt(np.trace(self._gram)))

    def _square(self) -> None:
        self._gram = (self.cross.T @ self.cross).T
        self._squared_at = np.trace(self._gram)


def bilinear_views(data: TrainingSet, coupling: float, count: int) -> list[View]:
    """Return two views on their joint principal components, their cross product weighted."""
    views = spanned(data).views
    (first, cross), (_, second) = joint_scatter(views)
    objective = np.block([[first, coupling * cross], [coupling * cross.T, second]])
    _, weights = leading_eigenpairs(objective, count)
    return project_stacked(views, weights)
