"""Scoring a model's embeddings in every direction, query by query, and taking the means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from scsl_cli.common.arrays import Indices, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.datasets.dataset import Dataset, DatasetHandle
from scsl_cli.datasets.split import Split, same_pairs
from scsl_cli.experiments.plan import Direction, EvaluationPlan
from scsl_cli.experiments.training_data import TrainingData, dataset_of, searched_dataset
from scsl_cli.experiments.trials import Study
from scsl_cli.experiments.workers import Workers
from scsl_cli.methods.base import Method, Role
from scsl_cli.methods.spec import embeddings_store
from scsl_cli.numerics.steps import Mapped
from scsl_cli.results.schema import AVERAGE
from scsl_cli.retrieval.chance import chance_of
from scsl_cli.retrieval.evaluation import map_by_label
from scsl_cli.retrieval.metrics import PER_LABEL, Metric
from scsl_cli.retrieval.ranking import ranking_of
from scsl_cli.retrieval.ties import QueryScores
from scsl_cli.retrieval.truth import Truth

Scores = dict[str, QueryScores]
"""A value for each query: by direction, then by metric."""
Means = dict[str, dict[str, Any]]
"""By metric, then by direction or "average": a number, a curve, or a number for each label."""
Embed = Callable[[str, Role], Matrix]


class Block(NamedTuple):
    """Some queries and the gallery rows that they search, with the truth of just those."""

    queries: Indices | slice
    gallery: Indices | slice
    truth: Truth


@dataclass(frozen=True, eq=False)
class Sides:
    """The queries and the gallery that they search. They may be one and the same split."""

    queries: Split
    gallery: Split

    @classmethod
    def from_dataset(cls, dataset: Dataset, plan: EvaluationPlan) -> Self:
        return cls(dataset.test, dataset.splits[plan.gallery])

    def truth(self, direction: Direction) -> Truth:
        """Return the labels and items that decide what is relevant in one direction."""
        queries, gallery = self.queries.side(direction.query), self.gallery.side(direction.gallery)
        # A query that stands in the gallery as it is would trivially find itself.
        finds_itself = direction.query == direction.gallery and self.queries is self.gallery
        return Truth(queries.labels, gallery.labels, queries.items, gallery.items, finds_itself)

    def blocks(self, direction: Direction, plan: EvaluationPlan) -> list[Block]:
        """Return the parts of one direction that are ranked apart. Usually there is one."""
        whole = self.truth(direction)
        if plan.blocks == 1:
            return [Block(slice(None), slice(None), whole)]
        queries = plan.block_rows(self.queries, direction.query)
        gallery = plan.block_rows(self.gallery, direction.gallery)
        return [Block(*rows, whole.select(*rows)) for rows in zip(queries, gallery, strict=True)]


def score_model(
    model: Method, data: DatasetHandle, study: Study, plan: EvaluationPlan, workers: Workers
) -> Scores:
    """Embed the test items and the gallery, and score every query."""
    require_unseen_queries(model, data, plan)
    embedder = Workers() if embeddings_store(model) else workers  # stored ones need only reading

    def embed(view: str, role: Role) -> Matrix:
        split = "test" if role == "query" else plan.gallery
        return embedder.run(_embed_split, model, data, study, split, view, role)

    sides = Sides.from_dataset(searched_dataset(data, study, model), plan)
    return rank(model, embed, sides, plan, workers)


def require_unseen_queries(model: Method, data: DatasetHandle, plan: EvaluationPlan) -> None:
    """Refuse fused codes for a gallery that holds the queries, which would then find themselves."""
    if model.database_mode == "fused" and _holds_queries(data, plan.gallery):
        raise InputError(
            "database: fused makes a gallery item's code from all its views, and the gallery holds "
            "the queries, so each would search a code that was made from it. Use database: view, "
            "or a gallery of other items, such as evaluation.gallery: train."
        )


@lru_cache(maxsize=8)
def _holds_queries(data: DatasetHandle, gallery: str) -> bool:
    dataset = dataset_of(data)
    return gallery == "test" or (
        gallery == "gallery" and same_pairs(dataset.gallery, dataset.test) is not None
    )


def rank(
    model: Method, embed: Embed, sides: Sides, plan: EvaluationPlan, workers: Workers
) -> Scores:
    """Rank the gallery for every query in every direction, and return the queries' scores."""
    embed = cache(embed)

    def as_queries(view: str) -> Matrix:
        if sides.queries is sides.gallery and (derive := model.gallery_to_queries) is not None:
            return Mapped(embed(view, "gallery"), derive)[:]
        return embed(view, "query")

    def measure(queries: Matrix, gallery: Matrix, truth: Truth) -> QueryScores:
        ranking = ranking_of(queries, gallery, model.similarity, truth, plan.measurement)
        parts = ranking.blocks
        step = -(-len(parts) // workers.count)
        shares = [(ranking, parts[start : start + step]) for start in range(0, len(parts), step)]
        return ranking.scores(workers.map(_measure, shares, "ranking"))

    scores = {}
    for direction in plan.directions:
        queries, gallery = as_queries(direction.query), embed(direction.gallery, "gallery")
        blocks = sides.blocks(direction, plan)
        found = [measure(queries[b.queries], gallery[b.gallery], b.truth) for b in blocks]
        scores[str(direction)] = _in_query_order(found, blocks)
    return scores


def _in_query_order(found: list[QueryScores], blocks: list[Block]) -> QueryScores:
    """Join the scores of the blocks, whose queries need not be consecutive rows."""
    if len(blocks) == 1:
        return found[0]
    order = np.argsort(np.concatenate([block.queries for block in blocks]))
    return {name: np.concatenate([own[name] for own in found])[order] for name in found[0]}


def chance_scores(sides: Sides, plan: EvaluationPlan) -> Scores:
    """Return what a random order scores. Directions with the same truth share one calculation."""
    found: dict[tuple[int, int, bool], QueryScores] = {}
    truths = {direction: sides.truth(direction) for direction in plan.directions}
    scores = {}
    for direction, truth in truths.items():
        key = id(truth.query_labels), id(truth.gallery_labels), truth.leave_self_out
        if key not in found:
            blocks = sides.blocks(direction, plan)
            by_block = [chance_of(block.truth, plan.measurement) for block in blocks]
            found[key] = _in_query_order(by_block, blocks)
        scores[str(direction)] = found[key]
    return scores


def means_of(
    scores: Scores, plan: EvaluationPlan, queries: Split, label_names: Sequence[str]
) -> Means:
    """Return each metric over the queries that have a relevant item, and over the directions.

    With several blocks, a direction's figure is the mean of theirs.
    """
    blocks = {str(d): plan.block_rows(queries, d.query) for d in plan.directions}
    means: Means = {}
    for name in next(iter(scores.values())):
        metric = Metric.parse(name)
        values = {
            direction: mean_of_runs([metric.over_queries(own[name][b]) for b in blocks[direction]])
            for direction, own in scores.items()
        }
        means[name] = values | {AVERAGE: metric.over_directions([values[d] for d in plan.averaged])}
    if Metric(PER_LABEL) in plan.measurement.metrics:
        means[PER_LABEL] = _map_by_label(scores, plan, queries, label_names)
    return means


def mean_of_runs(runs: Sequence[Any]) -> Any:
    """Return the element-wise mean of numbers, curves, or dicts of them nested to any depth."""
    if isinstance(runs[0], dict):
        keys = dict.fromkeys(key for run in runs for key in run)
        return {key: mean_of_runs([run[key] for run in runs if key in run]) for key in keys}
    if isinstance(runs[0], list):  # a curve by radius is shorter where the bits were capped
        longest = max(map(len, runs))
        runs = [run + run[-1:] * (longest - len(run)) for run in runs]
    return np.mean(runs, axis=0).tolist()


def _embed_split(
    model: Method, data: DatasetHandle, study: Study, split: str, view: str, role: Role
) -> Matrix:
    return model.embed(TrainingData(data, study, model).items(split, view), view, role)


def _measure(ranking: Any, blocks: list[slice]) -> Any:
    return ranking.measure(blocks)


def _map_by_label(
    scores: Scores, plan: EvaluationPlan, queries: Split, label_names: Sequence[str]
) -> dict[str, dict[str, float]]:
    values = {}
    for direction in plan.directions:
        ap, labels = scores[str(direction)]["map"], queries.side(direction.query).labels
        blocks = plan.block_rows(queries, direction.query)
        by_block = [map_by_label(ap[rows], labels[rows], label_names) for rows in blocks]
        values[str(direction)] = mean_of_runs(by_block)
    averaged = [values[direction] for direction in plan.averaged]
    in_all = [name for name in label_names if all(name in found for found in averaged)]
    average = {name: float(np.mean([found[name] for found in averaged])) for name in in_all}
    return values | {AVERAGE: average}
