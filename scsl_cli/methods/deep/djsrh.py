"""Deep joint-semantics reconstructing hashing."""

from collections.abc import Iterator
from math import sqrt
from typing import TYPE_CHECKING

from scsl_cli.common.settings import NonNegative, Positive, Share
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

if TYPE_CHECKING:
    from torch import Tensor


@estimator
class DJSRH(DeepHashing):
    """Deep joint-semantics reconstructing hashing fits codes to the features' own similarities.

    It needs no labels. In a batch of b items, Sᵥ is twice the cosines of view v's features, less 1.
    With A = βS₁ + (1 − β)S₂, the target is S = μ((1 − η)A + ηAA / b). The outputs u and v minimise

        mse(cos(u, v), S) + λ mse(cos(u, u), S) + λ mse(cos(v, v), S),

    where β is `balance`, μ is `mu`, η is `eta` and λ is `within`. In epoch e, an output h counts as
    tanh(√e h), which nears its sign. `transform` returns items × `bits` codes.

    Departures: the authors fine-tune AlexNet on the images, and give the texts `hidden: [4096]`.
    Here both views are fixed features, with a hidden layer of 512. They train by stochastic
    gradient descent on batches of 32, for 200 epochs on Wiki. The default `mu` and `within` are
    theirs for Wiki, and so are the `balance` of 0.3 and the `eta` of 0.4 from which the search
    starts. Their Sᵥ assumes features that are never negative, so for a view with negative values it
    is the cosine of the centred features.

    Cost: the time of an epoch grows linearly with n.

    S. Su, Z. Zhong and C. Zhang, "Deep joint-semantics reconstructing hashing for large-scale
    unsupervised cross-modal retrieval", IEEE International Conference on Computer Vision, 2019,
    pp. 3027-3035.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = DJSRH(bits=4, epochs=2, held_out=0).fit(views)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "djsrh"
    title = "DJSRH"
    reference = "Su, Zhong and Zhang, ICCV 2019"
    cites = ("su2019djsrh",)
    supervised = False
    compares_batch_with = "itself"

    balance: Share = balance_parameter(0.3)
    eta: Share = share_parameter(
        0.4, "weight of the shared neighbours in the target", (0.1, 0.4, 0.7)
    )
    mu: Positive = parameter(1.5, "scales the target", sweep=(1.0, 1.5, 2.0))
    within: NonNegative = parameter(
        0.3, "weight of the errors within each view", sweep=(0.0, 0.1, 0.3, 1.0)
    )
    batch_size: BatchSize = batch_parameter(128)
    epochs: Epochs = epochs_parameter(40)
    held_out: HeldOutShare = held_out_parameter(0.0)

    def learner(self, pairs: Pairs) -> Learner:
        return DJSRHLearner(self, pairs)


class DJSRHLearner(Learner):
    """DJSRH's two encoders, whose outputs sharpen from epoch to epoch."""

    def __init__(self, method: DJSRH, pairs: Pairs) -> None:
        super().__init__(method, pairs)
        self.method = method
        self.encoders = self.new_encoders((*method.hidden, method.bits), "relu")

    def losses(self, batches: list[Batch], epoch: int) -> "Iterator[Tensor]":
        from torch.nn.functional import mse_loss

        for batch in batches:
            u, v = ((sqrt(epoch + 1) * outputs).tanh() for outputs in self.batch_outputs(batch))
            target = self.target(batch)
            within = mse_loss(cosines(u, u), target) + mse_loss(cosines(v, v), target)
            yield mse_loss(cosines(u, v), target) + self.method.within * within

    def target(self, batch: Batch) -> "Tensor":
        """Return the joint-semantics matrix S of a batch."""
        method = self.method
        rows = self.blended_directions(batch.rows, method.balance)
        joint = 2 * rows @ rows.T - 1
        return method.mu * ((1 - method.eta) * joint + method.eta * joint @ joint / len(joint))
