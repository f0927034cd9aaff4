"""Scalable deep multimodal learning, and its semi-supervised form."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import polar

from scsl_cli.common.arrays import Array, Indices, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import NonNegative, Positive, Share
from scsl_cli.methods.deep.base import (
    DeepMethod,
    Width,
    Widths,
    dim_parameter,
    hidden_parameter,
    rate_parameter,
    share_parameter,
)
from scsl_cli.methods.deep.learner import Learner, TrainedNetworks, new_networks
from scsl_cli.methods.deep.network import Network
from scsl_cli.methods.deep.pairs import Batch, Pairs
from scsl_cli.methods.parameters import estimator, parameter
from scsl_cli.numerics.steps import UnitLength
from scsl_cli.numerics.training import TrainingSet

if TYPE_CHECKING:
    from torch import Tensor


@estimator
class SDML(DeepMethod):
    """Scalable deep multimodal learning trains each view alone, towards fixed label directions.

    So it needs no pairs, and also learns from items that lack a view or a label. One random matrix
    W gives each label a direction, at right angles to the others if `dim` allows. A view's network
    has the unit output z, and a decoder that mirrors it. With the item's 0/1 labels y, and its
    features x and their reconstruction x′ at unit length, they minimise

        (1 − α) mean ‖zW − y‖ + α mean ‖x′ − x‖,

    where α is `alpha`. The first mean is over the labelled items, and the second over all. Each
    view keeps the epoch with its own least ‖zW − y‖ on held-out items. `transform` returns an
    items × `dim` array for each view, and items are compared by the cosine.

    With `unlabelled_weight` above 0 it is ISVN. An item without a label is then given those whose
    score in zW is over `threshold` times its largest. The loss is that of the labelled items, plus
    `unlabelled_weight` times that of the others, and ‖zW − y‖ is divided by the number of labels.

    Departures: the authors have `hidden: [1024, 1024]` and `dim: 512`, or `[4096, 4096]` and 1,024
    for ISVN, against 256 and 64 here. They train for 200 epochs at a rate of 1e-4 or 2e-4, and the
    rate here is 3e-3. SDML's code compares x′ with features of any length, and this takes ISVN's
    unit length for both. ISVN adds a batch of unlabelled items to each step, and here a batch is
    drawn from all the items. Their `alpha` is 0.5, and ISVN's `unlabelled_weight` is 0.01 to 0.08.

    Cost: the time of an epoch grows linearly with n.

    P. Hu, L. Zhen, D. Peng and P. Liu, "Scalable deep multimodal learning for cross-modal
    retrieval", ACM SIGIR, 2019, pp. 635-644. ISVN is from P. Hu et al., "Deep semisupervised
    multiview learning with increasing views", IEEE Transactions on Cybernetics 52(12), 2022.

    Example:
        >>> import numpy as np
        >>> views = list(np.random.default_rng(0).normal(size=(2, 40, 6)))
        >>> model = SDML(dim=4, epochs=2, held_out=0).fit(views, np.arange(40) % 4)
        >>> model.transform_view(0, views[0]).shape
        (40, 4)
    """

    name = "sdml"
    title = "SDML"
    reference = "Hu et al., SIGIR 2019"
    cites = ("hu2019sdml",)
    nature = f"{DeepMethod.nature}, with items that lack a label used as in SDML or ISVN"
    builds_on = ("hu2022isvn",)
    two_views_only = False
    takes_unlabelled = True
    takes_missing_views = True

    dim: Width = dim_parameter(64)
    alpha: Share = share_parameter(0.5, "weight of the reconstruction", (0.1, 0.5, 0.8))
    unlabelled_weight: NonNegative = parameter(
        0.0,
        "weight of the items without a label, under guessed ones",
        sweep=(0.0, 0.01, 0.1, 1.0),
        detail="Above 0, the method is ISVN.",
    )
    threshold: Share = parameter(
        0.7, "the fraction of the largest score that gives a guessed label", sweep=(0.5, 0.7, 0.9)
    )
    hidden: Widths = hidden_parameter(256)
    learning_rate: Positive = rate_parameter(3e-3)

    def learner(self, pairs: Pairs) -> Learner:
        return SDMLLearner(self, pairs)

    def idle_parameters(self) -> dict[str, str]:
        idle = {} if self.unlabelled_weight else {"threshold": "unlabelled_weight is 0"}
        return super().idle_parameters() | idle

    def label_directions(self, count: int) -> Matrix:
        """Return W, dimensions × labels, which the seed makes the same for every view."""
        return polar(np.random.default_rng(self.seed).standard_normal((self.dim, count)))[0]

    def train_networks(
        self, views: list[Array], origins: list[Array], data: TrainingSet
    ) -> TrainedNetworks:
        trained = []
        for view, rows in enumerate(views):
            has_view = data.rows_with(view)
            labels, groups = data.labels[has_view], data.item_groups[has_view]
            if not labels.any():
                raise InputError(f"no training item has both a label and {self.view_names_[view]}.")
            pairs = Pairs.from_groups([rows], labels, groups)
            trained.append(self._train(replace(pairs, labelled=labels.max(axis=1) > 0)))
        self.notes_ = list(dict.fromkeys(self.notes_))
        return TrainedNetworks.side_by_side(trained)

    def _score(
        self, held: Pairs, draws: list[Indices], rule: Relevance, networks: list[Network]
    ) -> float:
        """Return minus the held-out items' mean ‖zW − y‖."""
        assert held.labels is not None
        rows = np.concatenate(draws)
        outputs, labels = UnitLength()(networks[0](held.views[0][rows])), held.labels[rows]
        errors = outputs @ self.label_directions(labels.shape[1]) - labels
        return -float(np.linalg.norm(errors, axis=1).mean())


