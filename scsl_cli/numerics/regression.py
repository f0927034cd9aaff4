"""Principal axes and ridge regression of one view, in the dual where features outnumber items."""

import numpy as np

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.numerics.centred_sparse import CentredSparse
from scsl_cli.numerics.linalg import (
    RANK_TOLERANCE,
    plus_diagonal,
    positive_spectrum,
    require_matrix,
    scale_may_hide_rank,
    solve_symmetric,
    spectrum_of_factor,
    unit_scales,
)
from scsl_cli.numerics.moments import scatter, scatters
from scsl_cli.numerics.view import View, require_rows


def principal_axes(view: View) -> tuple[Vector, Matrix]:
    """Return the non-zero eigenvalues of the view's scatter, largest first, and their vectors."""

    def compute() -> tuple[Vector, Matrix]:
        return _axes_in_the_dual(view) if view.is_wide else positive_spectrum(scatter(view))

    return view.remember("axes", compute)


def label_cross(view: View, labels: View) -> Matrix:
    """Return XᵀY for a regression of X. If that will need XᵀX, it is summed in the same pass."""
    if view.is_large_and_sparse:
        return scatter(view, labels)
    if view.is_wide:
        require_rows(view.size, view.width)  # the dual holds them: refuse before the pass
        return scatter(view, labels)
    return scatters([(view, labels), (view, view)])[0]


def ridge_shift(view: View, ridge: float) -> float:
    """Return what a relative ridge adds to the diagonal of XᵀX: ridge × tr(XᵀX) / d."""
    if view.is_large_and_sparse:
        trace = CentredSparse.from_view(view).squares.sum()
    else:
        trace = np.trace(_gram(view) if view.is_wide else scatter(view))
    return ridge * float(trace) / view.width


def ridge_weights(view: View, labels: View, shift: float) -> Matrix:
    """Return the ridge regression (XᵀX + shift I)⁻¹ XᵀY, for centred X and Y."""

    def compute() -> Matrix:
        if view.is_large_and_sparse and shift:
            return CentredSparse.from_view(view).ridge_weights(labels.centred(), shift)
        if not view.is_wide:
            return solve_symmetric(plus_diagonal(scatter(view), shift), scatter(view, labels))
        gram = _gram(view)
        if shift > RANK_TOLERANCE * np.diag(gram).max():
            return view.centred().T @ solve_symmetric(plus_diagonal(gram, shift), labels.centred())
        variances, axes = principal_axes(view)  # which know the rank better than XXᵀ does
        return axes / (variances + shift) @ (axes.T @ scatter(view, labels))

    return view.remember(("ridge", labels, shift), compute)


def _gram(view: View) -> Matrix:
    """Return the Gram matrix XXᵀ of the centred rows."""

    def compute() -> Matrix:
        require_matrix(f"the Gram matrix of {view.size:,} × {view.width:,} features", view.size**2)
        rows = view.centred()
        return rows @ rows.T

    return view.remember("gram", compute)


def _axes_in_the_dual(view: View) -> tuple[Vector, Matrix]:
    """Return the principal axes from the eigenvectors of XXᵀ, which has the same eigenvalues."""
    values, vectors = positive_spectrum(_gram(view))
    rows = view.centred()
    variances = np.einsum("ij,ij->j", rows, rows)
    if len(values) < view.size - 1 and scale_may_hide_rank(variances, len(values)):
        even = rows * unit_scales(variances)
        rank = len(positive_spectrum(even @ even.T)[0])
        if rank > len(values):
            values, axes = spectrum_of_factor(rows.T)
            return values[:rank], axes[:, :rank]
    return values, rows.T @ (vectors / np.sqrt(values))
