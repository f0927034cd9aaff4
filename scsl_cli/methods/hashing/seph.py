"""Semantics-preserving hashing."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Labels, Matrix, Selected, Vector
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import Note
from scsl_cli.common.settings import Count, Iterations, NonNegative, Positive, Seed
from scsl_cli.common.threads import map_blocks
from scsl_cli.methods.base import Diagnostics
from scsl_cli.methods.hashing.base import (
    AnyDatabase,
    HashingMethod,
    as_codes,
    database_parameter,
    shared_between_modes,
)
from scsl_cli.methods.hashing.fitting import require_varied_labels, squared_norm, unit_labels
from scsl_cli.methods.hashing.kernels import (
    ANCHORS,
    kernel_hashes,
    logistic_penalty_parameter,
    require_kernel_rows,
)
from scsl_cli.methods.held_out import ON_A_SAMPLE
from scsl_cli.methods.parameters import estimator, fit_key, parameter, seed_parameter
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs

LARGEST_SAMPLE = 20_000
STRIP_ROWS = 128
START_DEVIATION = 1e-4
MOMENTUM = 0.5
STEP_SIZE = 500
DIVERGED = 1e6


@estimator
class SePH(HashingMethod):
    """Semantics-preserving hashing learns codes whose distances follow the labels' similarity.

    It finds a real matrix H, with a relaxed code hᵢ of r = `bits` values for each item i, that
    minimises

        KL(P ‖ Q) + α/(nr) ‖|H| − 1‖².

    KL is the Kullback-Leibler divergence between two distributions over the pairs of items i and j.
    P is proportional to the cosine of their label vectors, and Q to 1 / (1 + ‖hᵢ − hⱼ‖²/4). α is
    `alpha`. Kernel logistic regression then predicts sgn(H) from each view. A fused code is the
    sign of the sum of the two views' logits. The authors encode the gallery as `database: fused`
    does.

    Departures: the landmarks are drawn at random, which is the variant that the authors call
    SePH-rnd. It learns from at most `sample` items, 5,000 by default, and `database: learnt` needs
    that sample to cover the training set.

    Cost: time grows with the square of the number of items in the sample, and memory linearly.

    Lin, Ding, Hu and Wang, "Semantics-preserving hashing for cross-view retrieval", CVPR 2015.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> SePH(bits=16).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "seph"
    title = "SePH"
    effort = ON_A_SAMPLE
    reference = "Lin, Ding, Hu and Wang, CVPR 2015"
    cites = ("lin2015seph",)

    database: AnyDatabase = database_parameter(authors="fused")
    alpha: NonNegative = parameter(
        0.01, "weight of the relaxed codes' distance from ±1", sweep=(1e-4, 1e-3, 0.01, 0.1)
    )
    penalty: Positive = logistic_penalty_parameter()
    sample: Annotated[int, Field(ge=2, le=LARGEST_SAMPLE)] = parameter(
        5000,
        "most training items to learn from",
        sweep=(1000, 2000, 5000),
        detail="The time grows with its square.",
    )
    landmarks: Count = parameter(
        500, "number of landmarks of each kernel", sweep=(100, 250, 500, 1000), detail=ANCHORS
    )
    max_iter: Iterations = parameter(100, "gradient steps on the codes", sweep=(25, 50, 100, 200))
    seed: Seed = seed_parameter("the starting point, the sample and the landmarks")

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_, "gradient step")

    def learn(self, data: TrainingSet) -> list[View]:
        if self.database == "learnt" and data.size > self.sample:
            raise InputError(
                f"seph learns codes for a sample of {self.sample:,} of the {data.size:,} training "
                "rows, and database: learnt needs them all. Raise sample, or use database: fused."
            )
        return self._learn_codes(data)

    def _require_memory(self, data: TrainingSet) -> None:
        super()._require_memory(data)
        require_kernel_rows(min(data.size, self.sample), self.landmarks)

    @shared_between_modes
    def _learn_codes(self, data: TrainingSet) -> list[View]:
        require_varied_labels(data)
        random = np.random.default_rng(self.seed)
        rows = draw_rows(data.size, self.sample, random)
        anchor_rows = draw_rows(len(rows), self.landmarks, random)
        views = data.views
        if len(rows) < data.size:
            text = f"it learns from a sample of {len(rows):,} of the training rows"
            self.notes_.append(Note(text, "protocol"))
            views = [View(Selected(view.raw, rows), view.steps) for view in views]
        start = random.normal(0, START_DEVIATION, (len(rows), self.bits)).astype(np.float32)
        divergence = Divergence(data.labels[rows], self.alpha)
        key = fit_key(self, "database", "penalty")
        points, history = data.shared("seph", key, lambda: divergence.descend(start, self.max_iter))
        codes = [signs(points)] * 2
        features, weights = kernel_hashes(views, codes, anchor_rows, self.penalty)
        self.projections_ = weights
        self.fusion_ = weights
        self.training_codes_ = as_codes(codes if len(rows) == data.size else ())
        self.history_ = np.array(history)
        return features


