"""SCSL's three solvers. Equation numbers are the paper's."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import linalg

from scsl_cli.common.arrays import Matrix
from scsl_cli.methods.scsl.problem import ViewSystem

OUT_OF_RANGE = 1e100


@dataclass(frozen=True, eq=False)
class Solution:
    """Wᵥ = PᵥQᵥ for each view, U, the objective by iteration, and any reason for concern."""

    weights: list[Matrix]
    label_weights: Matrix
    history: list[float] = field(default_factory=list)
    warning: str | None = None


@dataclass(frozen=True)
class Iteration:
    embedding_dim: int
    max_iter: int
    tol: float


def solve_directly(systems: Sequence[ViewSystem], basis: Matrix, dim: int) -> Solution:
    """For Dᵥ ≥ d: U holds the leading generalised eigenvectors of (Σ BᵀA⁻¹B, YᵀY)."""
    explained = sum(system.cross.T @ system.free for system in systems)
    label_weights = basis @ np.linalg.eigh(basis.T @ explained @ basis)[1][:, ::-1][:, :dim]
    return Solution([system.free @ label_weights for system in systems], label_weights)


def solve_alternating(
    systems: Sequence[ViewSystem], basis: Matrix, start: Matrix, rule: Iteration
) -> Solution:
    """Algorithm 1 under UᵀYᵀYU = I, which turns the U step into a Procrustes problem."""
    rotation, dim, history = linalg.polar(start)[0], start.shape[1], []
    for _ in range(rule.max_iter):
        label_weights = basis @ rotation
        weights, projections = _view_steps(systems, label_weights, rule.embedding_dim)
        pull = _pull(systems, weights)
        history.append(len(systems) * dim - float(np.sum(label_weights * pull)))  # Eq. 14
        if len(history) > 1 and history[-2] - history[-1] <= rule.tol * abs(history[-2]):
            return Solution(projections, label_weights, history)
        rotation = linalg.polar(basis.T @ pull)[0]
    warning = f"the objective was still falling after max_iter = {rule.max_iter} iterations"
    return Solution(projections, label_weights, history, warning)


def solve_as_printed(
    systems: Sequence[ViewSystem], label_gram: Matrix, start: Matrix, rule: Iteration
) -> Solution:
    """Algorithm 1 itself. Nothing holds U away from 0, so the loop is a power iteration."""
    inverse = np.linalg.pinv(len(systems) * label_gram, hermitian=True)
    following = start
    history: list[float] = []
    while len(history) < rule.max_iter and 1 / OUT_OF_RANGE < linalg.norm(following) < OUT_OF_RANGE:
        label_weights = following
        weights, projections = _view_steps(systems, label_weights, rule.embedding_dim)
        pull = _pull(systems, weights)
        residual = len(systems) * label_gram @ label_weights - pull
        history.append(float(np.sum(label_weights * residual)))  # Eq. 14
        following = inverse @ pull  # Eq. 19
    return Solution(projections, label_weights, history, _degeneration(start, label_weights))


def view_step(
    system: ViewSystem, label_weights: Matrix, embedding_dim: int
) -> tuple[Matrix, Matrix]:
    """W = F⁻¹XᵀYU (Eq. 12) at the best P (Eq. 17), and PQ = PPᵀW (Eq. 9).

    G⁻¹N has rank d. Its eigenvectors are A⁻¹BUv for the eigenvectors v of a d × d matrix, and W
    is A⁻¹BU along the chosen v and E⁻¹BU along the others.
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


def _pull(systems: Sequence[ViewSystem], weights: Sequence[Matrix]) -> Matrix:
    """Σ YᵀXᵥWᵥ."""
    return np.sum([s.cross.T @ w for s, w in zip(systems, weights, strict=True)], axis=0)


def _degeneration(start: Matrix, final: Matrix) -> str | None:
    values = linalg.svdvals(final)
    rank, growth = int((values > 1e-6 * values[0]).sum()), values[0] / linalg.svdvals(start)[0]
    if rank == final.shape[1] and 1e-3 < growth < 1e3:
        return None
    return (
        f"the algorithm as printed degenerated: U changed in size by a factor of {growth:.1e} and "
        f"has rank {rank} of {final.shape[1]}. Use solver: direct for results"
    )
