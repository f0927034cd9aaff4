"""Least squares and label arithmetic that several hashing methods use. Every ridge is absolute."""

import numpy as np

from scsl_cli.common.arrays import Labels, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.numerics.linalg import plus_diagonal, solve_symmetric
from scsl_cli.numerics.moments import scatter
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.steps import UnitLength
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs

SMALLEST_SINGULAR_VALUE = 1e-3


def require_varied_labels(data: TrainingSet) -> None:
    if len(data.label_sets.sets) < 2:
        raise InputError("nothing can be learnt: the labels are the same for all items.")


def unit_labels(labels: Labels) -> Matrix:
    """Return Ŷ, the labels with rows of unit length. A row with no label stays zero."""
    return UnitLength()(float_labels(labels))


def similarity_factors(labels: Labels) -> tuple[Matrix, Matrix]:
    """Return thin A and L for which ALᵀ = 2ŶŶᵀ − 11ᵀ, the items' similarities from −1 to 1."""
    unit, ones = unit_labels(labels), np.ones((len(labels), 1))
    return np.hstack([2 * unit, -ones]), np.hstack([unit, ones])


def random_signs(random: np.random.Generator, size: int, bits: int) -> Matrix:
    return signs(random.standard_normal((size, bits)))


def nearest_balanced(wanted: Matrix, random: np.random.Generator) -> Matrix:
    """Return the V that maximises tr(VᵀZ) under VᵀV = nI and Vᵀ1 = 0, for Z = `wanted`.

    The directions that Z leaves free are random.
    """
    size, bits = wanted.shape
    left, values, right = np.linalg.svd(wanted - wanted.mean(axis=0), full_matrices=False)
    rank = int(np.sum(values > SMALLEST_SINGULAR_VALUE))
    if rank < bits:
        filler = random.standard_normal((size, bits - rank))
        spanned = np.column_stack([np.ones(size), left[:, :rank], filler])
        left[:, rank:] = np.linalg.qr(spanned)[0][:, 1 + rank :]
    return np.sqrt(size) * left @ right


def centred(view: View) -> View:
    """Return the view less its mean, as one more step of its chain."""
    return view.project(np.ones(view.width))


def ridge_from_moments(gram: Matrix, cross: Matrix, penalty: float) -> Matrix:
    """Return the ridge regression (AᵀA + penalty I)⁻¹AᵀT, given AᵀA and AᵀT."""
    return solve_symmetric(plus_diagonal(gram, penalty), cross)


def view_ridge(view: View, cross: Matrix, penalty: float) -> Matrix:
    """Return (XᵀX + penalty I)⁻¹XᵀT for a centred view, given XᵀT, from its principal axes."""
    variances, axes = principal_axes(view)
    return axes @ (axes.T @ cross / (variances + penalty)[:, None])


def linear_hash(view: View, codes: Matrix, penalty: float) -> Matrix:
    """Return the projection that predicts the codes from the centred view, by ridge regression."""
    return view_ridge(view, scatter(view, View(codes)), penalty)


def squared_norm(matrix: Matrix) -> float:
    return float(np.vdot(matrix, matrix))


def squared_error(total: float, gram: Matrix, cross: Matrix, weights: Matrix) -> float:
    """Return ‖T − AW‖², given ‖T‖², AᵀA and AᵀT."""
    return total + float(np.vdot(weights, gram @ weights - 2 * cross))
