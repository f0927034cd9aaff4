import numpy as np
import pytest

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
