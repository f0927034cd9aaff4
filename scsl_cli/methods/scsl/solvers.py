"""SCSL's two versions of Eq. 7, repaired and as printed, and its three solvers.

The labels become a `LabelSpace`, and each view a `ViewSystem`. Nothing after that depends on the
number of items. Equation numbers are the paper's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from scsl_cli.common.arrays import Labels, Matrix, row_blocks
from scsl_cli.methods.subspace.base import has_settled
from scsl_cli.numerics.linalg import plus_diagonal, require_matrix, solve_symmetric, whitener
from scsl_cli.numerics.moments import require_scatters, scatter
from scsl_cli.numerics.regression import label_cross, ridge_shift, ridge_weights
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

OUT_OF_RANGE = 1e100


@dataclass(frozen=True, eq=False)
class LabelSpace:
    """What SCSL needs of the labels Y.

    Attributes:
        correlation: C, labels × labels.
        bounded: C, scaled so that the HSIC term never outweighs the fit.
        basis: Z with ZᵀYᵀYZ = I. Every allowed U is Z times a matrix of orthonormal columns.
    """

    correlation: Matrix
    bounded: Matrix
    basis: Matrix

    @property
    def rank(self) -> int:
        return self.basis.shape[1]

    @classmethod
    def from_training_set(cls, data: TrainingSet) -> "LabelSpace":
        correlation = label_correlation(data.labels)
        spread = scatter(data.label_view)
        basis = whitener(spread)
        root = spread @ basis
        largest = np.linalg.eigvalsh(root.T @ correlation @ root)[-1]
        return cls(correlation, correlation / largest, basis)


def label_correlation(labels: Labels) -> Matrix:
    """Return C: the RBF kernel K of the label columns, normalised as D⁻½KD⁻½.

    The kernel's width is the columns' mean squared distance, and D holds its row sums.
    """
    count = labels.shape[1]
    require_matrix(f"correlating {count:,} labels", count**2, "Keep fewer labels.")
    together = np.zeros((count, count))
    for block in row_blocks(*labels.shape):
        columns = labels[block].astype(np.float64)
        together += columns.T @ columns
    counts = np.diag(together)
    squared = counts[:, None] + counts - 2 * together
    pair_count = count * (count - 1)
    width = squared.sum() / pair_count if squared.any() else 1
    kernel = np.exp(-squared / width)
    scales = 1 / np.sqrt(kernel.sum(axis=1))
    return scales[:, None] * kernel * scales


@dataclass(frozen=True, eq=False)
class ViewSystem:
    """One view's normal equations, solved for every label at once.

    A is the matrix of the objective's quadratic term in W, without γ.

    Attributes:
        cross: B = XᵀY.
        free: A⁻¹B.
        damped: E⁻¹B, where E = A + γI. None if P is as wide as U, which never needs it.
    """

    cross: Matrix
    free: Matrix
    damped: Matrix | None = None


def repaired_system(
    view: View, labels: View, hsic: Matrix, ridge: float, gamma: float | None
) -> ViewSystem:
    """Return the system for A = XᵀX + ridge - B hsic Bᵀ.

    By Woodbury's identity, one ridge regression serves every alpha.
    """
    cross = label_cross(view, labels)

    def solve(shift: float) -> Matrix:
        regression = ridge_weights(view, labels, shift)
        explained = cross.T @ regression
        return regression @ np.linalg.inv(np.eye(len(hsic)) - hsic @ explained)

    shift = ridge_shift(view, ridge)
    damped = None if gamma is None else solve(shift + gamma)
    return ViewSystem(cross, solve(shift), damped)


def printed_system(view: View, labels: View, hsic: Matrix, gamma: float | None) -> ViewSystem:
    """Return the system for the paper's own E: no ridge, and centring only in the HSIC term."""
    require_scatters([(view, view)])
    centred_cross = label_cross(view, labels)
    cross = centred_cross + view.size * np.outer(view.mean, labels.mean)
    second_moment = scatter(view) + view.size * np.outer(view.mean, view.mean)
    system = second_moment - centred_cross @ hsic @ centred_cross.T
    damped = None if gamma is None else solve_symmetric(plus_diagonal(system, gamma), cross)
    return ViewSystem(cross, solve_symmetric(system, cross), damped)


@dataclass(frozen=True, eq=False)
class Solution:
    """What a solver found.

    Attributes:
        weights: PᵥQᵥ for each view.
        label_weights: U.
        history: The objective at the initial point, where every Wᵥ is 0, and after each iteration.
        warning: Any reason to doubt the result.
    """

    weights: list[Matrix]
    label_weights: Matrix
    history: list[float]
    warning: str | None = None


@dataclass(frozen=True)
class IterationSettings:
    """The columns of each P, and when an iterative solver stops."""

    embedding_dim: int
    max_iter: int
    tol: float


