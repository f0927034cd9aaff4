"""The kernel CCA under which an item's own views lie close together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg

from scsl_cli.common.arrays import Indices, Matrix
from scsl_cli.numerics.steps import Affine, UnitLength

COMPONENTS = 128
MOST_DIRECTIONS = 32
FOLDS = 5
NEGLIGIBLE = 1e-8  # of a kernel, whose values are at most 1


@dataclass(frozen=True, eq=False)
class SharedSpace:
    """Where the views of one item lie close together.

    Attributes:
        directions: For each view, from its kernel components to the space; the best come first.
        reliability: The mean cosine between the views of an item that the fit did not see.
    """

    directions: list[Matrix]
    reliability: float

    @classmethod
    def from_components(cls, components: Sequence[Matrix], items: Indices) -> "SharedSpace":
        """Fit a multiset CCA to the kernel components of paired rows, and test it on one fold."""
        unseen = items % FOLDS == 0
        trial = canonical_directions([rows[~unseen] for rows in components], MOST_DIRECTIONS)
        embedded = [
            UnitLength()(rows[unseen] @ directions)
            for rows, directions in zip(components, trial, strict=True)
        ]
        cosines = [np.sum(a * b, axis=1) for a, b in combinations(embedded, 2)]
        reliability = max(float(np.mean(cosines)), 0) if unseen.any() else 0
        return cls(canonical_directions(components, MOST_DIRECTIONS), reliability)


def kernel_components(sample: Matrix, seed: int) -> tuple[Affine, Matrix]:
    """Return the map from a kernel's values to its leading components, and the sample's own.

    They are whitened under a ridge, which keeps the weak ones from correlating by chance.
    """
    from sklearn.utils.extmath import randomized_svd

    mean = sample.mean(axis=0)
    centred = sample - mean
    _, strengths, axes = randomized_svd(
        centred, min(COMPONENTS, *sample.shape), n_iter=1, random_state=seed
    )
    strengths = np.maximum(strengths, NEGLIGIBLE)
    weights = axes.T / np.sqrt(strengths * (strengths + strengths.mean()))
    return Affine(mean, weights), centred @ weights


def canonical_directions(components: Sequence[Matrix], count: int) -> list[Matrix]:
    """Return each view's directions of the largest covariance with the others, weighted by it."""
    joined = np.hstack(components)
    between = joined.T @ joined - linalg.block_diag(*(rows.T @ rows for rows in components))
    covariances, vectors = np.linalg.eigh(between)
    weighted = (vectors * np.maximum(covariances, 0))[:, ::-1][:, :count]
    return np.split(weighted, np.cumsum([rows.shape[1] for rows in components])[:-1])
