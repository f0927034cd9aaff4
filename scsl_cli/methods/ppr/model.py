"""The PPR estimator. It embeds by the views' `posteriors`, or for pairs by their `partners`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import block_diag

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import Count, Seed, Share
from scsl_cli.methods.adaptive import AdaptiveMethod
from scsl_cli.methods.base import Role
from scsl_cli.methods.held_out import FRUGAL
from scsl_cli.methods.parameters import (
    RelevanceRule,
    estimator,
    parameter,
    relevance_parameter,
    seed_parameter,
)
from scsl_cli.methods.ppr.calibration import probabilities
from scsl_cli.methods.ppr.kernel_ridge import Scaling
from scsl_cli.methods.ppr.partners import PartnerSettings, bank_of, fit_partners
from scsl_cli.methods.ppr.posteriors import Posteriors, shared_posteriors
from scsl_cli.methods.ppr.predictors import Embedding
from scsl_cli.methods.ppr.storage import as_arrays, from_arrays, plain_arrays
from scsl_cli.numerics.linalg import leading_eigenpairs, ridged
from scsl_cli.numerics.steps import Affine, Mapped, Step
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

CLOSENESS_PART = 8  # where `dim` is short, closeness gets one dimension in this many


FACTOR_RIDGE = 1e-2


def landmarks_parameter() -> Any:
    return parameter(
        3000,
        "most training items that approximate each kernel",
        sweep=(500, 1000, 2000, 3000),
        detail="With no more items than this, the main kernel is exact.",
    )


@estimator
class PPR(AdaptiveMethod):
    """PPR ranks items by their predicted probability of relevance to the query.

    It tunes itself and needs no settings. Each view gives calibrated probabilities over the label
    sets seen in training. A query with probabilities p and an item with probabilities q score

        (1 − ε) pᵀMq + ε c.

    M(s, t) is 1 if label set t is relevant to label set s and 0 otherwise, so pᵀMq is the
    probability of relevance. Here c is the pair's cosine under a kernel CCA, which puts the closer
    match first among items that are about equally likely. Its weight ε is at most `closeness`.

    It estimates how many of the training labels are wrong, and learns from the probable true ones.
    It also learns from items that lack their labels or a view.

    Under `relevance: pair`, or without labels, it ranks by the probability that an item is the
    query's partner. That is an inverted softmax over a bank of training queries, as under
    `hubness: bank`. Its cosines join those of a kernel CCA and of a contrastive map.

    Cost: each view takes four or five Cholesky factorisations of a kernel matrix of at most m × m,
    and twice as many where labels are wrong or missing. Embedding an item takes its values under
    two kernels. For pairs, each view takes one eigendecomposition of that size, and the contrastive
    map 500 steps on 1,000 items each.

    This is the project's own method. It builds on semantic matching (Rasiwasia, Costa Pereira,
    Coviello, Doyle, Lanckriet, Levy and Vasconcelos, "A new approach to cross-modal multimedia
    retrieval", ACM Multimedia 2010) and on Robertson, "The probability ranking principle in IR",
    Journal of Documentation, 1977.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> queries, gallery = PPR().fit(views, labels).transform(views)
        >>> (queries[0] @ gallery[:6].T > 0.5).tolist()
        [True, False, False, True, False, False]
    """

    name = "ppr"
    title = "PPR"
    reference = "this project"
    cites = ("scsl-software",)
    nature = (
        "the scsl software's own method: it chooses its scaling and its calibration on held-out "
        "training items, and builds on the probability ranking principle"
    )
    builds_on = ("robertson1977probability",)
    two_views_only = False
    effort = FRUGAL
    labels_optional = True
    takes_unlabelled = True
    takes_missing_views = True
    shares_work = False
    similarity = "dot"

    relevance: RelevanceRule = relevance_parameter("to rank for")
    dim: Count = parameter(
        256,
        "most dimensions of an embedding",
        sweep=(16, 64, 256, 512),
        detail="If the label sets need more, M is replaced by an approximation of lower rank.",
    )
    closeness: Share = parameter(
        0.1,
        "largest weight of the pair's own similarity in a score",
        sweep=(0, 0.03, 0.1, 0.3, 1),
        detail="ε is this times the squared mean cosine between a held-out item's own views. "
        "With 0, a score is the probability alone.",
    )
    landmarks: Count = landmarks_parameter()
    seed: Seed = seed_parameter("the samples of items")

    def learn(self, data: TrainingSet) -> list[View]:
        rule = Relevance.parse(self.relevance)
        if rule.needs_labels and data.label_view.width:
            self._learn_labels(shared_posteriors(data, self.landmarks, self.seed), rule)
            return data.views
        return self._learn_pairs(data.paired())

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        if self.bank_:
            return self.bank_.extended(super().embed_rows(view, rows, role), view, role)
        rows = Mapped(rows.raw, (*rows.steps, self.embeddings_[view]))
        return super().embed_rows(view, rows, role)

    @property
    def gallery_to_queries(self) -> tuple[Step, ...] | None:
        # A subclass may embed a query in its own way.
        return self.query_chain_ if type(self) is PPR and not self.bank_ else None

    @property
    def has_roles(self) -> bool:
        return True

    @property
    def gives_probabilities(self) -> bool:  # type: ignore[override]
        return getattr(self, "bank_", None) is None

    def idle_parameters(self) -> dict[str, str]:
        is_for_pairs = not Relevance.parse(self.relevance).needs_labels
        return {"closeness": "the rule is pair"} if is_for_pairs else {}

    def get_state(self) -> dict[str, Array]:
        name, part = ("bank", self.bank_) if self.bank_ else ("embeddings", self.embeddings_)
        return super().get_state() | as_arrays(name, part)

    def set_state(self, state: Mapping[str, Array]) -> None:
        super().set_state(plain_arrays(state))
        self.bank_ = from_arrays("bank", state) if "bank.type" in state else None
        self.embeddings_ = () if self.bank_ else from_arrays("embeddings", state)

    def _learn_pairs(self, data: TrainingSet) -> list[View]:
        dim = max(self.dim - len(data.views), 1)  # the bank adds one for each view
        views, scalings = fit_partners(data, dim, self.landmarks, self.seed, PartnerSettings())
        self.bank_ = bank_of(data, views)
        self._report(scalings, dim=views[0].width + len(views), relevance="pair")
        return views

    def _learn_labels(self, posteriors: Posteriors, rule: Relevance) -> None:
        sets, space = posteriors.known.sets, posteriors.space
        weight = self.closeness * space.reliability**2
        close_dim = self._closeness_dimensions(posteriors) if weight else 0
        if not close_dim:
            weight = 0

        relevant: Matrix = rule.holds(sets, sets).astype(np.float64)
        basis: Matrix = np.ones(len(sets))
        if len(sets) > self.dim - close_dim:
            basis, relevant = factorise(relevant, _second_moment(posteriors), self.dim - close_dim)
        self.embeddings_ = tuple(
            Embedding(predictor, basis, directions[:, :close_dim])
            for predictor, directions in zip(posteriors.predictors, space.directions, strict=True)
        )
        scoring = block_diag((1 - weight) * relevant, weight * np.eye(close_dim))
        self.query_chain_ = (Affine(np.zeros(len(scoring)), scoring),)
        self.label_sets_, self.bank_ = sets, None
        scalings = (fit.scaling for fit in posteriors.fits)
        self._report(scalings, dim=len(scoring), closeness_weight=round(weight, 4))
        self.effective_params_ |= posteriors.findings

    def _report(self, scalings: Iterable[Scaling], **used: Any) -> None:
        kernels = [f"{', '.join(scaling)}; rbf" for scaling in scalings]
        self.effective_params_ |= {"kernels": kernels, **used}

    def _closeness_dimensions(self, posteriors: Posteriors) -> int:
        """Return how many of the `dim` dimensions go to closeness."""
        spare = max(self.dim - len(posteriors.known.sets), self.dim // CLOSENESS_PART)
        return min(spare, posteriors.space.directions[0].shape[1])


def _second_moment(posteriors: Posteriors) -> Matrix:
    """Return the sum of ppᵀ over the held-out rows of every view."""
    total = np.zeros((len(posteriors.known.sets),) * 2)
    for view in range(len(posteriors.predictors)):
        held_out = probabilities(posteriors.held_out_logits(view))
        total += held_out.T @ held_out
    return total


def factorise(relevant: Matrix, second_moment: Matrix, dim: int) -> tuple[Matrix, Matrix]:
    """Return B and Λ with pᵀMq ≈ (pᵀB) Λ (qᵀB)ᵀ, closest where the probabilities tend to lie.

    This is a weighted low-rank approximation of M. `second_moment` is the sum of ppᵀ over some
    items.
    """
    root = np.linalg.cholesky(ridged(second_moment, FACTOR_RIDGE))
    weighted = root.T @ relevant @ root
    # M need not be symmetric, and one basis has to serve both its rows and its columns.
    both_sides = weighted @ weighted.T
    if not np.array_equal(relevant, relevant.T):
        both_sides += weighted.T @ weighted
    _, directions = leading_eigenpairs(both_sides, dim)
    basis = linalg.solve_triangular(root, directions, lower=True, trans="T")
    return basis, directions.T @ weighted @ directions
