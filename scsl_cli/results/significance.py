"""Bootstrap intervals for a table's figures, and paired tests of each against the best."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import scipy
from scipy import sparse

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector
from scsl_cli.results.schema import AVERAGE, LEVEL, Results, Row
from scsl_cli.retrieval.metrics import Metric

RESAMPLES = 1000
DRAWS_AT_ONCE = 1 << 20
NO_DIFFERENCE = 1e-12
FEWEST_TEST_ITEMS = 10  # with fewer, a mean is too far from normal for a t-test
SMALLEST_EXPONENT, HALVINGS = -30.0, 30

OVER_QUERIES = "paired t-test over the queries"
OVER_SEEDS = "paired t-test over the queries and seeds"
OVER_SPLITS = "Nadeau and Bengio's corrected t-test over the splits"
CORRECTION = "Holm-corrected for all pairs in the table"

Repeats = Sequence[Mapping[str, Mapping[str, Array]]]
"""One row's scores for each query: by repeat, then direction, then metric."""
ByItem = dict[str, dict[str, Vector]]
"""A value for each test item: by a row's label, then by direction or "average"."""
Statistic = Callable[[Indices], Array]
"""From items × resamples, which says how often each item was drawn, to figures × resamples."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The test items, which are what is sampled: an image's captions are not independent.

    Attributes:
        item_of_query: For each direction, the index of each query's item.
        averaged: The directions that the average is over.
        blocks: For each direction, the queries of each block. A figure is the mean of the blocks'.
    """

    item_of_query: Mapping[str, Indices]
    item_count: int
    averaged: Sequence[str]
    blocks: Mapping[str, Sequence[Indices]]

    def by_item(self, repeats: Repeats, metric: Metric) -> dict[str, Vector]:
        """Return, for each direction and the average, a value per item whose mean is the figure."""
        values = {}
        for direction, items in self.item_of_query.items():
            # Where each repeat draws its own gallery, a query may be scored in only some.
            by_repeat = np.ma.masked_invalid([run[direction][str(metric)] for run in repeats])
            scores = by_repeat.mean(axis=0).filled(np.nan)
            weights = np.ones(len(scores))
            for rows in self.blocks[direction]:  # so that each block counts alike
                weights[rows] /= np.count_nonzero(~np.isnan(scores[rows]))
            values[direction] = linearised_means(scores, items, self.item_count, weights)
        # An item that lacks a view is a query in some directions only, and still counts.
        is_scored = np.isfinite([values[direction] for direction in self.averaged]).sum(axis=0) > 0
        widened = {name: _over_more_items(values[name], is_scored) for name in self.averaged}
        return values | {AVERAGE: np.asarray(self._average(widened, metric))}

    def medians(self, repeats: Repeats, metric: Metric) -> Statistic:
        """Return the statistic that gives each direction's median rank, and then their average."""
        histograms = {
            direction: [
                RankHistogram.from_ranks(
                    run[direction][str(metric)][rows], items[rows], self.item_count
                )
                for run in repeats
                for rows in self.blocks[direction]
            ]
            for direction, items in self.item_of_query.items()
        }

        def statistic(counts: Indices) -> Matrix:
            values = {
                direction: np.nanmean([histogram.medians(counts) for histogram in own], axis=0)
                for direction, own in histograms.items()
            }
            return np.array([*values.values(), self._average(values, metric)])

        return statistic

    def _average(self, values: Mapping[str, Any], metric: Metric) -> Any:
        return metric.over_directions([values[direction] for direction in self.averaged])


