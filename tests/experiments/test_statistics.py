import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from scsl_cli.results import significance as statistics
from scsl_cli.results.schema import SIGNIFICANCE
from scsl_cli.retrieval.metrics import Metric

METHODS, TABLES = 22, 400


def test_holm():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_intervals_are_scipys_percentile_bootstrap():
    column = np.random.default_rng(0).random(400)
    expected = stats.bootstrap(
        (column,), np.mean, n_resamples=1000, method="percentile", rng=3
    ).confidence_interval
    assert statistics.bootstrap_means(column[:, None], 3)[:, 0] == pytest.approx(expected)


def test_the_test_over_queries_is_the_paired_t_test():
    random = np.random.default_rng(0)
    best = random.random(200)
    worse = best - random.normal(0.008, 0.02, 200)  # far less than the spread of the queries
    found = statistics.paired_over_queries(np.column_stack([worse, best, best]))
    assert found[1] == pytest.approx([stats.ttest_rel(worse, best).pvalue, 1, 1])
    assert statistics.corrected([found])[0][1, 0] == pytest.approx(3 * found[1, 0])


def test_seeds_that_change_nothing_leave_that_test_as_it_is():
    columns = np.random.default_rng(0).random((50, 3)) + np.array([0, 0.05, 0.2])
    by_seed = np.tile(columns.mean(axis=0), (3, 1))
    expected = statistics.paired_over_queries(columns)
    assert statistics.paired_over_queries(columns, by_seed) == pytest.approx(expected, rel=1e-5)


def test_the_test_over_splits_is_nadeau_and_bengios():
    differences = np.array([0.02, 0.01, 0.03, 0.015, 0.025])
    t = 0.02 / np.sqrt((1 / 5 + 693 / 2173) * 6.25e-5)
    found = statistics.paired_over_splits(np.column_stack([differences, np.zeros(5)]), 693 / 2173)
    assert found[0, 1] == pytest.approx(2 * stats.t.sf(t, 4))


def shows_a_dagger(columns, tests):
    corrected = statistics.corrected(tests)
    bests = [column.mean(axis=0).argmax() for column in columns]
    return any(
        (np.delete(p_values[best], best) < SIGNIFICANCE).any()
        for best, p_values in zip(bests, corrected, strict=True)
    )


def test_equally_good_methods_seldom_get_a_dagger():
    random, daggers = np.random.default_rng(0), 0
    for _ in range(TABLES):
        there, back = random.beta(2, 5, (2, 100, 1)) + random.beta(2, 5, (2, 100, METHODS))
        columns = [there, back, (there + back) / 2]
        daggers += shows_a_dagger(columns, list(map(statistics.paired_over_queries, columns)))
    assert 0 < daggers / TABLES <= 0.05


@pytest.mark.parametrize(("seeds", "found"), [(3, 10), (5, 12)])
def test_a_few_seeds_show_wide_gaps(seeds, found):
    random = np.random.default_rng(0)
    means = np.append(0.6, np.linspace(0.3, 0.5, 12))
    scores = means + random.normal(0, 0.2, (1, 700, 13)) + random.normal(0, 0.008, (seeds, 1, 13))
    test = statistics.paired_over_queries(scores.mean(axis=0), scores.mean(axis=1))
    assert (statistics.corrected([test])[0][0, 1:] < SIGNIFICANCE).sum() >= found


def test_an_unstable_row_leaves_the_test_of_two_others_as_it_is():
    luck = np.array([-1.2, -0.7, 0, 0.5, 1.4])[:, None]
    by_seed = [0.80, 0.77, 0.6] + luck * [0.002, -0.002, 0.05]
    by_query = np.tile(by_seed.mean(axis=0), (50, 1))
    expected = 2 * stats.t.sf(stats.ttest_ind(by_seed[:, 0], by_seed[:, 1]).statistic, 7)
    found = statistics.paired_over_queries(by_query, by_seed)
    assert found[0, 1] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_unequal_variances_earn_no_more_daggers(seeds):
    random, daggers = np.random.default_rng(0), 0
    for _ in range(TABLES // 2):
        there, back = random.normal(size=(2, seeds, 3)) * [1, 0.1, 0.03]
        columns = [there, back, (there + back) / 2]
        tests = [
            statistics.paired_over_queries(np.tile(c.mean(axis=0), (9, 1)), c) for c in columns
        ]
        daggers += shows_a_dagger(columns, tests)
    assert daggers / (TABLES // 2) <= 0.05


def test_nor_do_overlapping_splits():
    random, daggers = np.random.default_rng(0), 0
    for _ in range(TABLES):
        by_item = random.normal(size=(60, 2, 3))
        there, back = np.stack([random.permutation(by_item)[:20].mean(axis=0) for _ in range(5)], 1)
        columns = [there, back, (there + back) / 2]
        tests = [statistics.paired_over_splits(column, 20 / 40) for column in columns]
        daggers += shows_a_dagger(columns, tests)
    assert 0 < daggers / TABLES <= 0.05


def test_nor_does_a_lucky_seed_earn_one():
    random, daggers, ignoring_seeds = np.random.default_rng(0), 0, 0
    for _ in range(60):
        scores = random.normal(size=(5, 200, METHODS)) + 0.3 * random.normal(size=(5, 1, METHODS))
        by_query, by_seed = scores.mean(axis=0), scores.mean(axis=1)
        daggers += shows_a_dagger([by_query], [statistics.paired_over_queries(by_query, by_seed)])
        ignoring_seeds += shows_a_dagger([by_query], [statistics.paired_over_queries(by_query)])
    assert daggers <= 3 and ignoring_seeds > 50


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([1, 2, 2.5, 7, np.nan])), min_size=1))
def test_a_resamples_median_rank_is_that_of_its_items_queries(queries):
    items, ranks = map(np.array, zip(*queries, strict=True))
    counts = np.random.default_rng(0).poisson(1, (6, 20)).astype(np.int32)
    found = statistics.RankHistogram.from_ranks(ranks.astype(float), items, 6).medians(counts)
    for median, drawn in zip(found, counts.T, strict=True):
        listed = np.repeat(ranks, drawn[items] * ~np.isnan(ranks))
        assert median == np.floor(np.median(listed)) if len(listed) else np.isnan(median)


def test_intervals_of_median_ranks_are_scipys_too():
    ranks, items = np.random.default_rng(0).geometric(0.01, 300).astype(float), np.arange(300)
    sample = statistics.Sample({"a->b": items}, 300, ["a->b"], {"a->b": [items]})
    rows = [[{"a->b": {"median-rank": ranks}}]]
    found = statistics.bootstrap_medians(rows, Metric("median-rank"), sample, 3)[:, 0, 0]
    expected = stats.bootstrap(
        (ranks,), lambda x: np.floor(np.median(x)), n_resamples=1000, method="percentile", rng=3
    )
    assert found == pytest.approx(expected.confidence_interval)
