"""Robust cross-modal learning, for pairs of which some are mismatched."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from scsl_cli.common.settings import Positive
from scsl_cli.methods.deep.base import (
    BatchSize,
    Width,
    Widths,
    batch_parameter,
    dim_parameter,
    hidden_parameter,
    rate_parameter,
)
from scsl_cli.methods.deep.contrastive import Contrastive, ContrastiveLearner
from scsl_cli.methods.deep.learner import Learner, cosines
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter

if TYPE_CHECKING:
    from torch import Tensor

Penalty = Literal["log", "linear", "tan", "exp", "gce"]
SMALLEST_COMPLEMENT = 1e-6  # in single precision, 1 − p rounds to 0 for a confident mistake


@estimator
class RCL(Contrastive):
    """Robust cross-modal learning pushes other items away, and never pulls a claimed partner in.

    It needs no labels. It is `contrastive` with another loss. In a batch, P holds the softmax of
    each item's cosines with the other view, divided by `temperature`. The loss is the mean over the
    items i of

        Σⱼ f(Pᵢⱼ), over the other items j,

    summed over both directions. A mismatched pair then does little harm, since most items do not
    match anyway. By `penalty`, f(p) is −log(1 − p), p, tan p, exp(p − 1) or (1 − (1 − p)^q) / q.
    `transform` returns an items × `dim` array for each view, and items are compared by the cosine.

    Departures: this is an adaptation. The authors learn a similarity between an image's regions and
    a caption's words, and here it is the cosine of two networks like those of `contrastive`, on
    pooled features. They train for 40 epochs at a rate of 5e-4, and the rate here is 1e-3, with
    their batches of 128. Their `temperature` is 0.05, and the search here starts from 0.1.

    Cost: the time of an epoch grows linearly with n.

    P. Hu, Z. Huang, D. Peng, X. Wang and X. Peng, "Cross-modal retrieval with partially mismatched
    pairs", IEEE TPAMI 45(8), 2023, pp. 9595-9610.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = RCL(dim=4, epochs=2, held_out=0).fit(views)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "rcl"
    title = "RCL"
    reference = "the loss of Hu et al., IEEE TPAMI 2023"
    cites = ("hu2023rcl",)

    dim: Width = dim_parameter(128)
    temperature: Positive = chosen_parameter(
        0.05, "divides the cosines before the softmax", (0.05, 0.1, 0.3), start=0.1
    )
    penalty: Penalty = parameter("log", "the function f")
    q: Annotated[float, Field(gt=0, le=1)] = parameter(
        0.5, "the exponent of gce", sweep=(0.1, 0.5, 0.9)
    )
    hidden: Widths = hidden_parameter(512)
    learning_rate: Positive = rate_parameter(1e-3)
    batch_size: BatchSize = batch_parameter(128)

    def learner(self, pairs: Pairs) -> Learner:
        return RCLLearner(self, pairs)

    def idle_parameters(self) -> dict[str, str]:
        idle = {} if self.penalty == "gce" else {"q": f"penalty is {self.penalty}"}
        return super().idle_parameters() | idle


class RCLLearner(ContrastiveLearner):
    """The networks of `contrastive`, under the complementary loss."""

    def __init__(self, method: RCL, pairs: Pairs) -> None:
        super().__init__(method, pairs)
        self.penalty, self.q = method.penalty, method.q

    def loss(self, batch: Batch) -> "Tensor":
        logits = cosines(*self.batch_outputs(batch)) / self.temperature
        total = 0
        for direction in (logits, logits.T):
            costs = self._cost(direction.softmax(dim=1))
            total += (costs - costs.diag().diag()).sum() / len(costs)
        return total

    def _cost(self, chances: "Tensor") -> "Tensor":
        """Return f of each probability."""
        complement = (1 - chances).clamp(min=SMALLEST_COMPLEMENT)
        match self.penalty:
            case "log":
                return -complement.log()
            case "linear":
                return chances
            case "tan":
                return chances.tan()
            case "exp":
                return (chances - 1).exp()
            case "gce":
                return (1 - complement**self.q) / self.q
