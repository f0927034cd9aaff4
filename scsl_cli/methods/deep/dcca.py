"""Deep canonical correlation analysis, with and without autoencoders."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import NonNegative, Positive
from scsl_cli.methods.deep.base import BatchSize, DeepMethod, Width, batch_parameter, dim_parameter
from scsl_cli.methods.deep.learner import Learner, new_networks
from scsl_cli.methods.deep.network import Activation, Network
from scsl_cli.methods.deep.pairs import Batch, Pairs, batch_count
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter

if TYPE_CHECKING:
    from torch import Tensor


@estimator
class DCCA(DeepMethod):
    """Deep canonical correlation analysis trains two networks whose outputs correlate most.

    It needs no labels. On each batch, the networks maximise the sum of the canonical correlations
    of their outputs, which are the singular values of

        Σ₁₁^(−½) Σ₁₂ Σ₂₂^(−½).

    Σ₁₂ is the covariance between the two outputs, and Σ₁₁ and Σ₂₂ are their own covariances, with
    `ridge` added to the diagonal. Linear CCA then aligns the outputs. A batch must have more than
    `dim` items. `transform` returns an items × `dim` array for each view, and items are compared by
    the cosine.

    Departures: the settings compared here are those of a third party's code, VahidooX/DeepCCA, and
    are not confirmed against the authors' own. That code has three sigmoid layers of 1,024 units,
    and the default here is one ReLU layer of 512. It has 10 outputs, which is where the search for
    `dim` starts. It trains by RMSprop for 100 epochs on batches of 800, and this uses Adam on
    batches of 400, both at a rate of 1e-3. Its `ridge` is 1e-4, against 0.1 here.

    Cost: the time of an epoch grows linearly with n.

    G. Andrew, R. Arora, J. Bilmes and K. Livescu, "Deep canonical correlation analysis",
    International Conference on Machine Learning, 2013, pp. 1247-1255.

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
    activation: Activation = parameter("relu", "the hidden layers' activation")
    batch_size: BatchSize = batch_parameter(400)

    def learner(self, pairs: Pairs) -> Learner:
        return DCCALearner(self, pairs)


@estimator
class DCCAE(DCCA):
    """Deep canonically correlated autoencoders correlate two views and also reconstruct them.

    The method needs no labels. It is `dcca` with a decoder for each view, which mirrors that view's
    network. The loss gains `reconstruction` times each decoder's mean squared error. `transform`
    returns an items × `dim` array for each view, and items are compared by the cosine.

    Departures: the layers, the training and `ridge` depart as those of `dcca` do, and there are 10
    outputs by default. The squared errors are averaged over the features, and the search for
    `reconstruction` starts from 1. The original is taken to sum them, which is not confirmed
    against the authors' code.

    Cost: the time of an epoch grows linearly with n.

    W. Wang, R. Arora, K. Livescu and J. Bilmes, "On deep multi-view representation learning",
    International Conference on Machine Learning, 2015, pp. 1083-1092.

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
    reconstruction: NonNegative = chosen_parameter(
        1.0,
        "weight of the decoders' mean squared errors",
        (0.1, 1.0, 10.0),
        detail="At 0 this is DCCA.",
    )

    def learner(self, pairs: Pairs) -> Learner:
        return DCCAELearner(self, pairs)


class DCCALearner(Learner):
    """DCCA's two encoders."""

    def __init__(self, method: DCCA, pairs: Pairs) -> None:
        super().__init__(method, pairs)
        smallest_batch = pairs.item_count // batch_count(pairs.item_count, method.batch_size)
        if smallest_batch <= method.dim:
            raise InputError(
                f"dim {method.dim} needs batches of more items than that, and these have "
                f"{smallest_batch}. Lower dim, or raise batch_size."
            )
        self.ridge = method.ridge
        self.encoders = self.new_encoders((*method.hidden, method.dim), method.activation)
        self.aligning_rows = pairs.draw(np.random.default_rng(method.seed))

    def loss(self, batch: Batch) -> "Tensor":
        first, second = self.batch_outputs(batch)
        return correlation_loss(first, second, self.ridge)

    def networks(self) -> list[Network]:
        """Return the encoders followed by linear CCA, as the loss does not align the two."""
        import torch

        from scsl_cli.methods.deep.layers import as_array

        first, second = (self.clean_outputs(view, self.aligning_rows) for view in (0, 1))
        cross, whiteners = whitened_cross(first, second, self.ridge)
        left, _, right = torch.linalg.svd(cross)
        projections = whiteners[0] @ left, whiteners[1] @ right.T
        return [
            network.projected(as_array(in_double(outputs).mean(dim=0)), as_array(projection))
            for network, outputs, projection in zip(
                super().networks(), (first, second), projections, strict=True
            )
        ]


class DCCAELearner(DCCALearner):
    """DCCA's encoders, and a decoder for each."""

    def __init__(self, method: DCCAE, pairs: Pairs) -> None:
        import torch

        super().__init__(method, pairs)
        self.reconstruction = method.reconstruction
        # A generator of their own leaves the encoders with the noise that they have in DCCA.
        generator = torch.Generator(self.device).manual_seed(method.seed + 1)
        mirrored = (method.dim, *reversed(method.hidden))
        layouts = [(*mirrored, width) for width in pairs.widths]
        self.decoders = new_networks(layouts, method.activation, generator)

    def loss(self, batch: Batch) -> "Tensor":
        from torch.nn.functional import mse_loss

        first, second = outputs = self.batch_outputs(batch)
        squared_errors = sum(
            mse_loss(decoder(outputs[view]), self.inputs(view, batch.rows))
            for view, decoder in enumerate(self.decoders)
        )
        return correlation_loss(first, second, self.ridge) + self.reconstruction * squared_errors


def in_double(outputs: "Tensor") -> "Tensor":
    """Return a batch's outputs in float64 on the CPU, as Apple's GPUs lack that type."""
    return outputs.cpu().double()


def whitened_cross(
    first: "Tensor", second: "Tensor", ridge: float
) -> "tuple[Tensor, list[Tensor]]":
    """Return T = W₁ᵀΣ₁₂W₂, and each Wᵥ, for which Wᵥᵀ(Σᵥᵥ + ridge I)Wᵥ = I.

    Cholesky factors give T the singular values that Σ^(-½) does, with a stable gradient.
    """
    import torch

    centred = [outputs - outputs.mean(dim=0) for outputs in map(in_double, (first, second))]
    degrees = len(first) - 1
    whiteners = []
    for outputs in centred:
        identity = torch.eye(outputs.shape[1], dtype=outputs.dtype, device=outputs.device)
        factor, failed = torch.linalg.cholesky_ex(outputs.T @ outputs / degrees + ridge * identity)
        if failed or not factor.isfinite().all():
            raise InputError("the outputs lost their rank. Raise ridge, or lower learning_rate.")
        whiteners.append(torch.linalg.solve_triangular(factor.T, identity, upper=True))
    cross = centred[0].T @ centred[1] / degrees
    return whiteners[0].T @ cross @ whiteners[1], whiteners


def correlation_loss(first: "Tensor", second: "Tensor", ridge: float) -> "Tensor":
    """Return minus the sum of the canonical correlations."""
    import torch

    correlations = torch.linalg.svdvals(whitened_cross(first, second, ridge)[0])
    return -correlations.sum().to(first.dtype).to(first.device)
