"""Robust self-paced hashing with noisy labels."""

from collections.abc import Iterator
from math import log
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from scsl_cli.common.settings import NonNegative, Positive
from scsl_cli.methods.deep.base import (
    DeepHashing,
    SupervisedDeepMethod,
    WarmUp,
)
from scsl_cli.methods.deep.learner import Learner, orthonormal
from scsl_cli.methods.deep.mrl import log_agreement, log_share
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.deep.ucch import unit_tanh
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter

if TYPE_CHECKING:
    from torch import Tensor


@estimator
class RSHNL(DeepHashing, SupervisedDeepMethod):
    """Robust self-paced hashing with noisy labels gives less weight to items of a high loss.

    Each item must have one label. The outputs z and the learnt class centres go through tanh, and
    are scaled to unit length. p is the softmax of an output's cosines with the centres. With

        g(p) = (1 − q)(1 − p^q) / q + q(1 − p),

    an item's loss ℓ is g of its label's p, summed over the views. The networks minimise the mean of
    wℓ, plus 2α times the mean g of how likely an output picks its partner, as in `mrl`. Here α is
    `alpha`. The weight w is 1 for `warm_up` epochs, and then max(0, 1 − ℓ/γ). For c classes ℓ
    starts near 2 ln c, and γ is `pace` times that. `transform` returns items × `bits` codes.

    Departures: the authors have `hidden: [4096, 4096]`, against 512 here, and a third network that
    gives the centres. They train for 150 epochs at a rate of 1e-4 on batches of 256, and choose the
    epoch on clean labels, where here the held-out labels are as noisy as the others. They set γ for
    each dataset, to a `pace` of 0.65 to 0.87, with an `alpha` of 0.05 to 0.3. The default `q` and
    `warm_up` are theirs.

    Cost: the time of an epoch grows linearly with n.

    R. Pu, Y. Sun, Y. Qin, Z. Ren, X. Song, H. Zheng and D. Peng, "Robust self-paced hashing for
    cross-modal retrieval with noisy labels", AAAI Conference on Artificial Intelligence, 2025,
    pp. 19969-19977.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = RSHNL(bits=4, epochs=2, held_out=0).fit(views, np.arange(40) % 4)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "rshnl"
    title = "RSHNL"
    reference = "Pu et al., AAAI 2025"
    cites = ("pu2025rshnl",)
    needs_one_label = True
    compares_batch_with = "itself"

    alpha: NonNegative = chosen_parameter(
        0.1, "weight of the loss on partners", (0.1, 0.3, 1.0), start=0.3
    )
    pace: Positive = chosen_parameter(
        1.0,
        "the loss at which an item's weight is 0, over the starting loss",
        (0.85, 1.0, 1.5),
        is_bounded=True,
    )
    q: Annotated[float, Field(gt=0, le=1)] = parameter(
        0.01, "moves g from the cross-entropy towards 1 − p", sweep=(0.01, 0.5, 1.0)
    )
    warm_up: WarmUp = parameter(5, "epochs before items are weighted", sweep=(0, 5, 10))

    def learner(self, pairs: Pairs) -> Learner:
        return RSHNLLearner(self, pairs)


class RSHNLLearner(Learner):
    """RSHNL's two encoders and its class centres."""

    def __init__(self, method: RSHNL, pairs: Pairs) -> None:
        from torch import nn

        super().__init__(method, pairs)
        assert pairs.labels is not None
        self.method, classes = method, pairs.labels.shape[1]
        self.encoders = self.new_encoders((*method.hidden, method.bits), "relu")
        self.centres = nn.Parameter(orthonormal(classes, method.bits, self.generator))
        self.warm_up, self.gamma = method.warm_up, method.pace * 2 * log(classes)

    def losses(self, batches: list[Batch], epoch: int) -> "Iterator[Tensor]":
        for batch in batches:
            views = list(map(unit_tanh, self.batch_outputs(batch)))
            is_own, centres = self.labels(batch.rows) > 0, unit_tanh(self.centres)
            first, second = (self.robust_loss(log_share(z @ centres.T, is_own)) for z in views)
            by_item = first + second
            if epoch >= self.warm_up:
                by_item = by_item * (1 - by_item.detach() / self.gamma).relu()
            contrast = self.robust_loss(log_agreement(views, temperature=1))
            yield by_item.mean() + 2 * self.method.alpha * contrast.mean()

    def robust_loss(self, log_chances: "Tensor") -> "Tensor":
        """Return g(p), given log p."""
        q = self.method.q
        return -(1 - q) * (q * log_chances).expm1() / q - q * log_chances.expm1()
