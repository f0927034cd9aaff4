import numpy as np
import pytest

from scsl_cli.common.labels import Relevance
from scsl_cli.retrieval.chance import chance_of
from scsl_cli.retrieval.metrics import CURVE, Measurement, Metric
from scsl_cli.retrieval.truth import Truth
from tests.support import literal_metrics as literal

GALLERY = np.eye(2, dtype=np.uint8)[[0, 0, 1, 1, 1, 1]]
QUERIES = GALLERY[[0] * 100]


def over_all_orders(metric):
    return literal.over_all_orders(metric, np.zeros(len(GALLERY)), GALLERY[:, 0])


def chance(**protocol):
    return chance_of(Truth(QUERIES, GALLERY), Measurement(**protocol))


def test_it_is_the_exact_mean_over_all_orders():
    found = chance(metrics=(Metric(CURVE),))["map"]
    assert found == pytest.approx(over_all_orders(literal.average_precision))


def test_interpolated_precision_gains_from_lucky_orders():
    expected = over_all_orders(lambda grades: np.mean(literal.interpolated_precisions(grades)))
    found = chance(metrics=(Metric(CURVE),), ap="11-point")
    assert (found["map"].mean(), found[CURVE].mean()) == pytest.approx((expected,) * 2, abs=0.01)


@pytest.mark.parametrize(("relevant", "size"), [(1, 40), (7, 60), (150, 400), (30, 30)])
def test_the_curve_is_that_of_shuffled_galleries(relevant, size):
    gallery = np.eye(2, dtype=np.uint8)[(np.arange(size) >= relevant).astype(int)]
    orders = np.random.default_rng(1).permuted(np.tile(gallery[:, 0], (20_000, 1)), axis=1)
    hits = orders.cumsum(axis=1)
    precisions = hits / np.arange(1, size + 1)
    expected = [
        np.where(10 * hits >= level * relevant, precisions, 0).max(axis=1).mean()
        for level in range(11)
    ]
    found = chance_of(Truth(gallery[:1], gallery), Measurement(metrics=(Metric(CURVE),)))[CURVE]
    assert found[0] == pytest.approx(expected, abs=0.006)


def test_under_pair_each_query_has_the_chance_of_its_own_items_rows():
    items, no_labels = np.array([0, 0, 0, 1, 2, 2, 3]), np.zeros((7, 0), np.uint8)
    truth = Truth(no_labels[:5], no_labels, np.arange(5), items)
    found = chance_of(truth, Measurement(Relevance.parse("pair"), (Metric("hit", 1),)))["hit@1"]
    assert found == pytest.approx([3 / 7, 1 / 7, 2 / 7, 1 / 7, np.nan], nan_ok=True)
