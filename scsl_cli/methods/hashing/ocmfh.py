"""Online collective matrix factorisation hashing."""

from collections.abc import Iterator, Sequence

import numpy as np

from scsl_cli.common.arrays import Indices, Matrix
from scsl_cli.common.settings import Iterations, Positive
from scsl_cli.methods.base import Role
from scsl_cli.methods.hashing.base import as_codes
from scsl_cli.methods.hashing.cmfh import Balance, balance_parameter
from scsl_cli.methods.hashing.fitting import ridge_from_moments
from scsl_cli.methods.hashing.online import Chunk, OnlineHashing, Sums
from scsl_cli.methods.parameters import (
    chosen_parameter,
    estimator,
    parameter,
    penalty_parameter,
)
from scsl_cli.numerics.training import TrainingSet


@estimator
class OCMFH(OnlineHashing):
    """Online collective matrix factorisation hashing updates `cmfh` with each new chunk.

    It needs no labels. For each chunk it finds `bits` latent factors V for the new rows and, for
    each view v, a basis Uᵥ and a projection Pᵥ that lower

        Σᵥ λᵥ(‖Xᵥ − VUᵥ‖² + γ‖Uᵥ‖²) + μ Σᵥ (‖V − XᵥPᵥ‖² + γ‖Pᵥ‖²) + γ‖V‖²

    over all the rows so far. λ₁ is `balance`, λ₂ is 1 − λ₁, μ is `mu` and γ is `gamma`. A chunk is
    centred on the mean so far. Earlier rows count only through sums of products, and their factors
    are moved to the new bases without their features. A code is the sign of V, or of xPᵥ for an
    item with centred features x, less the mean of V. The authors encode the gallery as
    `database: learnt` does.

    Departures: the authors' code adds a chunk to the sums in each of its rounds, so that it counts
    ten times as much as the first. It leaves the queries uncentred, and the later bases without a
    ridge. On Wiki it then collapses at 64 bits. Here each chunk counts once, queries are centred,
    and every basis has the ridge. The first chunk runs all its rounds.

    Cost: time and memory grow linearly with n, and memory also with d².

    Wang, Wang, An, Gao and Tian, "Online collective matrix factorization hashing for large-scale
    cross-media retrieval", ACM SIGIR 2020.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> OCMFH(bits=16, chunk=20, gamma=0.001).fit(views).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "ocmfh"
    title = "OCMFH"
    reference = "Wang et al., ACM SIGIR 2020"
    cites = ("wang2020ocmfh",)
    supervised = False

    balance: Balance = balance_parameter()
    mu: Positive = chosen_parameter(
        100.0, "weight of the hash functions' error", (1.0, 10.0, 100.0)
    )
    gamma: Positive = penalty_parameter(
        1e-3, "weight of the penalty on the squared norms", (1e-3, 0.01, 0.1, 1.0), start=0.1
    )
    first_rounds: Iterations = parameter(100, "rounds for the first chunk", sweep=(10, 25, 100))
    max_iter: Iterations = parameter(10, "rounds for each later chunk", sweep=(1, 3, 10, 30))

    def view_values(self, view: int, features: Matrix, role: Role) -> Matrix:
        return super().view_values(view, features, role) - self.latent_mean_

    def learn_from(
        self, chunks: Iterator[Chunk], data: TrainingSet, random: np.random.Generator
    ) -> list[Matrix]:
        views = [ViewFactors(view.width, self.bits, self.gamma, random) for view in data.views]
        arrivals: list[Indices] = []
        factors, moves = [], []
        for chunk in chunks:
            for view, features in zip(views, chunk.views, strict=True):
                view.start_chunk(features)
            if arrivals:
                before = self._joined_bases(views)
                latent = self._rounds(views, self._best_latent(views), self.max_iter)
                now = self._joined_bases(views)
                moves.append(ridge_from_moments(now @ now.T, now @ before.T, self.gamma).T)
            else:
                start = random.random((len(chunk.rows), self.bits))
                latent = self._rounds(views, start, self.first_rounds)
            arrivals.append(chunk.rows)
            factors.append(latent)
        latent = moved_factors(factors, moves)[np.argsort(np.concatenate(arrivals))]
        self.latent_mean_ = latent.mean(axis=0)
        self.projections_ = [view.projection for view in views]
        self.training_codes_ = as_codes([latent - self.latent_mean_] * 2)
        return [view.mean for view in views]

    @property
    def _weights(self) -> tuple[float, float]:
        return self.balance, 1 - self.balance

    def _rounds(self, views: Sequence["ViewFactors"], latent: Matrix, count: int) -> Matrix:
        """Update each Uᵥ, V and each Pᵥ in turn on the present chunk, end it, and return its V."""
        for _ in range(count):
            for view in views:
                view.update_basis(latent)
            latent = self._best_latent(views)
            for view in views:
                view.update_projection(latent)
        for view in views:
            view.sums.end_chunk()
        return latent

    def _best_latent(self, views: Sequence["ViewFactors"]) -> Matrix:
        """Return V = Σᵥ Xᵥ(λᵥUᵥᵀ + μPᵥ) [Σᵥ λᵥUᵥUᵥᵀ + (2μ + γ)I]⁻¹ for the present chunk."""
        wanted, gram = np.zeros((1, self.bits)), np.zeros((self.bits, self.bits))
        for weight, view in zip(self._weights, views, strict=True):
            fusion = weight * view.basis.T + self.mu * view.projection
            wanted = wanted + view.sums.present["X"] @ fusion
            gram += weight * view.basis @ view.basis.T
        return ridge_from_moments(gram, wanted.T, 2 * self.mu + self.gamma).T

    def _joined_bases(self, views: Sequence["ViewFactors"]) -> Matrix:
        return np.hstack([w * view.basis for w, view in zip(self._weights, views, strict=True)])


class ViewFactors:
    """One view's basis U and projection P, with the sums and the mean that they come from."""

    def __init__(self, width: int, bits: int, ridge: float, random: np.random.Generator) -> None:
        self.basis: Matrix = np.zeros((bits, width))
        self.projection: Matrix = random.random((width, bits))
        self.mean, self.count = np.zeros(width), 0
        self.sums, self.ridge = Sums("XX", "XV", "VV"), ridge

    def start_chunk(self, features: Matrix) -> None:
        self.count += len(features)
        self.mean += (features - self.mean).sum(axis=0) / self.count
        rows, bits = features - self.mean, len(self.basis)
        self.sums.present = {"X": rows, "V": np.zeros((len(rows), bits))}
        # P is affine in the chunk's V, so one solve serves all its rounds.
        solved = ridge_from_moments(
            self.sums["XX"], np.hstack([self.sums["XV"], rows.T]), self.ridge
        )
        self._from_earlier, self._from_latent = solved[:, :bits], solved[:, bits:]

    def update_basis(self, latent: Matrix) -> None:
        self.sums.present["V"] = latent
        self.basis = ridge_from_moments(self.sums["VV"], self.sums["XV"].T, self.ridge)

    def update_projection(self, latent: Matrix) -> None:
        self.sums.present["V"] = latent
        self.projection = self._from_earlier + self._from_latent @ latent


def moved_factors(factors: Sequence[Matrix], moves: Sequence[Matrix]) -> Matrix:
    """Return all chunks' factors, each times the moves of every later chunk.

    Moving all earlier rows after each chunk would give the same, in a time that grows with n².
    """
    moved, later = [factors[-1]], np.eye(factors[-1].shape[1])
    for latent, move in zip(factors[-2::-1], moves[::-1], strict=True):
        later = move @ later
        moved.append(latent @ later)
    return np.concatenate(moved[::-1])
