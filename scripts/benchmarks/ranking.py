"""Full-list MAP against its rivals. They run on a slice, and their time is scaled up."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.metrics import average_precision_score

from benchmarks.timing import NUS_ITEMS, NUS_LABELS, best_seconds, faster, longer
from scsl_cli import mean_average_precision
from scsl_cli.common.arrays import Array, Labels
from scsl_cli.datasets.sources.synthetic import generate_labels

DIM = 20
LOOP_QUERIES, SLOW_QUERIES = 1000, 20


@dataclass(frozen=True, eq=False)
class Case:
    """Two views of the same items."""

    queries: Array
    gallery: Array
    labels: Labels
    similarity: str = "cosine"

    @cached_property
    def indicators(self) -> Array:
        return self.labels.astype(np.float32)

    @cached_property
    def set_ids(self) -> Array:
        return np.unique(self.labels, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        """The queries and the gallery, ready for a rival's plain float32 product."""

        def scaled(rows: Array) -> Array:
            lengths = 1 if self.similarity == "dot" else np.linalg.norm(rows, axis=1, keepdims=True)
            return (rows / lengths).astype(np.float32)

        return scaled(self.queries), scaled(self.gallery)

    def scores(self, query: int) -> Array:
        return self.factors[1] @ self.factors[0][query]

    def relevant(self, query: int, rule: str) -> Array:
        if rule == "any":
            return self.indicators @ self.indicators[query] > 0
        return self.set_ids[query] == self.set_ids


def against_peers() -> Iterator[str]:
    case = generated_case(np.random.default_rng(0))
    for rule, target in (("exact", 30), ("any", 15)):
        ours, loop = _time_with_loop(case, rule)
        yield faster(f"MAP, `{rule}`", ours, "NumPy argsort loop", loop, target)
        (stable,) = best_seconds(partial(_argsort_loop, case, rule, LOOP_QUERIES, True), rounds=2)
        rival = "the loop with a stable sort"
        yield faster(f"MAP, `{rule}`", ours, rival, stable * NUS_ITEMS / LOOP_QUERIES)
    peers = best_seconds(partial(_scikit_learn, case), partial(_ranx, case), rounds=2)
    for name, seconds in zip(("scikit-learn", "ranx"), peers, strict=True):
        yield faster("MAP, `any`", ours, name, seconds * NUS_ITEMS / SLOW_QUERIES)
    blocks, gallery = np.array_split(case.factors[0], 200), case.factors[1]
    (product,) = best_seconds(lambda: [(block @ gallery.T).shape for block in blocks])
    yield longer("MAP, `any`", ours, "the bare matrix product", product)


def on_hard_scores() -> Iterator[str]:
    random = np.random.default_rng(0)
    plain = generated_case(random)
    views = plain.queries, plain.gallery
    centres = plain.gallery[random.integers(10, size=NUS_ITEMS)]
    clusters = centres + 1e-3 * random.normal(size=centres.shape)
    posteriors, codes = [softmax(4 * v, axis=1) for v in views], [np.sign(v) for v in views]
    untagged = np.where(random.random((NUS_ITEMS, 1)) < 0.05, plain.gallery[0], plain.gallery)
    yield from _under_both_rules("one item in 20 the same", replace(plain, gallery=untagged))
    yield from _under_both_rules("ten tight clusters", replace(plain, gallery=clusters))
    yield from _under_both_rules("saturated posteriors", _with_views(plain, posteriors))
    yield from _under_both_rules("20-bit codes", _with_views(plain, codes, "hamming"))


def on_embeddings(path: Path) -> Iterator[str]:
    """Every item that `scsl embed` wrote: its image as a query, its text in the gallery."""
    with np.load(path) as saved:
        image = "image_query" if "test_image_query" in saved else "image"
        queries, gallery, labels = (
            np.concatenate([saved[f"{split}_{name}"] for split in ("train", "test")])
            for name in (image, "text", "labels")
        )
        case = Case(queries, gallery, labels, str(saved["similarity"][0]))
    yield from _under_both_rules(f"{path.name}, {len(gallery):,} × {gallery.shape[1]}", case)


def generated_case(random: np.random.Generator) -> Case:
    labels = generate_labels(NUS_ITEMS, NUS_LABELS, "multi-label", seed=0)
    signal = labels @ random.normal(size=(NUS_LABELS, DIM))
    queries, gallery = (signal + 2 * random.normal(size=signal.shape) for _ in range(2))
    return Case(queries, gallery, labels)


def _with_views(case: Case, views: list[Array], similarity: str = "cosine") -> Case:
    return Case(views[0], views[1], case.labels, similarity)


def _under_both_rules(name: str, case: Case) -> Iterator[str]:
    for rule in ("any", "exact"):
        ours, loop = _time_with_loop(case, rule)
        yield faster(f"MAP, `{rule}`, {name}", ours, "NumPy argsort loop", loop)


def _time_with_loop(case: Case, rule: str) -> tuple[float, float]:
    def ours(count: int) -> float:
        queries, labels = case.queries[:count], case.labels[:count]
        return mean_average_precision(
            queries, case.gallery, labels, case.labels, rule, case.similarity
        )

    size, count = len(case.labels), min(len(case.labels), LOOP_QUERIES)
    loop = partial(_argsort_loop, case, rule, count)
    if abs(ours(count) - loop()) > 0.01:  # they differ only in how they treat ties
        raise RuntimeError("scsl and the argsort loop disagree")
    whole, part = best_seconds(partial(ours, size), loop, rounds=3)
    return whole, part * size / count


def _argsort_loop(case: Case, rule: str, count: int, stable: bool = False) -> float:
    precisions = []
    for query in range(count):
        order = np.argsort(-case.scores(query), stable=stable)
        ranks = 1 + np.flatnonzero(case.relevant(query, rule)[order])
        precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return float(np.mean(precisions))


def _scikit_learn(case: Case) -> None:
    for query in range(SLOW_QUERIES):
        average_precision_score(case.relevant(query, "any"), case.scores(query))


def _ranx(case: Case) -> None:
    """With the building of its dictionaries, which a user with embeddings cannot avoid."""
    from ranx import Qrels, Run, evaluate

    names, qrels, run = np.arange(len(case.gallery)).astype(str), {}, {}
    for query in range(SLOW_QUERIES):
        qrels[str(query)] = dict.fromkeys(names[case.relevant(query, "any")].tolist(), 1)
        run[str(query)] = dict(zip(names.tolist(), case.scores(query).tolist(), strict=True))
    with warnings.catch_warnings(action="ignore"):
        evaluate(Qrels(qrels), Run(run), "map")
