import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from scsl_cli import SCSL, mean_average_precision
from scsl_cli.common import threads
from tests.support.samples import sample


def test_figures_do_not_depend_on_the_number_of_threads(monkeypatch):
    (views, labels), found = sample(size=5000), []
    for count in (1, 3):
        monkeypatch.setattr("scsl_cli.common.threads.thread_count", lambda count=count: count)
        a, b = SCSL(dim=4, ridge=1).fit(views, labels).transform(views)
        found.append([mean_average_precision(a, b, labels, labels), *a[0]])
    assert np.allclose(*found, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("setting", "quota", "count"),
    [("3", 8, 3), ("3,1", 8, 3), ("", 5, 5), ("8", 2, 2), ("x", 4, 4)],
)
def test_without_a_visible_blas_the_limits_still_hold(monkeypatch, setting, quota, count):
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr("joblib.cpu_count", lambda: quota)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert threads.thread_count.__wrapped__() == count
