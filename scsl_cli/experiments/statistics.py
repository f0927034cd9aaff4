"""Confidence intervals over the queries, and paired tests against the best method."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from scsl_cli.common.arrays import Indices, Matrix, Vector

RESAMPLES = 1000
LEVEL = 0.95
SIGNIFICANCE = 0.05


def bootstrap_intervals(columns: Matrix, seed: int) -> Matrix:
    """Low and high percentile bounds of each column's mean. All share the same resamples."""
    if len(columns) < 2:
        return np.stack([columns[0], columns[0]])

    def means(rows: Indices) -> Vector:
        return np.bincount(rows, minlength=len(columns)) @ columns / len(rows)

    result = stats.bootstrap(
        (np.arange(len(columns)),),
        means,
        n_resamples=RESAMPLES,
        batch=10,
        vectorized=False,
        confidence_level=LEVEL,
        method="percentile",
        rng=seed,
    )
    return np.stack(result.confidence_interval)


def tests_against_best(columns: Matrix) -> dict[int, float]:
    """For each column but the best, the p-value of a two-sided paired t-test, after Holm."""
    best = int(columns.mean(axis=0).argmax())
    others = [column for column in range(columns.shape[1]) if column != best]
    raw = [_paired_p(columns[:, best] - columns[:, column]) for column in others]
    return dict(zip(others, holm(raw), strict=True))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def _paired_p(differences: Vector) -> float:
    if np.ptp(differences) < 1e-12:  # no variance, where the t statistic is undefined
        return float(len(differences) < 2 or abs(differences[0]) < 1e-12)
    return float(stats.ttest_1samp(differences, 0).pvalue)
