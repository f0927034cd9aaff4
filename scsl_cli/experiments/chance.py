"""The chance row: what a random order of the gallery scores on average."""

from dataclasses import replace

import numpy as np

from scsl_cli.common.arrays import Labels
from scsl_cli.experiments.scoring import Plan, Scores
from scsl_cli.retrieval.metrics import CURVE, Metric, Protocol
from scsl_cli.retrieval.ranking import QueryScores, Ranking
from scsl_cli.retrieval.similarity import Scorer

RANDOM_DIM = 16
MOST_DRAWS, PAIRS_TO_DRAW = 100, 10**8


def chance_scores(labels: Labels, gallery_labels: Labels | None, plan: Plan) -> Scores:
    """Without `gallery_labels`, the queries' own items are the gallery."""
    gallery = labels if gallery_labels is None else gallery_labels
    leaves_out = {str(d): d.leaves_self_out(gallery_labels is not None) for d in plan.directions}
    scores = {
        leave_self_out: _over_all_orders(labels, gallery, plan.protocol, leave_self_out)
        for leave_self_out in set(leaves_out.values())
    }
    return {direction: scores[leave_self_out] for direction, leave_self_out in leaves_out.items()}


def _over_all_orders(
    labels: Labels, gallery: Labels, protocol: Protocol, leave_self_out: bool
) -> QueryScores:
    """Tying every score gives the exact mean, but for interpolated precision. That is a maximum,
    which luck raises, so its mean is taken over random orders."""
    random = np.random.default_rng(0)

    def scores(spread: float, measured: Protocol) -> QueryScores:
        rows = (spread * random.normal(size=(len(side), RANDOM_DIM)) for side in (labels, gallery))
        scorer = Scorer.of(next(rows), next(rows), "cosine")
        return Ranking.of(scorer, labels, gallery, measured, leave_self_out).scores()

    tied = scores(spread=0, measured=protocol)
    if not protocol.interpolated:
        return tied
    count = np.clip(PAIRS_TO_DRAW // (len(labels) * len(gallery)), 1, MOST_DRAWS)
    curve_only = replace(protocol, metrics=(Metric(CURVE),))
    draws = [scores(spread=1, measured=curve_only) for _ in range(count)]
    return tied | {
        metric: np.mean([draw[metric] for draw in draws], axis=0)
        for metric in protocol.interpolated
    }
