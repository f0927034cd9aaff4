"""Fitting on features in memory: SCSL against its peers, sparse text, pairs and growth."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.timing import NUS_ITEMS, NUS_LABELS, best_seconds, faster, longer, smaller
from scsl_cli import CCA, MLCCA, SCSL, Regression
from scsl_cli.common.arrays import Array, Labels, Selected, as_rows
from scsl_cli.datasets.sources.synthetic import generate_labels, generate_view
from scsl_cli.methods.base import Method
from scsl_cli.methods.parameters import RIDGES
from scsl_cli.methods.scsl.model import ALPHAS
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import TrainingSet

Data = tuple[list[Any], Labels]


def compare() -> Iterator[str]:
    yield from _scsl_against_peers()
    yield from _growth_of_ml_cca()
    yield from _peak_memory()


def _growth_of_ml_cca() -> Iterator[str]:
    small, large = _distinct_label_sets(2_000), _distinct_label_sets(20_000)
    for variant in ("full", "fast"):
        fit = MLCCA(variant=variant, ridge=0.25).fit
        few, many = best_seconds(partial(fit, *small), partial(fit, *large), rounds=3)
        what = f"ml-CCA ({variant}), 20,000 rows and label sets × (128 + 64)"
        yield longer(what, many, "2,000 of them", few, 15)


def _peak_memory() -> Iterator[str]:
    for method in (SCSL, Regression, CCA):
        seconds, peak = _in_new_process(method, _sparse_text)
        what = f"{method.title} after l2, 20,000 × (512 + 50,000 sparse words), in {seconds:.1f} s"
        yield smaller(what, peak, 1.5)
    seconds, peak = _in_new_process(CCA, _captioned_images)
    yield smaller(f"CCA after l2, 113,000 × 5 pairs × (512 + 512), in {seconds:.1f} s", peak, 2)


def _in_new_process(method: type[Method], make_data: Callable[[], Data]) -> tuple[float, int]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_seconds_and_peak, method, make_data).result()


def _seconds_and_peak(method: Any, make_data: Callable[[], Data]) -> tuple[float, int]:
    """Return one fit's seconds and the whole process's peak bytes, which count the data."""
    data = TrainingSet.from_arrays(*make_data()).preprocessed([[Preprocessing("l2")]] * 2)
    (seconds,) = best_seconds(lambda: method(ridge=1).fit_shared(data, ["image", "text"]), rounds=1)
    # getrusage would report the parent's peak.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return seconds, 1024 * int(status["VmHWM"].split()[0])


def _distinct_label_sets(size: int) -> Data:
    """Generate items whose label sets all differ: about three of 80 labels, as in MS-COCO."""
    random = np.random.default_rng(0)
    sets = np.unique(random.random((3 * size, 80)) < 3 / 80, axis=0)
    labels = random.permutation(sets)[:size].astype(np.uint8)
    signals = [labels @ random.normal(size=(80, width)) for width in (128, 64)]
    return [signal + random.normal(size=signal.shape) for signal in signals], labels


def _sparse_text() -> Data:
    """Generate 50 words an item, by Zipf's law. One word in five depends on the item's class."""
    random = np.random.default_rng(0)
    size, vocabulary = 20_000, 50_000
    classes = np.arange(size) % NUS_LABELS
    items = np.repeat(np.arange(size), 50)
    frequencies = 1 / np.arange(1, vocabulary + 1)
    words = random.choice(vocabulary, len(items), p=frequencies / frequencies.sum())
    is_topical = random.random(len(items)) < 0.2
    words = (words + 997 * classes[items] * is_topical) % vocabulary
    text = sparse.csr_array((np.ones(len(items)), (items, words)), shape=(size, vocabulary))
    image = random.normal(size=(size, 512)) + 0.2 * random.normal(size=(NUS_LABELS, 512))[classes]
    return [image, as_rows(text)], np.eye(NUS_LABELS, dtype=np.uint8)[classes]


def _captioned_images() -> Data:
    random = np.random.default_rng(0)
    images = random.standard_normal((113_000, 512), np.float32)
    captions = random.standard_normal((565_000, 512), np.float32)
    image_of_caption = np.arange(len(captions)) // 5
    return [Selected(images, image_of_caption), captions], np.zeros((len(captions), 0), np.uint8)


def _scsl_against_peers() -> Iterator[str]:
    for text, has_tags in (("dense text", False), ("sparse tags", True)):
        views, labels = _data(NUS_ITEMS, (500, 1000), has_tags)
        rivals = (_fit, _default_fit, _products, _ridge_cca, _sweep, _tune)
        runs = [partial(rival, views, labels) for rival in rivals]
        fit, default, products, peer, sweep, tune = best_seconds(*runs)
        what = f"SCSL fit, 51,875 × (500 + 1000), {text}"
        yield longer(what, fit, "XᵀX of both views", products, 1.2)
        yield faster(what, fit, "cca-zoo's RidgeCCA", peer, 3)
        yield longer(f"A fit that chooses ridge and alpha, {text}", default, "one fit", fit, 2)
        yield longer(f"Nine alphas, {text}", sweep, "one fit", fit, 1.5)
        yield longer(f"5 folds × 9 alphas × 5 ridges, {text}", tune, "one fit", fit, 10)
    views, labels = _data(2203, (4096, 798), has_tags=False)
    fit, peer = best_seconds(partial(_fit, views, labels), partial(_ridge_cca, views, labels))
    yield faster("SCSL fit, 2203 × (4096 + 798)", fit, "cca-zoo's RidgeCCA", peer, 6)


def _data(size: int, widths: tuple[int, int], has_tags: bool) -> Data:
    labels = generate_labels(size, NUS_LABELS, "multi-label", seed=0)
    streams = [generate_view(labels, w, has_tags and i == 1, [0, i]) for i, w in enumerate(widths)]
    return [np.concatenate(list(stream.blocks()), dtype=np.float64) for stream in streams], labels


def _fit(views: list[Array], labels: Labels) -> None:
    SCSL(ridge=1).fit(views, labels)


def _default_fit(views: list[Array], labels: Labels) -> None:
    SCSL().fit(views, labels)


def _products(views: list[Array], labels: Labels) -> None:
    for view in views:
        np.matmul(view.T, view)


def _ridge_cca(views: list[Array], labels: Labels) -> None:
    from cca_zoo.linear import RidgeCCA

    RidgeCCA(n_components=20, shrinkage=0.5).fit(views)


def _sweep(views: list[Array], labels: Labels) -> None:
    data = TrainingSet.from_arrays(views, labels)
    for alpha in ALPHAS:
        SCSL(alpha=alpha, ridge=1).fit_shared(data, ["image", "text"])


def _tune(views: list[Array], labels: Labels) -> None:
    whole = TrainingSet.from_arrays(views, labels)
    for index in range(5):
        data = whole.without(np.arange(index, whole.size, 5))
        for alpha in ALPHAS:
            for ridge in RIDGES:
                SCSL(alpha=alpha, ridge=ridge).fit_shared(data, ["image", "text"])
