"""Unsupervised contrastive cross-modal hashing."""

from collections.abc import Iterator, Sequence
from math import sqrt
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from scsl_cli.common.settings import NonNegative, Positive, Share
from scsl_cli.methods.deep.base import (
    BatchSize,
    DeepHashing,
    HeldOutShare,
    Widths,
    batch_parameter,
    held_out_parameter,
    share_parameter,
)
from scsl_cli.methods.deep.learner import Learner, new_networks
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter

if TYPE_CHECKING:
    from torch import Tensor, nn


@estimator
class RankingHashing(DeepHashing):
    """What UCCH and NRCH share: their networks, and the margin of their ranking loss."""

    compares_batch_with = "itself"

    second_hidden: Widths | None = parameter(
        None, "widths of the second view's hidden layers; by default `hidden`", sweep=((128,),)
    )
    margin: NonNegative = parameter(
        0.2, "a negative this close to the partner is a hard one", sweep=(0.1, 0.2, 0.5)
    )

    def new_encoders(self, learner: Learner) -> "nn.ModuleList":
        """Build a network for each view, with its own hidden layers."""
        first, second = learner.pairs.widths
        hidden = self.hidden if self.second_hidden is None else self.second_hidden
        layouts = [(first, *self.hidden, self.bits), (second, *hidden, self.bits)]
        return new_networks(layouts, "relu", learner.generator)


@estimator
class UCCH(RankingHashing):
    """Unsupervised contrastive cross-modal hashing matches both views to a remembered binary key.

    It needs no labels. An item's outputs u and v go through tanh, and are scaled to unit length. A
    memory holds a running mean of u + v for each item, whose signs are the item's key. The loss is

        α L_c + (1 − α) L_r,

    where α is `alpha`. L_c is the cross-entropy of u, and of v, picking the item's own key from
    among `negatives` random ones, with the cosines divided by `temperature`. In the first epoch the
    keys are the batch's own signs of u + v. L_r is a soft maximum of how far another item of the
    batch scores above the partner, plus `margin`, in both directions. A negative that is further
    than `margin` below the partner is lowered by `shift`. `transform` returns items × `bits` codes.

    Departures: the authors have `hidden: [8192, 8192]` and `second_hidden: [8192]`, against one
    layer of 512 here. They train for 20 epochs at a rate of 1e-4, with clipped gradients. They draw
    4,096 negatives for each row, and here a batch's rows share one draw. The search starts from
    their `temperature` of 0.9 and their README's `alpha` of 0.7. The default `margin`, `shift` and
    `momentum` are theirs too.

    Cost: the time of an epoch grows linearly with n.

    P. Hu, H. Zhu, J. Lin, D. Peng, Y.-P. Zhao and X. Peng, "Unsupervised contrastive cross-modal
    hashing", IEEE TPAMI 45(3), 2023, pp. 3877-3889.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = UCCH(bits=4, epochs=2, held_out=0).fit(views)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "ucch"
    title = "UCCH"
    reference = "Hu et al., IEEE TPAMI 2023"
    cites = ("hu2023ucch",)
    supervised = False

    alpha: Share = share_parameter(0.7, "weight of the loss on the keys", (0.3, 0.7, 0.9))
    temperature: Positive = chosen_parameter(
        0.9, "divides the cosines with the keys", (0.1, 0.3, 0.9)
    )
    negatives: Annotated[int, Field(ge=1, le=65_536)] = parameter(
        1024, "keys drawn for each batch", sweep=(256, 1024, 4096)
    )
    shift: NonNegative = parameter(0.1, "lowers the easy negatives", sweep=(0.1, 1.0))
    momentum: Share = parameter(0.4, "weight of the past in the memory", sweep=(0.0, 0.4, 0.9))
    batch_size: BatchSize = batch_parameter(256)
    held_out: HeldOutShare = held_out_parameter(0.0)

    def learner(self, pairs: Pairs) -> Learner:
        return UCCHLearner(self, pairs)


class UCCHLearner(Learner):
    """UCCH's two encoders, and the memory, which has a unit vector for each item."""

    def __init__(self, method: UCCH, pairs: Pairs) -> None:
        import torch

        super().__init__(method, pairs)
        self.method = method
        self.encoders = method.new_encoders(self)
        self.memory = torch.zeros(pairs.item_count, method.bits, device=self.device).float()

    def losses(self, batches: list[Batch], epoch: int) -> "Iterator[Tensor]":
        import torch
        from torch.nn.functional import normalize

        method = self.method
        for batch in batches:
            items = torch.from_numpy(batch.items).to(self.device)
            u, v = map(unit_tanh, self.batch_outputs(batch))
            joint = normalize(u + v).detach()
            own, pool = (self.memory[items], self.memory) if epoch else (joint, joint)
            size = (method.negatives,)
            drawn = torch.randint(len(pool), size, generator=self.generator, device=self.device)
            contrast = key_loss((u, v), own.sign(), pool[drawn].sign(), method.temperature)
            scores = u @ v.T
            ranking = sum(
                ranking_loss(shifted_negatives(s, method.margin, method.shift), s, method.margin)
                for s in (scores, scores.T)
            )
            yield method.alpha * contrast + (1 - method.alpha) * ranking
            self.memory[items] = normalize(torch.lerp(joint, own, method.momentum))


def unit_tanh(outputs: "Tensor") -> "Tensor":
    """Return the tanh of each row, scaled to unit length."""
    from torch.nn.functional import normalize

    return normalize(outputs.tanh())


def key_loss(
    views: "Sequence[Tensor]", keys: "Tensor", negatives: "Tensor", temperature: float
) -> "Tensor":
    """Return the cross-entropy of each row picking its own key, summed over the views."""
    total = 0
    for rows in views:
        scaled = rows / (temperature * sqrt(keys.shape[1]))
        own, others = (scaled * keys).sum(dim=1), (scaled @ negatives.T).logsumexp(dim=1)
        total += (own.logaddexp(others) - own).mean()
    return total


def shifted_negatives(scores: "Tensor", margin: float, shift: float) -> "Tensor":
    """Lower the easy negatives by `shift`: those that score over `margin` below the partner."""
    return scores - shift * (scores < scores.diag()[:, None] - margin)


def ranking_loss(logits: "Tensor", scores: "Tensor", margin: float) -> "Tensor":
    """Return the mean over the rows of logsumexp(logits) − the partner's score + `margin`."""
    return (logits.logsumexp(dim=1) - (scores.diag() - margin)).mean()
