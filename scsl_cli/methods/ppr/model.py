"""The PPR estimator, which turns the views' `posteriors` into embeddings for one rule."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy import linalg
from scipy.linalg import block_diag

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import Count, Seed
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
from scsl_cli.methods.ppr.posteriors import Embedding, Posteriors, shared_posteriors
from scsl_cli.methods.ppr.storage import as_arrays, from_arrays, plain_arrays
from scsl_cli.numerics.linalg import leading_eigenpairs, ridged
from scsl_cli.numerics.steps import Affine, Mapped
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

CLOSENESS_PART = 8  # where `dim` is short, closeness gets one dimension in this many

Share = Annotated[float, Field(ge=0, le=1)]

FACTOR_RIDGE = 1e-2


def landmarks_parameter() -> Any:
    return parameter(
        3000,
        "most training items that approximate each kernel",
        sweep=(500, 1000, 2000, 3000),
        detail="With no more items than this, the main kernel is exact.",
    )


def label_rule(method: str, written: Any) -> Relevance:
    """Return the rule that a method was given, and refuse one that is not on labels."""
    rule = Relevance.parse(written)
    if rule.kind == "pair":
        raise InputError(
            f"{method} predicts labels, and under relevance: pair they do not count. Choose a "
            f"method that learns from pairs, such as cca, or give the {method} row its own rule "
            "to rank for, such as relevance: any."
        )
    return rule


@estimator
class PPR(AdaptiveMethod):
    """PPR ranks items by their predicted probability of relevance to the query.

    It tunes itself and needs no settings. Each view gives calibrated probabilities over the label
    sets seen in training. A query with probabilities p and an item with probabilities q score

        (1 − ε) pᵀMq + ε c.

    M(s, t) is 1 if label set t is relevant to label set s and 0 otherwise, so pᵀMq is the
    probability of relevance. Here c is the pair's cosine under a kernel CCA, which puts the closer
    match first among items that are about equally likely. Its weight ε is at most `closeness`.

    Cost: each view takes four or five Cholesky factorisations of a kernel matrix of at most m × m,
    and embedding an item takes its values under two kernels.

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
    gives_probabilities = True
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
        rule = label_rule(self.name, self.relevance)
        posteriors = shared_posteriors(data, self.landmarks, self.seed)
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
        self.label_sets_ = sets
        self.effective_params_["kernels"] = [f"{', '.join(s)}; rbf" for s in posteriors.scalings]
        self.effective_params_["dim"] = len(scoring)
        self.effective_params_["closeness_weight"] = round(weight, 4)
        return data.views

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        rows = Mapped(rows.raw, (*rows.steps, self.embeddings_[view]))
        return super().embed_rows(view, rows, role)

    def get_state(self) -> dict[str, Array]:
        return super().get_state() | as_arrays("embeddings", self.embeddings_)

    def set_state(self, state: Mapping[str, Array]) -> None:
        super().set_state(plain_arrays(state))
        self.embeddings_ = from_arrays("embeddings", state)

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
    both_sides = weighted @ weighted.T + weighted.T @ weighted
    _, directions = leading_eigenpairs(both_sides, dim)
    basis = linalg.solve_triangular(root, directions, lower=True, trans="T")
    return basis, directions.T @ weighted @ directions
