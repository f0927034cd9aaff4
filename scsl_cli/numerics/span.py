"""Exact coordinates for a view with more features than items: those in the span of its rows.

Under a ridge, the weights of a linear method lie in that span. So its problem can be solved on
fewer coordinates than there are items, however wide the view is.
"""

from collections.abc import Callable

import numpy as np

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.numerics.linalg import solve_symmetric
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View


def in_span(view: View) -> View:
    """Return a wide view on its principal axes, and any other as it is."""
    if not view.is_wide:
        return view
    return view.remember("span", lambda: view.project(principal_axes(view)[1]))


def spanned(data: TrainingSet) -> TrainingSet:
    """Return the training set with every view `in_span`."""
    if not any(view.is_wide for view in data.views):
        return data
    return data.shared("span", (), lambda: data.with_views(list(map(in_span, data.views))))


def ridge_in_span(ridge: float, *views: View) -> float:
    """Return the relative ridge that does in these views' spans what `ridge` does on them.

    It is a multiple of the mean eigenvalue, which is larger where the zero ones are left out.
    """
    return ridge * sum(in_span(view).width for view in views) / sum(view.width for view in views)


def weights_in_span(view: View, weights: Matrix) -> Matrix:
    """Return the weights that give, in a view's span, what these give on its training rows."""
    return principal_axes(view)[1].T @ weights if view.is_wide else weights


def penalty_in_span(view: View, penalties: Vector) -> tuple[Matrix, Callable[[Matrix], Matrix]]:
    """Return the penalty tr(UᵀRU), for a positive diagonal R, as a matrix in a view's span.

    Many weights U give the same Z in the span. With A the axes, the least penalty among them is
    tr(ZᵀGZ) for G = (AᵀR⁻¹A)⁻¹. The function that is returned gives that U, which is R⁻¹AGZ.
    For a view that is not wide, G is R, and is given as its diagonal.
    """
    if not view.is_wide:
        return penalties, lambda weights: weights
    axes, roots = principal_axes(view)[1], np.sqrt(penalties)[:, None]
    scaled = axes / roots
    form = solve_symmetric(scaled.T @ scaled, np.eye(axes.shape[1]))
    return form, lambda weights: scaled @ (form @ weights) / roots