def add_uncertainty(results: Results, scores: Mapping[str, Repeats], sample: Sample) -> None:
    """Give each row its intervals and p-values. `scores` are by each row's label."""
    seed, redrawn = results.seed or 0, results.vary == "split"
    for row in results.results:
        row.intervals, row.p_values = {}, {}
    cells: list[Cell] = []
    for metric in map(Metric.parse, results.measured):
        if not metric.is_scalar:
            continue
        rows = [row for row in results.finished if row.values(str(metric))]
        if redrawn:
            _add_tests(results, metric, None)
        elif metric.is_mean:
            by_item = {row.label: sample.by_item(scores[row.label], metric) for row in rows}
            for size in {row.gallery_items for row in rows}:  # each leaves out its own queries
                alike = [row for row in rows if row.gallery_items == size]
                cells += _cells(alike, str(metric), by_item)
            _add_tests(results, metric, by_item)
        else:
            _add_intervals_of_medians(rows, metric, scores, sample, seed)
    _add_intervals_of_means(cells, seed)
    if any(row.p_values for row in results.results):
        over_repeats = OVER_SPLITS if redrawn else OVER_SEEDS
        test = over_repeats if results.repeats > 1 else OVER_QUERIES
        results.significance = f"{test}, {CORRECTION}"


def linearised_means(
    scores: Vector, item_of_query: Indices, item_count: int, weights: Vector
) -> Vector:
    """Return a value for each item, such that their mean is the queries' weighted mean score.

    That mean is a ratio of two sums over the items, scores over counts of queries, and the values
    are its linearisation (the delta method). They are NaN for items without a scored query.
    """
    counted = ~np.isnan(scores)
    queries = np.bincount(item_of_query[counted], weights[counted], item_count)
    totals = np.bincount(item_of_query[counted], (weights * scores)[counted], item_count)
    mean, usual = totals.sum() / queries.sum(), queries[queries > 0].mean()
    return np.where(queries > 0, mean + (totals - mean * queries) / usual, np.nan)


def _over_more_items(values: Vector, is_wanted: Array) -> Vector:
    """Return linearised means for more items, with the same mean. The new ones do not move it."""
    mean, share = np.nanmean(values), np.mean(~np.isnan(values[is_wanted]))
    return np.where(is_wanted, mean + np.nan_to_num(values - mean) / share, np.nan)


def _columns(rows: list[Row], direction: str, by_item: ByItem) -> Matrix:
    """Return items × rows, for the items that every row has a value for."""
    columns = np.column_stack([by_item[row.label][direction] for row in rows])
    return columns[~np.isnan(columns).any(axis=1)]


# Intervals


class Cell(NamedTuple):
    """One figure of a table, with the items' values that it is the mean of."""

    row: Row
    metric: str
    direction: str
    values: Vector


def _cells(rows: list[Row], metric: str, by_item: ByItem) -> list[Cell]:
    return [
        Cell(row, metric, direction, values)
        for direction in rows[0].values(metric)
        for row, values in zip(rows, _columns(rows, direction, by_item).T, strict=True)
    ]


def _add_intervals_of_means(cells: list[Cell], seed: int) -> None:
    # Cells with as many items have the same resamples, which are drawn once.
    for size in dict.fromkeys(len(cell.values) for cell in cells):
        alike = [cell for cell in cells if len(cell.values) == size]
        bounds = bootstrap_means(np.column_stack([cell.values for cell in alike]), seed)
        for cell, (low, high) in zip(alike, bounds.T.tolist(), strict=True):
            cell.row.intervals.setdefault(cell.metric, {})[cell.direction] = (low, high)


def _add_intervals_of_medians(
    rows: list[Row], metric: Metric, scores: Mapping[str, Repeats], sample: Sample, seed: int
) -> None:
    name = str(metric)
    # Where most queries have no score, a resample might hold none at all.
    rows = [
        row
        for row in rows
        if all(np.isnan(found[name]).mean() <= 0.5 for found in scores[row.label][0].values())
    ]
    if not rows:
        return
    bounds = bootstrap_medians([scores[row.label] for row in rows], metric, sample, seed)
    for row, lows, highs in zip(rows, *bounds.tolist(), strict=True):
        row.intervals[name] = dict(
            zip(row.values(name), zip(lows, highs, strict=True), strict=True)
        )


