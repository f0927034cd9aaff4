"""PPR-hash, the estimator that turns PPR's probabilities into binary codes."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix, row_blocks
from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import LabelSets, Relevance, label_counts
from scsl_cli.common.settings import Count, Seed
from scsl_cli.methods.base import Role
from scsl_cli.methods.hashing.base import HashingMethod, as_codes
from scsl_cli.methods.held_out import FRUGAL
from scsl_cli.methods.parameters import (
    RelevanceRule,
    estimator,
    relevance_parameter,
    seed_parameter,
)
from scsl_cli.methods.ppr.calibration import probabilities
from scsl_cli.methods.ppr.codes import SampleGallery, fit_coders, query_targets
from scsl_cli.methods.ppr.model import PPR, landmarks_parameter
from scsl_cli.methods.ppr.posteriors import Posteriors, held_in_every_view, shared_posteriors
from scsl_cli.methods.ppr.storage import as_arrays, from_arrays, plain_arrays
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

SAMPLE_SIZE = 4000  # of the queries, and of the items, that the codes are fitted to


def label_rule(method: str, written: Any) -> Relevance:
    """Return the rule that a method was given, and refuse one that is not on labels."""
    rule = Relevance.parse(written)
    if rule.kind == "pair":
        raise InputError(
            f"{method} predicts labels, and under relevance: pair they do not count. Choose a "
            f"method that learns from pairs, such as cvh, or give the {method} row its own rule "
            "to rank for, such as relevance: any."
        )
    return rule


@estimator
class PPRHash(HashingMethod):
    """PPR-hash learns binary codes whose Hamming distances follow the probability of relevance.

    It needs no settings, and starts from the probabilities over label sets that `ppr` predicts. For
    a query with probabilities p, the target score of an item with label set t is

        (pᵀM)ₜ²,

    where M(s, t) is 1 if set t is relevant to set s and 0 otherwise. The targets are centred and
    scaled for each query. The codes of queries and of gallery items are then fitted in turn, to
    minimise the squared error between their inner products and the targets. Last, a query flips the
    few bits that raise its expected average precision over a sample of the gallery. Queries and
    gallery items have different hash functions.

    `database` says where a gallery item's probabilities come from: the searched view (`view`), all
    its views (`fused`), or its labels (`learnt`). The codes are fitted for that mode. Like `ppr`,
    it mends wrong labels, and learns from items that lack their labels or a view.

    Cost: it first fits the probabilities of `ppr`, once for all code lengths and modes. Encoding an
    item costs as much as embedding it with `ppr`, which is many times the hashing baselines' cost.

    This is the project's own method, and `ppr` names the work that it builds on.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> queries, gallery = PPRHash(bits=16).fit(views, labels).transform(views)
        >>> labels[np.argmax(queries[:3] @ gallery.T, axis=1)].tolist()
        [0, 1, 2]
    """

    name = "ppr-hash"
    title = "PPR-hash"
    effort = FRUGAL
    reference = "this project"
    cites = ("scsl-software",)
    nature = PPR.nature
    builds_on = PPR.builds_on
    two_views_only = False
    takes_unlabelled = True
    takes_missing_views = True

    relevance: RelevanceRule = relevance_parameter("to rank for")
    landmarks: Count = landmarks_parameter()
    seed: Seed = seed_parameter("the samples of items and the first codes")

    def learn(self, data: TrainingSet) -> list[View]:
        rule = label_rule(self.name, self.relevance)
        posteriors = shared_posteriors(data, self.landmarks, self.seed)
        sets = posteriors.known.sets
        targets, items = self._sample(posteriors, rule.holds(sets, sets))
        query_coder, item_coder = fit_coders(targets, items, self.bits, self.seed)
        by_row = item_coder(np.eye(len(sets)))[_nearest_known_set(posteriors.labels, sets)]
        gallery = SampleGallery.from_items(items, item_coder(items), self.seed)
        arrays = as_arrays("parts", (posteriors.predictors, query_coder, item_coder, gallery))
        self.set_state(arrays | {"label_sets": sets})
        self.training_codes_ = as_codes([by_row] * len(data.views))
        self.effective_params_ |= posteriors.findings
        return data.views

    def view_values(self, view: int, features: Matrix, role: Role) -> Matrix:
        logits, _ = self.predictors_[view](features)
        if role == "gallery":
            return self.item_coder_(probabilities(logits))
        chances = probabilities(logits) @ self._relevant
        return self.sample_gallery_.polished(self.query_coder_(query_targets(chances)), chances)

    def fused_values(self, view: int, features: Sequence[Matrix]) -> Matrix:
        pairs = zip(self.predictors_, features, strict=True)
        logits = [predictor(rows)[0] for predictor, rows in pairs]
        return self.item_coder_(_fused(logits))

    @property
    def has_roles(self) -> bool:
        return True

    @property
    def needs_role(self) -> bool:
        return True

    def get_state(self) -> dict[str, Array]:
        parts = (self.predictors_, self.query_coder_, self.item_coder_, self.sample_gallery_)
        return super().get_state() | as_arrays("parts", parts)

    def set_state(self, state: Mapping[str, Array]) -> None:
        super().set_state(plain_arrays(state))
        parts = from_arrays("parts", state)
        self.predictors_, self.query_coder_, self.item_coder_, self.sample_gallery_ = parts
        self.label_sets_ = state["label_sets"]
        rule = label_rule(self.name, self.relevance)
        self._relevant = rule.holds(self.label_sets_, self.label_sets_).astype(np.float64)

    def _sample(self, posteriors: Posteriors, relevant: Array) -> tuple[Matrix, Matrix]:
        """Return held-out rows as queries' targets, and as the items of this mode's gallery."""
        views = range(len(posteriors.predictors))
        held = [fit.rows for fit in posteriors.fits]
        if self.database == "fused":
            held = [held_in_every_view(posteriors.fits)] * len(views)
            if not len(held[0]):
                raise InputError("database: fused needs training items that have every view.")
        drawn = [rows[draw_rows(len(rows), SAMPLE_SIZE // len(views), self.seed)] for rows in held]
        logits = list(map(posteriors.held_out_logits, views, drawn))
        by_view = probabilities(np.vstack(logits))
        targets = query_targets(by_view @ relevant)
        if self.database == "view":
            return targets, by_view
        if self.database == "fused":
            return targets, _fused(logits)
        truth = posteriors.known.of_row[posteriors.known.of_row >= 0]
        sets = truth[draw_rows(len(truth), SAMPLE_SIZE, self.seed)]
        return targets, np.equal.outer(sets, np.arange(len(relevant))).astype(np.float64)


def _fused(logits: Sequence[Matrix]) -> Matrix:
    """Return the geometric mean of the views' probabilities. A product would be too sure."""
    return probabilities(reduce(np.add, logits) / len(logits))


def _nearest_known_set(labels: Labels, known: Labels) -> Indices:
    """Return each training row's known set of the largest Jaccard index: its own, if known."""
    every, nearest = LabelSets.from_labels(labels), []
    for block in row_blocks(len(every.sets), len(known)):
        shared, own, other = label_counts(every.sets[block], known)
        either = own + other - shared
        jaccard = np.divide(shared, either, out=np.ones_like(shared), where=either > 0)
        nearest.append(jaccard.argmax(axis=1))
    return np.concatenate(nearest)[every.set_of_item]
