"""MAP of 51,875 queries over 51,875 items. Rivals run on a slice, and their time is scaled up."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn.metrics import average_precision_score

from benchmarks.timing import NUS_ITEMS, NUS_LABELS, best_seconds, faster, longer
from scsl_cli import mean_average_precision
from scsl_cli.common.arrays import Array
from scsl_cli.datasets.sources.synthetic import generate_labels

DIM = 20
LOOP_QUERIES, SLOW_QUERIES = 1000, 20
LABELS = generate_labels(NUS_ITEMS, NUS_LABELS, "multi-label", seed=0)
SET_IDS = np.unique(LABELS, axis=0, return_inverse=True)[1].ravel()
INDICATORS = LABELS.astype(np.float32)


def against_peers() -> Iterator[str]:
    queries, gallery = _embeddings(np.random.default_rng(0))
    for rule, target in (("exact", 30), ("any", 15)):
        ours, loop = _time_with_loop(queries, gallery, rule)
        yield faster(f"MAP, `{rule}`", ours, "NumPy argsort loop", loop, target)
    few, unit = _unit(queries[:SLOW_QUERIES]), _unit(gallery)
    peers = best_seconds(partial(_scikit_learn, few, unit), partial(_ranx, few, unit), rounds=2)
    for name, seconds in zip(("scikit-learn", "ranx"), peers, strict=True):
        yield faster("MAP, `any`", ours, name, seconds * NUS_ITEMS / SLOW_QUERIES)
    blocks = np.array_split(_unit(queries), 200)
    (product,) = best_seconds(lambda: [(block @ unit.T).shape for block in blocks])
    yield longer("MAP, `any`", ours, "the bare matrix product", product)


def on_hard_scores() -> Iterator[str]:
    random = np.random.default_rng(0)
    queries, gallery = _embeddings(random)
    clusters = gallery[random.integers(10, size=NUS_ITEMS)] + 1e-3 * random.normal(
        size=gallery.shape
    )
    cases = {
        "ten tight clusters": (queries, clusters, "cosine"),
        "saturated posteriors": (softmax(4 * queries, 1), softmax(4 * gallery, 1), "cosine"),
        "20-bit codes": (np.sign(queries), np.sign(gallery), "hamming"),
    }
    for name, (left, right, similarity) in cases.items():
        for rule in ("any", "exact"):
            ours, loop = _time_with_loop(left, right, rule, similarity)
            yield faster(f"MAP, `{rule}`, {name}", ours, "NumPy argsort loop", loop)


def _embeddings(random: np.random.Generator) -> list[Array]:
    signal = INDICATORS @ random.normal(size=(NUS_LABELS, DIM))
    return [signal + 2 * random.normal(size=signal.shape) for _ in range(2)]


def _time_with_loop(
    queries: Array, gallery: Array, rule: str, similarity: str = "cosine"
) -> tuple[float, float]:
    def ours(count: int) -> float:
        return mean_average_precision(
            queries[:count], gallery, LABELS[:count], LABELS, rule, similarity
        )

    loop = partial(_argsort_loop, _unit(queries[:LOOP_QUERIES]), _unit(gallery), rule)
    if abs(ours(LOOP_QUERIES) - loop()) > 0.01:  # they differ only in how they treat ties
        raise RuntimeError("scsl and the argsort loop disagree")
    whole, part = best_seconds(partial(ours, NUS_ITEMS), loop, rounds=2)
    return whole, part * NUS_ITEMS / LOOP_QUERIES


def _unit(rows: Array) -> Array:
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def _relevant(query: int, rule: str) -> Array:
    return INDICATORS @ INDICATORS[query] > 0 if rule == "any" else SET_IDS[query] == SET_IDS


def _argsort_loop(queries: Array, gallery: Array, rule: str) -> float:
    precisions = []
    for query, row in enumerate(queries):
        ranks = 1 + np.flatnonzero(_relevant(query, rule)[np.argsort(-(gallery @ row))])
        precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return float(np.mean(precisions))


def _scikit_learn(queries: Array, gallery: Array) -> None:
    for query, row in enumerate(queries):
        average_precision_score(_relevant(query, "any"), gallery @ row)


def _ranx(queries: Array, gallery: Array) -> None:
    """With the building of its dictionaries, which a user with embeddings cannot avoid."""
    from ranx import Qrels, Run, evaluate

    names, qrels, run = np.arange(len(gallery)).astype(str), {}, {}
    for query, row in enumerate(queries):
        qrels[str(query)] = dict.fromkeys(names[_relevant(query, "any")].tolist(), 1)
        run[str(query)] = dict(zip(names.tolist(), (gallery @ row).tolist(), strict=True))
    with warnings.catch_warnings(action="ignore"):
        evaluate(Qrels(qrels), Run(run), "map")
