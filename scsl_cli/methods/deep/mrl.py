"""Multimodal robust learning, for noisy labels."""

from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING

from scsl_cli.common.settings import Positive, Share
from scsl_cli.methods.deep.base import (
    SupervisedDeepMethod,
    Width,
    dim_parameter,
    share_parameter,
)
from scsl_cli.methods.deep.learner import Learner, orthonormal
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.parameters import estimator, parameter

if TYPE_CHECKING:
    from torch import Tensor


@estimator
class MRL(SupervisedDeepMethod):
    """Multimodal robust learning learns least from the items that fit their label worst.

    Each item must have one label. The networks' outputs z and the learnt class centres C have unit
    length, and p = softmax(zC / τ), where τ is `temperature`. The loss is the sum over the views of
    the mean of

        β log(1 − p_y) − (1 − β) log q,

    where β is `beta` and y is the item's label. Unlike the cross-entropy, the first term hardly
    pulls on an item whose label looks wrong. The second needs no labels: q is the probability that
    an output picks one of its item's other views from all the other outputs of the batch, by the
    softmax of their cosines over τ. `transform` returns an items × `dim` array for each view, and
    items are compared by the cosine.

    Departures: the authors have `hidden: [4096, 4096]` and `dim: 512`, against 512 and 64 here.
    They train for 30 epochs at a rate that falls from 1e-4, and choose the epoch on clean labels.
    Here the rate stays at 1e-3, and the held-out labels are as noisy as the others. The search
    starts from their `beta` of 0.7, and the default `temperature` is theirs.

    Cost: the time of an epoch grows linearly with n.

    P. Hu, X. Peng, H. Zhu, L. Zhen and J. Lin, "Learning cross-modal retrieval with noisy labels",
    IEEE Conference on Computer Vision and Pattern Recognition, 2021, pp. 5403-5413.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = MRL(dim=4, epochs=2, held_out=0).fit(views, np.arange(40) % 4)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "mrl"
    title = "MRL"
    reference = "Hu et al., CVPR 2021"
    cites = ("hu2021mrl",)
    two_views_only = False
    needs_one_label = True
    compares_batch_with = "itself"

    dim: Width = dim_parameter(64)
    beta: Share = share_parameter(
        0.7,
        "weight of the loss on the labels",
        (0.3, 0.5, 0.7, 0.9),
        detail="The authors advise more for many classes.",
    )
    temperature: Positive = parameter(
        1.0, "divides the cosines before a softmax", sweep=(0.1, 0.3, 1.0)
    )

    def learner(self, pairs: Pairs) -> Learner:
        return MRLLearner(self, pairs)


class MRLLearner(Learner):
    """MRL's encoders and class centres."""

    adam_moments = (0.5, 0.999)

    def __init__(self, method: MRL, pairs: Pairs) -> None:
        from torch import nn

        super().__init__(method, pairs)
        assert pairs.labels is not None
        self.beta, self.temperature = method.beta, method.temperature
        self.encoders = self.new_encoders((*method.hidden, method.dim), "relu")
        self.centres = nn.Parameter(orthonormal(pairs.labels.shape[1], method.dim, self.generator))

    def loss(self, batch: Batch) -> "Tensor":
        from torch.nn.functional import normalize

        self.centres.data = normalize(self.centres.data)
        views = list(map(normalize, self.batch_outputs(batch)))
        is_own = self.labels(batch.rows) > 0
        robust = 0
        for rows in views:
            logits = rows @ self.centres.T / self.temperature
            robust += log_share(logits, ~is_own).mean()
        contrast = -len(views) * log_agreement(views, self.temperature).mean()
        return self.beta * robust + (1 - self.beta) * contrast


def log_share(logits: "Tensor", wanted: "Tensor") -> "Tensor":
    """Return the log of the probability that each row's softmax gives its wanted columns."""
    return logits.masked_fill(~wanted, -inf).logsumexp(dim=1) - logits.logsumexp(dim=1)


def log_agreement(views: "Sequence[Tensor]", temperature: float) -> "Tensor":
    """Return log q for all views' rows: how likely each picks its own item among the other rows."""
    import torch

    stacked = torch.cat(list(views))
    logits = (stacked @ stacked.T / temperature).fill_diagonal_(-inf)
    items = torch.arange(len(stacked), device=stacked.device) % len(views[0])
    return log_share(logits, items[:, None] == items)