def solve_directly(systems: Sequence[ViewSystem], basis: Matrix, dim: int) -> Solution:
    """Return the optimum in closed form, where P is as wide as U.

    U holds the leading generalised eigenvectors of (Σ BᵀA⁻¹B, YᵀY).
    """
    explained = sum(system.cross.T @ system.free for system in systems)
    gains, rotation = np.linalg.eigh(basis.T @ explained @ basis)
    label_weights = basis @ rotation[:, ::-1][:, :dim]
    initial = float(len(systems) * dim)
    history = [initial, initial - gains[-dim:].sum()]
    return Solution([system.free @ label_weights for system in systems], label_weights, history)


def solve_alternating(
    systems: Sequence[ViewSystem], basis: Matrix, start: Matrix, settings: IterationSettings
) -> Solution:
    """Run Algorithm 1 under UᵀYᵀYU = I, which turns the U step into a Procrustes problem."""
    rotation, _ = linalg.polar(start)
    initial = float(len(systems) * start.shape[1])  # Σᵥ ‖YU‖², whatever U is
    history = [initial]
    for _ in range(settings.max_iter):
        label_weights = basis @ rotation
        weights, projections = _view_steps(systems, label_weights, settings.embedding_dim)
        target = _label_target(systems, weights)
        history.append(initial - float(np.vdot(label_weights, target)))  # Eq. 14
        if len(history) > 2 and has_settled(history, settings.tol):
            return Solution(projections, label_weights, history)
        rotation, _ = linalg.polar(basis.T @ target)
    warning = f"the objective was still falling after max_iter = {settings.max_iter} iterations"
    return Solution(projections, label_weights, history, warning)


def solve_as_printed(
    systems: Sequence[ViewSystem], label_gram: Matrix, start: Matrix, settings: IterationSettings
) -> Solution:
    """Run Algorithm 1 as printed. Nothing holds U away from 0, so it is a power iteration."""
    summed_gram = len(systems) * label_gram
    inverse = np.linalg.pinv(summed_gram, hermitian=True)
    history = [float(np.vdot(start, summed_gram @ start))]
    next_label_weights = start
    for _ in range(settings.max_iter):
        label_weights = next_label_weights
        weights, projections = _view_steps(systems, label_weights, settings.embedding_dim)
        target = _label_target(systems, weights)
        objective = np.vdot(label_weights, summed_gram @ label_weights - target)  # Eq. 14
        history.append(float(objective))
        next_label_weights = inverse @ target  # Eq. 19
        if not 1 / OUT_OF_RANGE < linalg.norm(next_label_weights) < OUT_OF_RANGE:
            break
    return Solution(projections, label_weights, history, _degeneration(start, label_weights))


def view_step(
    system: ViewSystem, label_weights: Matrix, embedding_dim: int
) -> tuple[Matrix, Matrix]:
    """Return W = F⁻¹XᵀYU (Eq. 12) at the best P (Eq. 17), and PQ = PPᵀW (Eq. 9).

    G⁻¹N has rank d. Its eigenvectors are A⁻¹BUv for the eigenvectors v of a d × d matrix, and W is
    A⁻¹BU along the chosen v and E⁻¹BU along the others.
    """
    free = system.free @ label_weights
    if system.damped is None:
        return free, free
    damped = system.damped @ label_weights
    gain = (system.cross @ label_weights).T @ (free - damped)
    chosen = np.linalg.eigh((gain + gain.T) / 2)[1][:, -embedding_dim:]
    weights = damped + (free - damped) @ chosen @ chosen.T
    embedding = np.linalg.qr(free @ chosen)[0]
    return weights, embedding @ (embedding.T @ weights)


def _view_steps(
    systems: Sequence[ViewSystem], label_weights: Matrix, embedding_dim: int
) -> tuple[list[Matrix], list[Matrix]]:
    steps = [view_step(system, label_weights, embedding_dim) for system in systems]
    return [weights for weights, _ in steps], [projection for _, projection in steps]


def _label_target(systems: Sequence[ViewSystem], weights: Sequence[Matrix]) -> Matrix:
    """Return Σ YᵀXᵥWᵥ, the right-hand side of the U step."""
    pairs = zip(systems, weights, strict=True)
    return np.sum([system.cross.T @ of_view for system, of_view in pairs], axis=0)


def _degeneration(start: Matrix, final: Matrix) -> str | None:
    """Return a warning if U has lost rank, vanished or exploded since the start."""
    values = linalg.svdvals(final)
    rank = int((values > 1e-6 * values[0]).sum())
    growth = values[0] / linalg.svdvals(start)[0]
    if rank == final.shape[1] and 1e-3 < growth < 1e3:
        return None
    return (
        f"the algorithm as printed degenerated: U changed in size by a factor of {growth:.1e} and "
        f"has rank {rank} of {final.shape[1]}. Use solver: direct for results"
    )
