"""Deep supervised cross-modal retrieval."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from scsl_cli.common.settings import NonNegative
from scsl_cli.methods.deep.base import (
    SupervisedDeepMethod,
    Width,
    Widths,
    dim_parameter,
    hidden_parameter,
)
from scsl_cli.methods.deep.learner import Learner, cosines, share_a_label
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter

if TYPE_CHECKING:
    from torch import Tensor


@estimator
class DSCMR(SupervisedDeepMethod):
    """Deep supervised cross-modal retrieval trains two networks to agree and to predict labels.

    The networks share their last layer, and give an item the embeddings u and v. With a shared
    linear classifier C and the item's 0/1 labels y, they minimise the mean of

        ‖C(u) − y‖ + ‖C(v) − y‖ + β‖u − v‖,

    where β is `beta`, plus `alpha` times a logistic loss on all pairs in a batch. That loss
    predicts, from half the cosine of two embeddings, whether their items share a label. `transform`
    returns an items × `dim` array for each view, and items are compared by the cosine.

    Departures: the authors have a hidden layer of 2,048 units and 1,024 outputs, against 512 and
    256 here. They train for 500 epochs at a rate of 1e-4, and keep the model that is best on the
    test set. The rate here is 1e-3, with their batches of 100. Their similarity of two items is the
    number of shared labels, and here it is 1 if they share any. The default `beta` of 0.1 is
    theirs, and so is the `alpha` of 0.001 from which the search starts.

    Cost: the time of an epoch grows linearly with n.

    L. Zhen, P. Hu, X. Wang and D. Peng, "Deep supervised cross-modal retrieval", IEEE Conference
    on Computer Vision and Pattern Recognition, 2019, pp. 10394-10403.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = DSCMR(dim=4, epochs=2, held_out=0).fit(views, np.arange(40) % 4)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "dscmr"
    title = "DSCMR"
    reference = "Zhen et al., CVPR 2019"
    cites = ("zhen2019deep",)
    compares_batch_with = "itself"

    dim: Width = dim_parameter(256)
    alpha: NonNegative = chosen_parameter(
        1e-3, "weight of the loss on pairs of items", (1e-3, 0.1, 1.0)
    )
    beta: NonNegative = parameter(
        0.1, "weight of the distance between an item's two embeddings", sweep=(0.0, 0.01, 0.1, 1.0)
    )
    hidden: Annotated[Widths, Field(min_length=1)] = hidden_parameter(512)

    def learner(self, pairs: Pairs) -> Learner:
        return DSCMRLearner(self, pairs)


class DSCMRLearner(Learner):
    """DSCMR's two encoders, with their shared last layer and classifier."""

    adam_moments = (0.5, 0.999)

    def __init__(self, method: DSCMR, pairs: Pairs) -> None:
        from scsl_cli.methods.deep.layers import Layer

        super().__init__(method, pairs)
        assert pairs.labels is not None
        self.alpha, self.beta = method.alpha, method.beta
        self.encoders = self.new_encoders((*method.hidden, method.dim), "relu")
        self.encoders[1].layers[-1] = self.encoders[0].layers[-1]  # the views share it
        self.classifier = Layer(method.dim, pairs.labels.shape[1], self.generator)

    def loss(self, batch: Batch) -> "Tensor":
        first, second = self.batch_outputs(batch)
        return self.loss_of(first, second, self.labels(batch.rows))

    def loss_of(self, first: "Tensor", second: "Tensor", labels: "Tensor") -> "Tensor":
        """Return the loss of a batch's two embeddings."""
        from torch.nn.functional import binary_cross_entropy_with_logits

        label_loss = sum(_mean_distance(self.classifier(rows), labels) for rows in (first, second))
        similar = share_a_label(labels, labels).to(first.dtype)
        pair_loss = sum(
            binary_cross_entropy_with_logits(cosines(left, right) / 2, similar)
            for left, right in ((first, first), (first, second), (second, second))
        )
        return label_loss + self.alpha * pair_loss + self.beta * _mean_distance(first, second)


def _mean_distance(first: "Tensor", second: "Tensor") -> "Tensor":
    return (first - second).norm(dim=1).mean()
