"""Adversarial cross-modal retrieval."""

from collections.abc import Iterator
from math import exp, inf
from typing import TYPE_CHECKING

import numpy as np

from scsl_cli.common.arrays import Array
from scsl_cli.common.settings import NonNegative
from scsl_cli.methods.deep.base import (
    BatchSize,
    SupervisedDeepMethod,
    Width,
    Widths,
    batch_parameter,
    dim_parameter,
    hidden_parameter,
)
from scsl_cli.methods.deep.learner import Learner, cosines, share_a_label
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter

if TYPE_CHECKING:
    from torch import Tensor

MARGIN = 0.1
PARTNER_WEIGHT = 5
DISCRIMINATOR_WIDTHS = (20, 10, 2)


@estimator
class ACMR(SupervisedDeepMethod):
    """Adversarial cross-modal retrieval learns embeddings that show the labels and hide the view.

    Two tanh networks minimise `label_weight` times the cross-entropy of one shared classifier, plus
    a triplet loss. That loss draws an item's two views together, and pushes away its hardest
    negative: the item of the batch with the nearest features that shares no label with it. A
    discriminator learns to tell the views apart, and its gradient reaches the networks reversed.
    `transform` returns an items × `dim` array for each view, and items are compared by the cosine.

    Departures: the authors' hidden layers have 512 and 100 units for images, and 40 and 100 for
    texts. Here both views have 512 and 100, with the authors' 40 outputs. They train for 50 epochs
    at a rate of 1e-4, and the rate here is 1e-3, with their batches of 64. Their `label_weight` is
    100, and the search here starts from 1,000. Their discriminator is linear, and in their released
    code its gradient never reaches the networks and the classifier is not trained. Here the
    discriminator has ReLU layers, and one joint step trains everything. Their items have one label
    each. Here an item's labels share the classifier's target equally, and an item with no negative
    in its batch has no triplet.

    Cost: the time of an epoch grows linearly with n.

    B. Wang, Y. Yang, X. Xu, A. Hanjalic and H. T. Shen, "Adversarial cross-modal retrieval",
    25th ACM International Conference on Multimedia, 2017, pp. 154-162.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = ACMR(dim=4, epochs=2, held_out=0).fit(views, np.arange(40) % 4)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "acmr"
    title = "ACMR"
    reference = "Wang et al., ACM MM 2017"
    cites = ("wang2017adversarial",)
    compares_batch_with = "itself"

    dim: Width = dim_parameter(40)
    label_weight: NonNegative = chosen_parameter(
        1000.0, "weight of the classifier's loss", (1e2, 1e3, 1e4)
    )
    adversary: NonNegative = parameter(
        1.0,
        "final strength of the discriminator's reversed gradient",
        sweep=(0.0, 1.0, 10.0),
        detail="At 0 there is no adversary.",
    )
    hidden: Widths = hidden_parameter(512, 100)
    batch_size: BatchSize = batch_parameter(64)

    def learner(self, pairs: Pairs) -> Learner:
        return ACMRLearner(self, pairs)

    def finished(self, outputs: Array) -> Array:
        return np.tanh(outputs)


class ACMRLearner(Learner):
    """ACMR's encoders, classifier and discriminator, which one joint step trains."""

    adam_moments = (0.5, 0.999)

    def __init__(self, method: ACMR, pairs: Pairs) -> None:
        from scsl_cli.methods.deep.layers import Layer, Perceptron

        super().__init__(method, pairs)
        assert pairs.labels is not None
        self.method = method
        self.encoders = self.new_encoders((*method.hidden, method.dim), "tanh")
        self.classifier = Layer(method.dim, pairs.labels.shape[1], self.generator)
        self.discriminator = Perceptron((method.dim, *DISCRIMINATOR_WIDTHS), "relu", self.generator)

    def losses(self, batches: list[Batch], epoch: int) -> "Iterator[Tensor]":
        strength = self.method.adversary * reversal_strength(epoch / self.method.epochs)
        for batch in batches:
            embeddings = [outputs.tanh() for outputs in self.batch_outputs(batch)]
            yield self.embedding_loss(embeddings, batch) + self.view_loss(embeddings, strength)

    def embedding_loss(self, embeddings: "list[Tensor]", batch: Batch) -> "Tensor":
        """Return the classifier's loss plus the triplet loss, summed over both views."""
        from torch.nn.functional import cross_entropy, one_hot

        labels = self.labels(batch.rows)
        targets = labels / labels.sum(dim=1, keepdim=True).clamp(min=1)
        total = 0
        for view, (own, other) in enumerate((embeddings, embeddings[::-1])):
            label_loss = cross_entropy(self.classifier(own), targets)
            anchors, negatives = hardest_negatives(self.inputs(view, batch.rows), labels)
            # Unlike indexing, a product sums its gradient in a fixed order on every device.
            nearest = one_hot(negatives, len(other)).to(other.dtype) @ other
            triplets = triplet_loss(own[anchors], other[anchors], nearest)
            total += self.method.label_weight * label_loss + triplets
        return total

    def view_loss(self, embeddings: "list[Tensor]", strength: float) -> "Tensor":
        """Return the loss of telling the views apart, which reaches the encoders reversed."""
        total = 0
        for view, rows in enumerate(embeddings):
            logits = self.discriminator(reversed_gradient(rows, strength))
            total -= logits.log_softmax(dim=1)[:, view].mean()
        return total


def reversal_strength(progress: float) -> float:
    """Return the adversary's share of its full strength, as `progress` goes from 0 to 1."""
    return 2 / (1 + exp(-10 * progress)) - 1


def reversed_gradient(values: "Tensor", strength: float) -> "Tensor":
    """Return the same values, whose gradient is multiplied by -strength."""
    return values.detach() - strength * (values - values.detach())


def hardest_negatives(inputs: "Tensor", labels: "Tensor") -> "tuple[Tensor, Tensor]":
    """Return the rows that have a negative, and for each the nearest that shares no label."""
    excluded = share_a_label(labels, labels).fill_diagonal_(True)
    nearest = cosines(inputs, inputs).masked_fill(excluded, -inf).argmax(dim=1)
    (anchors,) = (~excluded.all(dim=1)).nonzero(as_tuple=True)
    return anchors, nearest[anchors]


def triplet_loss(anchors: "Tensor", partners: "Tensor", negatives: "Tensor") -> "Tensor":
    """Return the triplet loss as one hinge, on the distances summed over the batch."""
    to_partners = (anchors - partners).square().sum() / 2
    to_negatives = (anchors - negatives).square().sum() / 2
    return (MARGIN + PARTNER_WEIGHT * to_partners - to_negatives).relu()
