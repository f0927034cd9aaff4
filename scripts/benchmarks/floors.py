"""Intervals, the chance row and tf-idf, each beside the least work that it needs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.timing import NUS_LABELS, best_seconds, longer
from scsl_cli import evaluate_embeddings
from scsl_cli.common.arrays import Array
from scsl_cli.datasets.encoders.words import DEFAULT_MOST_WORDS, Words
from scsl_cli.datasets.sources.synthetic import generate_labels
from scsl_cli.results.significance import RESAMPLES, Sample, bootstrap_medians
from scsl_cli.retrieval.chance import chance_of
from scsl_cli.retrieval.metrics import Measurement, Metric
from scsl_cli.retrieval.truth import Truth

ROWS, QUERIES = 20, 20_000


def compare() -> Iterator[str]:
    yield _median_intervals()
    yield _chance_row()
    yield _tf_idf()


def _median_intervals() -> str:
    ranks, items = np.random.default_rng(0).geometric(0.01, (ROWS, QUERIES)), np.arange(QUERIES)
    sample = Sample({"a->b": items}, QUERIES, ["a->b"], {"a->b": [items]})
    rows = [[{"a->b": {"median-rank": own.astype(float)}}] for own in ranks]
    ours, floor = best_seconds(
        partial(bootstrap_medians, rows, Metric("median-rank"), sample, 0),
        partial(_medians_by_histogram, ranks),
        rounds=3,
    )
    what = f"Intervals of `median-rank`, {ROWS} rows × {QUERIES:,} queries"
    return longer(what, ours, "shared resamples and a histogram", floor, 2)


def _medians_by_histogram(ranks: Array) -> None:
    random, size = np.random.default_rng(0), ranks.shape[1]
    for _ in range(RESAMPLES):
        counts = np.bincount(random.integers(size, size=size), minlength=size).astype(float)
        for own in ranks:
            np.searchsorted(np.bincount(own, counts).cumsum(), size / 2)


def _chance_row() -> str:
    labels = generate_labels(1000, NUS_LABELS, "multi-label", seed=0)
    queries, gallery = np.random.default_rng(0).normal(size=(2, len(labels), 16))
    ours, floor = best_seconds(
        partial(chance_of, Truth(labels, labels), Measurement(ap="11-point")),
        partial(evaluate_embeddings, queries, gallery, labels, labels, ap="11-point"),
    )
    return longer("The chance row under `11-point`, 1,000 items", ours, "one ranking", floor, 2)


def _tf_idf() -> str:
    numbers = np.random.default_rng(0).zipf(1.2, (100_000, 12)) % 20_000
    captions = [" ".join(f"word{number}" for number in own) + "." for own in numbers]
    ours, peer = best_seconds(
        lambda: Words.fit(captions, "tfidf", DEFAULT_MOST_WORDS).encode(captions),
        lambda: TfidfVectorizer(max_features=DEFAULT_MOST_WORDS).fit_transform(captions),
        rounds=3,
    )
    return longer("tf-idf of 100,000 captions", ours, "scikit-learn", peer, 2)
