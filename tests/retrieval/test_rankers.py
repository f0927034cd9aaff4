"""Every way of ranking gives what one query at a time gives, sorted in full."""

import json
import pickle

import numpy as np
import pytest

from scsl_cli import evaluate_embeddings
from scsl_cli.common.labels import Relevance
from scsl_cli.retrieval.chance import chance_of
from scsl_cli.retrieval.codes import pack_codes, unpack_codes
from scsl_cli.retrieval.metrics import Measurement, Metric
from scsl_cli.retrieval.ranking import ranking_of
from scsl_cli.retrieval.ties import Expectations, Ties
from scsl_cli.retrieval.truth import Truth

SIZE = 150
LEADING = "map@7 precision@7 recall@7 ndcg@7 hit@2 rsum"
EVERY = f"map pr-curve mean-rank median-rank map@100 map@149 map@150 precision@999 {LEADING}"


def measurement_of(rule, names):
    metrics = tuple(map(Metric.parse, names.split()))
    return Measurement(Relevance.parse(rule), metrics, with_map=False)


def random_truth(random, leave_self_out):
    labels = (random.random((2, SIZE, 5)) < 0.3).astype(np.uint8)
    items = random.integers(60, size=(2, SIZE))
    other = 0 if leave_self_out else 1
    return Truth(labels[0], labels[other], items[0], items[other], leave_self_out)


def assert_equals_one_by_one(found, scores, truth, measurement):
    assert list(found) == list(map(str, measurement.metrics))
    for query, grades in enumerate(truth.grades(measurement.relevance, slice(None))[:40]):
        kept = np.arange(SIZE) != (query if truth.leave_self_out else -1)
        row, grades = scores[query, kept], grades[kept]
        tie = np.unique(-row, return_inverse=True)[1]
        totals = (np.bincount(tie, w).astype(int)[None] for w in (None, grades > 0, grades))
        counts = np.bincount(grades, minlength=2)[None]
        alone = Expectations(Ties.from_histogram(*totals), counts, measurement)
        for metric in measurement.metrics:
            expected = alone.score(metric)[0] if grades.any() else np.nan
            assert np.allclose(found[str(metric)][query], expected, equal_nan=True), metric


@pytest.mark.usefixtures("either_ranker")
@pytest.mark.parametrize("names", [EVERY, LEADING, "median-rank mean-rank"])
@pytest.mark.parametrize("leave_self_out", [False, True])
@pytest.mark.parametrize("rule", ["any", "exact", "pair"])
@pytest.mark.parametrize(("similarity", "width"), [("dot", 3), ("hamming", 11)])
def test_each_query_scores_as_it_does_alone(similarity, width, rule, leave_self_out, names):
    random = np.random.default_rng(0)
    values = [-1, 1] if similarity == "hamming" else [-3, -1, 0, 1, 2]
    queries, gallery = random.choice(values, (2, SIZE, width))
    truth, measurement = random_truth(random, leave_self_out), measurement_of(rule, names)
    found = ranking_of(queries, gallery, similarity, truth, measurement).scores()
    assert_equals_one_by_one(found, queries @ gallery.T, truth, measurement)


@pytest.mark.parametrize("leave_self_out", [False, True])
@pytest.mark.parametrize("rule", ["any", "pair"])
def test_chance_is_the_score_of_one_tie(rule, leave_self_out):
    truth = random_truth(np.random.default_rng(0), leave_self_out)
    measurement = measurement_of(rule, EVERY.replace("pr-curve", ""))
    found = chance_of(truth, measurement)
    assert_equals_one_by_one(found, np.zeros((SIZE, SIZE)), truth, measurement)


def test_chance_with_five_captions_an_image():
    images, captions = np.arange(1000), np.arange(5000) // 5
    truth = Truth(np.zeros((1000, 0), np.uint8), np.zeros((5000, 0), np.uint8), images, captions)
    found = chance_of(truth, measurement_of("pair", "hit@1 mean-rank median-rank radius-curve"))
    figures = {name: Metric.parse(name).over_queries(values) for name, values in found.items()}
    missed = np.cumprod(1 - 5 / (5000 - np.arange(4995)))
    median = 1 + np.argmax(missed < 0.5)
    assert figures == pytest.approx({"hit@1": 0.001, "mean-rank": 5001 / 6, "median-rank": median})


@pytest.mark.usefixtures("either_ranker")
@pytest.mark.parametrize("similarity", ["cosine", "hamming"])
def test_other_processes_may_measure_the_blocks(similarity):
    random = np.random.default_rng(0)
    codes, labels = (
        random.choice([-1, 1], (2500, 20)),
        random.integers(2, size=(2500, 3), dtype="u1"),
    )
    measurement = Measurement(metrics=(Metric("hit", 1), Metric("radius-precision", 2)))
    ranking = ranking_of(codes, codes, similarity, Truth(labels, labels), measurement)
    first, *others = ranking.blocks
    parts = [pickle.loads(pickle.dumps(ranking)).measure(share) for share in ([first], others)]
    np.testing.assert_equal(ranking.scores(parts), found := ranking.scores())
    by_radius = ["radius-precision@2", "radius-empty@2"] if similarity == "hamming" else []
    assert list(found) == ["map", "hit@1", *by_radius]


