"""Canonical correlation, solved on each view's principal axes, where a ridge only rescales."""

from collections.abc import Sequence

import numpy as np

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.numerics.centred_sparse import CentredSparse, operator_eigenpairs
from scsl_cli.numerics.lanczos import symmetric_operator
from scsl_cli.numerics.linalg import leading_singular_vectors
from scsl_cli.numerics.moments import scatter, sum_moments
from scsl_cli.numerics.regression import principal_axes, ridge_shift
from scsl_cli.numerics.view import View


def canonical_views(
    views: Sequence[View], ridge: float, count: int, power: float = 0.0
) -> list[View]:
    """Return two views projected on up to `count` pairs of canonical directions, best first.

    Each component is weighted by its training correlation, to the given power.
    """
    a, b = views
    if _is_solved_sparse(a, b, ridge):
        return _sparse_canonical_views(a, b, ridge, count, power)
    if _is_solved_sparse(b, a, ridge):
        return _sparse_canonical_views(b, a, ridge, count, power)[::-1]
    prepare_whitening(views)
    left, covariances, right = leading_singular_vectors(whitened_cross(a, b, ridge), count)
    correlations = covariances / (_deviations(a, ridge, left) * _deviations(b, ridge, right))
    emphasis = correlations**power
    return [
        a.project(whitening_weights(a, ridge, left * emphasis)),
        b.project(whitening_weights(b, ridge, right * emphasis)),
    ]


def prepare_whitening(views: Sequence[View]) -> None:
    """Sum all the views' products in one pass, unless one of them is solved in the dual."""
    if not any(view.is_wide for view in views):
        sum_moments(views)


def cross_on_axes(a: View, b: View) -> Matrix:
    """Return the cross product of two views on their principal axes. It serves every ridge."""

    def rotated() -> Matrix:
        return principal_axes(a)[1].T @ scatter(a, b) @ principal_axes(b)[1]

    return a.remember(("rotated", b), rotated)


def whitened_cross(a: View, b: View, ridge: float) -> Matrix:
    """Return the cross product of two views, each whitened under its ridged scatter."""
    return _whitening_scales(a, ridge) * cross_on_axes(a, b) * _whitening_scales(b, ridge).T


def whitening_weights(view: View, ridge: float, rotation: Matrix) -> Matrix:
    """Return the weights that whiten a view's covariance and then apply `rotation`."""
    _, axes = principal_axes(view)
    unit_variance = np.sqrt(view.size - 1)
    return axes @ (_whitening_scales(view, ridge) * rotation) * unit_variance


def _deviations(view: View, ridge: float, rotation: Matrix) -> Vector:
    """Return the length of each whitened and rotated component. A ridge leaves it below 1."""
    variances, _ = principal_axes(view)
    return np.sqrt(variances @ (_whitening_scales(view, ridge) * rotation) ** 2)


def _whitening_scales(view: View, ridge: float) -> Matrix:
    """Return 1 / √(variance + ridge) along each principal axis, as a column."""
    variances, _ = principal_axes(view)
    shift = ridge * variances.sum() / view.width
    return 1 / np.sqrt(variances + shift)[:, None]


def _is_solved_sparse(view: View, other: View, ridge: float) -> bool:
    """Return whether `view` is solved from its sparse rows. Of two, only the wider can be."""
    if not ridge or not view.is_large_and_sparse:
        return False
    return view.width >= other.width or not other.is_large_and_sparse


def _sparse_canonical_views(
    large: View, other: View, ridge: float, count: int, power: float
) -> list[View]:
    """Solve CCA by Lanczos iteration, for a sparse view X that is too wide to whiten.

    With H the other view whitened, its directions are the eigenvectors of HᵀX(XᵀX + ρI)⁻¹XᵀH. The
    sparse view's directions are its ridge regressions onto the other's components.
    """
    _, axes = principal_axes(other)
    whitening = axes * _whitening_scales(other, ridge).T
    whitened = other.project(whitening).centred()
    rows, shift = CentredSparse.from_view(large), ridge_shift(large, ridge)

    def explained(direction: Vector) -> Vector:
        return whitened.T @ rows.times(rows.regress(whitened @ direction, shift))

    operator = symmetric_operator(whitening.shape[1], explained)
    squared_covariances, rotation = operator_eigenpairs(operator, count)
    covariances = np.sqrt(squared_covariances)
    components = whitened @ rotation
    weights = rows.ridge_weights(components, shift) / covariances

    lengths = np.linalg.norm(components, axis=0) * np.linalg.norm(rows.times(weights), axis=0)
    emphasis = (covariances / lengths) ** power * np.sqrt(large.size - 1)
    return [large.project(weights * emphasis), other.project(whitening @ rotation * emphasis)]
