"""Least squares and label arithmetic that several hashing methods use. Every ridge is absolute."""

import numpy as np

from scsl_cli.common.arrays import Indices, Labels, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.memory import require_memory
from scsl_cli.numerics.linalg import plus_diagonal, solve_symmetric
from scsl_cli.numerics.moments import scatter
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.steps import UnitLength
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs


def require_room(method: str, rows: int, values_per_row: int) -> None:
    """Refuse a fit that cannot hold this many float64 values for each training row."""
    subject = f"{method} on {rows:,} training rows"
    remedy = "Train on fewer rows with training.row_share, or use fewer bits or features."
    require_memory(subject, 8 * rows * values_per_row, remedy)


def require_varied_labels(data: TrainingSet) -> None:
    if len(data.label_sets.sets) < 2:
        raise InputError("nothing can be learnt: the labels are the same for all items.")


def unit_labels(labels: Labels) -> Matrix:
    """Ŷ: rows of unit length. A row with no label stays zero."""
    return UnitLength()(labels.astype(np.float64))


def draw_sample(random: np.random.Generator, size: int, count: int) -> Indices:
    return np.sort(random.permutation(size)[:count])


def random_signs(random: np.random.Generator, size: int, bits: int) -> Matrix:
    return signs(random.standard_normal((size, bits)))


def centred(view: View) -> View:
    return view.project(np.ones(view.width))


def ridge_from_moments(gram: Matrix, cross: Matrix, penalty: float) -> Matrix:
    """(AᵀA + penalty I)⁻¹AᵀT, given AᵀA and AᵀT."""
    return solve_symmetric(plus_diagonal(gram, penalty), cross)


def view_ridge(view: View, cross: Matrix, penalty: float) -> Matrix:
    """(XᵀX + penalty I)⁻¹XᵀT for the centred view, given XᵀT. All calls share one factorisation."""
    variances, axes = principal_axes(view)
    return axes @ (axes.T @ cross / (variances + penalty)[:, None])


def linear_hash(view: View, codes: Matrix, penalty: float) -> Matrix:
    """The projection that predicts the codes from the centred view, by ridge regression."""
    return view_ridge(view, scatter(view, View(codes)), penalty)


def squared_norm(matrix: Matrix) -> float:
    return float(np.vdot(matrix, matrix))


def squared_error(total: float, gram: Matrix, cross: Matrix, weights: Matrix) -> float:
    """‖T − AW‖², given ‖T‖², AᵀA and AᵀT."""
    return total + float(np.vdot(weights, gram @ weights - 2 * cross))
