"""The quickest short programs that we know for the same figures. They ignore ties."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numba import njit, uint64
from numba.extending import intrinsic
from threadpoolctl import threadpool_limits

from scsl_cli.common.arrays import Array, Labels
from scsl_cli.common.threads import thread_count

QUERIES_AT_A_TIME = 32


def on_every_core(work: Callable[[slice], Any], count: int) -> list[Any]:
    starts = range(0, count, QUERIES_AT_A_TIME)
    blocks = [slice(start, start + QUERIES_AT_A_TIME) for start in starts]
    with ThreadPoolExecutor(thread_count()) as pool, threadpool_limits(1, "blas"):
        return list(pool.map(work, blocks))


def label_bits(labels: Labels) -> Array:
    """Return each item's labels as the bits of one number."""
    if labels.shape[1] > 64:
        raise ValueError("the short programs take at most 64 labels")
    word = np.min_scalar_type((1 << labels.shape[1]) - 1)
    return labels @ (1 << np.arange(labels.shape[1], dtype=word))


def relevant_to(bits: int, gallery_bits: Array, rule: str) -> Array:
    return (gallery_bits & bits) > 0 if rule == "any" else gallery_bits == bits


def sort_and_merge(
    queries: Array, gallery: Array, query_bits: Array, gallery_bits: Array, rule: str
) -> float:
    """Return MAP by a BLAS product, a sort of the relevant and the other scores, and a merge."""
    columns = np.ascontiguousarray(gallery.T)

    def measure(block: slice) -> list[float]:
        precisions, scores = [], np.empty(len(gallery), np.float32)
        for row, bits in zip(queries[block] @ columns, query_bits[block], strict=True):
            count = _split(row, relevant_to(bits, gallery_bits, rule), scores)
            relevant, others = scores[:count], scores[count:]
            relevant.sort()
            others.sort()
            precisions.append(_merge(relevant, others))
        return precisions

    return np.concatenate(on_every_core(measure, len(queries))).mean()


@njit(nogil=True)
def _split(row: Array, is_relevant: Array, scores: Array) -> int:
    """Put the relevant scores first in `scores`, negated so that the best sort first."""
    front, back = uint64(0), uint64(len(row) - 1)
    for item in range(uint64(len(row))):
        scores[front] = scores[back] = -row[item]
        front += uint64(is_relevant[item])
        back -= uint64(1) - uint64(is_relevant[item])
    return front


@njit(nogil=True, error_model="numpy")
def _merge(relevant: Array, others: Array) -> float:
    total, ahead = 0.0, uint64(0)
    for found in range(len(relevant)):
        while ahead < uint64(len(others)) and others[ahead] < relevant[found]:
            ahead += uint64(1)
        total += (found + 1.0) / (found + 1.0 + ahead)
    return total / len(relevant)


def popcount_histogram(
    queries: Array, gallery: Array, query_bits: Array, gallery_bits: Array
) -> Array:
    """Count codes, already in 64-bit words, by distance and relevance, and do nothing else."""

    def count(block: slice) -> Array:
        return _count(queries[block], gallery, query_bits[block], gallery_bits)

    return np.concatenate(on_every_core(count, len(queries)))


@njit(nogil=True)
def _count(queries: Array, gallery: Array, query_bits: Array, gallery_bits: Array) -> Array:
    counts = np.zeros((len(queries), 2, 65), np.int32)
    for query in range(len(queries)):
        code, bits, histogram = queries[query], query_bits[query], counts[query]
        for item in range(uint64(len(gallery))):
            histogram[uint64((bits & gallery_bits[item]) > 0), _popcount(code ^ gallery[item])] += 1
    return counts


@intrinsic
def _popcount(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])
