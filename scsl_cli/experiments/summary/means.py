"""Per-query scores, summed up over the queries, the directions and the repeats."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scsl_cli.datasets.split import Split
from scsl_cli.experiments.planning.plan import Plan
from scsl_cli.experiments.running.scoring import Scores
from scsl_cli.results.schema import AVERAGE
from scsl_cli.retrieval.evaluation import map_by_label
from scsl_cli.retrieval.metrics import PER_LABEL, Metric

Means = dict[str, dict[str, Any]]
"""By metric, then by direction or "average": a number, a curve, or a number for each label."""


def means_of(scores: Scores, plan: Plan, queries: Split, label_names: Sequence[str]) -> Means:
    """Over the queries that have a relevant item."""
    means: Means = {}
    for name in next(iter(scores.values())):
        metric = Metric.parse(name)
        values = {direction: metric.over_queries(own[name]) for direction, own in scores.items()}
        means[name] = with_average(values, metric, plan)
    if Metric(PER_LABEL) in plan.measurement.metrics:
        means[PER_LABEL] = _by_label(scores, plan, queries, label_names)
    return means


def with_average(values: dict[str, Any], metric: Metric, plan: Plan) -> dict[str, Any]:
    return values | {AVERAGE: metric.over_directions([values[name] for name in plan.averaged])}


def mean_of_runs(runs: Sequence[Any]) -> Any:
    """Whatever their nesting."""
    if isinstance(runs[0], dict):
        keys = dict.fromkeys(key for run in runs for key in run)
        return {key: mean_of_runs([run[key] for run in runs if key in run]) for key in keys}
    if isinstance(runs[0], list):  # a curve by radius is shorter where the bits were capped
        longest = max(map(len, runs))
        runs = [run + run[-1:] * (longest - len(run)) for run in runs]
    return np.mean(runs, axis=0).tolist()


def _by_label(
    scores: Scores, plan: Plan, queries: Split, label_names: Sequence[str]
) -> dict[str, dict[str, float]]:
    values = {
        str(d): map_by_label(scores[str(d)]["map"], queries.side(d.query).labels, label_names)
        for d in plan.directions
    }
    averaged = [values[direction] for direction in plan.averaged]
    in_all = [name for name in label_names if all(name in found for found in averaged)]
    average = {name: float(np.mean([found[name] for found in averaged])) for name in in_all}
    return values | {AVERAGE: average}
