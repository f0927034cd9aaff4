"""Noise-resistant cross-modal hashing."""

from collections.abc import Iterator, Sequence
from math import sqrt
from typing import TYPE_CHECKING

import numpy as np

from scsl_cli.common.arrays import Array, Indices
from scsl_cli.common.settings import NonNegative, Share
from scsl_cli.methods.deep.base import (
    BatchSize,
    SupervisedDeepMethod,
    WarmUp,
    batch_parameter,
    share_parameter,
)
from scsl_cli.methods.deep.learner import Learner, orthonormal, share_a_label
from scsl_cli.methods.deep.pairs import Batch, Pairs, in_batches
from scsl_cli.methods.deep.ucch import RankingHashing, ranking_loss, shifted_negatives, unit_tanh
from scsl_cli.methods.parameters import chosen_parameter, estimator, parameter

if TYPE_CHECKING:
    from torch import Tensor


@estimator
class NRCH(RankingHashing, SupervisedDeepMethod):
    """Noise-resistant cross-modal hashing trains on the items whose labels it finds credible.

    The networks and unit outputs u and v are those of `ucch`, and they minimise

        α R + (1 − α) Q,

    where α is `alpha`. R is the ranking loss of `ucch` on tanh u and tanh v. In it, two items that
    share a label score 0, so they are not pushed apart. Q is the mean squared distance of |tanh u|
    and |tanh v| from 1/√`bits`. Beside them, a prototype for each label learns to predict the
    labels from u and v. After `warm_up` epochs, two Gaussians are fitted to the items' largest
    errors on their own labels. An epoch then trains only on the items whose probability for the
    lower Gaussian is at least `credible`. `transform` returns items × `bits` codes.

    Departures: the authors have `hidden: [8192, 8192]` and `second_hidden: [8192]`, against one
    layer of 512 here. They train by RMSprop at a rate of 1e-5 for 100 epochs, select items from the
    20th, and keep the epoch that is best on the test set. Their code takes the soft maximum along
    the rows in both directions, and here the second is along the columns. The search starts from
    their `alpha` of 0.6 and `shift` of 1, and the default `margin` and `credible` are theirs.

    Cost: the time of an epoch grows linearly with n.

    L. Wang, Y. Qin, Y. Sun, D. Peng, X. Peng and P. Hu, "Robust contrastive cross-modal hashing
    with noisy labels", ACM International Conference on Multimedia, 2024, pp. 5752-5760.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = NRCH(bits=4, epochs=2, held_out=0).fit(views, np.arange(40) % 4)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "nrch"
    title = "NRCH"
    reference = "Wang et al., ACM MM 2024"
    cites = ("wang2024nrch",)

    alpha: Share = share_parameter(0.6, "weight of the ranking loss", (0.2, 0.6, 0.9))
    shift: NonNegative = chosen_parameter(1.0, "lowers the easy negatives", (0.1, 1.0, 3.0))
    credible: Share = parameter(
        0.3,
        "the least probability of being clean with which an item is trained on",
        sweep=(0.0, 0.3, 0.6),
        detail="At 0 every item is.",
    )
    warm_up: WarmUp = parameter(10, "epochs before items are selected", sweep=(0, 5, 10, 19))
    batch_size: BatchSize = batch_parameter(128)

    def learner(self, pairs: Pairs) -> Learner:
        return NRCHLearner(self, pairs)


class NRCHLearner(Learner):
    """NRCH's two encoders, and the label prototypes that judge the items."""

    def __init__(self, method: NRCH, pairs: Pairs) -> None:
        from torch import nn

        super().__init__(method, pairs)
        assert pairs.labels is not None
        self.method, self.warm_up = method, method.warm_up
        self.encoders = method.new_encoders(self)
        start = orthonormal(pairs.labels.shape[1], method.bits, self.generator)
        self.prototypes = nn.Parameter(start)

    def losses(self, batches: list[Batch], epoch: int) -> "Iterator[Tensor]":
        if epoch >= self.warm_up and self.method.credible:
            batches = self.credible_batches(batches)
        return map(self.loss, batches)

    def loss(self, batch: Batch) -> "Tensor":
        method, labels = self.method, self.labels(batch.rows)
        outputs = list(map(unit_tanh, self.batch_outputs(batch)))
        u, v = (rows.tanh() for rows in outputs)
        scores, is_kin = u @ v.T, share_a_label(labels, labels)
        ranking = 0
        for one_way in (scores, scores.T):
            logits = shifted_negatives(one_way, method.margin, method.shift).masked_fill(is_kin, 0)
            logits = logits.diagonal_scatter(one_way.diag().relu())
            ranking += ranking_loss(logits, one_way, method.margin)
        quantisation = sum((rows.abs() - 1 / sqrt(method.bits)).square().mean() for rows in (u, v))
        errors = self.label_errors([rows.detach() for rows in outputs], labels)
        return method.alpha * ranking + (1 - method.alpha) * quantisation + errors.mean()

    def label_errors(self, outputs: "Sequence[Tensor]", labels: "Tensor") -> "Tensor":
        """Return items × labels: the prototypes' squared errors, summed over the views."""
        return sum((2 * labels - 1 - rows @ self.prototypes.tanh().T).square() for rows in outputs)

    def credible_batches(self, batches: list[Batch]) -> list[Batch]:
        """Return the epoch's credible items in new batches, or all the items if hardly any is."""
        items = np.concatenate([batch.items for batch in batches])
        rows = np.concatenate([batch.rows for batch in batches])
        chances = lower_gaussian_chances(self.worst_errors(rows), self.method.seed)
        kept = np.flatnonzero(chances >= self.method.credible)
        if len(kept) < 2:
            return batches
        return in_batches(items[kept], rows[kept], self.method.batch_size)

    def worst_errors(self, rows: Indices) -> Array:
        """Return each row's largest error among the labels that it is given."""
        from scsl_cli.methods.deep.layers import as_array

        labels = self.labels(rows)
        outputs = [unit_tanh(self.clean_outputs(view, rows)) for view in (0, 1)]
        return as_array((self.label_errors(outputs, labels) * labels).amax(dim=1))


def lower_gaussian_chances(errors: Array, seed: int) -> Array:
    """Fit two Gaussians to the errors, and return each one's probability for the lower."""
    from sklearn.mixture import GaussianMixture

    if not np.ptp(errors):
        return np.ones(len(errors))
    scaled = (errors.astype(np.float64) - errors.min())[:, None] / np.ptp(errors)
    mixture = GaussianMixture(2, init_params="k-means++", random_state=seed).fit(scaled)
    return mixture.predict_proba(scaled)[:, mixture.means_.argmin()]