@dataclass(frozen=True, eq=False)
class RankHistogram:
    """Some queries' ranks, from which the median of any resample of their items follows.

    Attributes:
        ranks: The distinct ones, ascending.
        queries: Ranks × items: how many of the item's queries have the rank.
    """

    ranks: Vector
    queries: sparse.csr_array

    @classmethod
    def from_ranks(cls, ranks: Vector, items: Indices, item_count: int) -> Self:
        scored = ~np.isnan(ranks)
        distinct, of_query = np.unique(ranks[scored], return_inverse=True)
        entries = np.ones(len(of_query), np.int32), (of_query, items[scored])
        return cls(distinct, sparse.csr_array(entries, shape=(len(distinct), item_count)))

    def medians(self, counts: Indices) -> Vector:
        """Return the median rank, rounded down, of each resample; NaN if it has no query."""
        if not len(self.ranks):
            return np.full(counts.shape[1], np.nan)
        up_to = (self.queries @ counts).cumsum(axis=0, dtype=np.int32)
        total = up_to[-1]
        lower = np.count_nonzero(up_to < (total + 1) // 2, axis=0)
        upper = np.count_nonzero(up_to <= total // 2, axis=0)
        middle = (self.ranks[lower] + self.ranks.take(upper, mode="clip")) / 2
        return np.where(total > 0, np.floor(middle), np.nan)


def bootstrap_medians(rows: Sequence[Repeats], metric: Metric, sample: Sample, seed: int) -> Array:
    """Return the low and high bounds, as rows × directions. All share the same resamples."""
    medians = [sample.medians(repeats, metric) for repeats in rows]
    return bootstrap(
        lambda counts: np.stack([of(counts) for of in medians]), sample.item_count, seed
    )


def bootstrap_means(columns: Matrix, seed: int) -> Matrix:
    """Return the low and high bounds of each column's mean. All share the same resamples."""
    return bootstrap(lambda counts: columns.T @ counts / len(columns), len(columns), seed)


def bootstrap(statistic: Statistic, size: int, seed: int) -> Array:
    """Return the percentile bootstrap's low and high bounds of a statistic of `size` items.

    The resamples are those of `scipy.stats.bootstrap`, whose import would outlast a small run.
    """
    random, values = np.random.default_rng(seed), []
    step = max(1, DRAWS_AT_ONCE // size)
    for start in range(0, RESAMPLES, step):
        drawn = random.integers(size, size=(min(step, RESAMPLES - start), size))
        counts = np.array([np.bincount(row, minlength=size) for row in drawn], np.int32)
        values.append(statistic(np.ascontiguousarray(counts.T)))
    tail = (1 - LEVEL) / 2
    return np.quantile(np.concatenate(values, axis=-1), [tail, 1 - tail], axis=-1)


# Tests


def _add_tests(results: Results, metric: Metric, by_item: ByItem | None) -> None:
    """Test each row against the best of its rivals, in every direction.

    Without `by_item` the queries differ from repeat to repeat, and the splits are the sample.
    """
    name = str(metric)
    groups = [[row for row in rivals if row.values(name)] for rivals in results.rivals()]
    columns = [(rows, d) for rows in groups if len(rows) > 1 for d in rows[0].values(name)]
    if not columns or results.dataset.test < FEWEST_TEST_ITEMS:
        return
    if by_item is None and not results.dataset.train:
        return
    tests = []
    for rows, direction in columns:
        by_repeat = _by_repeat(rows, name, direction, results.repeats)
        if by_item is None:
            ratio = results.dataset.test / results.dataset.train
            tests.append(paired_over_splits(by_repeat, ratio))
        else:
            by_seed = by_repeat if len(by_repeat) > 1 else None
            tests.append(paired_over_queries(_columns(rows, direction, by_item), by_seed))
    for (rows, direction), p_values in zip(columns, corrected(tests), strict=True):
        values = [row.values(name)[direction] for row in rows]
        best = int(np.argmin(values) if metric.lower_is_better else np.argmax(values))
        for index, row in enumerate(rows):
            if index != best:
                row.p_values.setdefault(name, {})[direction] = float(p_values[best, index])


def _by_repeat(rows: list[Row], metric: str, direction: str, repeats: int) -> Matrix:
    runs = [row.each_run(metric) or [row.values(metric)] * repeats for row in rows]
    return np.array([[run[direction] for run in own] for own in runs]).T


def paired_over_queries(by_query: Matrix, by_seed: Matrix | None = None) -> Matrix:
    """Return the p-values of two-sided paired t-tests between all columns of queries × rows.

    `by_seed` has each column's mean under each seed. A method's luck is the same for all queries,
    so that variance is added.
    """
    if len(by_query) < 2:
        return np.ones((by_query.shape[1],) * 2)
    means, count = by_query.mean(axis=0), len(by_query)
    of_queries = _variance_of_differences(by_query) / count, count - 1
    if by_seed is None or np.ptp(by_seed, axis=0).max() < NO_DIFFERENCE:
        return _p_values(means, *of_queries)
    return _joint_p_values(means, [of_queries, _error_of_seeds(by_seed)])


def paired_over_splits(by_split: Matrix, test_to_train: float) -> Matrix:
    """Return the p-values of Nadeau and Bengio's corrected resampled t-test between all columns.

    Redrawn splits overlap, so the variance of their mean falls only to `test_to_train` of one's.
    """
    count = len(by_split)
    variances = _variance_of_differences(by_split) * (1 / count + test_to_train)
    return _p_values(by_split.mean(axis=0), variances, count - 1)


def corrected(tests: Sequence[Matrix]) -> list[Matrix]:
    """Return the p-values after Holm's correction over every pair of every test.

    The best method is picked after the fact, so any pair might have been the one that is shown.
    """
    pairs = [np.triu_indices(len(test), 1) for test in tests]
    raw = [test[pair] for test, pair in zip(tests, pairs, strict=True)]
    adjusted = np.split(holm(np.concatenate(raw)), np.cumsum([len(part) for part in raw]))
    squares = [np.zeros_like(test) for test in tests]
    for square, pair, values in zip(squares, pairs, adjusted, strict=False):
        square[pair] = values
    return [square + square.T for square in squares]


def holm(p_values: Vector) -> Vector:
    """Return p-values adjusted by Holm's step-down method."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _variance_of_differences(samples: Matrix) -> Matrix:
    return np.array([(samples - column[:, None]).var(axis=0, ddof=1) for column in samples.T])


def _error_of_seeds(by_seed: Matrix) -> tuple[Matrix, Matrix]:
    """Return the variance of each difference of means, and its degrees of freedom.

    Both come from the pair alone, so an unstable row costs the others nothing. The degrees of
    freedom run from one row's, if the other's variance is 0, to one fewer than both rows', if the
    two are equal. Student's and Welch's are more, and give over 5% false findings with few seeds.
    """
    count = len(by_seed)
    own = by_seed.var(axis=0, ddof=1) / count
    ratios = np.minimum.outer(own, own) / np.maximum.outer(own, own).clip(NO_DIFFERENCE**2)
    return own[:, None] + own, count - 1 + (count - 2) * ratios


def _p_values(means: Vector, variances: Matrix, freedom: int) -> Matrix:
    differences = np.abs(means[:, None] - means)
    statistics = differences / np.maximum(np.sqrt(variances), NO_DIFFERENCE**2)
    return np.where(differences < NO_DIFFERENCE, 1, 2 * scipy.special.stdtr(freedom, -statistics))


def _joint_p_values(means: Vector, errors: Sequence[tuple[Matrix, Matrix | int]]) -> Matrix:
    """Return the p at which the squared difference equals Σ variance × t(p)², by bisection.

    Each variance keeps its own degrees of freedom. Pooling them, as Welch does, gives too many
    false findings with few seeds and the small p that many pairs call for.
    """
    squared = (means[:, None] - means) ** 2
    low, high = np.full_like(squared, SMALLEST_EXPONENT), np.zeros_like(squared)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        needed = sum(
            v * scipy.special.stdtrit(freedom, 10**middle / 2) ** 2 for v, freedom in errors
        )
        is_reached = squared > needed + NO_DIFFERENCE**2
        low, high = np.where(is_reached, low, middle), np.where(is_reached, middle, high)
    return 10**high
