"""Latent semantic sparse hashing, and the sparse coding that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.feedback import Note
from scsl_cli.common.settings import Count, Iterations, Positive, Seed
from scsl_cli.common.threads import map_blocks
from scsl_cli.methods.base import Role
from scsl_cli.methods.hashing.base import HashingMethod, database_parameter, shared_between_modes
from scsl_cli.methods.hashing.fitting import centred, ridge_from_moments
from scsl_cli.methods.hashing.kernels import spread
from scsl_cli.methods.held_out import FRUGAL
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter, seed_parameter
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.steps import UnitLength
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

MOST_ROWS = 10_000  # the authors' sample

LASSO_STEPS = 30
DICTIONARY_SWEEPS = 5
CACHED_ROWS = 128  # a block this small stays in the processor's cache through all the steps


@dataclass(frozen=True)
class Dictionaries:
    """The matrices D, R and A of LSSH's objective."""

    image: Matrix
    link: Matrix
    text: Matrix


@estimator
class LSSH(HashingMethod):
    """Latent semantic sparse hashing ties sparse codes of images to latent factors of texts.

    It needs no labels. It finds sparse codes S of the first view, latent factors V of the second,
    their dictionaries D and A, and a map R between the two that minimise

        ‖X − SD‖² + μ‖T − VA‖² + γ‖V − SR‖² + an ℓ₁ penalty on S.

    X is X₁ on its `bits` leading principal axes and T is X₂, both with each item scaled to unit
    length. No row of D, R or A is longer than 1. μ is `mu`, γ is `gamma`, and `rho` sets the ℓ₁
    penalty. In the first view, an item with the sparse code s has the binary code sgn(sR). In the
    second view, and for a fused code, it has the signs of its latent factors. The authors encode
    the gallery as `database: fused` does.

    Departures: each dictionary is updated by five sweeps over its rows, in place of the authors'
    dual solver, and each sparse code by 30 accelerated gradient steps. It learns from at most
    10,000 items, although the principal axes come from all of them. The first view is always the
    one that is coded sparsely.

    Cost: time and memory grow linearly with n.

    Zhou, Ding and Guo, "Latent semantic sparse hashing for cross-modal similarity search",
    SIGIR 2014.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> LSSH(bits=16, atoms=32).fit(views).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "lssh"
    title = "LSSH"
    reference = "Zhou, Ding and Guo, SIGIR 2014"
    cites = ("zhou2014lssh",)
    supervised = False
    effort = FRUGAL

    database: Literal["view", "fused"] = database_parameter(authors="fused")
    mu: Positive = chosen_parameter(0.5, "weight of the second view", (0.05, 0.5))
    rho: Annotated[float, Field(gt=0, lt=1)] = chosen_parameter(
        0.2,
        "ℓ1 penalty, as a share of the smallest that makes a sparse code all zero",
        (0.2, 0.5),
        is_main=True,
    )
    gamma: Positive = parameter(1.0, "weight of the tie between the views", sweep=(0.2, 1.0, 5.0))
    atoms: Count = parameter(
        512, "number of entries in the first view's dictionary", sweep=(128, 256, 512)
    )
    max_iter: Iterations = parameter(20, "number of rounds", sweep=(5, 10, 20))
    seed: Seed = seed_parameter("the starting point and the sample of items")

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        first, second = data.views
        entries = self.atoms * max(self.atoms, min(data.size, MOST_ROWS))  # of S, or of SᵀS
        require_matrix(f"lssh with {self.atoms:,} atoms", entries, "Use fewer atoms.")
        spread(second)  # refuses a constant view, whose rounding would be scaled up to length 1
        leading_axes = principal_axes(first)[1][:, : self.bits]
        features = [
            view.then(UnitLength()) for view in (first.project(leading_axes), centred(second))
        ]
        random = np.random.default_rng(self.seed)
        rows = draw_rows(data.size, MOST_ROWS, random)
        if len(rows) < data.size:
            text = f"it learns from a sample of {len(rows):,} of the training rows"
            self.notes_.append(Note(text, "protocol"))
        found = self._dictionaries(features[0].sample(rows), features[1].sample(rows), random)
        fusion = self._latent_maps(found)
        self.projections_ = [found.link, fusion[1]]
        self.fusion_ = fusion
        self.dictionary_ = found.image
        return features

    def _dictionaries(
        self, images: Matrix, texts: Matrix, random: np.random.Generator
    ) -> Dictionaries:
        """Learn the dictionaries from rows of unit length, by alternating over V, A, S, D and R."""
        found = Dictionaries(
            image=random.standard_normal((self.atoms, images.shape[1])),
            link=random.standard_normal((self.atoms, self.bits)),
            text=random.standard_normal((self.bits, texts.shape[1])),
        )
        codes = lasso(images, found.image, self.rho)
        tie = np.sqrt(self.gamma)
        for _ in range(self.max_iter):
            from_codes, from_texts = self._latent_maps(found)
            latent = codes @ from_codes + texts @ from_texts
            text = fit_atoms(latent.T @ latent, latent.T @ texts, found.text)
            joint_atoms = np.hstack([found.image, tie * found.link])
            codes = lasso(np.hstack([images, tie * latent]), joint_atoms, self.rho)
            gram = (codes.T @ codes).astype(np.float64)
            image = fit_atoms(gram, codes.T @ images, found.image)
            link = fit_atoms(gram, codes.T @ latent, found.link)
            found = Dictionaries(image, link, text)
        return found

    def view_values(self, view: int, features: Matrix, role: Role) -> Matrix:
        if view == 0:
            features = self._sparse_codes(features)
        return super().view_values(view, features, role)

    def fused_values(self, view: int, features: Sequence[Matrix]) -> Matrix:
        return super().fused_values(view, [self._sparse_codes(features[0]), features[1]])

    def _sparse_codes(self, images: Matrix) -> Matrix:
        return lasso(images, self.dictionary_, self.rho)

    def _latent_maps(self, found: Dictionaries) -> list[Matrix]:
        """Return the factors of S and T in the best V, (κSR + TAᵀ)(AAᵀ + κI)⁻¹ with κ = γ/μ."""
        kappa, gram = self.gamma / self.mu, found.text @ found.text.T
        return [
            ridge_from_moments(gram, right, kappa).T for right in (kappa * found.link.T, found.text)
        ]


def lasso(rows: Matrix, atoms: Matrix, share: float, steps: int = LASSO_STEPS) -> Matrix:
    """Return for each row z the s that minimises ½‖z − sE‖² + share ‖zEᵀ‖∞ ‖s‖₁, for atoms E.

    The penalty is that share of the smallest one that makes s zero. It takes accelerated
    proximal-gradient steps (FISTA) from zero, in single precision.
    """
    curvature = float(np.linalg.eigvalsh(atoms.T @ atoms)[-1])
    if curvature <= 0:
        return np.zeros((len(rows), len(atoms)), np.float32)
    # With atoms of spectral norm 1, the step size is 1.
    scaled_atoms = (atoms / np.sqrt(curvature)).astype(np.float32)
    scaled_rows = (rows / np.sqrt(curvature)).astype(np.float32)
    blocks = np.split(scaled_rows, range(CACHED_ROWS, len(rows), CACHED_ROWS))
    solved = map_blocks(lambda block: _solve_block(block, scaled_atoms, share, steps), blocks)
    return np.concatenate(list(solved))


def _solve_block(rows: Matrix, atoms: Matrix, share: float, steps: int) -> Matrix:
    # The solution scales with its row, so rows are scaled until all have the same penalty.
    peaks = np.abs(rows @ atoms.T).max(axis=1, keepdims=True)
    rows = rows / np.where(peaks > 0, peaks, 1)
    codes: Matrix = np.zeros((len(rows), len(atoms)), np.float32)
    ahead, pace = codes, 1.0
    for _ in range(steps):
        moved = (rows - ahead @ atoms) @ atoms.T
        moved += ahead
        moved -= moved.clip(-share, share)
        next_pace = (1 + (1 + 4 * pace**2) ** 0.5) / 2
        ahead = moved - codes
        ahead *= (pace - 1) / next_pace
        ahead += moved
        codes, pace = moved, next_pace
    return codes * peaks


def fit_atoms(
    gram: Matrix, cross: Matrix, start: Matrix, sweeps: int = DICTIONARY_SWEEPS
) -> Matrix:
    """Return the E that minimises ‖Z − SE‖² with rows no longer than 1, given SᵀS and SᵀZ.

    This is block coordinate descent: it sweeps the rows from `start`, solving for each in turn.
    """
    atoms = start / np.maximum(np.linalg.norm(start, axis=1, keepdims=True), 1)
    used = np.flatnonzero(np.diag(gram) > 0)
    for _ in range(sweeps):
        for row in used:
            atom = atoms[row] + (cross[row] - gram[row] @ atoms) / gram[row, row]
            atoms[row] = atom / max(1, (atom @ atom) ** 0.5)
    return atoms
