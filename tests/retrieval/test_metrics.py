import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli import evaluate_embeddings
from scsl_cli.retrieval import metrics
from scsl_cli.retrieval.metrics import Metric
from scsl_cli.retrieval.similarity import best_items
from tests.support import literal_metrics as literal
from tests.support.samples import sample, unit

QUERY = np.array([[1, 1, 0]], np.uint8)
LABELS_BY_GRADE = {0: [0, 0, 1], 33: [1, 0, 1], 50: [1, 0, 0], 100: [1, 1, 0]}
NAMES = (
    "map map@5 precision@5 recall@5 ndcg@5 hit@5 median-rank mean-rank rsum radius-precision@0 "
    "radius-recall@2 radius-empty@2 pr-curve radius-curve per-label"
)


def measure(scores, grades, *names, **options):
    labels = np.array([LABELS_BY_GRADE[grade] for grade in grades], np.uint8)
    return evaluate_embeddings([[1]], np.c_[scores], QUERY, labels, names, "any", "dot", **options)


@pytest.mark.parametrize(
    ("divisor", "value"), [("hits", 0.833), ("min", 0.556), ("relevant", 0.417)]
)
def test_the_divisor_of_ap_at_k(divisor, value):
    found = measure([6, 5, 4, 3, 2, 1], [100, 0, 100, 0, 100, 100], "map@3", divisor=divisor)
    assert round(found["map@3"], 3) == value


def test_no_hit_in_the_top_k_scores_zero():
    assert measure([3, 2, 1], [0, 0, 100], "map@2")["map@2"] == 0


@pytest.mark.parametrize("divisor", ["hits", "min", "relevant"])
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from([0, 0, 33, 50, 100])), min_size=2, max_size=6
    ),
    st.integers(1, 8),
)
def test_cut_off_metrics_are_the_mean_over_all_orders(divisor, items, k):
    scores, grades = map(np.array, zip((1, 50), *items, strict=True))
    definitions = {
        f"map@{k}": lambda ranked: literal.average_precision(ranked, k, divisor),
        f"precision@{k}": lambda ranked: np.count_nonzero(ranked[:k]) / k,
        f"recall@{k}": lambda ranked: np.count_nonzero(ranked[:k]) / np.count_nonzero(ranked),
        f"ndcg@{k}": lambda ranked: literal.ndcg(ranked, k),
        f"hit@{k}": lambda ranked: ranked[:k].any(),
        "mean-rank": literal.first_rank,
        "rsum": lambda ranked: 100 * sum(ranked[:depth].any() for depth in (1, 5, 10)),
    }
    found = measure(scores, grades, *definitions, divisor=divisor)
    for name, definition in definitions.items():
        expected = literal.over_all_orders(definition, scores, grades)
        assert found[name] == pytest.approx(expected), name


@given(st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0, 0, 100])), max_size=5))
def test_the_median_rank_is_the_median_over_all_orders(items):
    scores, grades = map(np.array, zip((0, 100), *items, strict=True))
    expected = literal.over_all_orders(literal.first_rank, scores, grades, np.median)
    assert measure(scores, grades, "median-rank")["median-rank"] == np.floor(expected)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0, 100])), max_size=60))
def test_tied_hits_are_interpolated_at_their_expected_ranks(items):
    scores, grades = map(np.array, zip((0, 100), *items, strict=True))
    expected = literal.interpolated_at_expected_ranks(scores, grades > 0)
    assert measure(scores, grades, "pr-curve")["pr-curve"] == pytest.approx(expected)


@given(st.lists(st.sampled_from([0, 100]), max_size=40))
def test_interpolated_precision(grades):
    grades = np.array([*grades, 100, 0])
    found = measure(-np.arange(len(grades)), grades, "map", "pr-curve", ap="11-point")
    assert found["pr-curve"] == pytest.approx(literal.interpolated_precisions(grades))
    assert found["map"] == pytest.approx(np.mean(literal.interpolated_precisions(grades)))


def test_best_items_come_with_their_similarities():
    (queries, gallery), _ = sample(30, (5, 5))
    listed = best_items(queries, gallery, "cosine", 4)
    for row, (items, scores) in zip(unit(queries) @ unit(gallery).T, listed, strict=True):
        assert items.tolist() == np.argsort(-row)[:4].tolist()
        assert scores == pytest.approx(row[items], abs=1e-6)


@pytest.mark.parametrize("name", NAMES.split())
def test_a_metric_has_a_name_a_title_and_references(name):
    metric = Metric.parse(name)
    assert str(metric) == name
    assert name.partition("@")[2] in metric.title
    references = Path(metrics.__file__).with_name("references.bib").read_text("utf-8")
    assert all(f"{{{key}," in references for key in metric.cites)


@pytest.mark.parametrize("name", ["hit", "hit@0", "rsum@5", "radius-precision", "map@k", "map@"])
def test_a_misspelt_metric_is_refused(name):
    with pytest.raises(ValueError, match="is not a metric"):
        Metric.parse(name)


def test_scaling_changes_only_a_number_of_items():
    names = ["precision@500", "hit@1", "map", "radius-precision@10", "rsum"]
    scaled = [str(Metric.parse(name).scaled(0.2)) for name in names]
    assert scaled == ["precision@100", *names[1:]]


def test_rsum_adds_the_directions():
    assert Metric("rsum").over_directions([150, 140]) == 290
    assert Metric("hit", 1).over_directions([0.25, 0.75]) == 0.5


def test_a_small_gallery_needs_no_numba():
    program = """
import sys, scsl_cli.retrieval.metrics
for similarity in ("cosine", "hamming"):
    scsl_cli.evaluate_embeddings([[1]], [[1]], [1], [1], ["map", "ndcg@5"], "any", similarity)
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_best_codes_come_with_their_agreement_in_bits():
    gallery = np.array([[0b11110000], [0b11111111], [0b11111110]], np.uint8)
    ((items, scores),) = best_items(gallery[[1]], gallery, "hamming", 3)
    assert (items.tolist(), scores.tolist()) == ([1, 2, 0], [8, 6, 0])
