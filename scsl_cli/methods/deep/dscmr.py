"""Deep supervised cross-modal retrieval."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from scsl_cli.common.settings import NonNegative
from scsl_cli.methods.deep.base import (
    DeepMethod,
    Width,
    Widths,
    dim_parameter,
    hidden_parameter,
)
from scsl_cli.methods.deep.pairs import Pairs
from scsl_cli.methods.parameters import estimator, parameter

if TYPE_CHECKING:
    from scsl_cli.methods.deep.learners.learner import Learner


@estimator
class DSCMR(DeepMethod):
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

    dim: Width = dim_parameter(256)
    alpha: NonNegative = parameter(1e-3, "weight of the loss on pairs of rows", (1e-3, 0.1, 1.0))
    beta: NonNegative = parameter(
        0.1, "weight of the distance between partners", sweep=(0.0, 0.01, 0.1, 1.0)
    )
    hidden: Annotated[Widths, Field(min_length=1)] = hidden_parameter(512)

    def learner(self, pairs: Pairs) -> "Learner":
        from scsl_cli.methods.deep.learners.dscmr import DSCMRLearner

        return DSCMRLearner(self, pairs)

    @property
    def output_width(self) -> int:
        return self.dim
