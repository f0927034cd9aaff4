import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from scsl_cli import evaluate_embeddings, mean_average_precision
from scsl_cli.retrieval.similarity import best_items, precision_for
from tests.support import literal_metrics as literal
from tests.support.samples import sample, unit

SIZE = 20_000
SPREADS = {
    "normal": lambda r: r.normal(size=SIZE),
    "all tied": lambda r: np.zeros(SIZE),
    "few values": lambda r: r.integers(-8, 8, SIZE),
    "many ties": lambda r: r.integers(-3000, 3000, SIZE),
    "tight clusters": lambda r: r.integers(5, size=SIZE) + 1e-4 * r.normal(size=SIZE),
    "clusters with ties": lambda r: r.integers(5, size=SIZE) + 1e-6 * r.integers(9, size=SIZE),
    "over many magnitudes": lambda r: r.choice([-1, 1], SIZE) * 10 ** r.uniform(-25, 0, SIZE),
    "one outlier": lambda r: np.append(1e-6 * r.normal(size=SIZE - 1), 1e3),
    "half zeros": lambda r: np.maximum(r.normal(size=SIZE), 0),
    "one in 20 the same": lambda r: np.where(r.random(SIZE) < 0.05, 0.25, r.normal(size=SIZE)),
    "two close ties": lambda r: np.choose(
        r.integers(9, size=SIZE).clip(0, 2), [1, 1 + 1e-6, r.normal(size=SIZE)]
    ),
    "all negative": lambda r: -1 - r.random(SIZE),
}


def one_query(scores, relevant):
    classes = np.where(relevant, "a", "b")
    return mean_average_precision([[1.0]], np.c_[scores], ["a"], classes, similarity="dot")


@pytest.mark.usefixtures("either_ranker")
@pytest.mark.parametrize("share", [0.0005, 0.02, 0.5, 0.99])
@pytest.mark.parametrize("spread", SPREADS)
def test_is_exact_however_the_scores_are_spread(spread, share):
    random = np.random.default_rng(0)
    scores, relevant = SPREADS[spread](random).astype(np.float32), random.random(SIZE) < share
    relevant[-1] = True
    expected = literal.expected_average_precision(scores, relevant)
    assert one_query(scores, relevant) == pytest.approx(expected, abs=1e-12)


@given(st.lists(st.tuples(st.integers(-1, 2), st.booleans()), max_size=6))
def test_ties_get_the_mean_over_all_orders(items):
    scores, relevant = map(np.array, zip((0, True), *items, strict=True))
    expected = literal.over_all_orders(literal.average_precision, scores, relevant)
    assert one_query(scores, relevant) == pytest.approx(expected)
    assert literal.expected_average_precision(scores, relevant) == pytest.approx(expected)


@pytest.mark.parametrize("relevant", [[1, 1, 0, 0], [0, 1, 0, 1], [0, 0, 1, 1]])
def test_four_tied_items_with_two_relevant(relevant):
    assert round(one_query(np.ones(4), relevant), 4) == 0.6806


RULES = {
    "any": lambda q, g: bool(q & g),
    "exact": lambda q, g: q == g,
    "contains": lambda q, g: q <= g,
    "first": lambda q, g: min(q) == min(g),
    "shared: 2": lambda q, g: len(q & g) >= 2,
    "jaccard: 0.5": lambda q, g: 2 * len(q & g) >= len(q | g),
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("similarity", ["cosine", "dot"])
def test_equals_scikit_learn_without_ties(rule, similarity):
    (queries, gallery), labels = sample(60, (6, 6))
    sets = [set(np.flatnonzero(row)) for row in labels]
    scores = queries @ (unit(gallery) if similarity == "cosine" else gallery).T
    relevant = np.array([[RULES[rule](q, g) for g in sets[20:]] for q in sets])
    pairs = [pair for pair in zip(relevant, scores[:, 20:], strict=True) if pair[0].any()]
    found = mean_average_precision(queries, gallery[20:], labels, labels[20:], rule, similarity)
    assert found == pytest.approx(np.mean([average_precision_score(*pair) for pair in pairs]))


@given(st.integers(0, 1000), st.sampled_from(["hamming", "cosine", "dot"]))
def test_codes_score_alike_in_any_order_and_spelling(seed, similarity):
    random = np.random.default_rng(seed)
    (queries, gallery), labels = sample(70, (7, 7), seed=seed)
    queries, gallery, order = queries > 1, gallery > 1, random.permutation(70)
    signs = [2.0 * queries - 1, 2.0 * gallery - 1]
    scores, relevant = signs[0] @ signs[1].T, labels.astype(int) @ labels.T > 0
    expected = np.mean(list(map(literal.expected_average_precision, scores, relevant)))
    found = mean_average_precision(
        signs[0], signs[1][order], labels, labels[order], "any", similarity
    )
    assert found == pytest.approx(expected, abs=1e-12)
    as_bits = mean_average_precision(queries, gallery, labels, labels, similarity="hamming")
    assert as_bits == pytest.approx(expected, abs=1e-12)


@pytest.mark.usefixtures("either_ranker")
def test_equal_rows_tie_wherever_they_stand():
    random = np.random.default_rng(0)
    queries, rows, picks = (
        random.normal(size=(5, 37)),
        random.normal(size=(4, 37)),
        random.integers(4, size=999),
    )
    classes, scores = random.integers(2, size=999), (queries @ unit(rows).T)[:, picks]
    expected = np.mean([literal.expected_average_precision(row, classes == 1) for row in scores])
    found = mean_average_precision(queries, rows[picks], [1] * 5, classes)
    assert found == pytest.approx(expected, abs=1e-12)


def test_a_zero_row_scores_zero():
    gallery = [[1, 0], [0, 0], [-1, 0]]
    assert mean_average_precision([[1, 0]], gallery, [1], [2, 1, 2]) == 0.5
    assert mean_average_precision([[0, 0]], gallery, [1], [2, 1, 2]) == pytest.approx(11 / 18)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("similarity", ["cosine", "dot"])
def test_scale_changes_nothing(scale, similarity):
    (a, b), labels = sample(widths=(5, 5))
    expected = mean_average_precision(a, b, labels, labels, similarity=similarity)
    found = mean_average_precision(a * scale, b, labels, labels, similarity=similarity)
    assert found == pytest.approx(expected)


def test_hundreds_of_shared_labels_do_not_wrap():
    labels = np.zeros((3, 300), np.uint8)
    labels[0, :256] = labels[1, :256] = labels[2, 299] = 1
    assert mean_average_precision([[1]], [[1], [2]], labels[:1], labels[1:], "any", "dot") == 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[np.nan]], [[1]], [1], [1]), "query embeddings hold NaN"),
        (([[1]], [[np.inf]], [1], [1]), "gallery embeddings hold NaN or infinity"),
        (([[1]], [[1]], [1], [2]), "no query has a relevant item"),
        (([[1, 2]], [[1]], [1], [1]), "same number of columns"),
        (([[1]], [[1]], [1, 2], [1]), "labels for 2"),
        (([[0.5]], [[1]], [1], [1], "any", "hamming"), "hold 0.5, first in row 0"),
        (([[1, 1]], [[1, -1], [0, 1]], [1], [1, 1], "any", "hamming"), "a 0, first in row 1"),
        (([[1]], [[1]], [1], [1], "some"), "not a relevance rule"),
        (([[1]], [[1]], [1], [1], "any", "cosin"), "Did you mean cosine"),
    ],
)
def test_bad_input_is_an_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        mean_average_precision(*arguments)


