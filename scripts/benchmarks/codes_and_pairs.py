"""Ranking hash codes, and images against their captions, each beside the least work there is."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.short_programs import label_bits, popcount_histogram
from benchmarks.timing import NUS_LABELS, best_seconds, longer, smaller
from scsl_cli import evaluate_embeddings, mean_average_precision
from scsl_cli.datasets.sources.synthetic import generate_labels

QUERIES, DATABASE, BITS = 2100, 190_000, 64
IMAGES, CAPTIONS_EACH, DIM = 5000, 5, 512
PAIR_METRICS = ["map", "hit@1", "hit@5", "hit@10", "median-rank", "mean-rank", "rsum"]


def codes() -> Iterator[str]:
    random = np.random.default_rng(0)
    labels = generate_labels(QUERIES + DATABASE, NUS_LABELS, "multi-label", seed=0)
    signal = labels @ random.normal(size=(NUS_LABELS, BITS))
    signs = np.sign(signal + 2 * random.normal(size=signal.shape), dtype=np.float32)
    words = np.packbits(signs > 0, axis=1).view(np.uint64).ravel()

    sides = partial(np.split, indices_or_sections=[QUERIES])
    (queries, gallery), (of_queries, of_gallery) = sides(signs), sides(labels)
    ours = partial(
        mean_average_precision, queries, gallery, of_queries, of_gallery, "any", "hamming"
    )
    bare = partial(popcount_histogram, *sides(words), *sides(label_bits(labels)))
    exact, counted = best_seconds(ours, bare)
    what = f"MAP, {QUERIES:,} × {DATABASE:,} codes of {BITS} signs, packing included"
    yield longer(what, exact, "a bare popcount histogram", counted, 1)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield smaller("The memory that it allocates", peak, 2)


def pairs() -> Iterator[str]:
    random = np.random.default_rng(0)
    ids = np.arange(IMAGES), np.repeat(np.arange(IMAGES), CAPTIONS_EACH)
    images = random.standard_normal((IMAGES, DIM), np.float32)
    captions = images[ids[1]] + 7 * random.standard_normal((len(ids[1]), DIM), np.float32)
    score = partial(evaluate_embeddings, metrics=PAIR_METRICS, relevance="pair")
    to_captions, to_images, product = best_seconds(
        partial(score, images, captions, *ids),
        partial(score, captions, images, *ids[::-1]),
        partial(np.matmul, images, captions.T),
        rounds=3,
    )
    rival = "their float32 matrix product"
    yield longer("5,000 images search 25,000 captions", to_captions, rival, product, 2)
    yield longer("25,000 captions search 5,000 images", to_images, rival, product, 2)
