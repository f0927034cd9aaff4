"""Deep canonical correlation analysis, with and without autoencoders."""

from typing import TYPE_CHECKING, ClassVar

from scsl_cli.common.settings import NonNegative, Positive
from scsl_cli.methods.deep.base import (
    BatchSize,
    DeepMethod,
    Width,
    batch_parameter,
    dim_parameter,
)
from scsl_cli.methods.deep.network import Activation
from scsl_cli.methods.deep.pairs import Pairs
from scsl_cli.methods.parameters import estimator, parameter

if TYPE_CHECKING:
    from scsl_cli.methods.deep.learners.learner import Learner


@estimator
class DCCA(DeepMethod):
    """Deep canonical correlation analysis. It needs no labels.

    Two networks maximise the sum of the canonical correlations of their outputs on each batch:
    the singular values of Σ₁₁^(-½) Σ₁₂ Σ₂₂^(-½). Linear CCA then aligns the outputs.

    G. Andrew, R. Arora, J. Bilmes and K. Livescu, "Deep canonical correlation analysis",
    International Conference on Machine Learning, 2013, pp. 1247-1255.

    `transform` returns an items × `dim` array for each view, compared by the cosine.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = DCCA(dim=4, epochs=2, held_out=0).fit(views)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "dcca"
    title = "DCCA"
    reference = "Andrew et al., ICML 2013"
    cites: ClassVar[tuple[str, ...]] = ("andrew2013deep",)
    supervised = False

    dim: Width = dim_parameter(10, grid=(10, 20, 40))
    ridge: Positive = parameter(
        0.1, "added to each output's variance", sweep=(1e-4, 1e-2, 0.1, 1.0)
    )
    activation: Activation = parameter("relu", "of the hidden layers")
    batch_size: BatchSize = batch_parameter(400)

    def learner(self, pairs: Pairs) -> "Learner":
        from scsl_cli.methods.deep.learners.dcca import DCCALearner

        return DCCALearner(self, pairs)

    @property
    def output_width(self) -> int:
        return self.dim


@estimator
class DCCAE(DCCA):
    """Deep canonically correlated autoencoders. They need no labels.

    DCCA, with a decoder for each view that mirrors its network. The loss gains `reconstruction`
    times each view's mean squared error.

    W. Wang, R. Arora, K. Livescu and J. Bilmes, "On deep multi-view representation learning",
    International Conference on Machine Learning, 2015, pp. 1083-1092.

    `transform` returns an items × `dim` array for each view, compared by the cosine.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = DCCAE(dim=4, epochs=2, held_out=0).fit(views)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "dccae"
    title = "DCCAE"
    reference = "Wang et al., ICML 2015"
    cites = ("wang2015deep",)

    dim: Width = dim_parameter(10)
    reconstruction: NonNegative = parameter(
        1.0, "weight of the decoders' mean squared errors", (0.1, 1.0, 10.0)
    )

    def learner(self, pairs: Pairs) -> "Learner":
        from scsl_cli.methods.deep.learners.dcca import DCCAELearner

        return DCCAELearner(self, pairs)