def test_memory_is_for_a_block_of_queries():
    (queries, gallery), labels = sample(12_000, (4, 4))
    mean_average_precision(queries[:9], gallery, labels[:9], labels)  # compiled by now
    tracemalloc.start()
    mean_average_precision(queries, gallery, labels, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000**2 * 4 / 5


@pytest.mark.usefixtures("either_ranker")
def test_scores_too_close_for_single_precision_are_ranked_in_double():
    queries, gallery = (1 + 1e-4 * rows for rows in sample(60, (20, 20))[0])
    labels, scores = np.arange(60) % 2, unit(queries) @ unit(gallery).T
    each = [
        average_precision_score(labels == own, row) for own, row in zip(labels, scores, strict=True)
    ]
    assert mean_average_precision(queries, gallery, labels, labels) == pytest.approx(np.mean(each))
    best, _ = next(best_items(queries, gallery, "cosine", 60))
    assert best.tolist() == np.argsort(-scores[0]).tolist()


def test_scores_that_differ_only_by_rounding_get_a_note(caplog):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8))).Q
    mean_average_precision(basis[:4], basis[4:], [0, 0, 1, 1], [0, 0, 1, 1])
    assert "chance order" in caplog.text


@pytest.mark.parametrize("similarity", ["cosine", "dot"])
@pytest.mark.parametrize(
    "change", [np.asarray, np.sign, np.zeros_like, lambda rows: rows > 1, lambda rows: 9**rows]
)
def test_true_ties_and_tiny_scores_stay_in_single_precision(change, similarity, caplog):
    (queries, gallery), _ = sample(300, (12, 12))
    queries, gallery = (change(rows / rows.std()) for rows in (queries, gallery))
    assert precision_for(queries, gallery, similarity) is np.float32 and not caplog.text


@pytest.mark.usefixtures("either_ranker")
@pytest.mark.parametrize("leave_self_out", [False, True])
@pytest.mark.parametrize("distinct", [5, 300, 3000])
@pytest.mark.parametrize("rule", ["any", "exact"])
def test_rows_with_copies_count_as_often_as_they_occur(rule, distinct, leave_self_out):
    random = np.random.default_rng(distinct)
    queries = random.integers(-99, 99, (600, 3))
    gallery = random.integers(-99, 99, (distinct, 3))[random.integers(distinct, size=600)]
    labels = (random.random((600, 6)) < 0.4).astype(np.uint8)
    labels[:, 0] |= ~labels.any(axis=1)
    relevant = labels @ labels.T > 0 if rule == "any" else (labels[:, None] == labels).all(axis=2)
    kept = ~np.eye(600, dtype=bool) | (not leave_self_out)
    expected = [
        literal.expected_average_precision(scores[others], hits[others])
        for scores, hits, others in zip(queries @ gallery.T, relevant, kept, strict=True)
        if hits[others].any()
    ]
    found = evaluate_embeddings(
        queries, gallery, labels, labels, "map", rule, "dot", leave_self_out=leave_self_out
    )
    assert found["map"] == pytest.approx(np.mean(expected), abs=1e-12)
