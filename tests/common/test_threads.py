import numpy as np

from scsl_cli import SCSL, mean_average_precision
from tests.support.samples import sample


def test_figures_do_not_depend_on_the_number_of_threads(monkeypatch):
    (views, labels), found = sample(size=5000), []
    for count in (1, 3):
        monkeypatch.setattr("scsl_cli.common.threads.thread_count", lambda count=count: count)
        a, b = SCSL(dim=4).fit(views, labels).transform(views)
        found.append([mean_average_precision(a, b, labels, labels), *a[0]])
    assert np.allclose(*found, rtol=0, atol=1e-12)