class PairSums(NamedTuple):
    """Sums over some pairs i < j, with tᵢⱼ the unscaled Q. The forces have a row for each point."""

    log_loss: float  # −Pᵢⱼ log tᵢⱼ
    closeness: float  # tᵢⱼ
    attraction: Matrix  # Pᵢⱼtᵢⱼ(hᵢ − hⱼ)
    repulsion: Matrix  # tᵢⱼ²(hᵢ − hⱼ)


class Divergence:
    """SePH's objective. It visits each pair once, a strip of rows at a time."""

    def __init__(self, labels: Labels, alpha: float) -> None:
        if labels.sum(axis=0).max() < 2:
            raise InputError("seph needs two training items that share a label, and none do.")
        unit = unit_labels(labels)
        distinct_pairs = squared_norm(unit.sum(axis=0)) - squared_norm(unit)
        self.factors = unit / np.sqrt(distinct_pairs)  # P = factors factorsᵀ, off the diagonal
        self.alpha = alpha

    def descend(self, points: Matrix, steps: int) -> tuple[Matrix, list[float]]:
        """Descend with momentum and t-SNE's gains. Return the best points and each step's cost."""
        velocity, gains = np.zeros_like(points), np.ones_like(points)
        cost, gradient = self.at(points)
        best, history = points, [cost]
        for _ in range(steps):
            keeps_direction = np.sign(gradient) != np.sign(velocity)
            gains = np.maximum(np.where(keeps_direction, gains + 0.2, gains * 0.8), 0.01)
            velocity = MOMENTUM * velocity - STEP_SIZE * gains * gradient
            points = points + velocity
            points -= points.mean(axis=0)
            if np.abs(points).max() > DIVERGED:
                raise InputError(f"seph diverges on {len(points):,} rows. Lower alpha.")
            cost, gradient = self.at(points)
            if cost <= min(history):
                best = points
            history.append(cost)
        return best, history[1:]

    def at(self, points: Matrix) -> tuple[float, Matrix]:
        """Return the cost plus the entropy of P, which is constant, and the cost's gradient."""
        factors = self.factors.astype(points.dtype)
        lengths = np.sum(points**2, axis=1)
        starts = range(0, len(points), STRIP_ROWS)
        strips = map_blocks(
            lambda start: _strip_sums(points[start:], lengths[start:], factors[start:]), starts
        )
        log_loss, closeness = 0.0, 0.0
        attraction, repulsion = np.zeros_like(points), np.zeros_like(points)
        for start, sums in zip(starts, strips, strict=True):
            log_loss += 2 * sums.log_loss
            closeness += 2 * sums.closeness
            attraction[start:] += sums.attraction
            repulsion[start:] += sums.repulsion
        excess, weight = np.abs(points) - 1, self.alpha / points.size
        cost = log_loss + math.log(closeness) + weight * squared_norm(excess)
        return cost, attraction - repulsion / closeness + 2 * weight * excess * np.sign(points)


def _strip_sums(points: Matrix, lengths: Vector, factors: Matrix) -> PairSums:
    """Return the sums over the pairs whose first point is among the first `STRIP_ROWS`."""
    head = points[:STRIP_ROWS]
    size = len(head)
    remoteness = (head / -2) @ points.T
    remoteness += lengths / 4
    remoteness += 1 + lengths[:size, None] / 4
    closeness = 1 / np.maximum(remoteness, 1, out=remoteness)
    affinity = factors[:size] @ factors.T
    for weights in (closeness, affinity):
        weights[:, :size] = np.triu(weights[:, :size], 1)

    def forces(weights: Matrix) -> Matrix:
        total = weights.sum(axis=0)[:, None] * points - weights.T @ head
        total[:size] += weights.sum(axis=1)[:, None] * head - weights @ points
        return total

    return PairSums(
        log_loss=float(np.vdot(affinity, np.log(remoteness, out=remoteness))),
        closeness=float(closeness.sum()),
        attraction=forces(np.multiply(affinity, closeness, out=affinity)),
        repulsion=forces(np.square(closeness, out=closeness)),
    )
