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
    """Deep supervised cross-modal retrieval.

    Two networks with one shared last layer give u and v. With a shared linear classifier C, they
    minimise the mean of ‖C(u) - y‖ + ‖C(v) - y‖ + beta ‖u - v‖, plus alpha times a logistic loss
    that predicts from half the cosine whether two rows share a label.

    L. Zhen, P. Hu, X. Wang and D. Peng, "Deep supervised cross-modal retrieval", IEEE Conference
    on Computer Vision and Pattern Recognition, 2019, pp. 10394-10403.

    `transform` returns an items × `dim` array for each view, compared by the cosine.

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
        1e-3, "weight of the loss on pairs of rows", (1e-3, 0.1, 1.0)
    )
    beta: NonNegative = parameter(
        0.1, "weight of the distance between partners", sweep=(0.0, 0.01, 0.1, 1.0)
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
        return self.loss_of(*self.both_outputs(batch), self.labels(batch.rows))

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
