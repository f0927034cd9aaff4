"""Ranking real-valued embeddings against its rivals. They run on a slice, and are scaled up."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.special import softmax
from sklearn.metrics import average_precision_score

from benchmarks.short_programs import label_bits, on_every_core, relevant_to, sort_and_merge
from benchmarks.timing import NUS_ITEMS, NUS_LABELS, best_seconds, faster, line, longer
from scsl_cli import SCSL, evaluate_embeddings, mean_average_precision
from scsl_cli.common.arrays import Array, Labels
from scsl_cli.datasets.sources.synthetic import generate_labels

DIM = 20
SHORT_PROGRAM = "the short program"
SHORT_QUERIES, LOOP_QUERIES, HARD_QUERIES = 2048, 100, 8000
MIRFLICKR_TRAINING_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Case:
    """Two views of the same items. The first `count` of one are the queries."""

    queries: Array
    gallery: Array
    labels: Labels
    count: int
    similarity: str = "cosine"

    @cached_property
    def bits(self) -> Array:
        return label_bits(self.labels)

    @cached_property
    def factors(self) -> list[Array]:
        """The queries and the gallery, ready for a rival's plain float32 product."""
        sides = [self.queries, self.gallery]
        if self.similarity == "cosine":
            sides = [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in sides]
        return [rows.astype(np.float32) for rows in sides]

    def ours(self, rule: str, count: int | None = None) -> float:
        queries, labels = self.queries[: count or self.count], self.labels[: count or self.count]
        return mean_average_precision(
            queries, self.gallery, labels, self.labels, rule, self.similarity
        )


def against_peers() -> Iterator[str]:
    case = generated_case()
    for rule, target in (("exact", 4), ("any", 3)):
        ours, short = _time_with_short_program(case, rule)
        what = f"MAP, `{rule}`, 51,875 items"
        yield faster(what, ours, SHORT_PROGRAM, short, target)
        yield faster(what, ours, "an `argsort` loop", _time_loop(case, rule, _by_argsort))
    yield faster(what, ours, "scikit-learn", _time_loop(case, "any", average_precision_score))

    queries, gallery = case.factors
    sides = case.queries, case.gallery, case.labels, case.labels
    product, leading = best_seconds(
        partial(on_every_core, lambda block: (queries[block] @ gallery.T).shape, case.count),
        partial(evaluate_embeddings, *sides, "precision@10"),
        rounds=2,
    )
    yield longer(what, ours, "the bare matrix product", product)
    yield faster("`precision@10` alone, `any`", leading, "scsl's MAP", ours)


def on_hard_scores() -> Iterator[str]:
    random = np.random.default_rng(1)
    plain = replace(generated_case(), count=HARD_QUERIES)
    centres = plain.gallery[random.integers(10, size=NUS_ITEMS)]
    clusters = centres + 1e-3 * random.normal(size=centres.shape)
    untagged = np.where(random.random((NUS_ITEMS, 1)) < 0.05, plain.gallery[0], plain.gallery)
    queries, gallery = (softmax(4 * rows, axis=1) for rows in (plain.queries, plain.gallery))
    cases = {
        "one item in 20 the same": replace(plain, gallery=untagged),
        "ten tight clusters": replace(plain, gallery=clusters),
        "saturated posteriors": replace(plain, queries=queries, gallery=gallery),
    }
    for name, case in cases.items():
        yield from _under_both_rules(f"{name}, {HARD_QUERIES:,} queries", case)


def on_mirflickr() -> Iterator[str]:
    """Time the ranking of SCSL's embeddings of the even and odd tags, taken for two views."""
    folder = Path(os.environ.get("SCSL_TEST_DATA", "data"), "mirflickr")
    if not folder.is_dir():
        yield line(f"MAP on MIRFlickr: skipped, as {folder} is missing", *[""] * 5)
        return
    tags = loadmat(folder / "mirflickr25k-yall.mat")["YAll"].astype(np.float32)
    labels = loadmat(folder / "mirflickr25k-lall.mat")["LAll"].astype(np.uint8)
    views, training = [tags[:, ::2], tags[:, 1::2]], slice(MIRFLICKR_TRAINING_ROWS)
    model = SCSL(ridge=1).fit([view[training] for view in views], labels[training])
    queries, gallery = model.transform(views)
    case = Case(queries, gallery, labels, len(labels))
    yield from _under_both_rules(f"MIRFlickr, {len(labels):,} items", case, target=3)


def on_embeddings(path: Path) -> Iterator[str]:
    """Time the ranking of what `scsl embed` wrote, with images as queries for the texts."""
    with np.load(path) as saved:
        image = "image_query" if "test_image_query" in saved else "image"
        queries, gallery, labels = (
            np.concatenate([saved[f"{split}_{name}"] for split in ("train", "test")])
            for name in (image, "text", "labels")
        )
        case = Case(queries, gallery, labels, len(labels), str(saved["similarity"][0]))
    yield from _under_both_rules(f"{path.name}, {len(gallery):,} × {gallery.shape[1]}", case)


def generated_case() -> Case:
    random = np.random.default_rng(0)
    labels = generate_labels(NUS_ITEMS, NUS_LABELS, "multi-label", seed=0)
    signal = labels @ random.normal(size=(NUS_LABELS, DIM))
    queries, gallery = (signal + 2 * random.normal(size=signal.shape) for _ in range(2))
    return Case(queries, gallery, labels, NUS_ITEMS)


def _under_both_rules(name: str, case: Case, target: float | None = None) -> Iterator[str]:
    for rule in ("any", "exact"):
        ours, short = _time_with_short_program(case, rule)
        yield faster(f"MAP, `{rule}`, {name}", ours, SHORT_PROGRAM, short, target)


def _time_with_short_program(case: Case, rule: str) -> tuple[float, float]:
    count = min(case.count, SHORT_QUERIES)
    queries, gallery = case.factors
    short = partial(sort_and_merge, queries[:count], gallery, case.bits[:count], case.bits, rule)
    if abs(case.ours(rule, count) - short()) > 0.05:  # they differ only in how they treat ties
        raise RuntimeError("scsl and the short program disagree")
    whole, part = best_seconds(partial(case.ours, rule), short, rounds=3)
    return whole, part * case.count / count


def _time_loop(case: Case, rule: str, measure: Callable[[Array, Array], float]) -> float:
    """Time a rival that ranks one query at a time, on one core."""
    queries, gallery = case.factors

    def loop() -> None:
        for query, bits in zip(queries[:LOOP_QUERIES], case.bits, strict=False):
            measure(relevant_to(bits, case.bits, rule), gallery @ query)

    return best_seconds(loop, rounds=2)[0] * case.count / LOOP_QUERIES


def _by_argsort(is_relevant: Array, scores: Array) -> float:
    ranks = 1 + np.flatnonzero(is_relevant[np.argsort(-scores)])
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))
