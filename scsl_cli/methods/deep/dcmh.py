"""Deep cross-modal hashing."""

from collections.abc import Iterator
from itertools import count
from math import ceil
from typing import TYPE_CHECKING

from scsl_cli.common.settings import NonNegative, Positive
from scsl_cli.methods.deep.base import (
    BatchSize,
    DeepHashing,
    SupervisedDeepMethod,
    batch_parameter,
    rate_parameter,
)
from scsl_cli.methods.deep.learner import Learner, share_a_label
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter

if TYPE_CHECKING:
    from torch import Tensor

MOST_COMPARED = 2500  # items that one batch is set against


@estimator
class DCMH(DeepHashing, SupervisedDeepMethod):
    """Deep cross-modal hashing trains two networks whose codes predict which items share a label.

    F and G are the two networks' outputs on all items, and B holds the items' codes of −1 and +1.
    The codes and each network are updated in turn to minimise

        Σᵢⱼ (log(1 + exp Θᵢⱼ) − SᵢⱼΘᵢⱼ) + γ(‖B − F‖² + ‖B − G‖²) + η(‖Fᵀ1‖² + ‖Gᵀ1‖²).

    Θ is ½FGᵀ, Sᵢⱼ is 1 if items i and j share a label and 0 otherwise, and 1 is a vector of ones. γ
    is `gamma` and η is `eta`. `transform` returns items × `bits` codes, which are the signs of the
    outputs and are compared by Hamming distance. The gallery is always encoded from the searched
    view.

    Departures: the authors fine-tune a convolutional network on the images, and give the texts a
    hidden layer of 8,192 units. Here both views are fixed features, with a hidden layer of 512.
    They train by stochastic gradient descent at a falling rate, for 500 epochs of 128 items drawn
    afresh. Here Adam runs at a rate of 3e-4 on batches of 128. Their `eta` is 1, and the search
    here starts from 0.01. The default `gamma` of 1 is theirs. With over 2,500 items, each batch
    estimates its part of the first sum from 2,500 that are drawn at random.

    Cost: the time of an epoch grows linearly with n.

    Q.-Y. Jiang and W.-J. Li, "Deep cross-modal hashing", IEEE Conference on Computer Vision and
    Pattern Recognition, 2017, pp. 3232-3240.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = DCMH(bits=4, epochs=2, held_out=0).fit(views, np.arange(40) % 4)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "dcmh"
    title = "DCMH"
    reference = "Jiang and Li, CVPR 2017"
    cites = ("jiang2017deep",)
    compares_batch_with = MOST_COMPARED

    gamma: NonNegative = parameter(
        1.0, "weight of the outputs' distance from ±1", sweep=(0.0, 0.1, 1.0, 10.0)
    )
    eta: NonNegative = chosen_parameter(
        0.01,
        "weight of the penalty on unbalanced bits",
        (0.0, 0.01, 0.1),
        detail="It favours bits that are +1 for half of the items.",
    )
    learning_rate: Positive = rate_parameter(3e-4)
    batch_size: BatchSize = batch_parameter(128)

    def learner(self, pairs: Pairs) -> Learner:
        return DCMHLearner(self, pairs)


class DCMHLearner(Learner):
    """DCMH's two encoders, which take turns.

    `stored` holds F and G, each network's latest output for every item.
    """

    def __init__(self, method: DCMH, pairs: Pairs) -> None:
        super().__init__(method, pairs)
        self.gamma, self.eta = method.gamma, method.eta
        self.encoders = self.new_encoders((*method.hidden, method.bits), "relu")
        self.item_labels = self.labels(pairs.rows[pairs.starts])
        self.stored = self.item_labels.new_zeros(2, pairs.item_count, method.bits)
        self.sums, self.steps = list(self.stored.sum(dim=1)), (count(), count())

    def losses(self, batches: list[Batch], epoch: int) -> "Iterator[Tensor]":
        import torch

        codes = self.codes()
        for view in (1, 0):
            for batch in batches:
                items = torch.from_numpy(batch.items).to(self.device)
                loss = self.batch_terms(view, items, self.outputs(view, batch.rows), codes)
                yield loss / (len(items) * self.pairs.item_count)

    def codes(self) -> "Tensor":
        """Return the codes B that minimise the objective for fixed F and G."""
        return self.stored.sum(dim=0).sign()

    def batch_terms(
        self, view: int, items: "Tensor", outputs: "Tensor", codes: "Tensor"
    ) -> "Tensor":
        """Store a batch's outputs, and return the terms of the objective that depend on them."""
        from torch.nn.functional import binary_cross_entropy_with_logits

        total = self._store(view, items, outputs.detach())
        labels, other = self._compared(1 - view)
        similar = share_a_label(self.item_labels[items], labels).to(outputs.dtype)
        likelihood = binary_cross_entropy_with_logits(
            outputs @ other.T / 2, similar, reduction="sum"
        )
        likelihood *= self.pairs.item_count / len(other)
        quantisation = (codes[items] - outputs).square().sum()
        bit_sums = total + (outputs - outputs.detach()).sum(dim=0)
        return likelihood + self.gamma * quantisation + self.eta * bit_sums.square().sum()

    def _store(self, view: int, items: "Tensor", outputs: "Tensor") -> "Tensor":
        """Store some items' outputs, and return the sum of all the view's.

        With many items the sum is mostly updated, and only now and then taken afresh.
        """
        change = (outputs - self.stored[view, items]).sum(dim=0)
        self.stored[view, items] = outputs
        is_due = next(self.steps[view]) % ceil(self.pairs.item_count / MOST_COMPARED) == 0
        self.sums[view] = self.stored[view].sum(dim=0) if is_due else self.sums[view] + change
        return self.sums[view]

    def _compared(self, view: int) -> "tuple[Tensor, Tensor]":
        """Return the labels and outputs that a batch meets: all the items', or a sample's."""
        import torch

        if (size := self.pairs.item_count) <= MOST_COMPARED:
            return self.item_labels, self.stored[view].clone()
        drawn = torch.randint(size, (MOST_COMPARED,), generator=self.generator, device=self.device)
        return self.item_labels[drawn], self.stored[view, drawn]
