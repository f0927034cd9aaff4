"""The metrics of given embeddings, as Python functions."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from scsl_cli.common.arrays import Array, Labels, Vector
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.labels import Relevance, encode_labels
from scsl_cli.retrieval.codes import CODE_SIMILARITIES
from scsl_cli.retrieval.metrics import PER_LABEL, ApVariant, Divisor, Measurement, Metric
from scsl_cli.retrieval.ranking import ranking_of
from scsl_cli.retrieval.truth import Truth


def evaluate_embeddings(
    queries: Array,
    gallery: Array,
    query_labels: Any = None,
    gallery_labels: Any = None,
    metrics: str | Sequence[str] = ("map",),
    relevance: str | dict[str, float] = "any",
    similarity: str = "cosine",
    *,
    ap: ApVariant = "full",
    divisor: Divisor = "hits",
    leave_self_out: bool = False,
) -> dict[str, Any]:
    """Rank the gallery for each query, and return the metrics of that ranking.

    Tied scores get the mean over all their orders (F. McSherry and M. Najork, "Computing
    information retrieval performance measures efficiently in the presence of tied scores",
    ECIR 2008). Queries with no relevant item are left out.

    Args:
        queries, gallery: Embeddings or codes, a row for each item.
        query_labels, gallery_labels: 0/1 matrices with a column for each label, or vectors of class
            ids or names. Under the rule "pair", the id of the item that each row belongs to;
            without them, rows pair by position.
        metrics: Any of "map", "map@K", "precision@K", "recall@K", "ndcg@K", "hit@K", "median-rank",
            "mean-rank", "rsum", "pr-curve" and "per-label"; for codes also "radius-precision@R",
            "radius-recall@R", "radius-empty@R" and "radius-curve".
        relevance: "any", "exact", "contains", "first", {"shared": 2}, {"jaccard": 0.5} or "pair".
            Under "first", an item's class is its lowest label column.
        similarity: "cosine", "dot" or "hamming". Codes are 0/1, -1/+1, or packed in uint8 bytes;
            "packed-hamming" says that they are bytes, whatever their type and values.
        ap: "11-point" makes "map" the mean of the interpolated precision at 11 levels of recall.
        divisor: What "map@K" divides by: the "hits" in the top K, the "min" of K and the relevant
            items, or all the "relevant" items.
        leave_self_out: Whether row i of the gallery is query i itself, which it must not retrieve.

    Returns:
        By metric: a number, a list for a curve, or a number for each label. "rsum" is this
        direction's half of the sum that papers give.

    Example:
        Two images search four captions:

        >>> images = [[1, 0], [0, 1]]
        >>> captions = [[5, 1], [1, 4], [1, 2], [2, 1]]
        >>> ids = ["cat", "dog"], ["cat", "cat", "dog", "dog"]
        >>> evaluate_embeddings(images, captions, *ids, ["hit@1", "mean-rank"], relevance="pair")
        {'hit@1': 0.5, 'mean-rank': 1.5}
    """
    names = [metrics] if isinstance(metrics, str) else metrics
    wanted = tuple(map(Metric.parse, names))
    rule = Relevance.parse(relevance)
    _check_choice("ap", ap, get_args(ApVariant))
    _check_choice("divisor", divisor, get_args(Divisor))
    for metric in wanted:
        if metric.needs_codes and similarity not in CODE_SIMILARITIES:
            raise InputError(f"{metric} needs binary codes, and the similarity hamming.")
        if metric.kind == PER_LABEL and not rule.needs_labels:
            raise InputError(f"{metric} needs labels, and under the rule {rule} there are ids.")

    if rule.needs_labels:
        if query_labels is None or gallery_labels is None:
            raise InputError(f"the rule {rule} needs labels for both sides. Without, choose pair.")
        labels, label_names = encode_labels([query_labels, gallery_labels])
        truth = Truth(labels[0], labels[1], leave_self_out=leave_self_out)
    elif query_labels is None and gallery_labels is None:
        truth = Truth(_no_labels(queries), _no_labels(gallery), leave_self_out=leave_self_out)
    else:
        ids = _checked_ids(query_labels, gallery_labels)
        truth = Truth(_no_labels(ids[0]), _no_labels(ids[1]), *ids, leave_self_out)

    measurement = Measurement(rule, wanted, ap, divisor, with_map=False)
    scores = ranking_of(queries, gallery, similarity, truth, measurement).scores()
    figures = {name: Metric.parse(name).over_queries(values) for name, values in scores.items()}
    if Metric(PER_LABEL) in wanted:
        figures[PER_LABEL] = map_by_label(scores["map"], truth.query_labels, label_names)
    return figures


def mean_average_precision(
    queries: Array,
    gallery: Array,
    query_labels: Any,
    gallery_labels: Any,
    relevance: str | dict[str, float] = "any",
    similarity: str = "cosine",
) -> float:
    """Rank the whole gallery for each query, and return the mean of their average precisions.

    With a query's R relevant items at ranks k₁ < k₂ < ..., its average precision is
    (1/R) Σⱼ j/kⱼ. Tied scores get the mean over all their orders (F. McSherry and M. Najork,
    "Computing information retrieval performance measures efficiently in the presence of tied
    scores", ECIR 2008). Queries with no relevant item are left out.

    Args:
        queries, gallery: Embeddings or codes, a row for each item.
        query_labels, gallery_labels: 0/1 matrices with a column for each label, or vectors of class
            ids or names. Under the rule "pair", the id of the item that each row belongs to.
        relevance: "any", "exact", "contains", "first", {"shared": 2}, {"jaccard": 0.5} or "pair".
            Under "first", an item's class is its lowest label column.
        similarity: "cosine", "dot" or "hamming", as in `evaluate_embeddings`.

    Returns:
        From 0 to 1.

    Example:
        >>> gallery = [[3, 1], [1, 1], [1, 2], [0, 1]]
        >>> mean_average_precision([[1, 0]], gallery, ["cat"], ["cat", "dog", "dog", "cat"])
        0.75
    """
    labels = query_labels, gallery_labels
    return evaluate_embeddings(queries, gallery, *labels, "map", relevance, similarity)["map"]


def map_by_label(precisions: Vector, labels: Labels, names: Sequence[str]) -> dict[str, float]:
    """Return the mean average precision of the queries that carry each label, if any does."""
    counted = ~np.isnan(precisions)
    carriers = labels[counted].sum(axis=0, dtype=np.int64)
    totals = precisions[counted] @ labels[counted]
    return {names[i]: float(totals[i] / carriers[i]) for i in np.flatnonzero(carriers).tolist()}


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value}. {suggestion(str(value), choices)}")


def _no_labels(rows: Array) -> Labels:
    return np.zeros((len(rows), 0), np.uint8)


def _checked_ids(*sides: Any) -> tuple[Array, Array]:
    queries, gallery = (np.asarray(side) for side in sides)
    for ids in (queries, gallery):
        if ids.ndim == 0 or ids.size != len(ids):
            raise InputError(
                "under the rule pair, give one id for each row of both sides, "
                f"not an array of shape {ids.shape}."
            )
        if (ids != ids).any():
            raise InputError("under the rule pair, every row needs an id, and one is NaN.")
    return queries.ravel(), gallery.ravel()