def test_lookup_within_a_radius():
    gallery = [[0, 0, 0, 0, 0], [0, 0, 0, 0, 1], [0, 0, 0, 1, 1], [0, 1, 1, 0, 1]]
    queries = [[0, 0, 0, 0, 0], [1, 1, 0, 1, 0]]  # at distances 0 1 2 3, and 3 4 3 4
    labels = [[1, 0], [0, 1]], [[1, 1], [0, 0], [1, 0], [1, 0]]
    names = ["radius-precision@2", "radius-recall@2", "radius-recall@9", "radius-curve"]
    found = evaluate_embeddings(queries, gallery, *labels, names, similarity="hamming")
    curve = [[1 / 4, 1], [1 / 4, 1 / 2], [1 / 2, 2 / 3], [1, 4 / 6], [1, 1 / 2], [1, 1 / 2]]
    assert np.allclose(found.pop("radius-curve"), curve)
    expected = {"radius-precision@2": 1 / 3, "radius-recall@2": 1 / 3, "radius-recall@9": 1}
    assert found == pytest.approx(expected | {"radius-empty@2": 1 / 2})


def test_a_radius_that_holds_nothing_leaves_valid_json():
    found = evaluate_embeddings(
        [[0, 0]], [[0, 1]] * 2, [1], [1, 2], "radius-curve", "any", "hamming"
    )
    assert json.dumps(found["radius-curve"]) == "[[0.0, 0.5], [1.0, 0.5], [1.0, 0.5]]"


@pytest.mark.usefixtures("either_ranker")
@pytest.mark.parametrize("bits", [5, 64, 100, 300])
def test_codes_score_alike_in_bytes(bits):
    random = np.random.default_rng(0)
    codes, classes = random.choice([-1, 1], (2, 99, bits)), random.integers(3, size=(2, 99))
    codes[1, :9] = -codes[0, :9]
    packed = [pack_codes(side) for side in codes]
    assert (unpack_codes(packed[0], bits) == codes[0]).all()
    expected = evaluate_embeddings(*(2 * codes), *classes, similarity="dot")
    for sides, similarity in [
        (codes, "hamming"),
        (codes, "cosine"),
        ((codes > 0).astype(np.uint8), "hamming"),
        (packed, "hamming"),
        (np.array(packed, float), "packed-hamming"),
    ]:
        assert evaluate_embeddings(*sides, *classes, similarity=similarity) == pytest.approx(
            expected
        )


def test_an_item_may_have_many_rows():
    random = np.random.default_rng(0)
    queries, gallery = random.integers(-3, 3, (2, SIZE, 4))
    no_labels = np.zeros((SIZE, 0), np.uint8)
    truth = Truth(no_labels, no_labels, *random.integers(4, size=(2, SIZE)))
    measurement = measurement_of("pair", EVERY)
    found = ranking_of(queries, gallery, "dot", truth, measurement).scores()
    assert_equals_one_by_one(found, queries @ gallery.T, truth, measurement)


def test_a_hit_rate_is_not_a_recall(caplog):
    captions, ids = np.c_[[9, 8, 7, 1, 1, 1, 1]], ["a", "b", "b", "a", "a", "a", "a"]
    found = evaluate_embeddings([[1]], captions, ["a"], ids, ["hit@1", "recall@1"], "pair", "dot")
    assert found == {"hit@1": 1, "recall@1": 0.2}
    assert "The R@K of papers is hit@K" in caplog.text


def test_without_ids_rows_pair_by_position():
    found = evaluate_embeddings(np.eye(3), np.eye(3)[[0, 2, 1]], metrics="hit@1", relevance="pair")
    assert found == pytest.approx({"hit@1": 1 / 3})


def test_map_by_label():
    found = evaluate_embeddings(
        [[1], [1]], [[2], [1]], ["a", "b"], ["a", "b"], "per-label", "any", "dot"
    )
    assert found == {"map": 0.75, "per-label": {"a": 1, "b": 0.5}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metrics": "radius-curve"}, "needs binary codes"),
        ({"divisor": "hit"}, "Did you mean hits"),
        ({"query_labels": None}, "needs labels for both sides"),
        ({"relevance": "pair", "query_labels": [[1, 0]]}, "one id for each row"),
        ({"relevance": "pair", "query_labels": [np.nan]}, "one is NaN"),
        ({"relevance": "pair", "query_labels": [7]}, "no query has a relevant item"),
        ({"relevance": "pair", "query_labels": None, "gallery_labels": None}, "Give ids"),
        ({"leave_self_out": True}, "one row for each query"),
        ({"similarity": "hamming"}, "only 1 and 255"),
        ({"similarity": "packed-hamming", "queries": [[-1]]}, "needs bytes"),
    ],
)
def test_bad_input_is_an_error(changes, message):
    arguments = {
        "queries": np.array([[1]], np.uint8),
        "gallery": np.array([[1], [255]], np.uint8),
        "query_labels": [1],
        "gallery_labels": [1, 2],
    }
    with pytest.raises(ValueError, match=message):
        evaluate_embeddings(**arguments | changes)


def test_pairs_equal_a_plain_ranking_on_many_captions():
    random = np.random.default_rng(0)
    images, ids = random.normal(size=(200, 24)), random.permutation(1000) // 5
    captions = images[ids] + 2 * random.normal(size=(1000, 24))
    order = np.argsort(-images @ (captions / np.linalg.norm(captions, axis=1)[:, None]).T)
    ranks = 1 + np.argmax(ids[order] == np.arange(200)[:, None], axis=1)
    expected = {f"hit@{depth}": np.mean(ranks <= depth) for depth in (1, 5, 10)}
    expected["rsum"] = 100 * sum(expected.values())
    expected |= {"median-rank": np.floor(np.median(ranks)), "mean-rank": ranks.mean()}
    found = evaluate_embeddings(images, captions, range(200), ids, list(expected), "pair")
    assert found == pytest.approx(expected)
