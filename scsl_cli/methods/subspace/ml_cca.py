"""Multi-label canonical correlation analysis, over all pairs or each item's nearest."""

from typing import Literal

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.settings import Count, NonNegative, Positive, Seed
from scsl_cli.methods.parameters import (
    chosen_parameter,
    estimator,
    parameter,
    ridge_parameter,
    seed_parameter,
)
from scsl_cli.methods.subspace.base import SubspaceMethod
from scsl_cli.numerics.graphs import require_graph
from scsl_cli.numerics.label_neighbours import nearest_in_label_space
from scsl_cli.numerics.label_pairs import PairMoments, pair_moments
from scsl_cli.numerics.linalg import leading_correlated, ridged
from scsl_cli.numerics.moments import weighted_scatters
from scsl_cli.numerics.span import ridge_in_span, spanned
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View


@estimator
class MLCCA(SubspaceMethod):
    """Multi-label canonical correlation analysis correlates items that have similar labels.

    It maximises the correlation of two views, under a `ridge`, over all cross-view pairs of items.
    Each pair is weighted by the similarity of its two label sets. With `variant: fast`, an item is
    paired only with the `neighbors` items whose labels are nearest to its own. Each direction is
    then scaled to unit length. `transform` returns an items × `dim` array for each view.

    Departures: in the fast variant, equally near neighbours come in an order that `seed` decides,
    which moves MAP by up to about 0.01. The authors' code has no `full` variant.

    Cost: time nd² + d³ and memory d² + gd. A label set of k labels adds time 2ᵏd, or gd if k is
    large. The fast variant takes time nd² + d³ and memory d² + n(d + `neighbors`), and a label set
    adds time 2ᵏ × `neighbors`, or nc if k is large.

    V. Ranjan, N. Rasiwasia and C. V. Jawahar, "Multi-label cross-modal retrieval", IEEE
    International Conference on Computer Vision, 2015.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import MLCCA
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = MLCCA(dim=3).fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "ml-cca"
    title = "ml-CCA"
    reference = "Ranjan, Rasiwasia and Jawahar, ICCV 2015"
    cites = ("ranjan2015multilabel",)

    variant: Literal["full", "fast"] = parameter(
        "full",
        "fast pairs an item only with its nearest in label space",
        detail="The full variant weighs every pair.",
    )
    weights: Literal["distance", "squared", "cosine"] = parameter(
        "distance",
        "a pair's weight: exp(-distance / sigma), exp(-distance² / sigma) or the cosine",
        detail="Each compares two items' label vectors.",
    )
    sigma: Positive = chosen_parameter(
        1.0, "label distance over which a pair's weight falls off", (0.1, 0.25, 0.5, 1.0, 2.0)
    )
    neighbors: Count = chosen_parameter(
        20, "items that each is paired with in the fast variant", (5, 20, 100)
    )
    ridge: NonNegative = ridge_parameter(0.25, (0.01, 0.25, 1.0, 10.0, 100.0))
    seed: Seed = seed_parameter("the order of equally near items in the fast variant")

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        key = (self.variant, self.weights, self.sigma, self.neighbors, self.seed)
        pairs = data.shared("label pairs", key, lambda: self._pair_moments(spanned(data)))
        ridge_a, ridge_b = (ridge_in_span(self.ridge, view) for view in data.views)
        first, second = ridged(pairs.first, ridge_a), ridged(pairs.second, ridge_b)
        left, right = leading_correlated(first, pairs.cross, second, count)
        a, b = spanned(data).views
        return [a.project(_unit_columns(left)), b.project(_unit_columns(right))]

    def idle_parameters(self) -> dict[str, str]:
        idle = {}
        if self.weights == "cosine":
            idle["sigma"] = "the weights are cosines"
        if self.variant == "full":
            idle |= dict.fromkeys(("neighbors", "seed"), "the variant is full")
        return idle

    def _pair_moments(self, data: TrainingSet) -> PairMoments:
        if self.variant == "full":
            return pair_moments(data, self._weigh)
        a, b = data.views
        graph = self._nearest_pairs(data)
        (first,) = weighted_scatters([(a, a)], graph.sum(axis=1))
        (second,) = weighted_scatters([(b, b)], graph.sum(axis=0))
        cross = (graph.T @ a.centred()).T @ b.centred()
        return PairMoments(first, cross, second, graph.sum())

    def _nearest_pairs(self, data: TrainingSet) -> sparse.csr_array:
        """Return the fast variant's pair weights, as a sparse items × items matrix."""
        count = min(self.neighbors, data.size)
        require_graph(data.size, count)
        nearest = nearest_in_label_space(data.label_sets, count, self.seed)
        labels = data.labels
        sizes = labels.sum(axis=1, dtype=float)
        shared = np.column_stack([(labels & labels[items]).sum(axis=1) for items in nearest.T])
        weights = self._weigh(shared, sizes[:, None], sizes[nearest])
        items = np.repeat(np.arange(data.size), count)
        return sparse.csr_array((weights.ravel(), (items, nearest.ravel())), (data.size, data.size))

    def _weigh(self, shared: Matrix, left: Matrix, right: Matrix) -> Matrix:
        """Return pairs' weights, from the labels that each pair shares and its items have."""
        if self.weights == "cosine":
            return shared / np.sqrt(np.maximum(left * right, 1))
        squared = left + right - 2 * shared
        distance = squared if self.weights == "squared" else np.sqrt(squared)
        return np.exp(-distance / self.sigma)


def _unit_columns(weights: Matrix) -> Matrix:
    """Scale each direction to length 1, as the authors' code does. Unit variance ranks worse."""
    return weights / np.linalg.norm(weights, axis=0)
