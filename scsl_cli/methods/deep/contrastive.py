"""Two small networks under a symmetric softmax loss."""

from collections.abc import Iterator
from copy import deepcopy
from typing import TYPE_CHECKING

from scsl_cli.common.settings import Count, NonNegative, Positive
from scsl_cli.methods.deep.base import (
    BatchSize,
    DeepMethod,
    Width,
    Widths,
    batch_parameter,
    dim_parameter,
    hidden_parameter,
    noise_parameter,
    rate_parameter,
)
from scsl_cli.methods.deep.learner import Learner, cosines
from scsl_cli.methods.deep.network import Network
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.view import View

if TYPE_CHECKING:
    from torch import Tensor

AVERAGED_SHARE = 1 / 8  # the average leans on about this last share of the steps so far


@estimator
class Contrastive(DeepMethod):
    """Contrastive learning trains two small networks to match each item's two views.

    It needs no labels. In each batch, each view of an item must pick out its partner in the other
    view. The cosines are divided by `temperature`, and the loss is the cross-entropy of their
    softmax, averaged over both directions. `transform` returns an items × `dim` array for each
    view, and items are compared by the cosine.

    Departures: the networks follow no paper. By default, a view of over 512 features is cut to that
    many principal components. Each network has one ReLU layer of 1,024 units beside a linear path,
    with 256 outputs. With `hidden: []` it is linear. It trains at a rate of 3e-3 on batches of 500,
    and the search for `temperature` starts from 0.03. The model is a running average of the weights
    during training.

    Cost: the time of an epoch grows linearly with n.

    The loss is that of A. Radford et al., "Learning transferable visual models from natural
    language supervision", International Conference on Machine Learning, 2021, pp. 8748-8763.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = Contrastive(dim=4, epochs=2, held_out=0).fit(views)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "contrastive"
    title = "Contrastive"
    reference = "the loss of Radford et al., ICML 2021"
    cites = ("radford2021learning",)
    nature = "a pair of small networks trained on the features with the cited loss"
    compares_batch_with = "itself"
    supervised = False

    dim: Width = dim_parameter(256)
    temperature: Positive = chosen_parameter(
        0.03,
        "divides the cosines before the softmax",
        (0.03, 0.1, 0.3),
        detail="A lower one attends more to the nearest negatives.",
    )
    components: Count = parameter(
        512, "a wider view is cut to this many principal components", sweep=(128, 512, 2048)
    )
    hidden: Widths = hidden_parameter(1024)
    noise: NonNegative = noise_parameter(1.0, grid=(0.5, 1.0, 1.5))
    learning_rate: Positive = rate_parameter(3e-3)
    batch_size: BatchSize = batch_parameter(500)

    def learner(self, pairs: Pairs) -> Learner:
        return ContrastiveLearner(self, pairs)

    def network_features(self, view: View) -> View:
        if view.width > self.components:
            _, axes = principal_axes(view)
            if axes.size:  # a constant view has none
                view = view.project(axes[:, : self.components])
        return view


class ContrastiveLearner(Learner):
    """The two encoders, and the running average of their weights that becomes the model."""

    def __init__(self, method: Contrastive, pairs: Pairs) -> None:
        super().__init__(method, pairs)
        self.temperature = method.temperature
        widths = (*method.hidden, method.dim)
        self.encoders = self.new_encoders(widths, "relu", shortcut=bool(method.hidden))
        self.averages = deepcopy(self.encoders).requires_grad_(False)
        self.steps = 0

    def losses(self, batches: list[Batch], epoch: int) -> "Iterator[Tensor]":
        for batch in batches:
            yield self.loss(batch)
            self._update_averages()

    def loss(self, batch: Batch) -> "Tensor":
        first, second = self.batch_outputs(batch)
        return softmax_loss(first, second, self.temperature)

    def networks(self) -> list[Network]:
        return [average.frozen() for average in self.averages]

    def _update_averages(self) -> None:
        weight = 1 / (1 + AVERAGED_SHARE * self.steps)
        self.steps += 1
        pairs = zip(self.averages.parameters(), self.encoders.parameters(), strict=True)
        for average, latest in pairs:
            average.lerp_(latest.detach(), weight)


def softmax_loss(first: "Tensor", second: "Tensor", temperature: float) -> "Tensor":
    """Return the cross-entropy of finding each row's partner in the batch, both ways (InfoNCE)."""
    import torch
    from torch.nn.functional import cross_entropy

    logits = cosines(first, second) / temperature
    partners = torch.arange(len(logits), device=logits.device)
    return (cross_entropy(logits, partners) + cross_entropy(logits.T, partners)) / 2
