"""What a run measures: the metrics, the directions and the gallery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Indices
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.labels import Relevance
from scsl_cli.config.schema import Evaluation
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.split import Split
from scsl_cli.retrieval.metrics import PER_LABEL, RSUM_DEPTHS, Measurement, Metric

RSUM_PARTS = tuple(f"hit@{depth}" for depth in RSUM_DEPTHS)
PAIR_METRICS = (*RSUM_PARTS, "median-rank")


@dataclass(frozen=True)
class Direction:
    """The view of the queries, and the view that they search."""

    query: str
    gallery: str

    def __str__(self) -> str:
        return f"{self.query}->{self.gallery}"


@dataclass(frozen=True)
class EvaluationPlan:
    """What to measure, in which directions, and which split the test items search.

    With several `blocks` of test items, a query searches only its own.
    """

    measurement: Measurement
    directions: tuple[Direction, ...]
    gallery: str = "test"
    blocks: int = 1

    @classmethod
    def from_settings(cls, evaluation: Evaluation, dataset: Dataset) -> "EvaluationPlan":
        """Check a config's `evaluation` against the dataset, and fill in its defaults."""
        relevance = _relevance(evaluation, dataset)
        metrics = _metrics(evaluation, relevance)
        if Metric(PER_LABEL) in metrics and not dataset.label_names:
            raise InputError(f"evaluation.metrics: {PER_LABEL} needs labels, and there are none.")
        gallery = _gallery(evaluation, dataset, relevance)
        if evaluation.blocks > 1 and gallery != "test":
            raise InputError(
                f"evaluation.blocks divides the test items, and these search the {gallery} split. "
                "Remove it, or set evaluation.gallery: test."
            )
        return cls(
            Measurement(relevance, metrics, evaluation.ap, evaluation.divisor),
            _directions(list(dataset.widths), evaluation.directions),
            gallery,
            evaluation.blocks,
        )

    @property
    def averaged(self) -> list[str]:
        """The directions that the average is over: the cross-view ones, if there are any."""
        across = [d for d in self.directions if d.query != d.gallery]
        return [str(direction) for direction in across or self.directions]

    @property
    def main_metric(self) -> Metric:
        """The metric that tuning and sweeps go by."""
        return Metric.parse(self.measurement.main_metric)

    def for_tuning(self) -> "EvaluationPlan":
        """Return the part that decides among candidates: the main metric, where it is averaged."""
        measurement = replace(self.measurement, metrics=(self.main_metric,), with_map=False)
        directions = tuple(d for d in self.directions if str(d) in self.averaged)
        return EvaluationPlan(measurement, directions, self.gallery)

    def as_written(self) -> dict[str, Any]:
        """Return all that decides the scores, as plain data."""
        measurement = self.measurement
        return {
            "relevance": measurement.relevance.as_written(),
            "metrics": list(map(str, measurement.metrics)),
            "ap": measurement.ap,
            "divisor": measurement.divisor,
            "directions": [[d.query, d.gallery] for d in self.directions],
            "gallery": self.gallery,
            "blocks": self.blocks,
        }

    def block_rows(self, split: Split, view: str) -> Sequence[Indices]:
        """Return, for each block of a split's items, their rows in one view's side."""
        side = split.side(view)
        if self.blocks == 1:
            return [np.arange(len(side))]
        items = split.items[np.sort(np.unique(split.items, return_index=True)[1])]
        if len(items) >= 2 * self.blocks:
            blocks = np.array_split(items, self.blocks)
            rows = [np.flatnonzero(np.isin(side.items, block)) for block in blocks]
            if min(map(len, rows)) >= 2:
                return rows
        raise InputError(
            f"evaluation.blocks: {side.item_count:,} test items have the view {view}, too few for "
            f"two in each of {self.blocks:,} blocks. Give fewer."
        )


def _directions(views: Sequence[str], wanted: Sequence[str] = ()) -> tuple[Direction, ...]:
    across = [Direction(*pair) for pair in permutations(views, 2)]
    within = [Direction(view, view) for view in views]
    known = {str(direction): [direction] for direction in across + within}
    known |= {"cross": across, "within": within}
    for name in wanted:
        if name not in known:
            hint = suggestion(name, known)
            raise InputError(f"evaluation.directions: {name} is not a direction. {hint}")
    return tuple(dict.fromkeys(d for name in wanted or ["cross"] for d in known[name]))


def _relevance(evaluation: Evaluation, dataset: Dataset) -> Relevance:
    if evaluation.relevance is None:
        return Relevance("any" if dataset.label_names else "pair")
    if evaluation.relevance.needs_labels and not dataset.label_names:
        raise InputError(
            f"evaluation.relevance: {evaluation.relevance} needs labels, and this dataset has "
            "none. Use pair, or give the labels."
        )
    return evaluation.relevance


def _metrics(evaluation: Evaluation, relevance: Relevance) -> tuple[Metric, ...]:
    names = [str(metric) for metric in evaluation.metrics]
    if not names:
        names = ["map"] if relevance.needs_labels else list(PAIR_METRICS)
    if set(RSUM_PARTS) <= set(names):
        names.append("rsum")
    return tuple(map(Metric.parse, dict.fromkeys(names)))


def _gallery(evaluation: Evaluation, dataset: Dataset, relevance: Relevance) -> str:
    if not relevance.needs_labels:
        if evaluation.gallery not in (None, "test"):
            raise InputError(
                "under relevance: pair, a query's partner is in the test split. "
                "Remove evaluation.gallery."
            )
        return "test"
    gallery = evaluation.gallery or dataset.gallery_name
    if not len(dataset.splits.get(gallery, ())):
        raise InputError(f"evaluation.gallery: the dataset has no {gallery} items.")
    if dataset.splits[gallery].lacks_labels:
        raise InputError(
            "evaluation.gallery: train would search the items without a label, whose relevance is "
            "unknown. Remove it and give split.gallery: rest, or call the train block gallery. "
            "Then all are trained on, and those with a label are searched."
        )
    if gallery == "train" and dataset.unseen_classes:
        raise InputError(
            "evaluation.gallery: train has none of the unseen_classes that the queries seek. "
            "Remove one of the two keys."
        )
    return gallery
