"""Intervals for a table's figures, and tests of each against the best of its rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import Indices, Matrix, Vector
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.planning.plan import Plan
from scsl_cli.experiments.running.scoring import Scores
from scsl_cli.experiments.summary.means import with_average
from scsl_cli.results import significance as statistics
from scsl_cli.results.schema import Results, Row
from scsl_cli.retrieval.metrics import Metric

OVER_QUERIES = "paired t-test over the queries"
OVER_SEEDS = "paired t-test over the queries and seeds"
OVER_SPLITS = "Nadeau and Bengio's corrected t-test over the splits"
CORRECTION = "Holm-corrected for all pairs in the table"


@dataclass(frozen=True, eq=False)
class _Queries:
    """The test items, which are what is sampled: an image's captions are not independent."""

    plan: Plan
    item_of_query: Mapping[str, Indices]
    count: int

    @classmethod
    def of(cls, experiment: Experiment) -> "_Queries":
        test, plan = experiment.dataset.test, experiment.plan
        numbers = np.unique(test.items)
        items = {
            str(d): np.searchsorted(numbers, test.side(d.query).items) for d in plan.directions
        }
        return cls(plan, items, len(numbers))

    def by_item(self, runs: Sequence[Scores], metric: Metric) -> dict[str, Vector]:
        """For each direction and the average, a value an item, whose mean is the figure."""
        values = {}
        for direction, items in self.item_of_query.items():
            scores = np.mean([run[direction][str(metric)] for run in runs], axis=0)
            values[direction] = _item_values(scores, items, self.count)
        averaged = with_average(values, metric, self.plan)
        return {name: np.asarray(found) for name, found in averaged.items()}

    def resampled(self, runs: Sequence[Scores], metric: Metric, counts: Indices) -> list[float]:
        """The figures, had each item been drawn so often."""
        values = {}
        for direction, items in self.item_of_query.items():
            drawn = [np.repeat(run[direction][str(metric)], counts[items]) for run in runs]
            values[direction] = np.mean([metric.over_queries(scores) for scores in drawn])
        return list(with_average(values, metric, self.plan).values())


def add_uncertainty(
    results: Results, experiment: Experiment, scores: Mapping[str, Sequence[Scores]]
) -> None:
    """`scores` are by each row's label, then by repeat."""
    repeats, queries = experiment.config.repeats, _Queries.of(experiment)
    for row in results.results:
        row.intervals, row.p_values = {}, {}
    for metric in map(Metric.parse, results.measured):
        if not metric.is_scalar:
            continue
        rows = [row for row in results.finished if row.values(str(metric))]
        if repeats.redraws:
            _add_tests(results, metric, None)
        elif metric.is_mean:
            by_item = {row.label: queries.by_item(scores[row.label], metric) for row in rows}
            _add_intervals(rows, metric, by_item, experiment.config.seed)
            _add_tests(results, metric, by_item)
        else:
            for row in rows:
                _add_resampled(row, metric, scores[row.label], queries, experiment.config.seed)
    if any(row.p_values for row in results.results):
        over_repeats = OVER_SPLITS if repeats.redraws else OVER_SEEDS
        results.significance = (
            f"{over_repeats if repeats.count > 1 else OVER_QUERIES}, {CORRECTION}"
        )


def _item_values(scores: Vector, items: Indices, count: int) -> Vector:
    """An item with more queries weighs more. NaN marks one that has none."""
    counted = ~np.isnan(scores)
    queries = np.bincount(items[counted], minlength=count)
    totals = np.bincount(items[counted], scores[counted], minlength=count)
    mean, usual = scores[counted].mean(), queries[queries > 0].mean()
    return np.where(queries > 0, mean + (totals - mean * queries) / usual, np.nan)


def _columns(rows: list[Row], direction: str, by_item: dict[str, dict[str, Vector]]) -> Matrix:
    columns = np.column_stack([by_item[row.label][direction] for row in rows])
    return columns[~np.isnan(columns).any(axis=1)]


def _add_intervals(
    rows: list[Row], metric: Metric, by_item: dict[str, dict[str, Vector]], seed: int
) -> None:
    for direction in rows[0].values(str(metric)) if rows else ():
        bounds = statistics.bootstrap_intervals(_columns(rows, direction, by_item), seed)
        for row, (low, high) in zip(rows, bounds.T.tolist(), strict=True):
            row.intervals.setdefault(str(metric), {})[direction] = (low, high)


def _add_resampled(
    row: Row, metric: Metric, runs: Sequence[Scores], queries: _Queries, seed: int
) -> None:
    if any(np.isnan(found[str(metric)]).mean() > 0.5 for found in runs[0].values()):
        return  # a resample might hold no query at all

    def statistic(counts: Indices) -> Vector:
        return np.array(queries.resampled(runs, metric, counts))

    bounds = statistics.bootstrap(statistic, queries.count, seed).T.tolist()
    row.intervals[str(metric)] = dict(zip(row.values(str(metric)), map(tuple, bounds), strict=True))


def _add_tests(
    results: Results, metric: Metric, by_item: dict[str, dict[str, Vector]] | None
) -> None:
    """Without `by_item` the queries differ from repeat to repeat, and the splits are the sample."""
    name = str(metric)
    groups = [[row for row in rivals if row.values(name)] for rivals in results.rivals()]
    columns = [(rows, d) for rows in groups if len(rows) > 1 for d in rows[0].values(name)]
    if not columns or (by_item is None and not results.dataset.train):
        return
    tests = []
    for rows, direction in columns:
        by_repeat = _by_repeat(rows, name, direction, results.repeats)
        if by_item is None:
            ratio = results.dataset.test / results.dataset.train
            tests.append(statistics.paired_over_splits(by_repeat, ratio))
        else:
            by_seed = by_repeat if len(by_repeat) > 1 else None
            tests.append(
                statistics.paired_over_queries(_columns(rows, direction, by_item), by_seed)
            )
    for (rows, direction), p_values in zip(columns, statistics.corrected(tests), strict=True):
        values = [row.values(name)[direction] for row in rows]
        best = int(np.argmin(values) if metric.lower_is_better else np.argmax(values))
        for place, row in enumerate(rows):
            if place != best:
                row.p_values.setdefault(name, {})[direction] = float(p_values[best, place])


def _by_repeat(rows: list[Row], metric: str, direction: str, repeats: int) -> Matrix:
    runs = [row.each_run(metric) or [row.values(metric)] * repeats for row in rows]
    return np.array([[run[direction] for run in own] for own in runs]).T