class SDMLLearner(Learner):
    """One view's encoder and decoder."""

    adam_moments = (0.5, 0.999)

    def __init__(self, method: SDML, pairs: Pairs) -> None:
        import torch

        super().__init__(method, pairs)
        assert pairs.labels is not None
        self.method = method
        self.encoders = self.new_encoders((*method.hidden, method.dim), "relu")
        mirrored = (method.dim, *reversed(method.hidden), *pairs.widths)
        (self.decoder,) = new_networks([mirrored], "relu", self.generator)
        directions = method.label_directions(pairs.labels.shape[1])
        self.to_labels = torch.tensor(directions, dtype=torch.float32, device=self.device)

    def loss(self, batch: Batch) -> "Tensor":
        from torch.nn.functional import normalize

        method, labels = self.method, self.labels(batch.rows)
        outputs, is_labelled = normalize(self.outputs(0, batch.rows)), labels.sum(dim=1) > 0
        scores, inputs = outputs @ self.to_labels, normalize(self.inputs(0, batch.rows))
        rebuilding = method.alpha * (normalize(self.decoder(outputs)) - inputs).norm(dim=1)
        if not method.unlabelled_weight:
            labelling = (1 - method.alpha) * (scores - labels).norm(dim=1)
            return _mean_among(labelling, is_labelled) + rebuilding.mean()
        guessed = scores > method.threshold * scores.amax(dim=1, keepdim=True)
        targets = labels.where(is_labelled[:, None], guessed)
        labelling = (scores - targets).norm(dim=1) / targets.sum(dim=1).clamp(min=1)
        by_item = (1 - method.alpha) * labelling + rebuilding
        unlabelled = method.unlabelled_weight * _mean_among(by_item, ~is_labelled)
        return _mean_among(by_item, is_labelled) + unlabelled


def _mean_among(values: "Tensor", wanted: "Tensor") -> "Tensor":
    """Return the mean of the wanted values, or 0 if a batch has none."""
    return values[wanted].sum() / wanted.sum().clamp(min=1)
