"""Scoring a model's embeddings in every direction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from scsl_cli.common.arrays import Matrix
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.planning.plan import Direction, Plan
from scsl_cli.experiments.planning.trial import DataKey, Study
from scsl_cli.experiments.running.workers import Workers
from scsl_cli.experiments.running.workspace import dataset_of, fresh_workspace
from scsl_cli.methods.base import Method, Role
from scsl_cli.retrieval.chance import chance_of
from scsl_cli.retrieval.ranking import QueryScores, ranking_of
from scsl_cli.retrieval.truth import Truth

Scores = dict[str, QueryScores]
"""By direction, then by metric."""
Embed = Callable[[str, Role], Matrix]


@dataclass(frozen=True, eq=False)
class Sides:
    """Who asks, and who is searched. They may be one and the same split."""

    queries: Split
    gallery: Split

    @classmethod
    def of(cls, dataset: Dataset, plan: Plan) -> "Sides":
        return cls(dataset.test, dataset.splits[plan.gallery])

    def truth(self, direction: Direction) -> Truth:
        queries, gallery = self.queries.side(direction.query), self.gallery.side(direction.gallery)
        # A query that stands in the gallery as it is would trivially find itself.
        finds_itself = direction.query == direction.gallery and self.queries is self.gallery
        return Truth(queries.labels, gallery.labels, queries.items, gallery.items, finds_itself)


def score_model(model: Method, data: DataKey, study: Study, plan: Plan, workers: Workers) -> Scores:
    def embed(view: str, role: Role) -> Matrix:
        split = "test" if role == "query" else plan.gallery
        return workers.run(embed_split, model, data, study, split, view, role)

    return rank(model, embed, Sides.of(dataset_of(data), plan), plan, workers)


def embed_split(
    model: Method, data: DataKey, study: Study, split: str, view: str, role: Role
) -> Matrix:
    return model.embed(fresh_workspace(data, study).items(split, view), view, role)


def rank(model: Method, embed: Embed, sides: Sides, plan: Plan, workers: Workers) -> Scores:
    embed = cache(embed)
    same_embeddings = sides.queries is sides.gallery and not model.has_roles
    scores = {}
    for direction in plan.directions:
        queries = embed(direction.query, "gallery" if same_embeddings else "query")
        gallery = embed(direction.gallery, "gallery")
        truth = sides.truth(direction)
        ranking = ranking_of(queries, gallery, model.similarity, truth, plan.measurement)
        blocks = ranking.blocks
        step = -(-len(blocks) // workers.count)
        shares = [(ranking, blocks[start : start + step]) for start in range(0, len(blocks), step)]
        scores[str(direction)] = ranking.scores(workers.map(_measure, shares, "ranking"))
    return scores


def chance_scores(sides: Sides, plan: Plan) -> Scores:
    """Directions whose rows and relevance are the same share one calculation."""
    found: dict[tuple[int, int, bool], QueryScores] = {}
    truths = {str(direction): sides.truth(direction) for direction in plan.directions}
    scores = {}
    for name, truth in truths.items():
        key = id(truth.query_labels), id(truth.gallery_labels), truth.leave_self_out
        if key not in found:
            found[key] = chance_of(truth, plan.measurement)
        scores[name] = found[key]
    return scores


def _measure(ranking: Any, blocks: list[slice]) -> Any:
    return ranking.measure(blocks)
