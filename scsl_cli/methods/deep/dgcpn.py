"""Deep graph-neighbour coherence preserving network."""

from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from scsl_cli.common.settings import NonNegative, Share
from scsl_cli.methods.deep.base import (
    BatchSize,
    DeepHashing,
    Epochs,
    HeldOutShare,
    balance_parameter,
    batch_parameter,
    epochs_parameter,
    held_out_parameter,
    share_parameter,
)
from scsl_cli.methods.deep.learner import Learner, cosines
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.parameters import estimator, parameter
from scsl_cli.numerics.linalg import require_matrix

if TYPE_CHECKING:
    from torch import Tensor

PARTNER_TARGET = 1.5  # beyond any cosine, so that the pull on partners never fades


@estimator
class DGCPN(DeepHashing):
    """The deep graph-neighbour coherence preserving network fits codes to shared neighbours.

    It needs no labels. D is `balance` times the cosines of the first view's features, plus the rest
    times those of the second's. A row of P keeps an item's k largest values of D among the other
    items, scaled to sum to 1. The target is

        S = 2((1 − a)D + a s k PPᵀ) − 1,

    where a is `graph_weight`, s is `graph_scale` and k is the fraction `neighbor_share` of the
    items. With the tanh outputs u and v, the loss adds the mean squared errors of cos(u, u),
    cos(v, v) and cos(u, v) from S off the diagonal, of those three from one another, of cos(u, v)
    from its transpose, and of its diagonal from 1.5. Each batch takes three steps: for both
    networks, and then for each against the other's signs. `transform` returns items × `bits` codes.

    Departures: the authors' graph joins all n items. Here the neighbours are sought among at most
    `landmarks` random ones. They have `hidden: [4096]` with dropout, against 512 units with input
    noise here, and train by stochastic gradient descent on batches of 32. They stop by a validation
    set's MAP. For 5,000 items their `balance` is 0.99 and their `neighbor_share` 0.4, and the
    default `graph_weight` and `graph_scale` are theirs too. Their D assumes features that are never
    negative, so for a view with negative values it is the mean of 1 and the centred cosine.

    Cost: the time of an epoch grows linearly with n.

    J. Yu, H. Zhou, Y. Zhan and D. Tao, "Deep graph-neighbor coherence preserving network for
    unsupervised cross-modal hashing", AAAI Conference on Artificial Intelligence, 2021,
    pp. 4626-4634.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = DGCPN(bits=4, epochs=2, held_out=0).fit(views)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "dgcpn"
    title = "DGCPN"
    reference = "Yu et al., AAAI 2021"
    cites = ("yu2021dgcpn",)
    supervised = False
    compares_batch_with = "itself"

    balance: Share = balance_parameter(0.3)
    graph_weight: Share = parameter(
        0.3, "weight of the shared neighbours in the target", sweep=(0.1, 0.3, 0.6)
    )
    neighbor_share: Annotated[float, Field(gt=0, le=1)] = share_parameter(
        0.4, "the fraction of the landmarks that are an item's neighbours", (0.1, 0.4)
    )
    graph_scale: NonNegative = parameter(2.0, "scales the shared neighbours", sweep=(1.0, 2.0, 3.0))
    landmarks: Annotated[int, Field(ge=2)] = parameter(
        500, "most items among which neighbours are sought", sweep=(250, 500, 2000, 5000)
    )
    batch_size: BatchSize = batch_parameter(128)
    epochs: Epochs = epochs_parameter(20)
    held_out: HeldOutShare = held_out_parameter(0.0)

    def learner(self, pairs: Pairs) -> Learner:
        return DGCPNLearner(self, pairs)


class DGCPNLearner(Learner):
    """DGCPN's two encoders, and the landmarks of its graph."""

    def __init__(self, method: DGCPN, pairs: Pairs) -> None:
        super().__init__(method, pairs)
        self.method = method
        self.encoders = self.new_encoders((*method.hidden, method.bits), "relu")
        random = np.random.default_rng(method.seed)
        self.landmark_items = random.permutation(pairs.item_count)[: method.landmarks]
        count, size = len(self.landmark_items), min(method.batch_size, pairs.item_count)
        entries = count * (size + sum(pairs.widths))
        require_matrix(f"a graph on {count:,} landmarks", entries, "Use fewer landmarks.")
        rows = pairs.draw(random)[self.landmark_items]
        self.landmarks = self.blended_directions(rows, method.balance)
        self.neighbors = int(np.clip(round(method.neighbor_share * count), 1, count - 1))

    def losses(self, batches: list[Batch], epoch: int) -> "Iterator[Tensor]":
        for batch in batches:
            target = self.target(batch)
            for fixed in (None, 1, 0):
                u, v = (
                    outputs.detach().sign() if view == fixed else outputs.tanh()
                    for view, outputs in enumerate(self.batch_outputs(batch))
                )
                yield coherence_loss(u, v, target)

    def target(self, batch: Batch) -> "Tensor":
        """Return a batch's block of S."""
        import torch
        from torch.nn.functional import normalize

        method = self.method
        rows = self.blended_directions(batch.rows, method.balance)
        is_itself = torch.from_numpy(batch.items[:, None] == self.landmark_items).to(self.device)
        to_landmarks = (rows @ self.landmarks.T).masked_fill(is_itself, -1)
        values, nearest = to_landmarks.topk(self.neighbors, sorted=False)
        graph = torch.zeros_like(to_landmarks).scatter(1, nearest, normalize(values, p=1))
        shared = method.graph_scale * self.neighbors * graph @ graph.T
        return 2 * torch.lerp(rows @ rows.T, shared, method.graph_weight) - 1


def coherence_loss(first: "Tensor", second: "Tensor", target: "Tensor") -> "Tensor":
    """Return how far a batch's cosines are from the target, and from one another."""
    across = cosines(first, second)
    three = [across, cosines(first, first), cosines(second, second)]
    errors = [(found - target).fill_diagonal_(0) for found in three]
    errors += [one - other for one, other in combinations(three, 2)]
    errors += [across - across.T, across.diag() - PARTNER_TARGET]
    return sum(error.square().mean() for error in errors)
