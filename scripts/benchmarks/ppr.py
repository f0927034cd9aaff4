"""PPR's fit, against the eigendecomposition that a kernel method usually starts with."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import best_seconds, longer
from scsl_cli import PPR
from scsl_cli.datasets.sources.synthetic import generate_labels, generate_view
from scsl_cli.numerics.kernels import kernel_on
from scsl_cli.numerics.view import View

WIKI_ITEMS, WIKI_LABELS, WIKI_WIDTHS = 2173, 10, (128, 10)


def compare() -> Iterator[str]:
    labels = generate_labels(WIKI_ITEMS, WIKI_LABELS, "single-label", seed=0)
    views = []
    for index, width in enumerate(WIKI_WIDTHS):
        stream = generate_view(labels, width, False, [0, index])
        views.append(np.concatenate(list(stream.blocks()), dtype=np.float64))
    _, kernel = kernel_on(View(views[0]), np.arange(WIKI_ITEMS), "rbf", 1)
    fit, decomposition = best_seconds(
        lambda: PPR().fit(views, labels), lambda: np.linalg.eigh(kernel), rounds=3
    )
    what = "PPR fit at Wiki's size, 2173 × (128 + 10)"
    yield longer(what, fit, "`eigh` of one 2173 × 2173 kernel", decomposition, 4)
