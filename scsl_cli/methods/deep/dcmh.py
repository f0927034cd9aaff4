"""Deep cross-modal hashing."""

from typing import TYPE_CHECKING

from scsl_cli.common.arrays import Array
from scsl_cli.common.settings import NonNegative, Positive
from scsl_cli.methods.deep.base import (
    BatchSize,
    DeepMethod,
    batch_parameter,
    rate_parameter,
)
from scsl_cli.methods.deep.pairs import Pairs
from scsl_cli.methods.hashing.base import Bits
from scsl_cli.methods.parameters import estimator, parameter
from scsl_cli.retrieval.codes import signs

if TYPE_CHECKING:
    from scsl_cli.methods.deep.learners.learner import Learner


@estimator
class DCMH(DeepMethod):
    """Deep cross-modal hashing, on fixed features.

    With F and G the two networks' outputs on all items, Θ = ½FGᵀ, and Sᵢⱼ = 1 where two items
    share a label, it minimises Σ (log(1 + exp Θᵢⱼ) - SᵢⱼΘᵢⱼ) + gamma (‖B - F‖² + ‖B - G‖²) +
    eta (‖Fᵀ1‖² + ‖Gᵀ1‖²), over the codes B and each network in turn.

    Q.-Y. Jiang and W.-J. Li, "Deep cross-modal hashing", IEEE Conference on Computer Vision and
    Pattern Recognition, 2017, pp. 3232-3240.

    `transform` returns items × `bits` codes of -1 and +1, compared by Hamming distance.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = DCMH(bits=4, epochs=2, held_out=0).fit(views, np.arange(40) % 4)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "dcmh"
    title = "DCMH"
    reference = "Jiang and Li, CVPR 2017"
    cites = ("jiang2017deep",)
    similarity = "hamming"

    bits: Bits = parameter(32, "length of the codes", sweep=(16, 32, 64, 128))
    gamma: NonNegative = parameter(1.0, "pulls the outputs to ±1", sweep=(0.0, 0.1, 1.0, 10.0))
    eta: NonNegative = parameter(0.01, "balances each bit", (0.0, 0.01, 0.1))
    learning_rate: Positive = rate_parameter(3e-4)
    batch_size: BatchSize = batch_parameter(128)

    def learner(self, pairs: Pairs) -> "Learner":
        from scsl_cli.methods.deep.learners.dcmh import DCMHLearner

        return DCMHLearner(self, pairs)

    @property
    def output_width(self) -> int:
        return self.bits

    @property
    def database_mode(self) -> str:
        return "view"

    def finished(self, outputs: Array) -> Array:
        return signs(outputs)
