"""Bootstrap intervals, paired tests, and the correction for testing many pairs."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector
from scsl_cli.results.schema import LEVEL

RESAMPLES = 1000
RESAMPLES_AT_ONCE = 10
NO_DIFFERENCE = 1e-12
SMALLEST_EXPONENT, HALVINGS = -30.0, 30


def bootstrap_intervals(columns: Matrix, seed: int) -> Matrix:
    """Low and high percentile bounds of each column's mean. All share the same resamples."""
    return bootstrap(lambda counts: counts @ columns / len(columns), len(columns), seed)


def bootstrap(statistic: Callable[[Indices], Array], size: int, seed: int) -> Matrix:
    """Percentile bounds of a statistic, which is told how often each item was drawn."""
    random, values = np.random.default_rng(seed), []
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        for drawn in random.integers(size, size=(RESAMPLES_AT_ONCE, size)):
            values.append(statistic(np.bincount(drawn, minlength=size)))
    return np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)


def paired_over_queries(by_query: Matrix, by_seed: Matrix | None = None) -> Matrix:
    """Two-sided paired t-tests between all columns, with a row for each query.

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
    """The corrected resampled t-test of Nadeau and Bengio (2003), between all columns.

    Redrawn splits overlap, so the variance of their mean falls only to `test_to_train` of one's.
    """
    count = len(by_split)
    variances = _variance_of_differences(by_split) * (1 / count + test_to_train)
    return _p_values(by_split.mean(axis=0), variances, count - 1)


def corrected(tests: Sequence[Matrix]) -> list[Matrix]:
    """Holm's correction over every pair of every test.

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
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _variance_of_differences(samples: Matrix) -> Matrix:
    return np.array([(samples - column[:, None]).var(axis=0, ddof=1) for column in samples.T])


def _error_of_seeds(by_seed: Matrix) -> tuple[Matrix, float]:
    """The variance of each difference of means, and its degrees of freedom.

    A few seeds say little of one method's variance, so each that has any gets at least their mean.
    That has Satterthwaite's degrees of freedom, which are few if one method dominates it.
    """
    own = by_seed.var(axis=0, ddof=1)
    varies = np.ptp(by_seed, axis=0) >= NO_DIFFERENCE
    variances = np.where(varies, np.maximum(own, own[varies].mean()), 0) / len(by_seed)
    freedom = (len(by_seed) - 1) * own.sum() ** 2 / (own**2).sum()
    return variances[:, None] + variances, freedom


def _p_values(means: Vector, variances: Matrix, freedom: int) -> Matrix:
    differences = np.abs(means[:, None] - means)
    statistics = differences / np.maximum(np.sqrt(variances), NO_DIFFERENCE**2)
    return np.where(differences < NO_DIFFERENCE, 1, 2 * special.stdtr(freedom, -statistics))


def _joint_p_values(means: Vector, errors: Sequence[tuple[Matrix, float]]) -> Matrix:
    """The p at which the squared difference equals Σ variance × t(p)², by bisection.

    Each variance keeps its own degrees of freedom. Pooling them, as Welch does, gives too many
    false findings with few seeds and the small p that many pairs call for.
    """
    squared = (means[:, None] - means) ** 2
    low, high = np.full_like(squared, SMALLEST_EXPONENT), np.zeros_like(squared)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        needed = sum(v * special.stdtrit(freedom, 10**middle / 2) ** 2 for v, freedom in errors)
        is_reached = squared > needed + NO_DIFFERENCE**2
        low, high = np.where(is_reached, low, middle), np.where(is_reached, middle, high)
    return 10**high
