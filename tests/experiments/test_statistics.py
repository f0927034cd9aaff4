import numpy as np
import pytest
from scipy import stats

from scsl_cli.experiments import statistics


def test_holm():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_intervals_are_near_the_normal_ones():
    columns = np.random.default_rng(0).random((400, 2)) * [1, 3]
    expected = stats.norm.interval(0.95, columns.mean(axis=0), stats.sem(columns))
    assert statistics.bootstrap_intervals(columns, 0) == pytest.approx(np.array(expected), rel=0.01)


def test_each_method_is_paired_with_the_best():
    random = np.random.default_rng(0)
    best = random.random(200)
    worse = best - random.normal(0.008, 0.02, 200)  # far less than the spread of the queries
    found = statistics.tests_against_best(np.column_stack([worse, best, best]))
    assert found == pytest.approx({0: 2 * stats.ttest_rel(worse, best).pvalue, 2: 1})
    assert found[0] < 0.05
