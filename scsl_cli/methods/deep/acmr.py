"""Adversarial cross-modal retrieval."""

from typing import TYPE_CHECKING

import numpy as np

from scsl_cli.common.arrays import Array
from scsl_cli.common.settings import NonNegative
from scsl_cli.methods.deep.base import (
    BatchSize,
    DeepMethod,
    Width,
    Widths,
    batch_parameter,
    dim_parameter,
    hidden_parameter,
)
from scsl_cli.methods.deep.pairs import Pairs
from scsl_cli.methods.parameters import estimator, parameter

if TYPE_CHECKING:
    from scsl_cli.methods.deep.learners.learner import Learner


@estimator
class ACMR(DeepMethod):
    """Adversarial cross-modal retrieval.

    Two tanh networks minimise label_weight × the cross-entropy of one shared classifier, plus a
    triplet loss with each row's hardest negative. A discriminator learns to tell the views apart,
    and its gradient reaches the networks reversed.

    B. Wang, Y. Yang, X. Xu, A. Hanjalic and H. T. Shen, "Adversarial cross-modal retrieval",
    25th ACM International Conference on Multimedia, 2017, pp. 154-162.

    `transform` returns an items × `dim` array for each view, compared by the cosine.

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

    dim: Width = dim_parameter(40)
    label_weight: NonNegative = parameter(
        1000.0, "weight of the classifier's loss", (1e2, 1e3, 1e4)
    )
    adversary: NonNegative = parameter(
        1.0, "final strength of the reversed gradient", sweep=(0.0, 1.0, 10.0)
    )
    hidden: Widths = hidden_parameter(512, 100)
    batch_size: BatchSize = batch_parameter(64)

    def learner(self, pairs: Pairs) -> "Learner":
        from scsl_cli.methods.deep.learners.acmr import ACMRLearner

        return ACMRLearner(self, pairs)

    @property
    def output_width(self) -> int:
        return self.dim

    def finished(self, outputs: Array) -> Array:
        return np.tanh(outputs)
